//! The jobs that look at one commit of the project, and compare it with no other.

use deepwork_proof::excerpt::around_failure;
use deepwork_proof::linters::LintRun;
use deepwork_proof::{TestRun, flakes, obstacle};
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Baseline, Lack, SuiteReport, SuiteState};
use deepwork_sdk::plan::Words;

use crate::executor::Executor;

/// The suite on the head of `worktree`, which is left set up for those who work there.
pub fn run(executor: &Executor, worktree: &Worktree, lint: bool) -> Result<SuiteReport> {
    let commit = CommitId(executor.repository.head(worktree)?);
    if let Some(failure) = executor.prepare(worktree, &commit)? {
        return Ok(summarise(&failure, &executor.suite, Vec::new()));
    }
    let mut report = survey(executor, &commit)?;
    if lint && !executor.lint.is_empty() {
        report.lint_failure = lint_failure(&*executor.linted(&commit)?);
    }
    Ok(report)
}

pub fn baseline(executor: &Executor, commit: &CommitId) -> Result<Baseline> {
    let (words, files) = (&executor.suite, executor.repository.files(commit)?);
    let linted = executor.warm_up(commit)?;
    let mut suite = survey(executor, commit)?;
    suite.lint_failure = linted.as_ref().and_then(lint_failure);
    let of_lint = linted.and_then(|linted| obstacle::of_lint(&linted, &executor.lint, &files));
    let of_suite = match suite.state {
        SuiteState::Green => None,
        _ => obstacle::of_suite(&*executor.run(commit, words, 0)?, words, &files),
    };
    // Any feature brings a test, so that lack must not hide a worse one.
    let obstacle = of_suite.into_iter().chain(of_lint).min_by_key(|it| it.lack == Lack::Tests);
    Ok(Baseline { suite, obstacle, memo: executor.memo(&[commit])?, ..Baseline::default() })
}

fn lint_failure(linted: &LintRun) -> Option<String> {
    (!linted.passed).then(|| describe(linted.fault.as_deref(), &linted.output))
}

/// A failure is a flake only if a whole run passes, so one that changes its name stays a failure.
fn survey(executor: &Executor, commit: &CommitId) -> Result<SuiteReport> {
    let (mut last, mut failed) = (executor.run(commit, &executor.suite, 0)?, Vec::new());
    for nth in 1..flakes::RUNS {
        let report = summarise(&last, &executor.suite, Vec::new());
        if report.state != SuiteState::Red || report.failures.iter().any(|it| failed.contains(it)) {
            break;
        }
        failed.extend(report.failures);
        last = executor.run(commit, &executor.suite, nth)?;
    }
    failed.retain(|name| flakes::saw_pass(&last, name));
    Ok(summarise(&last, &executor.suite, failed))
}

fn describe(fault: Option<&str>, output: &str) -> String {
    format!("{}\n{}", fault.unwrap_or_default(), around_failure(output)).trim().to_owned()
}

pub fn summarise(run: &TestRun, suite: &Words, flaky: Vec<String>) -> SuiteReport {
    let mut failures = run.failures();
    let (state, detail) = if run.fault.is_some() {
        (SuiteState::NotRun, describe(run.fault.as_deref(), &run.output))
    } else if suite.is_empty() {
        (SuiteState::NotRun, "no suite was given or found".into())
    } else if obstacle::found_no_test(run, suite) {
        (SuiteState::NotRun, "the suite has no tests".into())
    } else if run.is_clean() {
        (SuiteState::Green, String::new())
    } else {
        (SuiteState::Red, describe(None, &run.output))
    };
    if state == SuiteState::Red && failures.is_empty() {
        failures.push(suite.to_string());
    }
    let by_exit_status = state != SuiteState::NotRun && !run.has_runner();
    SuiteReport { state, failures, flaky, by_exit_status, detail, ..SuiteReport::default() }
}
