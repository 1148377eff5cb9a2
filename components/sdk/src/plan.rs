//! A plan in the normal form that `host::plans::check` returns.

use serde::{Deserialize, Serialize};

/// A program and its arguments. No shell reads them.
pub type Words = Vec<String>;

/// The project's commands. `None` is not known yet; an empty list is "there is none".
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    pub setup: Option<Words>,
    pub suite: Option<Words>,
    pub lint: Option<Words>,
    #[serde(skip_serializing_if = "ByAgent::is_none")]
    pub by_agent: ByAgent,
}

/// Which commands an agent chose. They get no registry token, and write no cache that lasts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ByAgent {
    pub setup: bool,
    /// The suite or the linter.
    pub checks: bool,
}

impl ByAgent {
    fn is_none(&self) -> bool {
        !self.setup && !self.checks
    }
}

impl Commands {
    pub fn new(setup: Option<Words>, suite: Option<Words>, lint: Option<Words>) -> Self {
        Self { setup, suite, lint, by_agent: ByAgent::default() }
    }

    /// These commands, with `fallback`'s where they are not known.
    pub fn or(self, fallback: Self) -> Self {
        let lacks_checks = self.suite.is_none() || self.lint.is_none();
        Self {
            by_agent: ByAgent {
                setup: if self.setup.is_some() { self.by_agent } else { fallback.by_agent }.setup,
                checks: self.by_agent.checks || (lacks_checks && fallback.by_agent.checks),
            },
            setup: self.setup.or(fallback.setup),
            suite: self.suite.or(fallback.suite),
            lint: self.lint.or(fallback.lint),
        }
    }
}

/// A goal and the tickets that reach it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub goal: String,
    /// The approach in a few sentences, which every ticket's agent reads.
    pub design: String,
    pub setup: Option<Words>,
    pub suite: Option<Words>,
    pub lint: Option<Words>,
    #[serde(rename = "ticket")]
    pub tickets: Vec<Card>,
}

impl Plan {
    /// The commands that the plan names.
    pub fn commands(&self) -> Commands {
        Commands::new(self.setup.clone(), self.suite.clone(), self.lint.clone())
    }

    /// What its tickets lack for the dev flow, in which each that changes files ends in a commit.
    pub fn dev_faults(&self) -> Vec<String> {
        let fault = |card: &Card| {
            let lack = if card.files.is_empty() {
                "`files`; list what it may change, or give it the tier `worker`"
            } else if card.test.is_empty() && card.kind != Kind::Chore {
                "`test`; name the command that runs its test, or give it the kind `chore`"
            } else {
                return None;
            };
            Some(format!("ticket `{}` has no {lack}", card.id))
        };
        self.tickets.iter().filter(|card| card.tier == Tier::Impl).filter_map(fault).collect()
    }
}

/// What kind of change a dev ticket makes, which decides its phases and gates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// New behaviour or a bug fix, test first.
    #[default]
    Feature,
    /// A change that no new test can show.
    Chore,
    /// A change to tests alone.
    Correction,
}

impl Kind {
    /// As plans, cards and trailers spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Feature => "feature",
            Self::Chore => "chore",
            Self::Correction => "correction",
        }
    }
}

/// What a ticket's agent may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// Changes files.
    #[default]
    Impl,
    /// Reads and reports.
    Worker,
}

impl Tier {
    /// As plans and `host::agent::Phase::tier` spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Impl => "impl",
            Self::Worker => "worker",
        }
    }
}

/// A command and what it must show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct VerifyLine {
    pub run: Words,
    pub exit: i32,
    /// Text that one of its two streams must hold.
    pub contains: Option<String>,
    pub cwd: Option<String>,
}

/// One ticket's work. Text that is not given is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    /// Its name within the plan.
    pub id: String,
    pub title: String,
    pub tier: Tier,
    pub kind: Kind,
    /// Ids in a plan; ticket keys on the board.
    pub depends_on: Vec<String>,
    pub deliverable: String,
    /// The paths and globs that may change.
    pub files: Vec<String>,
    /// The test to write and the failure to expect.
    pub test_first: String,
    /// The command that runs that test.
    pub test: Words,
    pub implement: String,
    /// Criteria that no command covers.
    pub acceptance: String,
    pub verify: Vec<VerifyLine>,
    /// The commit's subject.
    pub commit: String,
    pub out_of_scope: String,
    /// Tests that may stop running.
    pub drops: Vec<String>,
    /// The shape of the `result` that the agent hands in.
    pub result_schema: String,
}
