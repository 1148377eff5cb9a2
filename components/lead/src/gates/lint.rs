//! Lint.

use deepwork_proof::excerpt::list;
use deepwork_proof::forms::is_inline_test;
use deepwork_proof::gates::{self, Finding, Remedy};
use deepwork_proof::linters::{Remark, changes_rules};
use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Gate, GateResult};

use super::{Case, Claim, Occasion, Record};
use crate::attempts::Gated;

pub fn decide(case: &Case, _: &mut Record) -> Gated<Finding> {
    if case.bench.lint.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Lint, "the project has no linter"));
    }
    let finding = compare(case)?;
    // A landing may hold the ticket that loosens a rule together with one that needs that.
    if finding.result.passes() && case.occasion != Occasion::Landing {
        rules_stand(case)?;
    }
    Ok(finding)
}

fn compare(case: &Case) -> Result<Finding> {
    let now = case.bench.linted(case.commit)?;
    if now.is_clean() {
        return Ok(Finding::held(Gate::Lint, "no finding"));
    }
    let base = case.bench.linted(case.base)?;
    let finding = gates::lint(&base, &now, &case.changes);
    let in_tests = |remark: &&Remark| is_in_frozen_tests(case, remark);
    Ok(match finding.result {
        GateResult::CouldNotRun if case.mends => finding.needing(Remedy::Retry),
        GateResult::Breached
            if gates::new_remarks(&base, &now, &case.changes).iter().any(in_tests) =>
        {
            finding.needing(Remedy::RewriteTests)
        }
        _ => finding,
    })
}

/// As with a test: if the old rules fault the new code, the new rules must fault the old code.
fn rules_stand(case: &Case) -> Gated<()> {
    let (rules, code): (Vec<_>, Vec<_>) =
        case.changes.iter().partition(|change| changes_rules(change, case.bench.lint));
    if rules.is_empty() || code.is_empty() {
        return Ok(());
    }
    let linted =
        |code: &str, from: &str| case.bench.linted(&case.with_files_of(code, from, &rules)?);
    let (base, old_rules) = (case.bench.linted(case.base)?, linted(case.commit, case.base)?);
    let hidden = gates::new_remarks(&base, &old_rules, &case.changes);
    if hidden.is_empty() || base.fault.is_some() || old_rules.fault.is_some() {
        return Ok(());
    }
    if !gates::new_remarks(&base, &*linted(case.base, case.commit)?, &[]).is_empty() {
        return Ok(());
    }
    let summary = format!(
        "the change to {} hides new findings: {}; mend those, or answer `blocked` and ask for a \
         ticket that only loosens the rules",
        list(rules.iter().map(|change| &change.path)),
        list(hidden.iter().map(ToString::to_string)),
    );
    Err(Finding::breached(Gate::Lint, summary).showing(&old_rules.output).into())
}

/// Whether `code` is not allowed to mend it.
fn is_in_frozen_tests(case: &Case, remark: &Remark) -> bool {
    let Claim::Tests { files, .. } = case.claim else { return false };
    let mut changes = case.changes.iter().filter(|change| remark.is_about(&change.path));
    !remark.path.is_empty()
        && changes.any(|change| {
            files.whole.iter().any(|file| file.path == change.path)
                || is_inline_test(change, remark.line)
        })
}
