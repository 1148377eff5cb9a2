//! The built-in lead: one ticket's phases, attempts and gates.
//!
//! [`attempts`] makes the decisions and touches nothing. The other modules are its effects on the
//! host, and the smaller jobs that also run the project's commands.

pub mod attempts;
mod bench;
mod check;
mod citations;
mod plain;
mod prompts;
mod prove;
mod prover;
mod suite;
mod ticket;
mod workspace;

use deepwork_sdk::jobs::{LeadJob, Proof, SuiteReport, TicketReport};
use deepwork_sdk::plan::Commands;
use deepwork_sdk::{Error, Result, Task};
use serde::Serialize;

deepwork_sdk::export!(lead, lead);

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Ticket(Box<TicketReport>),
    Reasons(Vec<String>),
    Suite(SuiteReport),
    Commands(Commands),
    Proof(Box<Proof>),
}

fn lead(task: &Task, job: LeadJob) -> Result<Answer> {
    Ok(match job {
        LeadJob::Ticket(job) => Answer::Ticket(ticket::work(task, &job)?.into()),
        LeadJob::Recheck { commit, commands } => {
            Answer::Reasons(suite::recheck(task, &commit, &commands)?)
        }
        LeadJob::Suite { commands, lint } => Answer::Suite(suite::run(task, &commands, lint)?),
        LeadJob::Detect => Answer::Commands(suite::detect(&given(task.worktree(), "a worktree")?)),
        LeadJob::Prove { commit, detect } => Answer::Proof(
            prove::prove(&given(task.repository(), "a repository")?, &commit, detect)?.into(),
        ),
    })
}

/// A handle that the job cannot do without.
fn given<T>(handle: Option<T>, what: &str) -> Result<T> {
    handle.ok_or_else(|| Error::Invalid(format!("this job of the lead needs {what}")))
}
