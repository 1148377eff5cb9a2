//! The authority over a single ticket, which is all that most roles hold.

use super::board::Actor;
use super::{Board, Comment, Edit, Filter, Ticket};
use crate::policy::Grant;
use crate::{Error, Key, Result};

#[derive(Clone)]
pub struct TicketHandle {
    board: Board,
    key: Key,
    item: Option<String>,
    title: String,
}

impl Board {
    pub(crate) fn handle(&self, ticket: Ticket) -> TicketHandle {
        let Ticket { key, item, title, .. } = ticket;
        TicketHandle { board: self.clone(), key, item, title }
    }

    /// The ticket that a card names. A key that is malformed names none.
    pub(crate) fn find(&self, key: &str) -> Result<TicketHandle> {
        let key = key.parse().map_err(|error: Error| Error::NotFound(error.to_string()))?;
        Ok(self.handle(self.get(key)?))
    }

    /// The subtasks of the holder's run, the deleted ones too.
    pub(crate) fn items(&self) -> Result<Vec<Ticket>> {
        let Actor::Component { run, .. } = self.actor else { return Ok(Vec::new()) };
        self.list(&Filter { parent: Some(run), with_deleted: true, ..Filter::default() })
    }
}

impl TicketHandle {
    /// The same ticket in a child task's hands.
    pub fn narrow(&self, grant: &Grant) -> Self {
        let mut narrowed = self.clone();
        if let Actor::Component { grant: held, .. } = &mut narrowed.board.actor {
            held.clone_from(grant);
        }
        narrowed
    }

    pub fn key(&self) -> Key {
        self.key
    }

    /// Its `id` in the plan.
    pub fn item(&self) -> Option<&str> {
        self.item.as_deref()
    }

    /// Its title when the handle was made.
    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn read(&self) -> Result<Ticket> {
        self.board.get(self.key)
    }

    pub fn comments(&self) -> Result<Vec<Comment>> {
        self.board.comments(self.key)
    }

    pub fn comment(&self, body: &str) -> Result<()> {
        self.board.comment(self.key, body)
    }

    pub fn apply(&self, edit: &Edit) -> Result<()> {
        self.board.edit(self.key, edit).map(drop)
    }
}
