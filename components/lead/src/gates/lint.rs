//! Lint: the linter finds nothing new, and no change to its rules hides a finding.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{self, Finding, Remedy};
use deepwork_proof::linters::{Remark, changes_rules};
use deepwork_proof::paths::within;
use deepwork_proof::test_versions::is_inline_test;
use deepwork_proof::{Change, Command};
use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Gate, GateResult};
use deepwork_sdk::plan::Purpose;

use super::{Candidate, GateResults, RedClaim, Stage};
use crate::error::{Gated, Rejection};

/// A linter may quote any file, so its words go to the code's author only without held-out tests.
pub fn decide(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    let whole = run_linters(&work.with_held_out()?).or_else(Rejection::finding)?;
    if whole.result.passes() || !work.hides_tests() {
        return Ok(whole);
    }
    let shown = run_linters(work)?;
    if !shown.result.passes() {
        return Ok(shown);
    }
    let summary = "the linter has findings in the held-out tests".into();
    Ok(whole.withholding(summary).needing(Remedy::RewriteTests))
}

/// A linter that a commit brings has no base to compare with, so it counts from the next one on.
fn run_linters(work: &Candidate) -> Gated<Finding> {
    let mut lints = work.before.commands(Purpose::Lint);
    if lints.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Lint, "the project has no linter"));
    }
    lints.retain(|lint| work.is_left(lint) && work.affect(&work.changes, lint));
    let mut summaries = Vec::new();
    for lint in &lints {
        let its_own = work.changes.iter().filter(|it| within(&lint.folder, &it.path).is_some());
        let changes: Vec<Change> = its_own.cloned().collect();
        let mut finding = compare(work, lint, &changes)?;
        if lints.len() > 1 || !lint.folder.is_empty() {
            finding.summary = format!("`{lint}`: {}", finding.summary);
        }
        if !finding.result.passes() {
            return Ok(finding);
        }
        // A landing may hold the ticket that loosens a rule together with one that needs that.
        if work.stage != Stage::Landing {
            rules_stand(work, lint, &changes)?;
        }
        summaries.push(finding.summary);
    }
    Ok(match summaries.is_empty() {
        true => Finding::does_not_apply(Gate::Lint, "no package with a linter uses what changed"),
        false => Finding::held(Gate::Lint, summaries.join("; ")),
    })
}

/// `changes` are those in the linter's folder.
fn compare(work: &Candidate, lint: &Command, changes: &[Change]) -> Result<Finding> {
    let now = work.executor.linted(work.commit, lint)?;
    if now.is_clean() {
        return Ok(Finding::held(Gate::Lint, "no finding"));
    }
    let base = work.executor.linted(work.base, lint)?;
    let finding = gates::lint(&base, &now, changes);
    let in_tests = |remark: &&Remark| is_in_frozen_tests(work, remark);
    Ok(match finding.result {
        GateResult::CouldNotRun if work.mends => finding.needing(Remedy::Retry),
        GateResult::Breached if gates::new_remarks(&base, &now, changes).iter().any(in_tests) => {
            finding.needing(Remedy::RewriteTests)
        }
        _ => finding,
    })
}

/// As with a test: if the old rules fault the new code, the new rules must fault the old code.
fn rules_stand(work: &Candidate, lint: &Command, changes: &[Change]) -> Gated<()> {
    let (rules, code): (Vec<_>, Vec<_>) =
        work.changes.iter().partition(|change| changes_rules(change, lint));
    if rules.is_empty() || code.is_empty() {
        return Ok(());
    }
    let linted = |code, from| work.executor.linted(&work.with_files_of(code, from, &rules)?, lint);
    let (base, old_rules) =
        (work.executor.linted(work.base, lint)?, linted(work.commit, work.base)?);
    let hidden = gates::new_remarks(&base, &old_rules, changes);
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
