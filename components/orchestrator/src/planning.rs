//! From a goal to an approved plan, and replans after that.

use deepwork_sdk::jobs::{
    Decision, Outcome, PlanAnswer, PlanJob, Planned, Planning, Question, Stop,
};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{ByAgent, Card, Commands, Plan, Words};
use deepwork_sdk::{Error, Result};
use serde_json::Value;

use crate::effects::{Edit, Lane, Place, Role, Spawn, Ticket};
use crate::filing::{self, card_of};
use crate::memory::{Draft, Stage};
use crate::run::Run;
use crate::text;

const MOST_QUESTIONS: usize = 3;

impl Run<'_> {
    /// Plans, and has the plan approved. Returns why the run ends here, if it does.
    pub fn agree_on_plan(&mut self) -> Result<Option<Stop>> {
        if self.progress.stage == Stage::Unplanned
            && let Some(stop) = self.plan()?
        {
            return Ok(Some(stop));
        }
        self.file_draft()?;
        self.follow_replans()?;
        while self.progress.stage == Stage::Unapproved {
            let plan = self.plan_in_short()?;
            if !self.takes_answer() {
                self.host.say(&plan);
                self.progress.stage = Stage::Approved;
                break;
            }
            let question = format!("{plan}\nStart, stop, or say what to change?");
            match self.host.ask(&question, &["start".into(), "stop".into()])?.as_deref() {
                Some("start") => self.progress.stage = Stage::Approved,
                Some("stop") => self.progress.stage = Stage::Declined,
                Some(request) => self.replan(request, self.progress.replans_seen)?,
                None => {
                    self.host.say(&plan);
                    return Ok(Some(Stop::Waiting));
                }
            }
        }
        self.save()?;
        if self.progress.stage == Stage::Declined {
            self.cancel_queued()?;
            return Ok(Some(Stop::Aborted));
        }
        Ok(None)
    }

    fn may_ask(&self) -> bool {
        self.job.options.approve && !self.job.options.plan_only
    }

    /// Whether the next question goes to the user. An answer of theirs counts whatever the options.
    fn takes_answer(&mut self) -> bool {
        std::mem::take(&mut self.answer_waits) || self.may_ask()
    }

    fn plan(&mut self) -> Result<Option<Stop>> {
        if let Some(plan) = self.job.plan.clone() {
            let commands = plan.commands().or(self.job.commands.clone());
            self.adopt(plan, commands, usize::MAX)?;
            return Ok(None);
        }
        let given = self.job.commands.clone();
        let plain = self.planning_flow() == Flow::Plain;
        self.progress.commands = if plain { given.clone() } else { self.detect(given.clone())? };
        loop {
            if !self.settle_question()? {
                return Ok(Some(Stop::Waiting));
            }
            if let Some(stop) = self.interruption()? {
                return Ok(Some(stop));
            }
            self.host.say("planning");
            let left = MOST_QUESTIONS.saturating_sub(self.progress.decisions.len());
            let questions_left = if self.may_ask() { left as u32 } else { 0 };
            let cause = match self.consult(&PlanJob { questions_left, ..self.plan_job()? })? {
                Ok(PlanAnswer::Plan(plan)) => {
                    let known = &self.progress.commands;
                    let mut commands = given.or(plan.commands()).or(known.clone());
                    let is_new = |words: &Option<Words>, known| {
                        words != known && words.as_ref().is_some_and(|words| !words.is_empty())
                    };
                    commands.by_agent = ByAgent {
                        setup: is_new(&commands.setup, &known.setup),
                        checks: is_new(&commands.suite, &known.suite)
                            || is_new(&commands.lint, &known.lint),
                        ..ByAgent::default()
                    };
                    self.adopt(plan, commands, self.job.options.max_items as usize)?;
                    return Ok(None);
                }
                Ok(PlanAnswer::Question(question)) if left > 0 => {
                    self.progress.question = Some(question);
                    self.save()?;
                    continue;
                }
                Ok(PlanAnswer::Question(_)) => "it asks more than three questions".to_owned(),
                Err(cause) => cause,
            };
            return Err(Error::Other(format!("the planner gave no plan: {cause}")));
        }
    }

    /// Gets the open design question answered. Returns false if that has to wait.
    fn settle_question(&mut self) -> Result<bool> {
        let Some(Question { question, options, .. }) = self.progress.question.clone() else {
            return Ok(true);
        };
        let answer = if self.takes_answer() {
            self.host.ask(&question, &options)?
        } else {
            Some(options.into_iter().next().unwrap_or_else(|| "Use your own judgement".into()))
        };
        let Some(answer) = answer else { return Ok(false) };
        let remark = format!("decided: {} {answer}", text::line(&question, 500));
        self.progress.question = None;
        self.progress.decisions.push(Decision { question, answer, ..Decision::default() });
        self.announce(&remark)?;
        Ok(true)
    }

    fn adopt(&mut self, plan: Plan, commands: Commands, most: usize) -> Result<()> {
        self.choose_flow(&plan.tickets);
        let surplus = plan.tickets.iter().skip(most).map(|card| card.id.clone()).collect();
        self.progress.draft = Some(Draft { cards: plan.tickets, surplus, dropped: Vec::new() });
        self.progress.design = plan.design;
        self.progress.commands = commands;
        self.progress.stage = Stage::Unapproved;
        self.describe()
    }

    fn cancel_queued(&self) -> Result<()> {
        for ticket in self.items_in(Lane::Todo)? {
            let edit = Edit::moving(Lane::Canceled, Some(Outcome::Canceled)).only_from(Lane::Todo);
            self.try_apply(&ticket.key, edit.saying("canceled: the plan was not approved"))?;
        }
        Ok(())
    }

    /// Acts on each `deepwork replan` that has come in.
    pub fn follow_replans(&mut self) -> Result<()> {
        for request in self.host.replans(self.progress.replans_seen)? {
            if self.interruption()?.is_none() {
                self.replan(&request.text, request.id)?;
            }
        }
        Ok(())
    }

    fn replan(&mut self, request: &str, seen: u64) -> Result<()> {
        self.host.say("replanning");
        let job = PlanJob { job: Planning::Replan, request: request.into(), ..self.plan_job()? };
        let answer = self.consult_for_plan(&job)?;
        let request = text::line(request, 300);
        let change = match answer {
            Ok(plan) => {
                self.choose_flow(&plan.tickets);
                if !plan.design.is_empty() {
                    self.progress.design = plan.design;
                }
                let items = self.host.items()?;
                let draft = filing::revise(&self.progress, &items, plan.tickets, self.room(&items));
                self.progress.draft = Some(draft);
                format!("replanned: {request}")
            }
            Err(cause) => format!("not replanned: {request} ({})", text::line(&cause, 500)),
        };
        self.progress.replans_seen = seen;
        self.progress.plan_changes.push(change.clone());
        self.describe()?;
        self.file_draft()?;
        self.announce(&change)
    }

    /// The flow to plan for: `Auto` as long as the plan can still decide it.
    fn planning_flow(&self) -> Flow {
        match (&self.progress.flow, &self.job.options.flow) {
            (Flow::Dev, _) | (Flow::Auto, Flow::Dev) => Flow::Dev,
            (_, Flow::Auto) if self.origin.is_some() => Flow::Auto,
            _ => Flow::Plain,
        }
    }

    /// What every job tells the planner.
    pub fn plan_job(&self) -> Result<PlanJob> {
        let items = self.host.items()?;
        let planned = |ticket: &Ticket| Planned {
            key: text::key(&ticket.key),
            status: text::lane_name(ticket.lane).to_owned(),
            card: filing::planned_card(ticket, &items),
            ..Planned::default()
        };
        Ok(PlanJob {
            goal: self.job.goal.clone(),
            flow: self.planning_flow(),
            commands: self.progress.commands.clone(),
            max_items: self.job.options.max_items,
            decisions: self.progress.decisions.clone(),
            round: self.progress.round.max(1),
            design: self.progress.design.clone(),
            tickets: items.iter().filter(|ticket| !ticket.deleted).map(planned).collect(),
            ..PlanJob::default()
        })
    }

    pub fn consult_for_plan(&self, job: &PlanJob) -> Result<Result<Plan, String>> {
        Ok(self.consult(job)?.and_then(|answer| match answer {
            PlanAnswer::Plan(plan) => Ok(plan),
            PlanAnswer::Question(asked) => Err(format!("the planner asks: {}", asked.question)),
        }))
    }

    /// The planner's checked answer, or why there is none.
    fn consult(&self, job: &PlanJob) -> Result<Result<PlanAnswer, String>> {
        let commit = match self.progress.branch {
            Some(_) => Some(self.tip()?),
            None => self.base().filter(|_| job.flow != Flow::Plain).map(str::to_owned),
        };
        let place = commit.as_deref().map_or(Place::Folder, Place::Checkout);
        let spawn = Spawn::new(Role::Planner, serde_json::to_string(job)?, &self.key, place);
        let answer = self.call(Spawn { read_only: true, ..spawn })?;
        Ok(answer.and_then(|document| self.check_answer(&document, job)))
    }

    fn check_answer(&self, document: &Value, job: &PlanJob) -> Result<PlanAnswer, String> {
        let json = serde_json::to_string(document).map_err(|error| error.to_string())?;
        let answer = if document["question"].is_string() {
            serde_json::from_str(&json).map(PlanAnswer::Question)
        } else {
            let checked = self.host.check_plan(&json, &job.known());
            let checked = checked.map_err(|faults| faults.join("; "))?;
            serde_json::from_str(&checked).map(PlanAnswer::Plan)
        };
        answer.map_err(|error| error.to_string())
    }

    /// Makes a plain run a dev run once people queue a ticket that changes files.
    pub fn reconsider_flow(&mut self, queue: &[Ticket]) -> Result<()> {
        if !self.is_dev() {
            self.choose_flow(&queue.iter().map(card_of).collect::<Vec<Card>>());
        }
        self.prepare_branch()
    }
}
