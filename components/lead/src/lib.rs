//! The built-in lead: one ticket's phases, attempts and gates.
//!
//! [`attempts`] makes the decisions and touches nothing. The other modules are its effects on the
//! host, and the smaller jobs that also run the project's commands.

pub mod attempts;
mod bench;
mod changes;
mod check;
mod citations;
mod commands;
mod gates;
mod landing;
mod plain;
mod prompts;
mod prove;
mod suite;
mod ticket;
mod workspace;

use deepwork_sdk::jobs::{AdvanceReport, Baseline, LeadJob, Proof, SuiteReport, TicketReport};
use deepwork_sdk::plan::Commands;
use deepwork_sdk::{Error, Result, Task};
use serde::Serialize;

use gates::Occasion;

deepwork_sdk::export!(lead, lead);

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Ticket(Box<TicketReport>),
    Reasons(Vec<String>),
    Suite(SuiteReport),
    Baseline(Box<Baseline>),
    Advance(Box<AdvanceReport>),
    Commands(Commands),
    Proof(Box<Proof>),
}

fn lead(task: &Task, job: LeadJob) -> Result<Answer> {
    let repository = || given(task.repository(), "a repository");
    Ok(match job {
        LeadJob::Ticket(job) => Answer::Ticket(ticket::work(task, &job)?.into()),
        LeadJob::Recheck { commit, commands } => {
            Answer::Reasons(landing::recheck(task, &repository()?, &commit, &commands)?)
        }
        LeadJob::Land(job) => {
            Answer::Advance(landing::advance(&repository()?, &job, Occasion::Landing)?.into())
        }
        LeadJob::Merge(job) => Answer::Advance(landing::merge(&repository()?, job)?.into()),
        LeadJob::Suite { commands, lint } => {
            let worktree = given(task.worktree(), "a worktree")?;
            Answer::Suite(suite::run(&repository()?, &worktree, &commands, lint)?)
        }
        LeadJob::Baseline { commit, commands } => {
            Answer::Baseline(suite::baseline(&repository()?, &commit, &commands)?.into())
        }
        LeadJob::Detect => Answer::Commands(suite::detect(&given(task.worktree(), "a worktree")?)),
        LeadJob::Prove(job) => Answer::Proof(prove::prove(&repository()?, &job)?.into()),
    })
}

/// A handle that the job cannot do without.
fn given<T>(handle: Option<T>, what: &str) -> Result<T> {
    handle.ok_or_else(|| Error::Invalid(format!("this job of the lead needs {what}")))
}
