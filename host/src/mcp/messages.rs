//! What the tools take and return. The doc comments are the schemas' descriptions, and
//! `rename` gives the names that clients know them by.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Key;
use crate::kanban::{Fields, Lane, Thread, Ticket};

// A tool's arguments, read so that a fault names its field. A doc comment would enter the schemas.
#[derive(JsonSchema)]
#[schemars(transparent)]
pub struct Arguments<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Arguments<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        serde_path_to_error::deserialize(source).map(Self).map_err(D::Error::custom)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// Only this lane.
    pub status: Option<Lane>,
    /// Only tickets with this label. A run's own ticket has `dw:run`.
    pub label: Option<String>,
    /// Only this run's items, or this ticket's subtasks.
    pub parent: Option<Key>,
    /// Only this project.
    pub project: Option<String>,
    /// Only tickets whose key, title or card holds this text.
    pub search: Option<String>,
    /// How many matches to pass over.
    pub offset: Option<usize>,
    /// The most tickets to return; 100 unless given.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename = "Named", deny_unknown_fields)]
pub struct TicketKey {
    pub key: Key,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTicket {
    /// One line.
    pub title: String,
    /// The card. A run can work a ticket whose card has the lines `Deliverable:`, `Files:`,
    /// `Test first:`, `Run:` (the test command), `Implement:` and `Commit:`.
    pub description: Option<String>,
    /// The lane; `todo` unless given.
    pub status: Option<Lane>,
    /// The run or ticket that it is a subtask of.
    pub parent: Option<Key>,
    #[serde(default)]
    pub labels: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub key: Key,
    pub fields: Fields,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    pub key: Key,
    pub status: Lane,
    /// Puts it just ahead of this ticket.
    pub before: Option<Key>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename = "Remark", deny_unknown_fields)]
pub struct NewComment {
    pub key: Key,
    /// Markdown.
    pub body: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    /// How many tickets match.
    pub total: usize,
    /// In board order.
    pub tickets: Vec<TicketSummary>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename = "Brief")]
pub struct TicketSummary {
    key: Key,
    title: String,
    status: Lane,
    /// The outcome, such as `verified`, is among them.
    labels: Vec<String>,
    parent: Option<Key>,
    /// Pass it to `edit_ticket`, so as not to overwrite a later change.
    revision: u32,
}

impl From<Ticket> for TicketSummary {
    fn from(Ticket { key, title, lane, labels, parent, revision, .. }: Ticket) -> Self {
        Self { key, title, status: lane, labels, parent, revision }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename = "Whole")]
pub struct TicketDetail {
    #[serde(flatten)]
    summary: TicketSummary,
    description: String,
    assignee: Option<String>,
    project: Option<String>,
    release: Option<String>,
    deleted: bool,
    /// Oldest first.
    comments: Vec<Comment>,
}

#[derive(Serialize, JsonSchema)]
struct Comment {
    author: String,
    body: String,
}

impl From<Thread> for TicketDetail {
    fn from(Thread { ticket, comments }: Thread) -> Self {
        let summary = ticket.clone().into();
        let Ticket { description, assignee, project, release, deleted, .. } = ticket;
        let comments = comments.into_iter().map(|c| Comment { author: c.author, body: c.body });
        let comments = comments.collect();
        Self { summary, description, assignee, project, release, deleted, comments }
    }
}
