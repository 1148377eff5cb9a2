//! The phases that agents are asked for, and a worker's job.

use serde_json::Value;

use crate::Error;
use crate::contract::documents::{Opinion, Status};
use crate::contract::plan::Tier;

const LONGEST_NAME: usize = 40;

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

impl PhaseName {
    /// Reads a standard name or a custom one, which has to be fit for a file's name.
    pub fn checked(text: &str) -> Result<Self, Error> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
        let is_fit = is_plain && (1..=LONGEST_NAME).contains(&text.len());
        text.parse().ok().filter(|_| is_fit).ok_or_else(|| {
            let known = Vec::from_iter(Self::known().map(|phase| phase.to_string())).join(", ");
            Error::Invalid(format!(
                "`{text:.60}` is not a phase; use one of {known}, or a name of your own with up \
                 to {LONGEST_NAME} letters, digits, `-` and `_`"
            ))
        })
    }

    /// The role whose agent it takes. A custom phase takes that of the task that asks.
    pub fn role(&self) -> Option<&'static str> {
        match self {
            Self::Plan => Some("planner"),
            Self::Tests | Self::Code | Self::Work => Some("lead"),
            Self::Verify | Self::Review | Self::Judge | Self::Critic => Some("verifier"),
            Self::Other(_) => None,
        }
    }

    /// The key that its document must have, and that key's values. A plan and a question share
    /// none, and a custom phase may hand in any object.
    pub fn document_key(&self) -> Option<(&'static str, Vec<String>)> {
        match self {
            Self::Tests | Self::Code | Self::Work => {
                Some(("status", Status::known().map(|it| it.to_string()).collect()))
            }
            Self::Verify | Self::Review | Self::Judge | Self::Critic => {
                Some(("verdict", Opinion::known().map(|it| it.to_string()).collect()))
            }
            Self::Plan | Self::Other(_) => None,
        }
    }

    /// Whether a component made the name up.
    pub fn is_custom(&self) -> bool {
        matches!(self, Self::Other(_))
    }

    /// Whether it may do a ticket's work, so that the tier's agent takes it and its files count.
    pub fn may_work(&self) -> bool {
        matches!(self, Self::Tests | Self::Code | Self::Work | Self::Other(_))
    }

    /// Whether it gives a verdict on one ticket's work.
    pub fn checks_ticket(&self) -> bool {
        matches!(self, Self::Verify | Self::Review | Self::Judge)
    }

    /// Whether it gives a verdict on the whole run.
    pub fn checks_run(&self) -> bool {
        *self == Self::Critic
    }

    /// Whether each of the `judges` is asked for it.
    pub fn is_vote(&self) -> bool {
        *self == Self::Judge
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
        /// The messages of this phase's earlier attempts, as `model.complete` takes them, ending
        /// with what is asked now. A worker may go on from these in place of `prompt`.
        pub conversation: Vec<Value>,
    }
}
