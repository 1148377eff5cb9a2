//! The two looks at the whole, before a run ends: the critic and the synthesis.

use deepwork_sdk::Result;
use deepwork_sdk::documents::{Opinion, Verdict};
use deepwork_sdk::jobs::{CheckJob, Input, Mode, TicketReport};
use deepwork_sdk::plan::{Card, Tier};

use crate::effects::{Lane, Place, Role, Spawn, Ticket};
use crate::filing::{Special, card_of, ticket_for};
use crate::memory::Record;
use crate::round::Round;
use crate::run::Run;
use crate::text;

impl Run<'_> {
    /// Asks what the goal still needs. A critic with nothing to say does not fail the run.
    pub fn criticise(&mut self) -> Result<()> {
        self.host.say("critic: looking for what the goal still needs");
        let job = self.critic_job()?;
        let place = job.commit.as_deref().map_or(Place::Folder, Place::Checkout);
        let spawn = Spawn::new(Role::Verifier, serde_json::to_string(&job)?, &self.key, place);
        let verdict = self.call(Spawn { read_only: job.commit.is_none(), ..spawn })?;
        let verdict: Verdict = verdict.unwrap_or_else(Verdict::unsure);
        if verdict.halted.is_some() {
            self.halted = verdict.halted;
            return Ok(());
        }
        let opinion = match verdict.verdict {
            Opinion::Pass => "nothing is missing",
            Opinion::Fail => "something is missing or wrong",
            Opinion::Unsure => "no verdict",
        };
        let Verdict { new_items, loose_ends, reasons, .. } = verdict;
        let remark = format!("critic: {opinion}{}", text::bullets(&reasons));
        let report = TicketReport { new_items, loose_ends, ..TicketReport::default() };
        Record { report, ..Record::default() }.save(self.host, &self.key)?;
        self.progress.review = [opinion.to_owned()].into_iter().chain(reasons).collect();
        self.progress.reviewed = Some((job.round, job.commit.map(|id| id.0)));
        self.progress.critic_due = false;
        self.announce(&remark)
    }

    fn critic_job(&self) -> Result<CheckJob> {
        let items = self.host.items()?;
        let standing = |ticket: &Ticket| -> Result<Input> {
            let input = self.input(ticket)?;
            let state =
                ticket.outcome.map_or(text::lane_name(ticket.lane).into(), |o| text::word(&o));
            Ok(Input { summary: format!("({state}) {}", input.summary), ..input })
        };
        let inputs = items.iter().filter(|ticket| !ticket.deleted).map(standing);
        let mut job = CheckJob {
            mode: Mode::Critic,
            goal: self.job.goal.clone(),
            verifier: self.job.options.verifier.clone(),
            round: self.progress.round,
            attempt: 1,
            card: Card {
                title: self.title(),
                deliverable: self.job.goal.clone(),
                ..Card::default()
            },
            inputs: inputs.collect::<Result<_>>()?,
            ..CheckJob::default()
        };
        if let Some(base) = self.base().filter(|_| self.progress.branch.is_some()) {
            let tip = self.tip()?;
            job.changed = self.host.changed_paths(base, &tip)?;
            job.suite = self.suite_on(&tip).cloned();
            (job.base, job.commit) = (
                Some(deepwork_sdk::ids::CommitId(base.to_owned())),
                Some(deepwork_sdk::ids::CommitId(tip)),
            );
        }
        Ok(job)
    }

    /// In the plain flow, has one ticket merge the results, unless one was given all of them.
    pub fn synthesize(&mut self) -> Result<()> {
        if self.is_dev() || !self.job.options.synthesize {
            return Ok(());
        }
        let (syntheses, mut inputs): (Vec<_>, Vec<_>) =
            self.host.items()?.into_iter().partition(|item| Special::Synthesize.is(item));
        inputs.retain(|ticket| ticket.is_in(Lane::Done));
        let results = inputs.iter().filter(|ticket| !Special::Discover.is(ticket));
        let results: Vec<_> = results.map(|ticket| &ticket.key).collect();
        let covers = |synthesis: &Ticket| {
            let given = card_of(synthesis).depends_on;
            results.iter().all(|key| given.contains(key))
        };
        if results.len() < 2 || syntheses.iter().any(covers) {
            return Ok(());
        }
        let card = Card {
            title: format!("{} {}", Special::Synthesize.prefix(), self.title()),
            tier: Tier::Worker,
            depends_on: inputs.into_iter().map(|ticket| ticket.key).collect(),
            deliverable: "One report that answers the goal from the results of the tickets that \
                this one depends on, and says where they disagree or leave a gap."
                .into(),
            acceptance: "Every claim cites the ticket that it comes from as [KEY], and that \
                ticket's result bears it out."
                .into(),
            out_of_scope: "New research.".into(),
            result_schema: r#"{"report": "the report in Markdown"}"#.into(),
            ..Card::default()
        };
        let key = self.host.create(ticket_for(&card))?;
        let queue = Vec::from_iter(self.host.ticket(&key)?);
        Round::run(self, &queue, true).map(drop)
    }
}
