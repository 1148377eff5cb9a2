//! Scope: nothing outside the card's `Files:` changes.

use deepwork_proof::gates::{self, Finding};
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Kind;

use super::{Candidate, GateResults};
use crate::error::Gated;

pub fn decide(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    results.extra_files = gates::scope(&work.changes, work.card, work.declared)
        .map_err(|finding| finding.needing(work.stage.remedy()))?;
    if work.card.kind == Kind::Correction {
        gates::only_tests(&work.changes, work.card)?;
    }
    let paths = work.changes.iter().map(|change| change.path.clone()).collect();
    Ok(Finding::held(Gate::Scope, "only the card's files and declared ones changed").naming(paths))
}
