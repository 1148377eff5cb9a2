//! The jobs that run the project's commands for the orchestrator.

use deepwork_proof::excerpt::around_failure;
use deepwork_proof::gates::{self, Target, Written};
use deepwork_proof::trailers::Trailers;
use deepwork_proof::{Run, Source, detect};
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::jobs::{SuiteReport, SuiteState};
use deepwork_sdk::plan::{Card, Commands, Kind};
use deepwork_sdk::{Error, Result, Task};

use crate::bench::{self, Bench};
use crate::{given, prover};

/// How Python's runners exit when they find no test.
const NO_TESTS: Option<i32> = Some(5);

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

pub fn run(task: &Task, commands: &Commands, lint: bool) -> Result<SuiteReport> {
    let (worktree, repository) =
        (given(task.worktree(), "a worktree")?, given(task.repository(), "a repository")?);
    let bench =
        Bench { repository: &repository, setup: commands.setup.as_deref().unwrap_or_default() };
    let suite = commands.suite.as_deref().unwrap_or_default();
    let run = bench.test_in(&worktree, &repository.head(&worktree)?, suite)?;
    let mut report = summarise(&run, suite);
    if let Some(linter) = commands.lint.as_deref().filter(|words| lint && !words.is_empty()) {
        report.lint_failure = bench::failure_of(&worktree, linter, |_| ())?.as_ref().map(describe);
    }
    Ok(report)
}

fn describe(run: &Run) -> String {
    format!("{}\n{}", run.fault.as_deref().unwrap_or_default(), around_failure(&run.output))
        .trim()
        .to_owned()
}

fn summarise(run: &Run, suite: &[String]) -> SuiteReport {
    let mut failures = run.failures();
    let found_none = run.ran() == 0
        && run.source > Source::ExitStatus
        && (run.succeeded() || run.exit == NO_TESTS);
    let (state, detail) = if run.fault.is_some() {
        (SuiteState::NotRun, describe(run))
    } else if suite.is_empty() {
        (SuiteState::NotRun, "no suite was given or found".into())
    } else if failures.is_empty() && found_none {
        (SuiteState::NotRun, "the suite has no tests".into())
    } else if failures.is_empty() && run.succeeded() {
        (SuiteState::Green, String::new())
    } else {
        (SuiteState::Red, describe(run))
    };
    if state == SuiteState::Red && failures.is_empty() {
        failures.push(shell_words::join(suite));
    }
    SuiteReport { state, failures, detail, lint_failure: None }
}

/// Why a ticket's test and Verify lines fail at `commit`, which puts it on other tickets' work.
pub fn recheck(task: &Task, commit: &str, commands: &Commands) -> Result<Vec<String>> {
    let repository = given(task.repository(), "a repository")?;
    let card = proved_card(task, &repository, commit, commands)?;
    let bench =
        Bench { repository: &repository, setup: commands.setup.as_deref().unwrap_or_default() };
    let worktree = task.worktree().map_or_else(|| repository.checkout(commit), Ok)?;
    let parent = given(repository.parents(commit)?.into_iter().next(), "a commit with a parent")?;

    let run = bench.test_in(&worktree, commit, &card.test)?;
    let written = Written::new(&prover::changes(&repository, &parent, commit)?, &card.test);
    let target = if card.kind == Kind::Chore { Target::Chore } else { Target::Combined(&written) };
    let passes =
        run.succeeded() && gates::green(&Run::default(), &run, target, &card.drops).is_ok();
    // Only a failure makes it worth asking whether the run branch has that failure too.
    if !passes
        && let Err(breach) =
            gates::green(&bench.test(&parent, &card.test)?, &run, target, &card.drops)
    {
        return Ok(vec![breach.reason()]);
    }
    Ok(bench::verify_lines(&worktree, &card.verify)?
        .into_iter()
        .flat_map(|verdict| verdict.reasons)
        .collect())
}

/// What the commit was proved with. A replacement lead may write no trailers.
fn proved_card(
    task: &Task,
    repository: &Repository,
    commit: &str,
    commands: &Commands,
) -> Result<Card> {
    if let Ok(Some(trailers)) = Trailers::parse(&repository.message(commit)?) {
        return Ok(trailers.card);
    }
    let fields = given(task.ticket(), "a ticket")?.read()?;
    let mut card = Card::parse(&fields.title(), &fields.description())
        .map_err(|fault| Error::Invalid(fault.to_string()))?;
    if card.test.is_empty() {
        card.test = commands.suite.clone().unwrap_or_default();
    }
    Ok(card)
}
