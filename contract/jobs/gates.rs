//! The gates, and what came of each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::OtherKeys;

open_enums! {
    /// A condition that work must meet before it lands.
    pub enum Gate {
        /// A new or changed test fails without the new code.
        Red,
        /// Each old test still runs and is not weakened.
        Kept,
        /// The `code` phase leaves the tests as they were.
        Frozen,
        /// Only the card's files change.
        Scope,
        /// The red tests pass, and nothing new fails.
        Green,
        /// The linter has no new finding.
        Lint,
        /// The whole suite has no new failure.
        Suite,
        /// The repository's commit hooks accept the commit.
        Hook,
        /// The card's Verify lines, the added checks and the verifier pass.
        Verify,
        /// The reviewer passes the diff.
        Review,
        /// The work applies and holds on top of what has landed.
        Land,
        /// The work adds no key or password that deepwork knows.
        Secret,
        /// Tests that the `code` phase never saw fail without its work, and pass with it.
        HeldOut,
        /// The ticket's tests notice wrong versions of its code and of their expectations.
        Mutation,
    }
}

closed_enums! {
    /// What came of a gate.
    pub enum GateResult {
        /// It saw what it asks for.
        Held,
        /// It saw the opposite, so the work does not land.
        Breached,
        /// It asks nothing of this work, as Red asks nothing of a chore.
        DoesNotApply,
        /// It has seen nothing, so the work does not land.
        CouldNotRun,
    }
}

impl GateResult {
    /// Whether the work may go on.
    pub fn passes(self) -> bool {
        matches!(self, Self::Held | Self::DoesNotApply)
    }

    /// As text for people has it.
    pub fn words(self) -> String {
        self.name().replace('_', " ")
    }
}

/// One gate's line in a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GateReport {
    /// Which gate.
    pub gate: Gate,
    /// What came of it.
    pub result: GateResult,
    /// What it saw, on one line.
    pub summary: String,
    /// The keys that this version does not know.
    #[serde(flatten)]
    pub other: OtherKeys,
}

impl GateReport {
    pub fn new(gate: Gate, result: GateResult, summary: impl Into<String>) -> Self {
        Self { gate, result, summary: summary.into(), other: OtherKeys::new() }
    }

    /// Puts this among `gates`, in place of an earlier line for its gate.
    pub fn enter(self, gates: &mut Vec<Self>) {
        match gates.iter_mut().find(|known| known.gate == self.gate) {
            Some(known) => *known = self,
            None => gates.push(self),
        }
    }
}
