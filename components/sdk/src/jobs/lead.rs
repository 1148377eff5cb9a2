//! A lead's jobs and its answers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::documents::{ExtraFile, LooseEnd, NewItem};
use crate::options::{Flow, Options};
use crate::plan::{Card, Commands, Tier, Words};

/// A lead's input. A replacement lead is only ever given `Ticket`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub enum LeadJob {
    /// Work the task's ticket in the task's worktree. Answers [`TicketReport`].
    Ticket(Box<TicketJob>),
    /// Run the test and Verify lines of the task's ticket on `commit`, which combines its work
    /// with what has landed since its base. Answers the reasons why it fails there, if any.
    Recheck { commit: String, commands: Commands },
    /// Run set-up, the suite and, if asked, the linter in the task's worktree. Answers
    /// [`SuiteReport`].
    Suite { commands: Commands, lint: bool },
    /// Find the project's commands from the task's worktree. Answers [`Commands`].
    Detect,
    /// Repeat the gates on a landed commit, from its trailers alone. Answers [`Proof`].
    Prove { commit: String, detect: bool },
}

/// The result of a ticket that this one depends on or, for `Synthesize:`, must cite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Input {
    pub key: String,
    pub title: String,
    pub summary: String,
    pub result: Value,
}

/// One round of one ticket. The card is read from the board at each attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TicketJob {
    pub goal: String,
    pub design: String,
    /// `Dev` or `Plain`.
    pub flow: Flow,
    pub tier: Tier,
    pub options: Options,
    pub commands: Commands,
    pub round: u32,
    /// In the dev flow, the run branch's commit that the worktree's work stands on.
    pub base: Option<String>,
    /// Why the last round rejected it.
    pub reasons: Vec<String>,
    /// The branch that holds earlier work which no longer applies to `base`.
    pub earlier_work: Option<String>,
    /// With `isolation=shared`, the `Files:` of the run's other tickets, whose changes are not
    /// this ticket's.
    pub others_files: Vec<String>,
    pub inputs: Vec<Input>,
    /// For a `Fix:` ticket, the failing tests that are its red. It has no `tests` phase.
    pub fixes: Option<Vec<String>>,
}

/// How a ticket ended. It is also the ticket's label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Verified,
    Accepted,
    Blocked,
    #[default]
    Failed,
    Unverified,
    Unfinished,
    Stuck,
    Canceled,
}

/// What rejected a ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    Red,
    Kept,
    Frozen,
    Scope,
    Green,
    Hook,
    Verify,
    Review,
    Land,
}

impl Gate {
    /// As the report spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Red => "red",
            Self::Kept => "kept",
            Self::Frozen => "frozen",
            Self::Scope => "scope",
            Self::Green => "green",
            Self::Hook => "hook",
            Self::Verify => "verify",
            Self::Review => "review",
            Self::Land => "land",
        }
    }
}

/// A lead's answer to [`LeadJob::Ticket`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TicketReport {
    pub outcome: Outcome,
    /// For `verified` and `accepted`, the one commit on the job's base to land, with its final
    /// message. For other outcomes, the latest snapshot of the work, if there is one.
    pub commit: Option<String>,
    pub gate: Option<Gate>,
    pub reasons: Vec<String>,
    /// What a blocked agent asks.
    pub question: String,
    pub summary: String,
    pub result: Value,
    pub extra_files: Vec<ExtraFile>,
    pub new_items: Vec<NewItem>,
    pub loose_ends: Vec<LooseEnd>,
    /// Why no agent can work until a person acts. No attempt was used.
    pub halted: Option<String>,
}

/// How the suite ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SuiteState {
    Green,
    Red,
    #[default]
    NotRun,
}

/// A lead's answer to [`LeadJob::Suite`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SuiteReport {
    pub state: SuiteState,
    /// The failing tests. Where the runner names none, one entry stands for the whole suite.
    pub failures: Vec<String>,
    /// The output around the failures, or why the suite did not run.
    pub detail: String,
    /// The linter's output, if it ran and failed.
    pub lint_failure: Option<String>,
}

/// What came of proving one commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proved {
    /// Its gates hold.
    Proved,
    /// It merges its parents and adds nothing of its own.
    Merge,
    /// It has no trailers, so it claims nothing.
    NoTrailers,
    #[default]
    Failed,
}

/// A lead's answer to [`LeadJob::Prove`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    pub commit: String,
    pub subject: String,
    pub result: Proved,
    /// The id, kind, files, commands and drops that the commit's author chose, if it has trailers.
    pub card: Option<Card>,
    pub setup: Words,
    /// For a `Fix:` ticket, the failures that it claims as its red.
    pub fixes: Vec<String>,
    /// The paths that it changes beyond the card's files.
    pub extra_files: Vec<String>,
    /// With `detect`, the commands that are found in its parent.
    pub detected: Commands,
    pub gate: Option<Gate>,
    pub reasons: Vec<String>,
    /// What else a reader should weigh: extra files, a weaker proof.
    pub notes: Vec<String>,
}
