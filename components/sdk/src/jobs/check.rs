//! A verifier's job.

use serde::{Deserialize, Serialize};

use super::{Input, SuiteReport};
use crate::documents::Work;
use crate::options::Verifier;
use crate::plan::Card;

/// Which verdict is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Whether the card's criteria hold. Added checks get this mode too.
    #[default]
    Verify,
    /// Whether the diff is sound.
    Review,
    /// One vote in place of `Verify`'s single opinion.
    Judge,
    /// What the run's goal still needs.
    Critic,
}

/// A verifier's input. The task's worktree is a clean checkout of `commit`, or in the plain
/// flow the user's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckJob {
    pub mode: Mode,
    pub goal: String,
    pub verifier: Verifier,
    /// For `Judge`, the index into the option `judges`.
    pub judge: u32,
    pub round: u32,
    pub attempt: u32,
    pub card: Card,
    /// What people have added in comments.
    pub requirements: Vec<String>,
    /// What the working agent claims.
    pub work: Work,
    /// The commits to compare. The plain flow has none.
    pub base: Option<String>,
    pub commit: Option<String>,
    /// The paths that differ between them.
    pub changed: Vec<String>,
    /// The results that the ticket builds on; for `Critic`, those of all tickets.
    pub inputs: Vec<Input>,
    /// For `Critic` in the dev flow, the suite and linter on `commit`.
    pub suite: Option<SuiteReport>,
}
