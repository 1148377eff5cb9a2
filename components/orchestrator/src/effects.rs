//! Everything that the orchestrator does to the world, as four small traits.
//!
//! The component implements them on the host's interfaces, and the simulation in memory.

use deepwork_sdk::Result;
pub use deepwork_sdk::host::git::Picked;
pub use deepwork_sdk::host::kanban::Lane;
pub use deepwork_sdk::host::runs::Request;
pub use deepwork_sdk::host::tasks::Ending;
use deepwork_sdk::jobs::{Cost, Outcome};

/// All that the orchestrator needs of its host.
pub trait Host: Board + Branches + Tasks + User {}

impl<T: Board + Branches + Tasks + User> Host for T {}

/// The run's tickets and state documents.
pub trait Board {
    /// Files the run's ticket, unless it is there, and returns its key.
    fn open(&self, edit: Edit) -> Result<String>;
    /// The run's subtasks in board order, the deleted ones too.
    fn items(&self) -> Result<Vec<Ticket>>;
    /// Any ticket of the board, by its key in any letter case.
    fn ticket(&self, key: &str) -> Result<Option<Ticket>>;
    /// People's comments on a ticket, oldest first.
    fn requirements(&self, key: &str) -> Result<Vec<String>>;
    /// Adds a subtask and returns its key.
    fn create(&self, edit: Edit) -> Result<String>;
    /// Stores all of an edit or, with `Conflict` if the ticket is not where it expects, none.
    fn apply(&self, key: &str, edit: Edit) -> Result<()>;
    /// Reads a state document.
    fn load(&self, name: &str) -> Result<Option<String>>;
    /// Writes a state document.
    fn store(&self, name: &str, json: &str) -> Result<()>;
    /// Appends to the execution log. `skipped` is the reason why the step does not apply.
    fn log_step(&self, key: &str, step: &str, skipped: Option<&str>) -> Result<()>;
    /// Keeps what a gate saw of a ticket.
    fn gate_evidence(&self, key: &str, json: &str) -> Result<()>;
}

