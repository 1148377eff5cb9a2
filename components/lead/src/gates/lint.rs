//! Lint.

use deepwork_proof::forms::is_inline_test;
use deepwork_proof::gates::{self, Finding, Remedy};
use deepwork_proof::linters::Remark;
use deepwork_sdk::jobs::{Gate, GateResult};

use super::{Case, Claim, Record};
use crate::attempts::Gated;

pub fn decide(case: &Case, _: &mut Record) -> Gated<Finding> {
    if case.bench.lint.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Lint, "the project has no linter"));
    }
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
