//! The jobs that look at one commit of the project, and compare it with no other.

use std::rc::Rc;

use deepwork_proof::excerpt::around_failure;
use deepwork_proof::linters::LintRun;
use deepwork_proof::packages::Project;
use deepwork_proof::paths::within;
use deepwork_proof::{Command, TestRun, flakes, obstacle};
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Baseline, Lack, Obstacle, PackageReport, SuiteReport, SuiteState};
use deepwork_sdk::plan::{Purpose, Words};

use crate::executor::Executor;
use crate::executor::warm_up::WarmUp;

/// What one package's suite showed.
pub struct Survey {
    suite: Command,
    run: Rc<TestRun>,
    report: SuiteReport,
    has_no_tests: bool,
}

/// The suites on the head of `worktree`, which is left set up for those who work there.
pub fn run(executor: &Executor, worktree: &Worktree, lint: bool) -> Result<SuiteReport> {
    let commit = CommitId(executor.repository.head(worktree)?);
    let project = executor.project(&commit)?;
    let failure = executor.prepare(worktree, &commit, &Command::default())?;
    let mut surveys = Vec::new();
    for suite in project.commands(Purpose::Suite) {
        surveys.push(match executor.recalled(&commit, &suite)? {
            Some(run) => Survey::of(run.clone().into(), &suite, Vec::new()),
            None => survey(executor, &commit, &suite)?,
        });
    }
    let mut report = combine(surveys, &project, failure);
    for command in project.commands(Purpose::Lint).iter().filter(|_| lint) {
        add_lint(&mut report, &*executor.linted(&commit, command)?);
    }
    Ok(report)
}

pub fn baseline(executor: &Executor, commit: &CommitId) -> Result<Baseline> {
    let project = executor.project(commit)?;
    let WarmUp { failed_setups, linted } = executor.warm_up(commit)?;
    let suites = project.commands(Purpose::Suite);
    let (mut surveys, mut obstacles) = (Vec::new(), Vec::new());
    for suite in &suites {
        let seen = survey(executor, commit, suite)?;
        if seen.report.state != SuiteState::Green {
            obstacles.extend(obstacle_of(&*executor.run(commit, suite, 0)?, suite, &project));
        }
        surveys.push(seen);
    }
    // A package that has no tests is in nobody's way, unless none has any.
    if obstacles.iter().filter(|it| it.lack == Lack::Tests).count() < suites.len() {
        obstacles.retain(|obstacle| obstacle.lack != Lack::Tests);
    }
    for (folder, run) in &failed_setups {
        obstacles.extend(obstacle_of(run, &Command::new(folder, Words::default()), &project));
    }
    let mut suite =
        combine(surveys, &project, failed_setups.into_iter().next().map(|(_, run)| run));
    for (lint, run) in &linted {
        add_lint(&mut suite, run);
        obstacles.extend(obstacle::of_lint(run, lint, project.files.paths()));
    }
    // Any feature brings a test, so that lack must not hide a worse one.
    obstacles.sort_by_key(|obstacle| obstacle.lack == Lack::Tests);
    let (whole, package_obstacles): (Vec<_>, _) =
        obstacles.into_iter().partition(|it| it.folder.is_empty());
    let (obstacle, memo) = (whole.into_iter().next(), executor.memo(&[commit])?);
    Ok(Baseline { suite, obstacle, package_obstacles, memo, ..Baseline::default() })
}

/// What keeps a run of one of the project's suites from proving anything.
pub fn obstacle_of(run: &TestRun, suite: &Command, project: &Project) -> Option<Obstacle> {
    let is_its_own = |path: &&String| {
        project.suite_of(path).is_none_or(|it| it == *suite)
            && within(&suite.folder, path).is_some()
    };
    let files: Vec<String> = project.files.paths().iter().filter(is_its_own).cloned().collect();
    obstacle::of_suite(run, suite, &files)
}

