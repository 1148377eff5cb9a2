//! The job of proving a landed commit again, and its answer.

use super::{Gate, GateReport, Memo};
use crate::contract::ids::CommitId;
use crate::contract::options::Options;
use crate::contract::plan::{Card, Commands, Kind, VerifyLine, Words};

objects! {
    /// One commit of a range.
    pub struct ProveJob {
        /// The commit to prove.
        pub commit: CommitId,
        /// The range's base, which alone is trusted. Without one it is the commit's parent.
        pub base: Option<CommitId>,
        /// The commands that the base or a trusted plan names. The others are found in the base.
        pub commands: Commands,
        /// The range's commits after this one.
        pub later: Vec<CommitId>,
        /// Whether the caller holds the commit's trailers to a plan.
        pub planned: bool,
        /// The options of the user and of the base. Only those of the gates count.
        pub options: Options,
        /// From the last proof, to save a run of the suite.
        pub memo: Memo,
    }

    /// The part of a card that a commit's trailers repeat. The commit's author chose it.
    pub struct ClaimedCard {
        /// The ticket's id.
        pub id: String,
        /// What kind of change it claims to be.
        pub kind: Kind,
        /// The paths and globs that may change.
        pub files: Vec<String>,
        /// The folder in which its commands run.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub cwd: Option<String>,
        /// The command that runs its test.
        pub test: Words,
        /// Commands that must hold.
        pub verify: Vec<VerifyLine>,
        /// Tests that may stop running.
        pub drops: Vec<String>,
    }

    /// A lead's answer to [`super::LeadJob::Prove`].
    pub struct Proof {
        /// The commit.
        pub commit: CommitId,
        /// Its message's first line.
        pub subject: String,
        /// What came of it.
        pub result: Proved,
        /// What its trailers say, if it has any.
        pub card: Option<ClaimedCard>,
        /// The base's set-up command for the folder of the commit's ticket, which was run.
        pub setup: Words,
        /// The base's suite for that folder.
        pub suite: Words,
        /// The base's linter for that folder.
        pub lint: Words,
        /// For a `Fix:` ticket, the failures that it claims as its red.
        pub fixes: Vec<String>,
        /// The paths that it changes beyond the card's files.
        pub extra_files: Vec<String>,
        /// The gate that it does not pass.
        pub gate: Option<Gate>,
        /// The gates that were reached.
        pub gates: Vec<GateReport>,
        /// Why it is not proved.
        pub reasons: Vec<String>,
        /// What else a reader should weigh: extra files, a weaker proof.
        pub notes: Vec<String>,
        /// For the next job.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub memo: Memo,
    }
}

impl From<Card> for ClaimedCard {
    fn from(Card { id, kind, files, cwd, test, verify, drops, .. }: Card) -> Self {
        Self { id, kind, files, cwd, test, verify, drops, ..Self::default() }
    }
}

closed_enums! {
    /// What came of proving one commit.
    #[derive(Default)]
    #[allow(clippy::enum_variant_names, reason = "each is named as JSON spells it")]
    pub enum Proved {
        /// Its gates hold.
        Proved,
        /// It merges its parents and adds nothing of its own.
        Merge,
        /// It has no trailers, so it claims nothing.
        NoTrailers,
        /// A gate does not hold, or could not run.
        #[default]
        Failed,
    }
}

impl Proof {
    pub fn holds(&self) -> bool {
        matches!(self.result, Proved::Proved | Proved::Merge)
    }
}