/// The repository and the run's branches. The methods are those of `wit/git.wit`.
pub trait Branches {
    fn origin(&self) -> Option<Origin>;
    fn check_repository(&self) -> Result<()>;
    /// Names the run branch, unless it has a name, and returns it.
    fn claim(&self, words: &str) -> Result<String>;
    fn side_branches(&self) -> Result<Vec<String>>;
    fn tip(&self, branch: Branch<'_>) -> Result<Option<String>>;
    fn move_to(&self, branch: Branch<'_>, expected: Option<&str>, to: &str) -> Result<()>;
    /// Commits what is uncommitted in a side branch's worktree, and removes the worktree.
    fn close(&self, suffix: &str) -> Result<()>;
    fn delete(&self, suffix: &str) -> Result<()>;
    fn has_hooks(&self) -> Result<bool>;
    fn has_push_hooks(&self) -> Result<bool>;
    fn resolve(&self, revision: &str) -> Result<Option<String>>;
    fn tree(&self, commit: &str) -> Result<String>;
    fn message(&self, commit: &str) -> Result<String>;
    fn log(&self, base: &str, head: &str) -> Result<Vec<String>>;
    fn parents(&self, commit: &str) -> Result<Vec<String>>;
    fn merge_base(&self, one: &str, other: &str) -> Result<String>;
    fn changed_paths(&self, base: &str, head: &str) -> Result<Vec<String>>;
    fn pick(&self, base: &str, head: &str, onto: &str) -> Result<Picked>;
    /// A commit on `parent` with `paths` as they are in `source`.
    fn compose(
        &self,
        parent: &str,
        source: &str,
        paths: &[String],
        message: &str,
    ) -> Result<String>;
    /// Makes the run's worktree, unless it is there.
    fn make_worktree(&self) -> Result<()>;
    /// The files of the run's worktree as a commit on `parent`.
    fn snapshot(&self, parent: &str, message: &str) -> Result<String>;
    /// Makes `paths` of the run's worktree what they are in `commit`.
    fn restore(&self, commit: &str, paths: &[String]) -> Result<()>;
    /// Makes all of the run's worktree what it is in the run branch's `tip`.
    fn reset(&self, tip: &str) -> Result<()>;
    /// Where the user's branch is, and where merging the run branch would take it.
    fn draft_merge(&self, message: &str) -> Result<(String, String)>;
}

/// Child tasks, and what holds them up.
pub trait Tasks {
    fn spawn(&self, spawn: Spawn<'_>) -> Result<ChildId>;
    /// The first of `children` to end. `None` after the time-out, or when the user steers.
    fn wait(&self, children: &[ChildId], timeout_ms: u64) -> Option<(ChildId, Ending)>;
    /// Waits until all these state documents exist.
    fn barrier(&self, names: &[String], timeout_ms: u64) -> Result<()>;
    fn stop(&self, child: ChildId) -> Ending;
    fn cost(&self) -> Result<Cost>;
    /// How much longer a provider's rate limit lasts.
    fn paused_ms(&self) -> u64;
    /// The hosts that processes were not allowed to reach.
    fn refused_hosts(&self) -> Vec<String>;
    /// The plan in normal form, or its faults.
    fn check_plan(&self, json: &str, known: &[String]) -> Result<String, Vec<String>>;
}

/// The person who started the run.
pub trait User {
    fn say(&self, line: &str);
    /// `None` if nobody is there to answer.
    fn ask(&self, question: &str, options: &[String]) -> Result<Option<String>>;
    fn stop_requested(&self) -> bool;
    fn replans(&self, after: u64) -> Result<Vec<Request>>;
    fn notify(&self, text: &str) -> Result<()>;
    /// Asks what becomes of the run branch. `None` if nobody is there to answer. The answer
    /// allows one call of the method below that carries it out.
    fn ask_to_finish(&self, summary: &str) -> Result<Option<Choice>>;
    fn merge(&self, draft: &str) -> Result<()>;
    /// Returns the pull request's address.
    fn publish(&self, title: &str, body: &str) -> Result<String>;
    fn discard(&self) -> Result<()>;
}

/// A ticket's fields at one moment. Text that is not set is empty.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub key: String,
    /// Its id in the plan.
    pub id: String,
    pub title: String,
    pub description: String,
    pub lane: Lane,
    pub outcome: Option<Outcome>,
    pub assignee: String,
    pub parent: String,
    pub deleted: bool,
}

impl Ticket {
    /// What a plan calls it: its id, or its key for want of one.
    pub fn plan_name(&self) -> &str {
        if self.id.is_empty() { &self.key } else { &self.id }
    }

    /// Whether it is in `lane`, and not deleted.
    pub fn is_in(&self, lane: Lane) -> bool {
        self.lane == lane && !self.deleted
    }
}

/// Changes to one ticket, for one transaction. `None` leaves a field as it is.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// The lane that the ticket must still be in.
    pub expect: Option<Lane>,
    pub id: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub assignee: Option<String>,
    pub project: Option<String>,
    pub release: Option<String>,
    /// A lane, and the outcome that replaces the ticket's.
    pub position: Option<(Lane, Option<Outcome>)>,
    /// Whether it has the label `pending`.
    pub pending: Option<bool>,
    pub comments: Vec<String>,
    /// A state document's name and content.
    pub state: Option<(String, String)>,
}

impl Edit {
    pub(crate) fn moving(lane: Lane, outcome: Option<Outcome>) -> Self {
        Self { position: Some((lane, outcome)), ..Self::default() }
    }

    pub(crate) fn only_from(self, lane: Lane) -> Self {
        Self { expect: Some(lane), ..self }
    }

    pub(crate) fn saying(mut self, comment: impl Into<String>) -> Self {
        self.comments.push(comment.into());
        self
    }
}

/// What the user had checked out when the run was first started.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub dirty: bool,
}

/// One of the run's branches.
#[derive(Clone, Copy, Debug)]
pub enum Branch<'a> {
    Run,
    /// `<run branch>-<suffix>`.
    Side(&'a str),
}

/// Where a child works.
#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    /// The folder that the user ran in.
    Folder,
    Worktree(Branch<'a>),
    /// A clean checkout of this commit.
    Checkout(&'a str),
    /// The same, which is then where the hooks of the next push run.
    ToPublish(&'a str),
}

/// Which component a child runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Planner,
    Lead,
    /// For the jobs that a replacement lead need not know.
    BuiltInLead,
    Verifier,
}

/// A child that is about to start.
#[derive(Clone, Debug)]
pub struct Spawn<'a> {
    pub role: Role,
    pub input: String,
    pub ticket: &'a str,
    /// Without one, it takes a checkout itself, and the orchestrator does not wait for that.
    pub place: Option<Place<'a>>,
    pub read_only: bool,
    pub deadline_ms: Option<u64>,
    /// The state document in which the host keeps its ending.
    pub record_as: Option<String>,
}

impl<'a> Spawn<'a> {
    pub(crate) fn new(
        role: Role,
        input: String,
        ticket: &'a str,
        place: impl Into<Option<Place<'a>>>,
    ) -> Self {
        let place = place.into();
        Self { role, input, ticket, place, read_only: false, deadline_ms: None, record_as: None }
    }
}

/// Names a child until its ending has been returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChildId(pub usize);

/// What the user wants to become of the run branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Merge,
    Publish,
    Keep,
    Discard,
}