fn add_lint(report: &mut SuiteReport, linted: &LintRun) {
    if !linted.passed {
        let earlier = report.lint_failure.take().into_iter();
        let failures = earlier.chain([describe(linted.fault.as_deref(), &linted.output)]);
        report.lint_failure = Some(failures.collect::<Vec<_>>().join("\n"));
    }
}

/// A failure is a flake only if a whole run passes, so one that changes its name stays a failure.
fn survey(executor: &Executor, commit: &CommitId, suite: &Command) -> Result<Survey> {
    let (mut last, mut failed) = (executor.run(commit, suite, 0)?, Vec::new());
    for nth in 1..flakes::RUNS {
        let failures = failures(&last, suite);
        if failures.is_empty()
            || last.fault.is_some()
            || failures.iter().any(|it| failed.contains(it))
        {
            break;
        }
        failed.extend(failures);
        last = executor.run(commit, suite, nth)?;
    }
    failed.retain(|name| flakes::saw_pass(&last, name));
    Ok(Survey::of(last, suite, failed))
}

fn describe(fault: Option<&str>, output: &str) -> String {
    format!("{}\n{}", fault.unwrap_or_default(), around_failure(output)).trim().to_owned()
}

/// Where the runner names none, the command stands for them.
pub fn failures(run: &Rc<TestRun>, suite: &Command) -> Vec<String> {
    Survey::of(run.clone(), suite, Vec::new()).report.failures
}

impl Survey {
    pub fn of(run: Rc<TestRun>, suite: &Command, flaky: Vec<String>) -> Self {
        let (mut failures, has_no_tests) = (run.failures(), obstacle::found_no_test(&run, suite));
        let (state, detail) = if run.fault.is_some() {
            (SuiteState::NotRun, describe(run.fault.as_deref(), &run.output))
        } else if has_no_tests {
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
        let report = SuiteReport {
            state,
            failures,
            flaky,
            by_exit_status,
            detail,
            ..SuiteReport::default()
        };
        Self { suite: suite.clone(), run, report, has_no_tests }
    }
}

/// The whole is green only if every package that has tests is. Where there is no suite,
/// `setup_failure` is the better explanation.
pub fn combine(
    mut surveys: Vec<Survey>,
    project: &Project,
    setup_failure: Option<TestRun>,
) -> SuiteReport {
    let is_plain = matches!(&*surveys, [only] if only.suite.folder.is_empty());
    if !surveys.iter().all(|survey| survey.has_no_tests) {
        surveys.retain(|survey| !survey.has_no_tests || project.has_cases(&survey.suite));
    }
    let is_seen = |state: &SuiteState| surveys.iter().any(|survey| survey.report.state == *state);
    let Some(state) =
        [SuiteState::Red, SuiteState::NotRun, SuiteState::Green].into_iter().find(is_seen)
    else {
        let failure = setup_failure.map(|run| describe(run.fault.as_deref(), &run.output));
        let detail = failure.unwrap_or_else(|| "no suite was given or found".into());
        return SuiteReport { detail, ..SuiteReport::default() };
    };
    let mut whole = SuiteReport { state, ..SuiteReport::default() };
    if state == SuiteState::Green {
        let runs = Vec::from_iter(surveys.iter().map(|it| (&it.suite, &*it.run)));
        whole.unreached = project.unreached(&runs);
    }
    for Survey { suite: Command { folder, words, .. }, report, .. } in surveys {
        if report.state == state && !whole.detail.contains(&report.detail) {
            whole.detail = format!("{}\n{}", whole.detail, report.detail).trim().to_owned();
        }
        whole.by_exit_status |= report.by_exit_status;
        whole.flaky.extend(report.flaky);
        whole.failures.extend(report.failures.iter().cloned());
        let (state, failures) = (report.state, report.failures);
        let package =
            PackageReport { folder, suite: words, state, failures, ..PackageReport::default() };
        whole.packages.extend((!is_plain).then_some(package));
    }
    whole
}
