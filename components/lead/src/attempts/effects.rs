//! What an attempt is, and what it asks of the world.

use deepwork_proof::gates::{Finding, Remedy};
use deepwork_sdk::Result;
use deepwork_sdk::documents::{ExtraFile, Verdict, Work};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Gate, GateReport, TicketJob, TicketReport};
use deepwork_sdk::options::{Flow, Isolation};
use deepwork_sdk::plan::{Card, Kind, Research, Tier};

use crate::error::Gated;

/// A phase in which an agent works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Tests,
    Code,
    Work,
}

/// What a ticket is for, which decides its phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TicketType {
    Feature,
    /// A feature whose red is on its base already.
    Fix,
    Chore,
    Correction,
    Plain,
    Discover,
    Synthesize,
}

impl TicketType {
    /// A name that this version does not know may call for gates that it lacks, so it is refused.
    pub fn of(job: &TicketJob, card: &Card) -> Result<Self, String> {
        let unknown = |what: &str, name: &str| {
            format!("the built-in lead does not know the {what} `{name}`; use a lead that does")
        };
        if let Isolation::Other(name) = &job.options.isolation {
            return Err(unknown("isolation", name));
        }
        Ok(match (job.tier, &job.flow, &card.kind) {
            (_, Flow::Other(name), _) => return Err(unknown("flow", name)),
            (.., Kind::Other(name)) => return Err(unknown("kind", name)),
            (Tier::Worker, ..) if card.is(Research::Discover) => Self::Discover,
            (Tier::Worker, ..) if card.is(Research::Synthesize) => Self::Synthesize,
            (Tier::Worker, ..) | (_, Flow::Auto | Flow::Plain, _) => Self::Plain,
            (.., Kind::Feature) if job.fixes.is_some() => Self::Fix,
            (.., Kind::Feature) => Self::Feature,
            (.., Kind::Chore) => Self::Chore,
            (.., Kind::Correction) => Self::Correction,
        })
    }

    pub fn commits(self) -> bool {
        matches!(self, Self::Feature | Self::Fix | Self::Chore | Self::Correction)
    }
}

/// What people have asked for on the board.
#[derive(Clone, Debug, Default)]
pub struct TicketText {
    pub card: Card,
    /// Their comments.
    pub requirements: Vec<String>,
    /// Changes when they change either.
    pub fingerprint: Option<String>,
}

/// One try at a ticket.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// From 1.
    pub number: u32,
    pub ticket_type: TicketType,
    pub card: Card,
    pub requirements: Vec<String>,
    /// Why the last one failed.
    pub reasons: Vec<String>,
}

impl Attempt {
    /// Whether the phase writes tests that must fail.
    pub fn writes_red(&self, phase: Phase) -> bool {
        phase == Phase::Tests && self.ticket_type == TicketType::Feature
    }
}

/// A commit that has passed its gates.
#[derive(Clone, Debug, Default)]
pub struct ProvedCommit {
    pub commit: CommitId,
    pub extra_files: Vec<ExtraFile>,
}

/// What the gates that passed an attempt have seen.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub gates: Vec<GateReport>,
    pub notes: Vec<String>,
    pub flaky: Vec<String>,
}

/// Each with the gate that it decides.
pub type Verdicts = Vec<(Gate, Verdict)>;

/// Everything that a lead does to the world.
pub trait Effects {
    /// The ticket as it is now, or why its card cannot be read.
    fn read_ticket(&mut self) -> Result<Result<TicketText, String>>;
    /// Whether the worktree holds tests for this card that have been seen red.
    fn has_tests(&mut self, attempt: &Attempt) -> Result<bool>;
    /// Whether its held-out tests have been in a commit, so that more code needs new ones.
    fn are_held_out_tests_spent(&mut self, _attempt: &Attempt) -> Result<bool> {
        Ok(false)
    }
    /// Runs the agent and keeps its work. `Unavailable` and `Limit` mean that no agent can work.
    fn run_phase(&mut self, phase: Phase, attempt: &Attempt) -> Result<Work>;
    /// Red, and whatever else can be known before `code`.
    fn prove_red(&mut self, attempt: &Attempt) -> Gated<()>;
    /// Makes the commit, and decides the other gates.
    fn prove_commit(&mut self, attempt: &Attempt) -> Gated<ProvedCommit>;
    /// Makes the commit again with its held-out tests, if it has any.
    fn add_held_out(&mut self, _attempt: &Attempt) -> Gated<Option<ProvedCommit>> {
        Ok(None)
    }
    /// What the gates have seen since the last call.
    fn take_evidence(&mut self) -> Evidence {
        Evidence::default()
    }
    /// The verdicts of the added checks and, if `verify`, of verify and review.
    fn check(&mut self, attempt: &Attempt, work: &Work, verify: bool) -> Result<Verdicts>;
    /// Tells people that an attempt was rejected, by `finding` if a gate did it.
    fn rejected(
        &mut self,
        attempt: &Attempt,
        report: &TicketReport,
        finding: Option<&Finding>,
    ) -> Result<()>;
    /// Keeps for the next round what `reasons` call for.
    fn store_remedy(&mut self, _reasons: &[String], _remedy: Remedy) -> Result<()> {
        Ok(())
    }
    /// What an earlier round stored for the reasons that this attempt is told.
    fn stored_remedy(&mut self, _attempt: &Attempt) -> Result<Option<Remedy>> {
        Ok(None)
    }
    /// Sets aside work that will not land now, and returns its commit if there is any.
    fn park(&mut self) -> Result<Option<CommitId>>;
}
