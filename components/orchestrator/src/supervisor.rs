//! Starts child tasks, and knows when none may start: the user has stopped the run, the budget
//! is spent, or a person has to act.

use std::cell::OnceCell;

use deepwork_sdk::ids::{CommitId, Key};
use deepwork_sdk::jobs::{LeadJob, Stop};
use deepwork_sdk::options::Options;
use deepwork_sdk::plan::{Commands, Purpose};
use deepwork_sdk::{Error, Result};
use serde::de::DeserializeOwned;

use crate::host::{Ending, Role, Spawn, Tasks, User, Workdir};

/// For waits that only an event should end.
pub const LONG_WAIT_MS: u64 = 3_600_000;

/// The document that a child returned, or why there is none.
pub type Answer<T> = Result<T, String>;

pub struct Supervisor<'a> {
    pub tasks: &'a dyn Tasks,
    pub user: &'a dyn User,
    pub run: Key,
    pub options: &'a Options,
    /// Why no work can go on until a person acts. The first cause counts.
    pub halted: OnceCell<String>,
}

impl Supervisor<'_> {
    /// Whether everything that runs must end now.
    pub fn must_stop(&self) -> bool {
        self.halted.get().is_some() || self.user.stop_requested()
    }

    pub fn over_budget(&self) -> Result<bool> {
        let (usd, tokens) = (self.options.budget_usd, self.options.budget_tokens);
        if usd.is_none() && tokens.is_none() {
            return Ok(false);
        }
        let cost = self.tasks.cost()?;
        let spent_tokens = cost.input_tokens.saturating_add(cost.output_tokens);
        Ok(usd.is_some_and(|usd| cost.usd >= usd) || tokens.is_some_and(|max| spent_tokens >= max))
    }

    /// Why no agent may be started, if none may.
    pub fn interruption(&self) -> Result<Option<Stop>> {
        Ok(if self.user.stop_requested() {
            Some(Stop::Aborted)
        } else if self.over_budget()? {
            Some(Stop::OverBudget)
        } else {
            self.halted.get().map(|_| Stop::Blocked)
        })
    }

    /// Runs a child to its end.
    pub fn call<T: DeserializeOwned>(&self, spawn: Spawn) -> Result<Answer<T>> {
        let child = self.tasks.spawn(spawn)?;
        loop {
            let ended = self.tasks.wait(&[child], LONG_WAIT_MS);
            // What a child says of a stop that cut it short is no answer.
            if self.user.stop_requested() {
                self.tasks.stop(child);
                return Err(Error::Stopped("the run was stopped".into()));
            }
            if let Some((_, ending)) = ended {
                return Ok(answer(ending));
            }
        }
    }

    /// Gives a job to the lead that is sure to know it, and waits for its answer.
    pub fn call_lead<T: DeserializeOwned>(&self, job: &LeadJob, at: Workdir) -> Result<Answer<T>> {
        self.call(Spawn::new(Role::BuiltInLead, job, self.run, at)?)
    }

    /// Runs set-up, and returns what an agent there should know, such as that it failed.
    pub fn set_up(&self, commands: Commands, at: Workdir) -> Result<Vec<String>> {
        let notes = self.call_lead(&LeadJob::Prepare { commands }, at)?;
        Ok(notes.unwrap_or_else(|cause| vec![format!("Set-up did not run: {cause}")]))
    }

    /// `given`, with the commands that it lacks found from the files of `commit`.
    pub fn detect(&self, given: &Commands, commit: Option<&CommitId>) -> Result<Commands> {
        let complete = !given.packages.is_empty() || Purpose::known().all(|it| given.knows(it));
        let Some(commit) = commit.filter(|_| !complete) else { return Ok(given.clone()) };
        match self.call_lead(&LeadJob::Detect, Workdir::Checkout(commit))? {
            Ok(found) => Ok(given.clone().or(found)),
            Err(cause) => Err(Error::Other(format!("cannot find the project's commands: {cause}"))),
        }
    }
}

pub fn answer<T: DeserializeOwned>(ending: Ending) -> Answer<T> {
    match ending {
        Ending::Returned(json) => serde_json::from_str(&json)
            .map_err(|error| format!("its answer is not the document that was asked for: {error}")),
        Ending::Failed(cause) | Ending::Other(cause) => Err(cause),
        Ending::TimedOut => Err("it passed its deadline".into()),
        Ending::Stopped => Err("it was stopped".into()),
        Ending::Stuck => Err("it was told to stop, and has not".into()),
    }
}
