//! What the gates have seen of a candidate.

use deepwork_proof::gates::Finding;
use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::jobs::{GateReport, SuiteReport};

/// What the gates saw, up to the first that does not pass.
#[derive(Default)]
pub struct GateResults {
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    pub flaky: Vec<String>,
    /// Those of the declared files that the commit relies on.
    pub extra_files: Vec<ExtraFile>,
    /// Once the suite has passed.
    pub suite: Option<SuiteReport>,
}

impl GateResults {
    /// The finding that stops the work.
    pub fn stop(&self) -> Option<&Finding> {
        self.findings.last().filter(|finding| !finding.result.passes())
    }

    pub fn reports(&self) -> Vec<GateReport> {
        let mut reports = Vec::new();
        self.findings.iter().for_each(|finding| finding.report().enter(&mut reports));
        reports
    }

    pub(super) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }
}
