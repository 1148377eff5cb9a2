//! Lint: the linter finds nothing new, and no change to its rules hides a finding.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{self, Finding, Remedy};
use deepwork_proof::linters::{Remark, changes_rules};
use deepwork_proof::test_versions::is_inline_test;
use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Gate, GateResult};

use super::{Candidate, GateResults, RedClaim, Stage};
use crate::error::Gated;

pub fn decide(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    if work.executor.lint.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Lint, "the project has no linter"));
    }
    let finding = compare(work)?;
    // A landing may hold the ticket that loosens a rule together with one that needs that.
    if finding.result.passes() && work.stage != Stage::Landing {
        rules_stand(work)?;
    }
    Ok(finding)
}

fn compare(work: &Candidate) -> Result<Finding> {
    let now = work.executor.linted(work.commit)?;
    if now.is_clean() {
        return Ok(Finding::held(Gate::Lint, "no finding"));
    }
    let base = work.executor.linted(work.base)?;
    let finding = gates::lint(&base, &now, &work.changes);
    let in_tests = |remark: &&Remark| is_in_frozen_tests(work, remark);
    Ok(match finding.result {
        GateResult::CouldNotRun if work.mends => finding.needing(Remedy::Retry),
        GateResult::Breached
            if gates::new_remarks(&base, &now, &work.changes).iter().any(in_tests) =>
        {
            finding.needing(Remedy::RewriteTests)
        }
        _ => finding,
    })
}

/// As with a test: if the old rules fault the new code, the new rules must fault the old code.
fn rules_stand(work: &Candidate) -> Gated<()> {
    let (rules, code): (Vec<_>, Vec<_>) =
        work.changes.iter().partition(|change| changes_rules(change, &work.executor.lint));
    if rules.is_empty() || code.is_empty() {
        return Ok(());
    }
    let linted = |code, from| work.executor.linted(&work.with_files_of(code, from, &rules)?);
    let (base, old_rules) = (work.executor.linted(work.base)?, linted(work.commit, work.base)?);
    let hidden = gates::new_remarks(&base, &old_rules, &work.changes);
    if hidden.is_empty() || base.fault.is_some() || old_rules.fault.is_some() {
        return Ok(());
    }
    if !gates::new_remarks(&base, &*linted(work.base, work.commit)?, &[]).is_empty() {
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
fn is_in_frozen_tests(work: &Candidate, remark: &Remark) -> bool {
    let RedClaim::Tests { files, .. } = work.claim else { return false };
    let mut changes = work.changes.iter().filter(|change| remark.is_about(&change.path));
    !remark.path.is_empty()
        && changes.any(|change| {
            files.whole.iter().any(|file| file.path == change.path)
                || is_inline_test(change, remark.line)
        })
}
