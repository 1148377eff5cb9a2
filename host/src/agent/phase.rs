//! What an agent is asked to do.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{Error, Result};

/// The steps of the workflow that need judgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PhaseName {
    /// Turn a goal into tickets.
    Plan,
    /// Write a ticket's failing tests.
    Tests,
    /// Make them pass.
    Code,
    /// Do a ticket that has no tests of its own.
    Work,
    /// Check the criteria that no command covers.
    Verify,
    /// Read the diff against the card.
    Review,
    /// Cast one vote in place of `Verify`.
    Judge,
    /// List what the goal still needs.
    Critic,
}

impl PhaseName {
    pub(super) const ALL: [Self; 8] = {
        use PhaseName::*;
        [Plan, Tests, Code, Work, Verify, Review, Judge, Critic]
    };

    /// How it is spelt.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Tests => "tests",
            Self::Code => "code",
            Self::Work => "work",
            Self::Verify => "verify",
            Self::Review => "review",
            Self::Judge => "judge",
            Self::Critic => "critic",
        }
    }

    /// The role that asks for it.
    pub(super) fn role(self) -> &'static str {
        match self {
            Self::Plan => "planner",
            Self::Tests | Self::Code | Self::Work => "lead",
            Self::Verify | Self::Review | Self::Judge | Self::Critic => "verifier",
        }
    }

    /// The key that its document must have, and that key's values. A plan and a question share none.
    pub(super) fn document_key(self) -> Option<(&'static str, [&'static str; 3])> {
        match self {
            Self::Plan => None,
            Self::Tests | Self::Code | Self::Work => {
                Some(("status", ["done", "blocked", "failed"]))
            }
            Self::Verify | Self::Review | Self::Judge | Self::Critic => {
                Some(("verdict", ["pass", "fail", "unsure"]))
            }
        }
    }
}

impl fmt::Display for PhaseName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for PhaseName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|phase| phase.name() == text).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::Invalid(format!("`{text}` is not a phase; use one of {known}"))
        })
    }
}

/// What a ticket's agent may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tier {
    /// Change files.
    Impl,
    /// Read and report.
    Worker,
}

impl Tier {
    pub(super) const ALL: [Self; 2] = [Self::Impl, Self::Worker];

    /// How it is spelt.
    pub fn name(self) -> &'static str {
        match self {
            Self::Impl => "impl",
            Self::Worker => "worker",
        }
    }
}

impl FromStr for Tier {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let tier = Self::ALL.into_iter().find(|tier| tier.name() == text);
        tier.ok_or_else(|| Error::Invalid(format!("`{text}` is not a tier; use impl or worker")))
    }
}

/// A phase that is about to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Phase {
    /// Which one it is.
    pub name: PhaseName,
    /// The task. The host adds the DES markers and how to hand in the document.
    pub prompt: String,
    /// The name and text of each file that comes with the prompt.
    pub attachments: Vec<(String, String)>,
    /// From 1.
    pub round: u32,
    /// From 1.
    pub attempt: u32,
    /// The ticket's tier, which may have an agent of its own.
    pub tier: Option<Tier>,
    /// An index into [`super::Settings::judges`].
    pub judge: Option<usize>,
    /// How long the agent may take, rate limits aside.
    pub deadline: Duration,
}

impl Phase {
    /// The first attempt of the first round.
    pub fn new(name: PhaseName, prompt: String, deadline: Duration) -> Self {
        let attachments = Vec::new();
        Self { name, prompt, attachments, round: 1, attempt: 1, tier: None, judge: None, deadline }
    }
}
