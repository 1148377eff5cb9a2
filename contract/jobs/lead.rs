//! A lead's jobs and its answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Advance, Gate, GateReport, ProveJob};
use crate::contract::documents::{ExtraFile, LooseEnd, NewItem, Work};
use crate::contract::ids::{BranchName, CommitId, Key};
use crate::contract::options::{Flow, Options};
use crate::contract::plan::{Commands, Tier};

/// A lead's input. A replacement lead is only ever given `Ticket`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "job", rename_all = "snake_case")]
pub enum LeadJob {
    /// Work the task's ticket in the task's worktree. Answers [`TicketReport`].
    Ticket(Box<TicketJob>),
    /// Run the test and Verify lines of the task's ticket on `commit`, which combines its work
    /// with what has landed since its base. Answers the reasons why it fails there, if any.
    Recheck { commit: CommitId, commands: Commands },
    /// Run set-up, the suite and, if asked, the linter in the task's worktree. Answers
    /// [`super::SuiteReport`].
    Suite { commands: Commands, lint: bool },
    /// Run all three on a commit of the user's. Later checks start from what they build. Answers
    /// [`super::Baseline`].
    Baseline { commit: CommitId, commands: Commands },
    /// Decide the gates of a landing. Answers [`super::AdvanceReport`].
    Land(Advance),
    /// Decide the gates of a merge. Answers [`super::AdvanceReport`].
    Merge(Advance),
    /// Find the project's commands from the task's worktree. Answers [`Commands`].
    Detect,
    /// Repeat the gates on a landed commit. Answers [`super::Proof`].
    Prove(ProveJob),
}

objects! {
    /// The result of a ticket that this one depends on or, for `Synthesize:`, must cite.
    pub struct Input {
        pub key: Key,
        pub title: String,
        pub summary: String,
        pub result: Value,
    }

    /// One round of one ticket. The card is read from the board at each attempt.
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
        pub base: Option<CommitId>,
        /// The commit that the run started from.
        pub origin: Option<CommitId>,
        /// Whether the ticket is to mend a base on which the project's commands cannot run.
        pub mends: bool,
        /// The attempts that it has used in this round, if it has been sent back.
        pub attempts_used: u32,
        /// Work that passed, and must pass again because its card or comments have changed since.
        pub to_recheck: Option<Work>,
        /// Why it was last rejected.
        pub reasons: Vec<String>,
        /// The branch that holds earlier work which no longer applies to `base`.
        pub earlier_work: Option<BranchName>,
        /// With `isolation=shared`, the `Files:` of the run's other tickets, whose changes are not
        /// this ticket's.
        pub others_files: Vec<String>,
        pub inputs: Vec<Input>,
        /// For a `Fix:` ticket, the failing tests that are its red. It has no `tests` phase.
        pub fixes: Option<Vec<String>>,
    }
}

closed_enums! {
    /// How a ticket ended. It is also the ticket's label.
    #[derive(Default)]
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
}

objects! {
    /// A lead's answer to [`LeadJob::Ticket`].
    pub struct TicketReport {
        pub outcome: Outcome,
        /// For `verified` and `accepted`, the one commit on the job's base to land, with its final
        /// message. For other outcomes, the latest snapshot of the work, if there is one.
        pub commit: Option<CommitId>,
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
}

/// Stands for what people have asked of a ticket. `comments` are theirs, not the automatic ones.
pub fn fingerprint(title: &str, description: &str, comments: &[String]) -> String {
    let texts = [title, description].into_iter().chain(comments.iter().map(String::as_str));
    // FNV-1a, since components from different compilers must agree. No text holds the byte 0xff.
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let bytes = texts.flat_map(|text| text.bytes().chain([0xff]));
    format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, step))
}
