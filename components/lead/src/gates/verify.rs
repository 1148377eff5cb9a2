//! The card's Verify lines, where no `check` phase runs them.

use deepwork_proof::gates::Finding;
use deepwork_sdk::documents::Opinion;
use deepwork_sdk::jobs::Gate;

use super::{Candidate, GateResults};
use crate::error::Gated;
use crate::executor::commands;

pub fn decide(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    let lines = &work.card.verify;
    if lines.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Verify, "the card has no Verify line"));
    }
    let unmet = commands::verify_lines(&work.executor.ready_checkout(work.commit)?, lines)?;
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
