//! The jobs that look at one commit of the project, and compare it with no other.

use deepwork_proof::excerpt::around_failure;
use deepwork_proof::linters::Linted;
use deepwork_proof::{Run, Source, detect, flakes, obstacle};
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::jobs::{Baseline, Lack, SuiteReport, SuiteState};
use deepwork_sdk::plan::Commands;

use crate::bench::Bench;

struct Folder<'a>(&'a Worktree);

impl detect::Files for Folder<'_> {
    fn entries(&self, folder: &str) -> Vec<String> {
        self.0.entries(folder).unwrap_or_default()
    }

    fn text(&self, path: &str) -> Option<String> {
        self.0.read(path).ok().map(|file| String::from_utf8_lossy(&file.content).into_owned())
    }
}

pub fn detect(worktree: &Worktree) -> Commands {
    detect::detect(&Folder(worktree))
}

struct Tree<'a> {
    repository: &'a Repository,
    commit: &'a str,
    paths: Vec<String>,
}

impl detect::Files for Tree<'_> {
    fn entries(&self, folder: &str) -> Vec<String> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let inside = self.paths.iter().filter_map(|path| path.strip_prefix(&prefix));
        let mut names: Vec<&str> =
            inside.filter_map(|rest| rest.split_inclusive('/').next()).collect();
        names.dedup();
        names.into_iter().map(str::to_owned).collect()
    }

    fn text(&self, path: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.repository.blob(self.commit, path).ok()??).into_owned())
    }
}

pub fn detect_at(repository: &Repository, commit: &str) -> Result<Commands> {
    Ok(detect::detect(&Tree { repository, commit, paths: repository.files(commit)? }))
}

/// `commands`, but where one was the project's own at `then`, the project's own at `now`.
pub fn updated(
    repository: &Repository,
    commands: &Commands,
    then: &str,
    now: &str,
) -> Result<Commands> {
    let own = |commit| -> Result<Commands> {
        let tree = Tree { repository, commit, paths: repository.files(commit)? };
        Ok(detect::configured(&tree).or(detect::detect(&tree)))
    };
    let (then, now) = (own(then)?, own(now)?);
    let newer = Commands {
        setup: now.setup.filter(|_| commands.setup == then.setup),
        suite: now.suite.filter(|_| commands.suite == then.suite),
        lint: now.lint.filter(|_| commands.lint == then.lint),
        ..Commands::default()
    };
    Ok(newer.or(commands.clone()))
}

/// The suite on the head of `worktree`, which is left set up for those who work there.
pub fn run(
    repository: &Repository,
    worktree: &Worktree,
    commands: &Commands,
    lint: bool,
) -> Result<SuiteReport> {
    let (bench, commit) = (Bench::new(repository, commands, None), repository.head(worktree)?);
    if let Some(failure) = bench.prepare(worktree, &commit)? {
        return Ok(summarise(&failure, bench.suite, Vec::new()));
    }
    let mut report = survey(&bench, &commit)?;
    if lint && !bench.lint.is_empty() {
        report.lint_failure = lint_failure(&*bench.linted(&commit)?);
    }
    Ok(report)
}

pub fn baseline(repository: &Repository, commit: &str, commands: &Commands) -> Result<Baseline> {
    let (bench, files) = (Bench::new(repository, commands, None), repository.files(commit)?);
    let linted = bench.warm_up(commit)?;
    let mut suite = survey(&bench, commit)?;
    suite.lint_failure = linted.as_ref().and_then(lint_failure);
    let of_lint = linted.and_then(|linted| obstacle::of_lint(&linted, bench.lint, &files));
    let of_suite = match suite.state {
        SuiteState::Green => None,
        _ => obstacle::of_suite(&*bench.run(commit, bench.suite, 0)?, bench.suite, &files),
    };
    // Any feature brings a test, so that lack must not hide a worse one.
    let obstacle = of_suite.into_iter().chain(of_lint).min_by_key(|it| it.lack == Lack::Tests);
    Ok(Baseline { suite, obstacle, memo: bench.memo(&[commit])?, ..Baseline::default() })
}

fn lint_failure(linted: &Linted) -> Option<String> {
    (!linted.passed).then(|| describe(linted.fault.as_deref(), &linted.output))
}

/// A failure is a flake only if a whole run passes, so one that changes its name stays a failure.
fn survey(bench: &Bench, commit: &str) -> Result<SuiteReport> {
    let (mut last, mut failed) = (bench.run(commit, bench.suite, 0)?, Vec::new());
    for nth in 1..flakes::RUNS {
        let report = summarise(&last, bench.suite, Vec::new());
        if report.state != SuiteState::Red || report.failures.iter().any(|it| failed.contains(it)) {
            break;
        }
        failed.extend(report.failures);
        last = bench.run(commit, bench.suite, nth)?;
    }
    failed.retain(|name| flakes::saw_pass(&last, name));
    Ok(summarise(&last, bench.suite, failed))
}

fn describe(fault: Option<&str>, output: &str) -> String {
    format!("{}\n{}", fault.unwrap_or_default(), around_failure(output)).trim().to_owned()
}

pub fn summarise(run: &Run, suite: &[String], flaky: Vec<String>) -> SuiteReport {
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
        failures.push(shell_words::join(suite));
    }
    let by_exit_status = state != SuiteState::NotRun && run.source == Source::ExitStatus;
    SuiteReport { state, failures, flaky, by_exit_status, detail, ..SuiteReport::default() }
}
