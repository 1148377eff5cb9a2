//! The built-in lead: one ticket's phases, attempts and gates.
//!
//! [`attempts`] makes the decisions and touches nothing. The other modules are its effects on the
//! host, and the smaller jobs that also run the project's commands.

pub mod attempts;
mod bench;
mod check;
mod citations;
mod prompts;
mod prove;
mod prover;
mod suite;
mod ticket;
mod workspace;

use deepwork_sdk::jobs::LeadJob;
use deepwork_sdk::{Error, Result, Task};
use serde_json::{Value, to_value};

deepwork_sdk::export!(lead, lead);

fn lead(task: &Task, job: LeadJob) -> Result<Value> {
    Ok(match job {
        LeadJob::Ticket(job) => to_value(ticket::work(task, &job)?),
        LeadJob::Recheck { commit, commands } => {
            to_value(suite::recheck(task, &commit, &commands)?)
        }
        LeadJob::Suite { commands, lint } => to_value(suite::run(task, &commands, lint)?),
        LeadJob::Detect => to_value(suite::detect(&given(task.worktree(), "a worktree")?)),
        LeadJob::Prove { commits, plan } => to_value(prove::prove(task, &commits, plan.as_ref())?),
    }?)
}

/// A handle that the job cannot do without.
fn given<T>(handle: Option<T>, what: &str) -> Result<T> {
    handle.ok_or_else(|| Error::Invalid(format!("this job of the lead needs {what}")))
}
