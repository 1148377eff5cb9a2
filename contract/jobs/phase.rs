//! The phases that agents are asked for, and a worker's job.

use crate::contract::plan::Tier;

open_enums! {
    /// A step of the workflow that needs judgement. A custom component may name its own.
    #[derive(Default)]
    pub enum PhaseName {
        /// Turn a goal into tickets.
        Plan,
        /// Write a ticket's failing tests.
        Tests,
        /// Make them pass.
        Code,
        /// Do a ticket that has no tests of its own.
        #[default]
        Work,
        /// Check the criteria that no command covers.
        Verify,
        /// Read the diff against the card.
        Review,
        /// Cast one vote in place of `verify`.
        Judge,
        /// List what the goal still needs.
        Critic,
    }
}

objects! {
    /// A worker's input. It answers with the phase's document, as any agent hands it in.
    pub struct WorkerJob {
        /// What it is asked for.
        pub phase: PhaseName,
        /// All that the model is to be told.
        pub prompt: String,
        /// The tier of the phase's ticket, if it has one.
        pub tier: Option<Tier>,
        /// How much the model can read at once, if the user has said.
        pub context_tokens: Option<u64>,
    }
}
