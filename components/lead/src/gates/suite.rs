//! Suite: each package's whole suite is no worse than on the base.

use deepwork_proof::excerpt::list;
use deepwork_proof::file_kind::names_dependencies;
use deepwork_proof::gates::{Expectation, Finding, Remedy};
use deepwork_proof::{Command, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Gate, GateResult, Lack};

use super::reruns::{Passed, TestCommand, pass};
use super::{Candidate, GateResults, Stage, green, kept};
use crate::error::{Gated, Rejection};
use crate::suite::{Survey, combine, failures, obstacle_of};

pub fn decide(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    let all = work.all_suites();
    if all.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Suite, "the project has no suite"));
    }
    let is_plain = matches!(&*all, [only] if only.folder.is_empty());
    let (mut surveys, mut summaries, mut deferred) = (Vec::new(), Vec::new(), None);
    for suite in &all {
        if !work.is_left(suite) {
            kept::may_go(work, suite)?;
        } else if !is_plain && !work.affect(&work.changes, suite) {
            surveys.extend(as_it_was(work, suite)?);
        } else if all.len() == 1 || !has_no_tests(work, suite)? {
            match judge(work, suite, results) {
                Ok((survey, summary)) => {
                    surveys.push(survey);
                    summaries.push(if is_plain {
                        summary
                    } else {
                        format!("`{suite}`: {summary}")
                    });
                }
                Err(Rejection::Gate(finding)) if finding.result.passes() => {
                    deferred = Some(finding)
                }
                Err(rejection) => return Err(rejection),
            }
        }
    }
    if let Some(finding) = deferred {
        return Ok(finding);
    }
    results.suite = (work.stage != Stage::Prove).then(|| combine(surveys, &work.after, None));
    if summaries.is_empty() {
        let summary = "no package with tests uses what changed";
        results.note(&format!("No suite ran: {summary}."));
        return Ok(Finding::does_not_apply(Gate::Suite, summary));
    }
    Ok(Finding::held(Gate::Suite, summaries.join("; ")))
}

/// For the report, a suite that the commit cannot affect. An earlier job has most often seen it.
fn as_it_was(work: &Candidate, suite: &Command) -> Result<Option<Survey>> {
    if work.stage == Stage::Prove {
        return Ok(None);
    }
    let run = match work.executor.recalled(work.base, suite)? {
        Some(run) => run.clone().into(),
        None => work.run(work.base, suite)?,
    };
    Ok(Some(Survey::of(run, suite, Vec::new())))
}

/// Such a package is like one without a suite.
fn has_no_tests(work: &Candidate, suite: &Command) -> Result<bool> {
    let lacks = |run: &TestRun, project| {
        obstacle_of(run, suite, project).is_some_and(|it| it.lack == Lack::Tests)
    };
    if work.after.has_cases(suite) {
        return Ok(false);
    }
    let base = work.run_on_base(&work.on_base(suite), 0)?;
    Ok((*base == TestRun::default() || lacks(&base, &work.before))
        && lacks(&*work.run(work.commit, suite)?, &work.after))
}

fn judge(
    work: &Candidate,
    command: &Command,
    results: &mut GateResults,
) -> Gated<(Survey, String)> {
    let expected = if work.stage == Stage::Merge { Expectation::Merge } else { Expectation::Chore };
    let test = TestCommand { command, on_base: &work.on_base(command), expected, watched: &[] };
    let Passed { run, flaky, .. } = match pass(work, &test, results) {
        Err(Rejection::Gate(finding)) if finding.gate == Gate::Green => {
            return Err(stopped(work, &test, Finding { gate: Gate::Suite, ..finding })?.into());
        }
        passed => passed?,
    };
    if !run.is_clean()
        && let Some(obstacle) = obstacle_of(&run, command, &work.after)
    {
        // The base fails in the same way, or Green would not have passed it.
        let remedy = if work.mends { Remedy::Retry } else { Remedy::Person };
        let finding = Finding::could_not_run(Gate::Suite, obstacle.cause);
        return Err(finding.showing(&run.output).needing(remedy).into());
    }
    installs_as_well(work, &*work.run_on_base(test.on_base, 0)?, &run)?;
    run.weakness().inspect(|weakness| results.note(weakness));
    let old = match failures(&run, command).as_slice() {
        [] => String::new(),
        failures => format!("; these fail on the base too: {}", list(failures)),
    };
    let summary = format!("{}{old}", green::passes(&run));
    Ok((Survey::of(run, command, flaky), summary))
}

/// Set-up puts up with a manifest that it cannot install in full, but not with a ticket that makes it so.
fn installs_as_well(work: &Candidate, base: &TestRun, run: &TestRun) -> Result<(), Finding> {
    let new: Vec<&String> = run.unmet.iter().filter(|it| !base.unmet.contains(it)).collect();
    if new.is_empty() || !work.changes.iter().any(|change| names_dependencies(&change.path)) {
        return Ok(());
    }
    let summary = format!(
        "set-up cannot install {}, as it could before; mend the manifest and its lock file",
        list(new)
    );
    Err(Finding::breached(Gate::Suite, summary))
}

/// With `suite_at = "round"`, a commit may leave its failures to a `Fix:` commit.
fn stopped(work: &Candidate, test: &TestCommand, finding: Finding) -> Result<Finding> {
    let suite = test.command;
    let old = failures(&work.run_on_base(test.on_base, 0)?, suite);
    let mut new = failures(&work.run(work.commit, suite)?, suite);
    // A bare exit status does not tell an old failure from a new one.
    new.retain(|name| !old.contains(name) || finding.result == GateResult::CouldNotRun);
    if !new.is_empty() && new.iter().all(|name| work.left_to_fixes.contains(name)) {
        let summary = format!("a later `Fix:` commit answers for these failures: {}", list(new));
        return Ok(Finding::does_not_apply(Gate::Suite, summary));
    }
    let summary = format!("in the suite (`{suite}`), {}", finding.summary);
    Ok(Finding { summary, ..finding })
}
