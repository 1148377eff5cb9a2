//! The values that pass to and from git, child tasks and the user.

use deepwork_sdk::Result;
pub use deepwork_sdk::host::{runs::Request, tasks::Ending};
use deepwork_sdk::ids::{BranchName, CommitId, Key};
use serde::Serialize;

/// What the user had checked out when the run was first started.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub branch: Option<BranchName>,
    pub commit: Option<CommitId>,
    pub dirty: bool,
}

/// One of the run's branches.
#[derive(Clone, Copy, Debug)]
pub enum Branch<'a> {
    Run,
    /// `<run branch>-<suffix>`.
    Side(&'a str),
}

/// The commit that a cherry-pick made, or the paths that conflict.
pub type Picked = Result<CommitId, Vec<String>>;

/// Where a child works.
#[derive(Clone, Copy, Debug)]
pub enum Workdir<'a> {
    /// It takes a checkout itself, and the orchestrator does not wait for that.
    Own,
    /// The folder that the user ran in.
    Folder,
    Worktree(Branch<'a>),
    /// A clean checkout of this commit.
    Checkout(&'a CommitId),
    /// The same, which is then kept for a later child, or for the hooks of the next push.
    ToKeep(&'a CommitId),
    /// The checkout that was last kept.
    Kept,
}

/// Which component a child runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Planner,
    Lead,
    /// For the jobs that a replacement lead need not know.
    #[strum(serialize = "lead")]
    BuiltInLead,
    Verifier,
}

/// A child that is about to start.
#[derive(Clone, Debug)]
pub struct Spawn<'a> {
    pub role: Role,
    pub input: String,
    pub ticket: Key,
    pub workdir: Workdir<'a>,
    pub read_only: bool,
    pub deadline_ms: Option<u64>,
    /// The state document in which the host keeps its ending.
    pub record_as: Option<String>,
}

impl<'a> Spawn<'a> {
    pub fn new(role: Role, job: &impl Serialize, ticket: Key, at: Workdir<'a>) -> Result<Self> {
        let (input, workdir, read_only) = (serde_json::to_string(job)?, at, false);
        Ok(Self { role, input, ticket, workdir, read_only, deadline_ms: None, record_as: None })
    }
}

/// Names a child until its ending has been returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChildId(pub usize);

/// What the user wants to become of the run branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum FinishChoice {
    Merge,
    #[strum(serialize = "pr")]
    Publish,
    Keep,
    Discard,
}
