//! What came of one gate.

use deepwork_sdk::jobs::{Gate, GateReport, GateResult};
use serde::{Deserialize, Serialize};

use crate::excerpt::around_failure;

/// One part of a gate. `Err` says how it is breached.
pub(super) type Judgement = Result<(), String>;

/// Who can get work past a gate that stopped it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    /// Another attempt at the phase that was checked.
    Retry,
    /// Another attempt, from the `tests` phase.
    RewriteTests,
    /// Only a person.
    Person,
}

/// A gate's result, with what it saw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub gate: Gate,
    pub result: GateResult,
    pub remedy: Remedy,
    /// On one line. If the work is stopped, the cause and the fix.
    pub summary: String,
    /// The output that shows it.
    pub output: String,
    /// The files concerned. If they stopped the work, they are put back before the next attempt.
    pub files: Vec<String>,
    /// What only people and the tests' author may read, since held-out tests had a part in it.
    pub withheld: Box<str>,
}

impl Finding {
    fn new(gate: Gate, result: GateResult, summary: String) -> Self {
        let (output, files, withheld) = Default::default();
        Self { gate, result, remedy: Remedy::Retry, summary, output, files, withheld }
    }

    pub fn held(gate: Gate, summary: impl Into<String>) -> Self {
        Self::new(gate, GateResult::Held, summary.into())
    }

    pub fn breached(gate: Gate, summary: impl Into<String>) -> Self {
        Self::new(gate, GateResult::Breached, summary.into())
    }

    pub fn does_not_apply(gate: Gate, summary: impl Into<String>) -> Self {
        Self::new(gate, GateResult::DoesNotApply, summary.into())
    }

    pub fn could_not_run(gate: Gate, summary: impl Into<String>) -> Self {
        Self::new(gate, GateResult::CouldNotRun, summary.into())
    }

    /// With the output around the failure.
    pub fn showing(self, output: &str) -> Self {
        // The host's own last line says which signal or limit ended a command. It is
        // only shown, and decides nothing.
        let last = output.trim_end().lines().next_back().unwrap_or_default();
        let summary = match last.strip_prefix("deepwork: the command ") {
            Some(how) if !self.result.passes() => format!("{} (it {how})", self.summary),
            _ => self.summary,
        };
        Self { output: around_failure(output), summary, ..self }
    }

    pub fn needing(self, remedy: Remedy) -> Self {
        Self { remedy, ..self }
    }

    pub fn naming(self, files: Vec<String>) -> Self {
        Self { files, ..self }
    }

    /// With `summary` in the place of all that it said.
    pub fn withholding(self, summary: String) -> Self {
        let (output, files) = Default::default();
        Self { withheld: self.text().into(), summary, output, files, ..self }
    }

    /// The summary and the output.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.summary, self.output).trim_end().to_owned()
    }

    /// What the next attempt is told. The prefix is for its reader; `remedy` is what decides.
    pub fn reason(&self) -> String {
        let back = if self.remedy == Remedy::RewriteTests { "test: " } else { "" };
        format!("{back}{}", self.text())
    }

    /// Its line in a report.
    pub fn report(&self) -> GateReport {
        let summary = self.summary.lines().next().unwrap_or_default();
        GateReport::new(self.gate.clone(), self.result, summary)
    }
}
