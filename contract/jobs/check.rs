//! A verifier's job.

use super::{Input, SuiteReport};
use crate::contract::documents::Work;
use crate::contract::ids::CommitId;
use crate::contract::options::Verifier;
use crate::contract::plan::Card;

open_enums! {
    /// Which verdict is wanted.
    #[derive(Default)]
    pub enum Mode {
        /// Whether the card's criteria hold. Added checks get this mode too.
        #[default]
        Verify,
        /// Whether the diff is sound.
        Review,
        /// One vote in place of `Verify`'s single opinion.
        Judge,
        /// What the run's goal still needs.
        Critic,
    }
}

objects! {
    /// A verifier's input. The task's worktree is a clean checkout of `commit`, or in the plain
    /// flow the user's folder.
    pub struct CheckJob {
        pub mode: Mode,
        pub goal: String,
        pub verifier: Verifier,
        /// For `Judge`, the index into the option `judges`.
        pub judge: u32,
        pub round: u32,
        pub attempt: u32,
        pub card: Card,
        /// What people have added in comments.
        pub requirements: Vec<String>,
        /// What the working agent claims.
        pub work: Work,
        /// The commits to compare. The plain flow has none.
        pub base: Option<CommitId>,
        pub commit: Option<CommitId>,
        /// The paths that differ between them.
        pub changed: Vec<String>,
        /// The results that the ticket builds on; for `Critic`, those of all tickets.
        pub inputs: Vec<Input>,
        /// For `Critic` in the dev flow, the suite and linter on `commit`.
        pub suite: Option<SuiteReport>,
    }
}
