//! A verifier's job.

use super::{Input, SuiteReport};
use crate::contract::documents::Work;
use crate::contract::ids::CommitId;
use crate::contract::options::Verifier;
use crate::contract::plan::{Card, Commands};

open_enums! {
    /// Which verdict is wanted.
    #[derive(Default)]
    pub enum Mode {
        /// Whether the card's criteria hold. Added checks get this mode too.
        #[default]
        Verify,
        /// Whether the diff is sound.
        Review,
        /// One vote in place of the single opinion of `verify`.
        Judge,
        /// What the run's goal still needs.
        Critic,
    }
}

objects! {
    /// A verifier's job. The task's worktree is a clean checkout of `commit`, or in the plain
    /// flow the user's folder.
    pub struct CheckJob {
        /// Which verdict is wanted.
        pub mode: Mode,
        /// The run's goal.
        pub goal: String,
        /// The plan's approach.
        pub design: String,
        /// The changes that the user has asked for since the run began, oldest first.
        pub requests: Vec<String>,
        /// The project's commands.
        pub commands: Commands,
        /// Whether the tests' author wrote the card, and the review stands for the verify opinion.
        pub quick: bool,
        /// Whether the work is a commit that has passed its gates, and whose diff gets a review.
        pub is_reviewed: bool,
        /// What set-up has left to know about the worktree.
        pub notes: Vec<String>,
        /// The option `verifier`.
        pub verifier: Verifier,
        /// In the mode `judge`, the index into the option `judges`.
        pub judge: u32,
        /// The run's round, from 1.
        pub round: u32,
        /// The ticket's attempt in this round, from 1.
        pub attempt: u32,
        /// The ticket to judge.
        pub card: Card,
        /// What people have added in comments.
        pub requirements: Vec<String>,
        /// What the working agent claims.
        pub work: Work,
        /// The commit before the work. It is null where there is no change to compare.
        pub base: Option<CommitId>,
        /// The commit with the work. It is null where there is no change to compare.
        pub commit: Option<CommitId>,
        /// The paths that differ between `base` and `commit`.
        pub changed: Vec<String>,
        /// The held-out tests. The worktree has them, but `commit` may not yet. The code's author
        /// reads a verdict's reasons, so those must give none of their values.
        pub held_out: Vec<String>,
        /// The mutants of the code that no test noticed, each as `path:line: what differs`.
        pub survivors: Vec<String>,
        /// The results that the ticket builds on. The critic gets those of all tickets.
        pub inputs: Vec<Input>,
        /// For the critic in the dev flow, the suite and the linter on `commit`.
        pub suite: Option<SuiteReport>,
    }
}
