//! Tickets, lanes and comments as they are stored and shown.

use std::str::FromStr;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::contract::jobs::Outcome;
use crate::store;
use crate::{Error, Key, Result};

/// The label of a run's own ticket.
pub const RUN_LABEL: &str = "dw:run";

/// A column of the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[derive(strum::AsRefStr, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Lane {
    /// Waits for a person.
    Backlog,
    /// Queued for the next round.
    Todo,
    /// Being worked on.
    InProgress,
    /// Finished and, in the dev flow, landed.
    Done,
    /// Dropped.
    Canceled,
}

impl Lane {
    /// From left to right.
    pub const ALL: [Self; 5] =
        [Self::Backlog, Self::Todo, Self::InProgress, Self::Done, Self::Canceled];
}

impl FromStr for Lane {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase().replace(['-', ' '], "_");
        Self::ALL.into_iter().find(|lane| lane.as_ref() == name).ok_or_else(|| {
            let known = Self::ALL.map(|lane| lane.to_string()).join(", ");
            Error::Invalid(format!("`{text}` is not a lane; use one of {known}"))
        })
    }
}

impl TryFrom<String> for Lane {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl JsonSchema for Lane {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Lane".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": Self::ALL })
    }
}

/// A ticket's fields at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ticket {
    /// Its name on the board.
    pub key: Key,
    /// Its `id` in the plan, if it came from one.
    pub item: Option<String>,
    /// One line.
    pub title: String,
    /// The card.
    pub description: String,
    /// Its column.
    #[serde(rename = "status")]
    pub lane: Lane,
    /// Its labels, the outcome among them.
    pub labels: Vec<String>,
    /// Who works on it.
    pub assignee: Option<String>,
    /// The ticket that it is a subtask of.
    pub parent: Option<Key>,
    /// The project that it is filed under.
    pub project: Option<String>,
    /// The release that it is filed under.
    pub release: Option<String>,
    /// Its place in the board's order; lower comes first.
    pub position: i64,
    /// Deleting is soft.
    pub deleted: bool,
    /// Counts changes to its fields, so that a stale edit can be refused.
    pub revision: u32,
    /// When it was added.
    #[schemars(with = "String")]
    pub created: Timestamp,
    /// When its fields last changed.
    #[schemars(with = "String")]
    pub updated: Timestamp,
}

impl Ticket {
    /// The one label that is an outcome.
    pub fn outcome(&self) -> Option<Outcome> {
        self.labels.iter().find_map(|label| label.parse().ok())
    }

    pub(super) fn load(db: &Connection, key: Key) -> Result<Self> {
        let mut query = db.prepare_cached("SELECT * FROM tickets WHERE id = ?")?;
        query.query_row([key], Self::from_row).optional()?.ok_or_else(|| {
            Error::NotFound(format!("there is no {key}; `deepwork ticket list` shows the tickets"))
        })
    }

    /// Reads by position, since looking up names takes most of the time on a large board.
    pub(super) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let lane = row.get::<_, String>(4)?.parse::<Lane>();
        Ok(Self {
            key: row.get(0)?,
            item: row.get(1)?,
            title: row.get(2)?,
            description: row.get(3)?,
            lane: lane.map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))?,
            labels: store::json_in(row, 5)?,
            assignee: row.get(6)?,
            parent: row.get(7)?,
            project: row.get(8)?,
            release: row.get(9)?,
            position: row.get(10)?,
            deleted: row.get(11)?,
            revision: row.get(12)?,
            created: store::time_in(row, 13)?,
            updated: store::time_in(row, 14)?,
        })
    }

    /// Writes every field, whether or not the ticket is new.
    pub(super) fn save(&self, db: &Connection) -> Result<()> {
        let sql = "INSERT INTO tickets
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
                   ON CONFLICT DO UPDATE SET
                       item = ?2, title = ?3, description = ?4, lane = ?5, labels = ?6,
                       assignee = ?7, parent = ?8, project = ?9, release = ?10, position = ?11,
                       deleted = ?12, revision = ?13, created = ?14, updated = ?15";
        db.prepare_cached(sql)?.execute(params![
            self.key,
            self.item,
            self.title,
            self.description,
            self.lane.as_ref(),
            serde_json::to_string(&self.labels)?,
            self.assignee,
            self.parent,
            self.project,
            self.release,
            self.position,
            self.deleted,
            self.revision,
            self.created.as_millisecond(),
            self.updated.as_millisecond(),
        ])?;
        Ok(())
    }
}

/// A ticket with its comments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Thread {
    /// Its fields.
    #[serde(flatten)]
    pub ticket: Ticket,
    /// Oldest first.
    pub comments: Vec<Comment>,
}

/// A remark on a ticket.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Comment {
    /// Grows with each comment on the board.
    pub id: u32,
    /// A person's name, or `deepwork-<role>`.
    pub author: String,
    /// Markdown.
    pub body: String,
    /// Whether a component wrote it.
    pub automatic: bool,
    /// When it was written.
    #[schemars(with = "String")]
    pub created: Timestamp,
}

impl Comment {
    pub(super) fn of(db: &Connection, ticket: Key) -> Result<Vec<Self>> {
        let mut query = db.prepare_cached("SELECT * FROM comments WHERE ticket = ? ORDER BY id")?;
        let comments = query.query_map([ticket], |row| {
            Ok(Self {
                id: row.get("id")?,
                author: row.get("author")?,
                body: row.get("body")?,
                automatic: row.get("automatic")?,
                created: store::time_in(row, "created")?,
            })
        })?;
        Ok(comments.collect::<Result<_, _>>()?)
    }
}
