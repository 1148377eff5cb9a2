//! A run from start to finish, and what all its steps share.

use deepwork_sdk::jobs::{Input, LeadJob, Memo, RunEnd, RunJob, Stop, TicketReport};
use deepwork_sdk::options::Flow;
use deepwork_sdk::{Error, Result};
use serde::de::DeserializeOwned;

use crate::baseline::Footing;
use crate::effects::{Edit, Ending, Host, Lane, Origin, Role, Spawn, Ticket};
use crate::memory::{Progress, Record};
use crate::start;

/// For waits that only an event should end.
pub const LONG_WAIT_MS: u64 = 3_600_000;

pub struct Run<'a> {
    pub host: &'a dyn Host,
    pub job: RunJob,
    /// The key of the run's ticket.
    pub key: String,
    pub origin: Option<Origin>,
    pub progress: Progress,
    /// Why no work can go on until a person acts.
    pub halted: Option<String>,
    /// What this process has seen of the commit that the run starts from.
    pub footing: Footing,
    /// From the latest lead that ran the suite, for the next one.
    pub memo: Memo,
    /// Whether the user has answered the question that the run was parked on, until that is asked.
    pub answer_waits: bool,
}

/// Starts or resumes the run that `job` describes, and takes it as far as it can go.
pub fn orchestrate(host: &dyn Host, job: RunJob) -> Result<RunEnd> {
    if let Err(refused) = start::admit(host, &job) {
        return Ok(RunEnd::Refused { refused });
    }
    let mut run = Run::open(host, job)?;
    if run.job.finish_only && run.progress.branch.is_none() {
        let refused = format!("{} has no branch; only a started dev run can be finished", run.key);
        return Ok(RunEnd::Refused { refused });
    }
    let stop = match run.advance() {
        Ok(stop) => stop,
        Err(_) if host.stop_requested() => Stop::Aborted,
        // Another process owns the run now.
        Err(error @ Error::Stopped(_)) => return Err(error),
        Err(error) => {
            run.halted = Some(error.message().to_owned());
            Stop::Blocked
        }
    };
    run.finish(stop)
}

impl Run<'_> {
    fn advance(&mut self) -> Result<Stop> {
        if let Some(stop) = self.take_up()? {
            return Ok(stop);
        }
        self.start_from_repair()?;
        if let Some(stop) = self.agree_on_plan()? {
            return Ok(stop);
        }
        self.prepare_branch()?;
        self.require_footing(&self.items_in(Lane::Todo)?)?;
        if self.job.options.plan_only {
            return Ok(Stop::Planned);
        }
        self.work()
    }

    pub fn is_dev(&self) -> bool {
        self.progress.flow == Flow::Dev
    }

    /// The commit that the run started from.
    pub fn base(&self) -> Option<&str> {
        self.progress.start.as_deref().or(self.origin.as_ref()?.commit.as_deref())
    }

    pub fn save(&self) -> Result<()> {
        let (name, json) = self.progress.document()?;
        self.host.store(&name, &json)
    }

    /// Tells the user, and keeps the remark on the run's ticket together with the progress.
    pub fn announce(&self, remark: &str) -> Result<()> {
        let edit = Edit { state: Some(self.progress.document()?), ..Edit::default() };
        self.host.apply(&self.key, edit.saying(remark))?;
        self.host.say(remark.lines().next().unwrap_or_default());
        Ok(())
    }

    /// Applies an edit, unless a person has moved or deleted the ticket. Returns whether it did.
    pub fn try_apply(&self, key: &str, edit: Edit) -> Result<bool> {
        match self.host.apply(key, edit) {
            Ok(()) => Ok(true),
            Err(Error::Conflict(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The subtasks in `lane`, in board order.
    pub fn items_in(&self, lane: Lane) -> Result<Vec<Ticket>> {
        Ok(self.host.items()?.into_iter().filter(|ticket| ticket.is_in(lane)).collect())
    }

    /// A ticket's result, for those that build on it.
    pub fn input(&self, ticket: &Ticket) -> Result<Input> {
        let TicketReport { summary, result, .. } = Record::load(self.host, &ticket.key)?.report;
        Ok(Input {
            key: crate::text::key(&ticket.key),
            title: ticket.title.clone(),
            summary,
            result,
            ..Input::default()
        })
    }

    /// Whether everything that runs must end now.
    pub fn must_stop(&self) -> bool {
        self.halted.is_some() || self.host.stop_requested()
    }

    pub fn over_budget(&self) -> Result<bool> {
        let (usd, tokens) = (self.job.options.budget_usd, self.job.options.budget_tokens);
        if usd.is_none() && tokens.is_none() {
            return Ok(false);
        }
        let cost = self.host.cost()?;
        let spent_tokens = cost.input_tokens.saturating_add(cost.output_tokens);
        Ok(usd.is_some_and(|usd| cost.usd >= usd) || tokens.is_some_and(|max| spent_tokens >= max))
    }

    /// Why no agent may be started, if none may.
    pub fn interruption(&self) -> Result<Option<Stop>> {
        Ok(if self.host.stop_requested() {
            Some(Stop::Aborted)
        } else if self.over_budget()? {
            Some(Stop::OverBudget)
        } else {
            self.halted.is_some().then_some(Stop::Blocked)
        })
    }

    /// Runs a child to its end. The inner error is why it gave no answer.
    pub fn call<T: DeserializeOwned>(&self, spawn: Spawn<'_>) -> Result<Result<T, String>> {
        Ok(answer(self.ending_of(spawn)?))
    }

    /// A job that makes its own checkouts, for the lead that is sure to know it.
    pub fn lead_for(&self, job: &LeadJob) -> Result<Spawn<'_>> {
        Ok(Spawn::new(Role::BuiltInLead, serde_json::to_string(job)?, &self.key, None))
    }

    fn ending_of(&self, spawn: Spawn<'_>) -> Result<Ending> {
        let child = self.host.spawn(spawn)?;
        loop {
            let ended = self.host.wait(&[child], LONG_WAIT_MS);
            // What a child says of a stop that cut it short is no answer.
            if self.host.stop_requested() {
                self.host.stop(child);
                return Err(Error::Stopped("the run was stopped".into()));
            }
            if let Some((_, ending)) = ended {
                return Ok(ending);
            }
        }
    }
}

/// The document that a child returned, or why there is none.
pub fn answer<T: DeserializeOwned>(ending: Ending) -> Result<T, String> {
    match ending {
        Ending::Returned(json) => serde_json::from_str(&json)
            .map_err(|error| format!("its answer is not the document that was asked for: {error}")),
        Ending::Failed(cause) | Ending::Other(cause) => Err(cause),
        Ending::TimedOut => Err("it passed its deadline".into()),
        Ending::Stopped => Err("it was stopped".into()),
        Ending::Stuck => Err("it was told to stop, and has not".into()),
    }
}
