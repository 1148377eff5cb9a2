//! The card's Verify lines, where no `check` phase runs them.

use deepwork_proof::gates::Finding;
use deepwork_sdk::documents::Opinion;
use deepwork_sdk::jobs::Gate;

use super::{Case, Record};
use crate::attempts::Gated;
use crate::commands;

pub fn decide(case: &Case, _: &mut Record) -> Gated<Finding> {
    let lines = &case.card.verify;
    if lines.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Verify, "the card has no Verify line"));
    }
    let unmet = commands::verify_lines(&case.bench.ready_checkout(case.commit)?, lines)?;
    let reasons = unmet.iter().flat_map(|verdict| &verdict.reasons).cloned();
    let reasons = reasons.collect::<Vec<_>>().join("\n");
    Ok(if unmet.is_empty() {
        Finding::held(Gate::Verify, format!("Verify lines that hold: {}", lines.len()))
    } else if unmet.iter().any(|verdict| verdict.verdict == Opinion::Fail) {
        Finding::breached(Gate::Verify, reasons)
    } else {
        Finding::could_not_run(Gate::Verify, reasons)
    })
}
