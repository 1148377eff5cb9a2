//! What the lead answers for one commit.

use serde::{Deserialize, Serialize};

use crate::config::Words;

/// What came of proving one commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Proved,
    /// It merges its parents, adds nothing of its own and keeps the suite.
    Merge,
    NoTrailers,
    Failed,
}

/// What a commit's trailers say of its ticket, or a plan does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub id: String,
    pub kind: String,
    pub files: Vec<String>,
    pub test: Words,
    pub verify: Vec<VerifyLine>,
    pub drops: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VerifyLine {
    pub run: Words,
    pub exit: i32,
    pub contains: Option<String>,
    pub cwd: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateResult {
    Held,
    Breached,
    DoesNotApply,
    CouldNotRun,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GateReport {
    pub gate: String,
    pub result: GateResult,
    pub summary: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub commit: String,
    pub subject: String,
    pub result: Standing,
    pub card: Option<Claim>,
    /// These three are the base's, never the trailers'.
    pub setup: Words,
    pub suite: Words,
    pub lint: Words,
    pub fixes: Vec<String>,
    pub extra_files: Vec<String>,
    /// The one that it does not pass.
    pub gate: Option<String>,
    pub gates: Vec<GateReport>,
    pub reasons: Vec<String>,
    pub notes: Vec<String>,
    /// Saves the next commit's proof a run of the suite.
    #[serde(skip_serializing)]
    pub(super) memo: Option<String>,
}

impl Proof {
    pub fn holds(&self) -> bool {
        matches!(self.result, Standing::Proved | Standing::Merge)
    }
}
