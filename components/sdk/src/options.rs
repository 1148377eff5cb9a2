//! The workflow options of a run, after the host has merged flags, config and defaults.

use serde::{Deserialize, Serialize};

/// Which workflow a run follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    /// `Dev` in a git repository when the plan changes files, else `Plain`.
    #[default]
    Auto,
    /// Test first, with a commit per ticket.
    Dev,
    /// Work and check, with no commit.
    Plain,
}

/// Where dev tickets work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    /// Each in its own worktree.
    #[default]
    Ticket,
    /// All in the run's worktree.
    Shared,
}

/// When the next ticket starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// As soon as a slot is free.
    #[default]
    Eager,
    /// When the whole wave has ended.
    Waves,
}

/// When the whole suite runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SuiteAt {
    /// Before tickets land.
    #[default]
    Landing,
    /// After each round, on what has landed.
    Round,
}

/// How hard the verify opinion looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verifier {
    /// Also probes what the result admits that it did not check.
    #[default]
    #[serde(rename = "deepwork-adversary")]
    Adversary,
    /// Checks the card's criteria.
    #[serde(rename = "deepwork-verifier")]
    Plain,
}

/// The host always sends every key; [`Default`] is all zeroes, for tests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub flow: Flow,
    pub approve: bool,
    pub plan_only: bool,
    pub isolation: Isolation,
    pub schedule: Schedule,
    #[serde(default)]
    pub suite_at: SuiteAt,
    pub concurrency: u32,
    pub max_rounds: u32,
    pub attempts: u32,
    pub deadline_min: f64,
    pub verify: bool,
    pub verifier: Verifier,
    /// The judges' names. A phase picks one by its index.
    pub judges: Vec<String>,
    pub critic: bool,
    pub synthesize: bool,
    pub max_items: u32,
    pub budget_usd: Option<f64>,
    pub budget_tokens: Option<u64>,
    pub project: Option<String>,
    pub release: Option<String>,
}
