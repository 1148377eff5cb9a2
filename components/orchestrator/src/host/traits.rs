//! The calls to the host, as four small traits. Each part of the orchestrator holds those it needs.

use deepwork_sdk::Result;
use deepwork_sdk::ids::{BranchName, CommitId, Key};
use deepwork_sdk::jobs::Cost;

use super::ticket::{Edit, StateDocument, Ticket};
use super::types::{Branch, ChildId, Ending, FinishChoice, Origin, Picked, Request, Spawn};

/// All that the orchestrator needs of its host.
pub trait Host: Kanban + Git + Tasks + User {}

impl<T: Kanban + Git + Tasks + User> Host for T {}

/// The run's tickets and state documents.
pub trait Kanban {
    /// Files the run's ticket, unless it is there, and returns its key.
    fn open(&self, edit: Edit) -> Result<Key>;
    /// The run's subtasks in board order, the deleted ones too.
    fn items(&self) -> Result<Vec<Ticket>>;
    /// Any ticket of the board.
    fn ticket(&self, key: Key) -> Result<Option<Ticket>>;
    /// People's comments on a ticket, oldest first.
    fn requirements(&self, key: Key) -> Result<Vec<String>>;
    /// Adds a subtask and returns its key.
    fn create(&self, edit: Edit) -> Result<Key>;
    /// Stores all of an edit or, with `Conflict` if the ticket is not where it expects, none.
    fn apply(&self, key: Key, edit: Edit) -> Result<()>;
    /// Reads a state document.
    fn load(&self, name: &str) -> Result<Option<String>>;
    /// Writes a state document.
    fn store(&self, document: StateDocument) -> Result<()>;
    /// Appends to the execution log. `skipped` is the reason why the step does not apply.
    fn log_step(&self, key: Key, step: &str, skipped: Option<&str>) -> Result<()>;
    /// Keeps what a gate saw of a ticket.
    fn gate_evidence(&self, key: Key, json: &str) -> Result<()>;
}

/// The repository and the run's branches. The methods are those of `wit/git.wit`.
pub trait Git {
    fn origin(&self) -> Option<Origin>;
    fn check_repository(&self) -> Result<()>;
    /// Names the run branch, unless it has a name, and returns it.
    fn claim(&self, words: &str) -> Result<BranchName>;
    fn side_branches(&self) -> Result<Vec<String>>;
    fn tip(&self, branch: Branch) -> Result<Option<CommitId>>;
    fn move_to(&self, branch: Branch, expected: Option<&CommitId>, to: &CommitId) -> Result<()>;
    /// Commits what is uncommitted in a side branch's worktree, and removes the worktree.
    fn close(&self, suffix: &str) -> Result<()>;
    fn delete(&self, suffix: &str) -> Result<()>;
    fn has_hooks(&self) -> Result<bool>;
    fn has_push_hooks(&self) -> Result<bool>;
    fn resolve(&self, revision: &str) -> Result<Option<CommitId>>;
    fn tree(&self, commit: &CommitId) -> Result<String>;
    fn message(&self, commit: &CommitId) -> Result<String>;
    fn log(&self, base: &CommitId, head: &CommitId) -> Result<Vec<CommitId>>;
    fn parents(&self, commit: &CommitId) -> Result<Vec<CommitId>>;
    fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<CommitId>;
    fn changed_paths(&self, base: &CommitId, head: &CommitId) -> Result<Vec<String>>;
    fn pick(&self, base: &CommitId, head: &CommitId, onto: &CommitId) -> Result<Picked>;
    /// A commit on `parent` with `paths` as they are in `source`.
    fn compose(
        &self,
        parent: &CommitId,
        source: &CommitId,
        paths: &[String],
        message: &str,
    ) -> Result<CommitId>;
    /// Makes the run's worktree, unless it is there, and returns its path.
    fn make_worktree(&self) -> Result<String>;
    /// The files of the run's worktree as a commit on `parent`.
    fn snapshot(&self, parent: &CommitId, message: &str) -> Result<CommitId>;
    /// Makes `paths` of the run's worktree what they are in `commit`.
    fn restore(&self, commit: &CommitId, paths: &[String]) -> Result<()>;
    /// Makes all of the run's worktree what it is in the run branch's `tip`.
    fn reset(&self, tip: &CommitId) -> Result<()>;
    /// Where the user's branch is, and where merging the run branch would take it.
    fn draft_merge(&self, message: &str) -> Result<(CommitId, CommitId)>;
}

/// Child tasks, and what holds them up.
pub trait Tasks {
    fn spawn(&self, spawn: Spawn) -> Result<ChildId>;
    /// The first of `children` to end. `None` after the time-out, or when the user steers.
    fn wait(&self, children: &[ChildId], timeout_ms: u64) -> Option<(ChildId, Ending)>;
    /// Waits until all these state documents exist.
    fn barrier(&self, names: &[String], timeout_ms: u64) -> Result<()>;
    fn stop(&self, child: ChildId) -> Ending;
    fn cost(&self) -> Result<Cost>;
    /// With the calls of each ticket and phase, which take longer to add up.
    fn itemised_cost(&self) -> Result<Cost>;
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
    fn ask_to_finish(&self, summary: &str) -> Result<Option<FinishChoice>>;
    fn merge(&self, draft: &CommitId) -> Result<()>;
    /// Returns the pull request's address.
    fn publish(&self, title: &str, body: &str) -> Result<String>;
    fn discard(&self) -> Result<()>;
}
