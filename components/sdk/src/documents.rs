//! The documents that agents and verifiers hand in.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// More work that the goal needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewItem {
    pub title: String,
    pub brief: String,
    /// The keys, ids or titles of the tickets that it depends on.
    pub after: Vec<String>,
}

/// Something noticed that the goal does not need.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LooseEnd {
    pub title: String,
    pub brief: String,
}

/// A file outside the card that the agent says it had to change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExtraFile {
    pub path: String,
    pub why: String,
}

/// How an agent says that its phase went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    Blocked,
    #[default]
    Failed,
}

/// The document of `tests`, `code` and `work`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub status: Status,
    pub summary: String,
    pub result: Value,
    pub evidence: Value,
    pub question: String,
    pub extra_files: Vec<ExtraFile>,
    pub new_items: Vec<NewItem>,
    pub loose_ends: Vec<LooseEnd>,
}

/// What a check concluded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Opinion {
    Pass,
    Fail,
    #[default]
    Unsure,
}

/// The document of a verifier, and of `verify`, `review`, `judge` and `critic`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    pub verdict: Opinion,
    /// One that begins `test:` sends the ticket back to its `tests` phase.
    pub reasons: Vec<String>,
    /// What was checked, and what it showed.
    pub checks: Value,
    pub new_items: Vec<NewItem>,
    pub loose_ends: Vec<LooseEnd>,
    /// Why no agent can work until a person acts. The run then ends as `blocked`.
    pub halted: Option<String>,
}

impl Verdict {
    /// Nothing is wrong.
    pub fn pass() -> Self {
        Self { verdict: Opinion::Pass, ..Self::default() }
    }

    /// The ticket gets another attempt, and is told `reason`.
    pub fn fail(reason: impl Into<String>) -> Self {
        Self { verdict: Opinion::Fail, reasons: vec![reason.into()], ..Self::default() }
    }

    /// The check could not be made, so the ticket waits for a person.
    pub fn unsure(reason: impl Into<String>) -> Self {
        Self { verdict: Opinion::Unsure, reasons: vec![reason.into()], ..Self::default() }
    }
}
