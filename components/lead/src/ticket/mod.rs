//! Carries out a ticket's attempts on the real host.
//!
//! `effects` reads the card, asks agents with `prompts`, and asks verifiers through `check`.
//! For a ticket that ends in a commit, `dev` runs the gates on the files that `workspace` keeps and
//! `readying` prepares, commits them with a `message`, and has `evidence` keep what was seen.
//! `hiding` keeps the tests that are `held_out` from the code's author. For a ticket that writes in
//! the user's folder, `plain` finds out what it wrote. A quick run's gets its card from `draft`.

mod check;
mod dev;
mod draft;
mod effects;
mod evidence;
mod handles;
mod held_out;
mod hiding;
mod message;
mod plain;
mod prompts;
mod readying;
mod workspace;

use deepwork_sdk::jobs::{Draft, TicketJob, TicketReport};
use deepwork_sdk::{Result, Task};

use crate::attempts;
use effects::HostEffects;
use handles::Handles;

pub fn work(task: &Task, job: &TicketJob) -> Result<TicketReport> {
    attempts::work_ticket(job, &mut HostEffects::new(&Handles::of(task, job)?))
}

pub fn draft(task: &Task, job: &TicketJob) -> Result<Draft> {
    draft::draft(&mut HostEffects::new(&Handles::of(task, job)?))
}
