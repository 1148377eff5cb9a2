//! The authority over a single ticket, which is all that most roles hold.

use super::{Actor, Board, Comment, Edit, Ticket};
use crate::Result;
use crate::policy::Grant;
use crate::store::Key;

#[derive(Clone)]
pub struct TicketHandle {
    board: Board,
    key: Key,
    item: Option<String>,
}

impl Board {
    pub(crate) fn handle(&self, ticket: Ticket) -> TicketHandle {
        TicketHandle { board: self.clone(), key: ticket.key, item: ticket.item }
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
