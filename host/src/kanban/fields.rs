//! A change as the web page and MCP clients send it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Edit, Lane, Place};
use crate::{Error, Key, Result};

/// The fields to set. Those left out stay as they are.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fields {
    /// One line.
    pub title: Option<String>,
    /// The card: `Deliverable:`, `Files:`, `Test first:` and so on, each on its own line.
    pub description: Option<String>,
    /// The lane.
    pub status: Option<Lane>,
    /// The key of the ticket or run that it is a subtask of. An empty text clears it.
    pub parent: Option<String>,
    /// Who works on it. An empty text clears it.
    pub assignee: Option<String>,
    /// The project to file it under. An empty text clears it.
    pub project: Option<String>,
    /// The release to file it under. An empty text clears it.
    pub release: Option<String>,
    /// Labels to add. Outcomes such as `verified` are refused: only a run sets them.
    pub add_labels: Vec<String>,
    /// Labels to remove.
    pub remove_labels: Vec<String>,
    /// Puts it just ahead of this ticket.
    pub before: Option<Key>,
    /// Puts it just behind this ticket.
    pub after: Option<Key>,
    /// Deletes or restores it.
    pub deleted: Option<bool>,
    /// The revision that was read. The change is refused if the ticket has changed since.
    pub revision: Option<u32>,
}

impl TryFrom<Fields> for Edit {
    type Error = Error;

    fn try_from(fields: Fields) -> Result<Self> {
        if fields.before.is_some() && fields.after.is_some() {
            return Err(Error::Invalid("give `before` or `after`, not both".into()));
        }
        let parent = |text: String| (!text.trim().is_empty()).then(|| text.parse()).transpose();
        Ok(Self {
            title: fields.title,
            description: fields.description,
            lane: fields.status,
            parent: fields.parent.map(parent).transpose()?,
            assignee: fields.assignee,
            project: fields.project,
            release: fields.release,
            add_labels: fields.add_labels,
            remove_labels: fields.remove_labels,
            place: fields.before.map(Place::Before).or(fields.after.map(Place::After)),
            deleted: fields.deleted,
            expect_revision: fields.revision,
            ..Self::default()
        })
    }
}
