//! A lead's jobs and its answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Advance, Gate, GateReport, Memo, ProveJob};
use crate::contract::documents::{ExtraFile, LooseEnd, NewItem, Work};
use crate::contract::ids::{BranchName, CommitId, Key};
use crate::contract::options::{Flow, Options};
use crate::contract::plan::{Card, Commands, Tier};

/// A lead's input. A replacement lead is only ever given `Ticket`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "job", rename_all = "snake_case")]
pub enum LeadJob {
    /// Work the task's ticket in the task's worktree. Answers [`TicketReport`].
    Ticket(Box<TicketJob>),
    /// For `quick=on`: have the tests of the task's ticket written, and its card with them. Answers
    /// [`Draft`].
    Draft(Box<TicketJob>),
    /// Run set-up in the task's worktree. Answers what an agent who works there should know.
    Prepare { commands: Commands },
    /// Run the test and Verify lines of the task's ticket on `commit`, which combines its work
    /// with what has landed since its base. Answers the reasons why it fails there, if any.
    Recheck { commit: CommitId, commands: Commands },
    /// Run set-up, the suite and, if asked, the linter in the task's worktree. Answers
    /// [`super::SuiteReport`].
    Suite {
        commands: Commands,
        lint: bool,
        /// From an earlier job, so that a package in which nothing has changed is not run again.
        #[serde(default)]
        memo: Memo,
    },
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
    Prove(Box<ProveJob>),
}

objects! {
    /// The result of a ticket that this one depends on or, for `Synthesize:`, must cite.
    pub struct Input {
        /// That ticket's key.
        pub key: Key,
        /// Its title.
        pub title: String,
        /// What its agent did.
        pub summary: String,
        /// What its agent handed in as `result`.
        pub result: Value,
    }

    /// A lead's job: one round of one ticket. The card is the description of the task's ticket.
    pub struct TicketJob {
        /// The run's goal.
        pub goal: String,
        /// The plan's approach.
        pub design: String,
        /// The changes that the user has asked for since the run began, oldest first.
        pub requests: Vec<String>,
        /// Whether its tests' author wrote its card, and its review stands for the verify opinion.
        pub quick: bool,
        /// `dev` or `plain`, never `auto`.
        pub flow: Flow,
        /// Whether the ticket changes files or only reads.
        pub tier: Tier,
        /// The run's options.
        pub options: Options,
        /// The project's commands.
        pub commands: Commands,
        /// The run's round, from 1.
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
        /// The results that the ticket builds on.
        pub inputs: Vec<Input>,
        /// For a `Fix:` ticket, the failing tests that are its red. It has no `tests` phase.
        pub fixes: Option<Vec<String>>,
    }

    /// What came of the first `tests` phase of a run with `quick=on`.
    pub struct Draft {
        /// The ticket that the tests are for, checked as a plan's is.
        pub card: Option<Card>,
        /// Without a card, why the goal needs a plan.
        pub reason: String,
        /// What was noticed that the goal does not need.
        pub loose_ends: Vec<LooseEnd>,
        /// Why no agent can work until a person acts.
        pub halted: Option<String>,
    }

    /// A lead's answer: how its ticket ended, and what to land.
    #[schemars(transform = crate::contract::requires("outcome"))]
    pub struct TicketReport {
        /// How the ticket ended.
        pub outcome: Outcome,
        /// For `verified` and `accepted`, the one commit on the job's base to land, with its final
        /// message. For other outcomes, the latest snapshot of the work, if there is one.
        pub commit: Option<CommitId>,
        /// What last rejected it.
        pub gate: Option<Gate>,
        /// Why it did not pass.
        pub reasons: Vec<String>,
        /// The gates that its last attempt reached.
        pub gates: Vec<GateReport>,
        /// What else a reader should weigh: a weaker proof, files that were left out.
        pub notes: Vec<String>,
        /// The old tests that were seen both to fail and to pass.
        pub flaky: Vec<String>,
        /// The number of its last attempt.
        pub attempt: u32,
        /// A fingerprint of the card and comments that this attempt was held to.
        pub brief: Option<String>,
        /// What a blocked agent asks.
        pub question: String,
        /// What its agent did.
        pub summary: String,
        /// What its agent handed in as `result`. The tickets that depend on it get this.
        pub result: Value,
        /// The files outside the card that had to change.
        pub extra_files: Vec<ExtraFile>,
        /// More work that the goal needs.
        pub new_items: Vec<NewItem>,
        /// What was noticed that the goal does not need.
        pub loose_ends: Vec<LooseEnd>,
        /// Why no agent can work until a person acts. No attempt was used.
        pub halted: Option<String>,
    }
}

closed_enums! {
    /// How a ticket ended. It is also the ticket's label.
    #[derive(Default)]
    pub enum Outcome {
        /// It passed its gates and checks.
        Verified,
        /// It passed its gates, and no check was wanted.
        Accepted,
        /// It cannot go on until a person acts.
        Blocked,
        /// Its attempts are used up, or it could not land.
        #[default]
        Failed,
        /// A check could not decide, or a gate could not run.
        Unverified,
        /// The run ended first.
        Unfinished,
        /// It could not be stopped.
        Stuck,
        /// A replan dropped it, or the user declined the plan.
        Canceled,
    }
}

impl Outcome {
    /// Whether the ticket's work was found good.
    pub fn passes(self) -> bool {
        matches!(self, Self::Verified | Self::Accepted)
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
