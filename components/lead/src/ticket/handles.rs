//! What the host has given a ticket's lead.

use std::rc::Rc;

use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::host::kanban::Ticket;
use deepwork_sdk::host::state::Scope;
use deepwork_sdk::jobs::TicketJob;
use deepwork_sdk::{Result, Task};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::required;

pub struct Handles<'a> {
    pub task: &'a Task,
    pub job: &'a TicketJob,
    pub ticket: Ticket,
    pub worktree: Worktree,
    pub repository: Option<Rc<Repository>>,
    pub scope: Option<Scope>,
}

impl<'a> Handles<'a> {
    pub fn of(task: &'a Task, job: &'a TicketJob) -> Result<Self> {
        Ok(Self {
            task,
            job,
            ticket: required(task.ticket(), "a ticket")?,
            worktree: required(task.worktree(), "a worktree")?,
            repository: task.repository().map(Rc::new),
            scope: task.scope(),
        })
    }

    /// People's comments on the ticket.
    pub fn requirements(&self) -> Result<Vec<String>> {
        let by_people = self.ticket.comments()?.into_iter().filter(|comment| !comment.automatic);
        Ok(by_people.map(|comment| comment.body).collect())
    }

    /// Reads a document of the ticket's state.
    pub fn load<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let document = required(self.scope.as_ref(), "a state scope")?.get(key)?;
        Ok(document.map(|document| serde_json::from_str(&document.value)).transpose()?)
    }

    pub fn store(&self, key: &str, state: &impl Serialize) -> Result<()> {
        required(self.scope.as_ref(), "a state scope")?.put(key, &crate::json::text(state)?)
    }
}
