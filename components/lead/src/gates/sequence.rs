//! The one sequence of gates, and those of its steps that run no test and no linter.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{self, Finding};
use deepwork_sdk::Result;
use deepwork_sdk::documents::Opinion;
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Kind;

use super::Stage::{Draft, Landing, Merge, Prove, Recheck, Tests, Ticket};
use super::{
    Candidate, GateResults, Stage, companions, frozen, green, held_out, kept, lint, mutation, red,
    suite,
};
use crate::error::{Gated, Rejection};
use crate::executor::Site;

type Step = fn(&Candidate, &mut GateResults) -> Gated<Finding>;

/// The cheapest first. A ticket's Verify lines are left to its `check`, which plain work has too.
const SEQUENCE: [(Step, &[Stage]); 13] = [
    (secret, &[Tests, Draft, Ticket, Prove]),
    (scope, &[Tests, Draft, Ticket, Prove]),
    (red::decide, &[Tests, Ticket, Prove]),
    (held_out::red, &[Tests]),
    (frozen::by_text, &[Draft, Ticket, Prove]),
    (green::decide, &[Ticket, Recheck, Prove]),
    (frozen::by_running, &[Ticket, Prove]),
    (kept::decide, &[Ticket, Recheck, Prove]),
    (held_out::decide, &[Ticket, Recheck, Prove]),
    (lint::decide, &[Ticket, Landing, Prove]),
    (mutation::decide, &[Ticket, Prove]),
    (suite::decide, &[Landing, Merge, Prove]),
    (verify, &[Recheck, Prove]),
];

/// Decides the gates of the candidate's stage, up to the first that does not pass.
pub fn decide(work: Candidate) -> Result<GateResults> {
    let card = companions::widen(&work, work.base, work.anchored_card())?;
    let work = &Candidate { card: &card, ..work };
    let mut results = GateResults::default();
    for (step, _) in SEQUENCE.iter().filter(|(_, stages)| stages.contains(&work.stage)) {
        let finding = step(work, &mut results).or_else(Rejection::finding)?;
        results.findings.retain(|earlier| earlier.gate != finding.gate);
        results.findings.push(finding);
        if results.stop().is_some() {
            break;
        }
    }
    Ok(results)
}

/// The host alone knows the values, so it does the looking.
fn secret(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    let places = work.repository.find_secrets(work.base, work.commit)?;
    if places.is_empty() {
        return Ok(Finding::held(Gate::Secret, "no key or password that deepwork knows was added"));
    }
    let summary = format!(
        "a key or password, or the mark left where one was taken out, is in {}; read it from the \
         environment or its own file when the code runs, and use made-up values in tests",
        list(places)
    );
    Ok(Finding::breached(Gate::Secret, summary).needing(work.stage.remedy()))
}

/// Nothing outside the card's `Files:` changes. No planner knows what held-out tests will be named.
fn scope(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    let mut changes = work.changes.clone();
    changes.retain(|change| {
        let (path, is_new) = (&change.path, change.old.is_none());
        // A stand-in's file was found fit when it was taken out.
        let is_fit =
            || gates::unfit_to_hold_out(path, change.new_text(), is_new, work.card).is_none();
        !(work.held_out.contains(path) && (work.hides_tests() || is_fit()))
    });
    results.extra_files = gates::scope(&changes, work.card, work.declared)
        .map_err(|finding| finding.needing(work.stage.remedy()))?;
    if work.card.kind == Kind::Correction {
        gates::only_tests(&work.changes, work.card)?;
    }
    let paths = work.changes.iter().map(|change| change.path.clone()).collect();
    Ok(Finding::held(Gate::Scope, "only the card's files and declared ones changed").naming(paths))
}

/// The card's Verify lines, where no `check` phase runs them.
fn verify(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    let lines = &work.card.verify;
    if lines.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Verify, "the card has no Verify line"));
    }
    let checkout = work.executor.ready_checkout(work.commit, &work.card.folder())?;
    let unmet = Site::new(&checkout, &work.after.files).verify_lines(work.card)?;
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
