//! A lead's jobs and its answers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Advance, Gate, GateReport, Memo};
use crate::documents::{ExtraFile, LooseEnd, NewItem, Work};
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
    /// [`super::SuiteReport`].
    Suite { commands: Commands, lint: bool },
    /// Run all three on a commit of the user's. Later checks start from what they build. Answers
    /// [`super::Baseline`].
    Baseline { commit: String, commands: Commands },
    /// Decide the gates of a landing. Answers [`super::AdvanceReport`].
    Land(Advance),
    /// Decide the gates of a merge. Answers [`super::AdvanceReport`].
    Merge(Advance),
    /// Find the project's commands from the task's worktree. Answers [`Commands`].
    Detect,
    /// Repeat the gates on a landed commit. Answers [`Proof`].
    Prove(ProveJob),
}

/// One commit of a range.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProveJob {
    pub commit: String,
    /// The range's base, which alone is trusted. Without one it is the commit's parent.
    pub base: Option<String>,
    /// The commands that the base or a trusted plan names. The others are found in the base.
    pub commands: Commands,
    /// The range's commits after this one.
    pub later: Vec<String>,
    /// Whether the caller holds the commit's trailers to a plan.
    pub planned: bool,
    pub memo: Memo,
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
    /// The commit that the run started from.
    pub origin: Option<String>,
    /// Whether the ticket is to mend a base on which the project's commands cannot run.
    pub mends: bool,
    /// The attempts that it has used in this round, if it has been sent back.
    pub attempts_used: u32,
    /// Work that passed, and must pass again because its card or comments have changed since.
    pub to_recheck: Option<Work>,
    /// Why it was last rejected.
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

/// A lead's answer to [`LeadJob::Ticket`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TicketReport {
    pub outcome: Outcome,
    /// For `verified` and `accepted`, the one commit on the job's base to land, with its final
    /// message. For other outcomes, the latest snapshot of the work, if there is one.
    pub commit: Option<String>,
    /// What last rejected it.
    pub gate: Option<Gate>,
    pub reasons: Vec<String>,
    /// The gates that its last attempt reached.
    pub gates: Vec<GateReport>,
    /// What else a reader should weigh: a weaker proof, files that were left out.
    pub notes: Vec<String>,
    /// The old tests that were seen both to fail and to pass.
    pub flaky: Vec<String>,
    /// The number of its last attempt.
    pub attempt: u32,
    /// The [`fingerprint`] of the card and comments that this attempt was held to.
    pub brief: Option<String>,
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

/// Stands for what people have asked of a ticket. `comments` are theirs, not the automatic ones.
pub fn fingerprint(title: &str, description: &str, comments: &[String]) -> String {
    let texts = [title, description].into_iter().chain(comments.iter().map(String::as_str));
    // FNV-1a, since components from different compilers must agree. No text holds the byte 0xff.
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let bytes = texts.flat_map(|text| text.bytes().chain([0xff]));
    format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, step))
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
    /// The base's commands, which were run.
    pub setup: Words,
    pub suite: Words,
    pub lint: Words,
    /// For a `Fix:` ticket, the failures that it claims as its red.
    pub fixes: Vec<String>,
    /// The paths that it changes beyond the card's files.
    pub extra_files: Vec<String>,
    /// The gate that it does not pass.
    pub gate: Option<Gate>,
    pub gates: Vec<GateReport>,
    pub reasons: Vec<String>,
    /// What else a reader should weigh: extra files, a weaker proof.
    pub notes: Vec<String>,
    pub memo: Memo,
}
