//! Starts, adopts and stops a run. What the run then does is the orchestrator's to decide.
//!
//! A [`Request`] becomes a `spec`, which is stored so that `resume` needs only the run's key. The
//! `owner` sets up the capabilities from it, and runs the orchestrator until that gives a `report`.
//! `control` watches and steers from other processes, and `drift` holds a stored report to git.

pub mod control;
mod drift;
mod owner;
mod report;
mod request;
mod spec;

use crate::audit::Notice;
use crate::config::{Config, Goal};
use crate::git::Location;
use crate::plan::CheckedPlan;
use crate::store::RunRecord;
use crate::{Error, Key, Result, kanban};
use owner::RunOwner;
pub use report::Report;
pub use request::Request;
pub use spec::Settings;
pub(crate) use spec::chosen_components;
use spec::{Adoption, RunSpec, agent_settings};

impl Request {
    /// Runs a goal, or a ready plan. A refusal is an error, and leaves nothing behind.
    pub async fn start(mut self, goal: &str, mut plan: Option<CheckedPlan>) -> Result<Report> {
        let mut goal = Goal::parse(goal)?;
        self.settings.options = self.settings.options.or(goal.options);
        if let Some(run) = goal.resume {
            return self.resume(run, None).await;
        }
        let mut config = self.config()?;
        if let Some(plan) = &mut plan {
            // Plans are passed around, so one sets no more than a repository may.
            let mut own = Goal::parse(&plan.0.goal)?;
            let ignored = own.options.drop_untrusted(&config.options).join(", ");
            if !ignored.is_empty() {
                config.warnings.push(format!("ignoring {ignored} in the plan: give it as a flag"));
            }
            config.options = own.options.or(config.options);
            if goal.text.is_empty() {
                goal.text = own.text;
            }
            plan.0.goal.clone_from(&goal.text);
        } else if goal.text.is_empty() {
            return Err(Error::Invalid(
                "there is nothing to run; give a goal, or --plan FILE".into(),
            ));
        }
        for warning in &config.warnings {
            (self.observer)(None, Notice::Said(&format!("warning: {warning}")));
        }
        let spec = RunSpec::new(std::path::absolute(&self.folder)?, goal.text, plan, config)?;
        RunOwner::prepare(self, spec, None).await?.run().await
    }

    /// Adopts a planned, parked, crashed or finished run, from its owner if it still has one.
    pub async fn resume(self, run: Key, answer: Option<&str>) -> Result<Report> {
        self.adopt(run, answer, false).await
    }

    /// Merges, publishes, keeps or discards the branch of a run that has ended.
    pub async fn finish(self, run: Key, choice: &str) -> Result<Report> {
        self.adopt(run, Some(choice), true).await
    }

    async fn adopt(self, run: Key, answer: Option<&str>, finish_only: bool) -> Result<Report> {
        let record = RunRecord::load(&kanban::locate(&self.folder)?, run)?;
        match (answer.filter(|_| !finish_only), &record.question) {
            (Some(answer), Some(question)) => drop(question.read_answer(answer)?),
            // It would choose among options that nobody has seen, such as a merge.
            (Some(answer), None) if answer.trim().parse::<usize>().is_ok() => {
                return Err(Error::Conflict(format!(
                    "{run} is not asking anything; resume it without an answer"
                )));
            }
            _ => {}
        }
        let mut spec = RunSpec::stored(record, &self.folder)?;
        if self.read_config && !finish_only {
            spec.agents.take_access_from(agent_settings(Config::of_user()?.agents)?);
        }
        let adoption = Adoption { run, answer: answer.map(str::to_owned), finish_only };
        RunOwner::prepare(self, spec, Some(adoption)).await?.run().await
    }

    fn config(&self) -> Result<Config> {
        if !self.read_config {
            return Ok(Config::default());
        }
        let repository = Location::discover(&self.folder)?;
        Config::load(repository.as_ref().map_or(&self.folder, |found| &found.top))
    }
}
