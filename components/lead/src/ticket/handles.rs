//! What the host has given a ticket's lead.

use deepwork_sdk::Task;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::host::kanban::Ticket;
use deepwork_sdk::host::state::Scope;
use deepwork_sdk::jobs::TicketJob;

pub struct Handles<'a> {
    pub task: &'a Task,
    pub job: &'a TicketJob,
    pub ticket: Ticket,
    pub worktree: Worktree,
    pub repository: Option<Repository>,
    pub scope: Option<Scope>,
}
