//! The gates, and what came of each.

use serde::{Deserialize, Serialize};

/// A condition that work must meet before it lands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    Red,
    Kept,
    Frozen,
    Scope,
    Green,
    Lint,
    Suite,
    Hook,
    Verify,
    Review,
    Land,
    Secret,
}

impl Gate {
    /// As the report spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Red => "red",
            Self::Kept => "kept",
            Self::Frozen => "frozen",
            Self::Scope => "scope",
            Self::Green => "green",
            Self::Lint => "lint",
            Self::Suite => "suite",
            Self::Hook => "hook",
            Self::Verify => "verify",
            Self::Review => "review",
            Self::Land => "land",
            Self::Secret => "secret",
        }
    }
}

/// What came of a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateResult {
    Held,
    Breached,
    /// It asks nothing of this work, as Red asks nothing of a chore.
    DoesNotApply,
    /// It has seen nothing, so the work does not land.
    CouldNotRun,
}

impl GateResult {
    /// Whether the work may go on.
    pub fn passes(self) -> bool {
        matches!(self, Self::Held | Self::DoesNotApply)
    }

    /// As text for people has it.
    pub fn words(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Breached => "breached",
            Self::DoesNotApply => "does not apply",
            Self::CouldNotRun => "could not run",
        }
    }
}

/// One gate's line in a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateReport {
    pub gate: Gate,
    pub result: GateResult,
    /// What it saw, on one line.
    pub summary: String,
}

impl GateReport {
    /// Puts this among `gates`, in place of an earlier line for its gate.
    pub fn enter(self, gates: &mut Vec<Self>) {
        match gates.iter_mut().find(|known| known.gate == self.gate) {
            Some(known) => *known = self,
            None => gates.push(self),
        }
    }
}
