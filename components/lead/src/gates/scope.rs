//! Scope.

use deepwork_proof::gates::{self, Finding, Remedy};
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Kind;

use super::{Case, Occasion, Record};
use crate::attempts::Gated;

pub fn decide(case: &Case, record: &mut Record) -> Gated<Finding> {
    let remedy =
        if case.occasion == Occasion::Tests { Remedy::RewriteTests } else { Remedy::Retry };
    record.extra_files = gates::scope(&case.changes, case.card, case.declared)
        .map_err(|finding| finding.needing(remedy))?;
    if case.card.kind == Kind::Correction {
        gates::only_tests(&case.changes, case.card)?;
    }
    let paths = case.changes.iter().map(|change| change.path.clone()).collect();
    Ok(Finding::held(Gate::Scope, "only the card's files and declared ones changed").naming(paths))
}
