//! The board and the state documents.

use deepwork_orchestrator::host::{Edit, Kanban, Lane, StateDocument, Ticket};
use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::fingerprint;
use deepwork_sdk::{Error, Result};

use crate::world::{Sim, World};

pub struct Row {
    pub ticket: Ticket,
    pub pending: bool,
    /// Whether a person, not the orchestrator, put it where it is.
    pub dragged: bool,
    pub was_done: bool,
    /// Whether its latest lead was to make a commit.
    pub commits: bool,
    /// People's.
    pub comments: Vec<String>,
    /// The title, card and comments as a lead last read them.
    pub read_as: String,
}

impl Row {
    pub fn brief(&self) -> String {
        fingerprint(&self.ticket.title, &self.ticket.description, &self.comments)
    }
}

impl World {
    pub fn row(&mut self, key: Key) -> Option<&mut Row> {
        self.tickets.iter_mut().find(|row| row.ticket.key == key)
    }

    pub fn add_ticket(&mut self, edit: Edit) -> Result<Key> {
        let key = format!("KAN-{}", self.tickets.len() + 1).parse()?;
        let parent = self.tickets.first().map(|run| run.ticket.key);
        let ticket = Ticket { parent, ..Ticket::new(key) };
        self.tickets.push(Row {
            ticket,
            pending: false,
            dragged: false,
            was_done: false,
            commits: false,
            comments: Vec::new(),
            read_as: String::new(),
        });
        self.edit(key, edit).map(|()| key)
    }

    fn edit(&mut self, key: Key, edit: Edit) -> Result<()> {
        let row = self.row(key).unwrap();
        let ticket = &mut row.ticket;
        if edit.expect.is_some_and(|lane| !ticket.is_in(lane)) {
            return Err(Error::Conflict(format!("{key} was moved")));
        }
        for (field, new) in [
            (&mut ticket.id, edit.id),
            (&mut ticket.title, edit.title),
            (&mut ticket.description, edit.description),
            (&mut ticket.assignee, edit.assignee),
        ] {
            *field = new.unwrap_or_else(|| std::mem::take(field));
        }
        row.pending = edit.pending.unwrap_or(row.pending);
        if let Some((lane, outcome)) = edit.position {
            (ticket.lane, ticket.outcome, row.dragged) = (lane, outcome, false);
            row.was_done |= lane == Lane::Done;
            self.tell(|| format!("  {key} -> {lane:?} {outcome:?}"));
            self.met.extend(outcome.map(|outcome| format!("outcome: {outcome:?}")));
        }
        edit.comments.iter().for_each(|comment| self.tell(|| format!("  {key}: {comment}")));
        let misses_branch = |comment: &String| comment.contains("is missing; bring it back");
        assert!(!edit.comments.iter().any(misses_branch), "{key} needs a branch that is not made");
        self.state.extend(edit.state);
        Ok(())
    }
}

impl Kanban for Sim {
    fn open(&self, edit: Edit) -> Result<Key> {
        let mut world = self.call()?;
        if world.tickets.is_empty() {
            world.add_ticket(edit)
        } else {
            Ok(world.tickets[0].ticket.key)
        }
    }

    fn items(&self) -> Result<Vec<Ticket>> {
        Ok(self.call()?.tickets[1..].iter().map(|row| row.ticket.clone()).collect())
    }

    fn ticket(&self, key: Key) -> Result<Option<Ticket>> {
        Ok(self.call()?.row(key).map(|row| row.ticket.clone()))
    }

    fn requirements(&self, key: Key) -> Result<Vec<String>> {
        Ok(self.call()?.row(key).unwrap().comments.clone())
    }

    fn create(&self, edit: Edit) -> Result<Key> {
        let mut world = self.call()?;
        let id = edit.id.as_ref();
        assert!(
            world.tickets.iter().all(|row| Some(&row.ticket.id) != id),
            "{id:?} is filed twice"
        );
        world.add_ticket(edit)
    }

    fn apply(&self, key: Key, edit: Edit) -> Result<()> {
        self.call()?.edit(key, edit)
    }

    fn load(&self, name: &str) -> Result<Option<String>> {
        Ok(self.call()?.state.get(name).cloned())
    }

    fn store(&self, (name, json): StateDocument) -> Result<()> {
        self.call()?.state.insert(name, json);
        Ok(())
    }

    fn gate_evidence(&self, _key: Key, _json: &str) -> Result<()> {
        self.call().map(drop)
    }

    fn log_step(&self, _key: Key, _step: &str, _skipped: Option<&str>) -> Result<()> {
        self.call().map(drop)
    }
}
