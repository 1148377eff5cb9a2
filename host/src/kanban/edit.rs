//! A change to one ticket, and the rules that hold whoever makes it.

use rusqlite::Connection;

use super::{Lane, RUN_LABEL, Ticket};
use crate::contract::jobs::Outcome;
use crate::state;
use crate::text::one_line;
use crate::{Error, Key, Result};

/// The most characters in a title, label, assignee, project or release.
pub const LINE_LIMIT: usize = 2_000;
/// The most bytes in a card or a comment.
pub const TEXT_LIMIT: usize = 4 << 20;
const LABEL_LIMIT: usize = 100;

/// Where a ticket goes in the board's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    First,
    Before(Key),
    After(Key),
    Last,
}

/// Changes that are stored in one transaction or not at all. What is `None` stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// The `id` in the plan.
    pub item: Option<String>,
    /// Runs of white space become one space.
    pub title: Option<String>,
    /// The card.
    pub description: Option<String>,
    pub lane: Option<Lane>,
    /// An empty text clears it, as for `project` and `release`.
    pub assignee: Option<String>,
    pub project: Option<String>,
    pub release: Option<String>,
    /// `Some(None)` makes it a ticket of its own.
    pub parent: Option<Option<Key>>,
    /// Labels to add. Outcomes and `dw:run` are refused.
    pub add_labels: Vec<String>,
    pub remove_labels: Vec<String>,
    /// Replaces the outcome label. Only a run's orchestrator may.
    pub outcome: Option<Option<String>>,
    pub place: Option<Place>,
    pub deleted: Option<bool>,
    pub comments: Vec<String>,
    /// Refuses the edit unless the ticket is in this lane and not deleted.
    pub expect_lane: Option<Lane>,
    /// Refuses the edit if the ticket has changed since this revision.
    pub expect_revision: Option<u32>,
    pub(crate) state: Vec<state::Write>,
}

impl Edit {
    pub(super) fn check_expectations(&self, ticket: &Ticket) -> Result<()> {
        let key = ticket.key;
        if self.expect_revision.is_some_and(|revision| revision != ticket.revision) {
            return Err(Error::Conflict(format!(
                "{key} has changed since you read it; read it again and repeat your edit"
            )));
        }
        match self.expect_lane {
            Some(_) if ticket.deleted => Err(Error::Conflict(format!("{key} has been deleted"))),
            Some(lane) if lane != ticket.lane => {
                Err(Error::Conflict(format!("{key} is in {}, not {lane}", ticket.lane)))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn apply_to(&self, ticket: &mut Ticket, db: &Connection) -> Result<()> {
        ticket.title = line("title", self.title.as_ref().unwrap_or(&ticket.title))?
            .ok_or_else(|| Error::Invalid("a ticket needs a title".into()))?;
        if let Some(description) = &self.description {
            check_size("card", description)?;
            ticket.description.clone_from(description);
        }
        for (name, new, field) in [
            ("id", &self.item, &mut ticket.item),
            ("assignee", &self.assignee, &mut ticket.assignee),
            ("project", &self.project, &mut ticket.project),
            ("release", &self.release, &mut ticket.release),
        ] {
            if let Some(new) = new {
                *field = line(name, new)?;
            }
        }
        ticket.lane = self.lane.unwrap_or(ticket.lane);
        ticket.deleted = self.deleted.unwrap_or(ticket.deleted);
        if let Some(parent) = self.parent {
            check_ancestry(db, ticket.key, parent)?;
            ticket.parent = parent;
        }
        if let Some(place) = self.place {
            ticket.position = make_room(db, place)?;
        }
        self.relabel(&mut ticket.labels)
    }

    fn relabel(&self, labels: &mut Vec<String>) -> Result<()> {
        let removed: Vec<_> = self.remove_labels.iter().map(|label| one_line(label)).collect();
        if removed.iter().any(|label| label == RUN_LABEL) {
            return Err(Error::Denied(format!("`{RUN_LABEL}` marks a run and cannot be removed")));
        }
        labels.retain(|label| !removed.contains(&one_line(label)));
        for label in &self.add_labels {
            let Some(label) = line("label", label)? else { continue };
            if labels.contains(&label) {
                continue;
            }
            let lower = label.to_ascii_lowercase();
            if lower == RUN_LABEL || lower.parse::<Outcome>().is_ok() {
                return Err(Error::Denied(format!("only a run sets the label `{label}`")));
            }
            labels.push(label);
        }
        if let Some(outcome) = &self.outcome {
            let outcome = outcome.as_deref().map(parse_outcome).transpose()?;
            labels.retain(|label| label.parse::<Outcome>().is_err());
            labels.extend(outcome.map(|outcome| outcome.to_string()));
        }
        check_count(labels)
    }
}

fn parse_outcome(name: &str) -> Result<Outcome> {
    name.parse().map_err(|_| {
        let known = Vec::from_iter(Outcome::known().map(|outcome| outcome.to_string())).join(", ");
        Error::Invalid(format!("`{name}` is no outcome; use one of {known}"))
    })
}

pub(super) fn check_count(labels: &[String]) -> Result<()> {
    if labels.len() > LABEL_LIMIT {
        return Err(Error::Limit(format!("a ticket has at most {LABEL_LIMIT} labels")));
    }
    Ok(())
}

pub(super) fn check_size(what: &str, text: &str) -> Result<()> {
    if text.len() > TEXT_LIMIT {
        return Err(Error::Limit(format!("a {what} holds at most {} MB", TEXT_LIMIT >> 20)));
    }
    Ok(())
}

/// `text` on one line, or `None` if it is blank.
pub(super) fn line(what: &str, text: &str) -> Result<Option<String>> {
    let line = one_line(text);
    if line.chars().count() > LINE_LIMIT {
        return Err(Error::Limit(format!("a {what} holds at most {LINE_LIMIT} characters")));
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

fn check_ancestry(db: &Connection, ticket: Key, parent: Option<Key>) -> Result<()> {
    let mut ancestor = parent;
    while let Some(key) = ancestor {
        if key == ticket {
            return Err(Error::Invalid(format!("{ticket} cannot be a subtask of itself")));
        }
        ancestor = Ticket::load(db, key)?.parent;
    }
    Ok(())
}

/// A position that no other ticket has.
pub(super) fn make_room(db: &Connection, place: Place) -> Result<i64> {
    let edge = |sql| Ok(db.prepare_cached(sql)?.query_row([], |row| row.get(0))?);
    let position = match place {
        Place::First => return edge("SELECT coalesce(min(position), 0) - 1 FROM tickets"),
        Place::Last => return edge("SELECT coalesce(max(position), 0) + 1 FROM tickets"),
        Place::Before(key) => Ticket::load(db, key)?.position,
        Place::After(key) => Ticket::load(db, key)?.position + 1,
    };
    db.execute("UPDATE tickets SET position = position + 1 WHERE position >= ?", [position])?;
    Ok(position)
}
