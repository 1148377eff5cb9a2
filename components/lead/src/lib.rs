//! The built-in lead: one ticket's phases, attempts and gates.
//!
//! Each job has a module: `ticket`, `landing`, `prove`, `suite` and `detect`. For a ticket,
//! [`attempts`] makes the decisions and touches nothing, and `ticket` carries them out.
//!
//! The jobs share what lies below them. `gates` takes a commit through the one sequence of gates,
//! `executor` runs the project's commands for it, and `git` reads and makes its commits. What
//! a run of tests means is for `deepwork_proof` to say.

pub mod attempts;
mod detect;
mod error;
mod executor;
mod gates;
mod git;
mod json;
mod landing;
mod prove;
mod suite;
mod ticket;

use std::rc::Rc;

use deepwork_sdk::jobs::LeadJob;
use deepwork_sdk::{Result, Task};
use serde_json::{Value, to_value};

use error::required;
use executor::Executor;
use gates::Stage;

deepwork_sdk::export!(lead, lead);

fn lead(task: &Task, job: LeadJob) -> Result<Value> {
    let repository = || required(task.repository(), "a repository").map(Rc::new);
    let worktree = || required(task.worktree(), "a worktree");
    Ok(match job {
        LeadJob::Ticket(job) => to_value(ticket::work(task, &job)?),
        LeadJob::Draft(job) => to_value(ticket::draft(task, &job)?),
        LeadJob::Prepare { commands } => {
            to_value(Executor::new(&repository()?, &commands).prepare_head(&worktree()?)?)
        }
        LeadJob::Recheck { commit, commands } => {
            to_value(landing::recheck(task, &Executor::new(&repository()?, &commands), &commit)?)
        }
        LeadJob::Land(job) => to_value(landing::advance(&repository()?, &job, Stage::Landing)?),
        LeadJob::Merge(job) => to_value(landing::merge(&repository()?, job)?),
        LeadJob::Suite { commands, lint, memo } => {
            let repository = repository()?;
            let executor = Executor::new(&repository, &commands).recalling(memo.as_deref());
            to_value(suite::run(&executor, &worktree()?, lint)?)
        }
        LeadJob::Baseline { commit, commands } => {
            to_value(suite::baseline(&Executor::new(&repository()?, &commands), &commit)?)
        }
        LeadJob::Detect => to_value(detect::in_worktree(&worktree()?)),
        LeadJob::Prove(job) => to_value(prove::prove(&repository()?, &job)?),
    }?)
}
