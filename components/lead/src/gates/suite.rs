//! Suite: the project's whole suite is no worse than on the base.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{Expectation, Finding, Remedy};
use deepwork_proof::obstacle;
use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Gate, GateResult};
use deepwork_sdk::plan::Words;

use super::candidate::command_on_base;
use super::reruns::{Passed, TestCommand, pass};
use super::{Candidate, GateResults, Stage, green};
use crate::error::{Gated, Rejection};
use crate::suite::summarise;

pub fn decide(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    let words = work.suite;
    if words.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Suite, "the project has no suite"));
    }
    let expected = if work.stage == Stage::Merge { Expectation::Merge } else { Expectation::Chore };
    let on_base = command_on_base(words, &work.changes);
    let test = TestCommand { words, on_base: &on_base, expected, watched: &[] };
    let Passed { run, flaky, .. } = match pass(work, &test, results) {
        Err(Rejection::Gate(finding)) if finding.gate == Gate::Green => {
            return Ok(stopped(work, &on_base, Finding { gate: Gate::Suite, ..finding })?);
        }
        passed => passed?,
    };
    if !run.is_clean() {
        let files = work.repository.files(work.commit)?;
        if let Some(obstacle) = obstacle::of_suite(&run, words, &files) {
            // The base fails in the same way, or Green would not have passed it.
            let remedy = if work.mends { Remedy::Retry } else { Remedy::Person };
            let finding = Finding::could_not_run(Gate::Suite, obstacle.cause);
            return Ok(finding.showing(&run.output).needing(remedy));
        }
    }
    run.weakness().inspect(|weakness| results.note(weakness));
    let report = results.suite.insert(summarise(&run, words, flaky));
    let old = match report.failures.as_slice() {
        [] => String::new(),
        failures => format!("; these fail on the base too: {}", list(failures)),
    };
    Ok(Finding::held(Gate::Suite, format!("{}{old}", green::passes(&run))))
}

/// With `suite_at = "round"`, a commit may leave its failures to a `Fix:` commit.
fn stopped(work: &Candidate, on_base: &Words, finding: Finding) -> Result<Finding> {
    let words = work.suite;
    let failures = |run: &_| summarise(run, words, Vec::new()).failures;
    let old = failures(&*work.run_on_base(on_base, 0)?);
    let run = work.run(work.commit, words)?;
    let mut new = failures(&run);
    // A bare exit status does not tell an old failure from a new one.
    new.retain(|name| !old.contains(name) || finding.result == GateResult::CouldNotRun);
    if !new.is_empty() && new.iter().all(|name| work.left_to_fixes.contains(name)) {
        let summary = format!("a later `Fix:` commit answers for these failures: {}", list(new));
        return Ok(Finding::does_not_apply(Gate::Suite, summary));
    }
    let summary = format!("in the suite (`{words}`), {}", finding.summary);
    Ok(Finding { summary, ..finding })
}
