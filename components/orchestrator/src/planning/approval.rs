//! From a goal to an approved plan, with the questions that the user is asked on the way.

use deepwork_sdk::jobs::{Decision, PlanAnswer, PlanJob, Question, Stop};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Commands, Plan, Words};
use deepwork_sdk::{Error, Result};

use super::quick::{self, Drafted};
use super::{filing, planner, summary};
use crate::board::run_ticket;
use crate::context::Context;
use crate::host::{Edit, Lane};
use crate::state::{PendingCards, PlanStage, RunState};
use crate::suite::SuiteCache;
use crate::text;

const MOST_QUESTIONS: usize = 3;

pub struct Approval<'a> {
    pub cx: Context<'a>,
    pub state: &'a mut RunState,
    pub suite: &'a mut SuiteCache,
    /// Whether the user has answered the question that the run was parked on, until that is asked.
    pub has_answer: &'a mut bool,
}

impl Approval<'_> {
    /// Plans, and has the plan approved. Returns why the run ends here, if it does.
    pub fn obtain(mut self) -> Result<Option<Stop>> {
        let (cx, board) = (self.cx, self.cx.board);
        if self.state.stage == PlanStage::Unplanned
            && let Some(stop) = self.plan()?
        {
            return Ok(Some(stop));
        }
        filing::file_pending(board, self.state)?;
        planner::follow_replans(cx, self.state)?;
        while self.state.stage == PlanStage::Unapproved {
            let plan = summary::write(cx, self.state, *self.has_answer)?;
            if !self.asks_user() {
                board.user.say(&plan);
                self.state.stage = PlanStage::Approved;
                break;
            }
            let question = format!("{plan}\nStart, stop, or say what to change?");
            match board.user.ask(&question, &["start".into(), "stop".into()])?.as_deref() {
                Some("start") => self.state.stage = PlanStage::Approved,
                Some("stop") => self.state.stage = PlanStage::Declined,
                Some(request) => planner::replan(cx, self.state, request, self.state.replans_seen)?,
                None => {
                    board.user.say(&plan);
                    return Ok(Some(Stop::Waiting));
                }
            }
        }
        board.save(self.state)?;
        if self.state.stage != PlanStage::Declined {
            return Ok(None);
        }
        for ticket in board.items_in(Lane::Todo)? {
            filing::cancel(board, ticket.key, "the plan was not approved")?;
        }
        Ok(Some(Stop::Aborted))
    }

    fn may_ask(&self) -> bool {
        self.cx.job.options.approve && !self.cx.job.options.plan_only
    }

    /// Whether the next question goes to the user. An answer of theirs counts whatever the options.
    fn asks_user(&mut self) -> bool {
        std::mem::take(self.has_answer) || self.may_ask()
    }

    fn plan(&mut self) -> Result<Option<Stop>> {
        let (cx, given) = (self.cx, &self.cx.job.commands);
        if let Some(plan) = cx.job.plan.clone() {
            self.state.commands = plan.commands().or(given.clone());
            return self.adopt(plan, usize::MAX).map(|()| None);
        }
        let plain = self.state.planning_flow(&cx.job.options.flow) == Flow::Plain;
        self.state.commands = cx.supervisor.detect(given, self.state.base().filter(|_| !plain))?;
        if cx.job.options.quick && !plain && self.state.needs_plan.is_none() {
            match quick::draft(cx, self.state, self.suite)? {
                Drafted::Card(card) => {
                    let plan = Plan { tickets: vec![*card], ..Plan::default() };
                    return self.adopt(plan, 1).map(|()| None);
                }
                Drafted::Declined => {
                    self.state.stage = PlanStage::Declined;
                    return cx.board.save(self.state).map(|()| Some(Stop::Aborted));
                }
                Drafted::Nothing => {}
            }
        }
        let cause = loop {
            if !self.answer_question()? {
                return Ok(Some(Stop::Waiting));
            }
            if let Some(stop) = cx.supervisor.interruption()? {
                return Ok(Some(stop));
            }
            cx.board.user.say("planning");
            let left = MOST_QUESTIONS.saturating_sub(self.state.decisions.len());
            let questions_left = if self.may_ask() { left as u32 } else { 0 };
            let inputs = Vec::from_iter(self.state.needs_plan.clone());
            let job = PlanJob { questions_left, inputs, ..planner::job(cx, self.state)? };
            match planner::ask(cx, self.state, &job)? {
                Ok(PlanAnswer::Plan(plan)) => {
                    self.state.commands = merge_commands(given, &plan, &self.state.commands);
                    return self.adopt(plan, cx.job.options.max_items as usize).map(|()| None);
                }
                Ok(PlanAnswer::Question(asked)) if left > 0 => self.state.question = Some(asked),
                Ok(PlanAnswer::Question(_)) => break "it asks more than three questions".into(),
                Err(cause) => break cause,
            }
            cx.board.save(self.state)?;
        };
        Err(Error::Other(format!("the planner gave no plan: {cause}")))
    }

    /// Gets the open design question answered. Returns false if that has to wait.
    fn answer_question(&mut self) -> Result<bool> {
        let Some(Question { question, options, .. }) = self.state.question.clone() else {
            return Ok(true);
        };
        let answer = if self.asks_user() {
            self.cx.board.user.ask(&question, &options)?
        } else {
            Some(options.into_iter().next().unwrap_or_else(|| "Use your own judgement".into()))
        };
        let Some(answer) = answer else { return Ok(false) };
        let remark = format!("decided: {} {answer}", text::line(&question, 500));
        self.state.question = None;
        self.state.decisions.push(Decision { question, answer, ..Decision::default() });
        self.cx.board.announce(self.state, &remark).map(|()| true)
    }

    fn adopt(&mut self, Plan { tickets: cards, design, .. }: Plan, most: usize) -> Result<()> {
        self.state.choose_flow(&self.cx.job.options.flow, &cards);
        let surplus = cards.iter().skip(most).map(|card| card.id.clone()).collect();
        let (placeholder, dropped) = (quick::make_way(self.cx, self.state)?, Vec::new());
        self.state.pending_cards = Some(PendingCards { cards, surplus, dropped, placeholder });
        (self.state.design, self.state.stage) = (design, PlanStage::Unapproved);
        run_ticket::update(self.cx.board, self.cx.job, self.state, Edit::default())
    }
}

/// The user's commands, then those of an agent's plan, then the `known` ones. An agent's command
/// replaces one at the top, and never those of the other packages.
fn merge_commands(given: &Commands, plan: &Plan, known: &Commands) -> Commands {
    let (named, mut merged) = (given.clone().or(plan.commands()), known.clone());
    merged.setup = named.setup.or(merged.setup);
    merged.suite = named.suite.or(merged.suite);
    merged.lint = named.lint.or(merged.lint);
    let is_new = |words: &Option<Words>, known| {
        words != known && words.as_ref().is_some_and(|words| !words.is_empty())
    };
    merged.by_agent.setup = is_new(&merged.setup, &known.setup);
    merged.by_agent.checks =
        is_new(&merged.suite, &known.suite) || is_new(&merged.lint, &known.lint);
    merged
}
