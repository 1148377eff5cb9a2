//! Suite: the project's whole suite is no worse than on the base.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{self, Finding, Remedy, Target};
use deepwork_proof::obstacle;
use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Gate, GateResult};

use super::repeats::{Passed, Test};
use super::{Case, Occasion, Record, before, green};
use crate::attempts::{Gated, Refusal};
use crate::suite::summarise;

pub fn decide(case: &Case, record: &mut Record) -> Gated<Finding> {
    let words = case.bench.suite;
    if words.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Suite, "the project has no suite"));
    }
    let target = if case.occasion == Occasion::Merge { Target::Merge } else { Target::Chore };
    let on_base = before(words, &case.changes);
    let Passed { run, flaky, .. } =
        match case.pass(&Test { words, on_base: &on_base, target, watched: &[] }, record) {
            Err(Refusal::Gate(finding)) if finding.gate == Gate::Green => {
                return Ok(stopped(case, &on_base, Finding { gate: Gate::Suite, ..finding })?);
            }
            passed => passed?,
        };
    if !run.is_clean() {
        let files = case.bench.repository.files(case.commit)?;
        if let Some(obstacle) = obstacle::of_suite(&run, words, &files) {
            // The base fails in the same way, or Green would not have passed it.
            let remedy = if case.mends { Remedy::Retry } else { Remedy::Person };
            let finding = Finding::could_not_run(Gate::Suite, obstacle.cause);
            return Ok(finding.showing(&run.output).needing(remedy));
        }
    }
    gates::weakness(&run).inspect(|weakness| record.note(weakness));
    let report = record.suite.insert(summarise(&run, words, flaky));
    let old = match report.failures.as_slice() {
        [] => String::new(),
        failures => format!("; these fail on the base too: {}", list(failures)),
    };
    Ok(Finding::held(Gate::Suite, format!("{}{old}", green::passes(&run))))
}

/// With `suite_at = "round"`, a commit may leave its failures to a `Fix:` commit.
fn stopped(case: &Case, on_base: &[String], finding: Finding) -> Result<Finding> {
    let words = case.bench.suite;
    let failures = |run: &_| summarise(run, words, Vec::new()).failures;
    let old = failures(&*case.run_before(on_base, 0)?);
    let run = case.bench.run(case.commit, words, 0)?;
    let mut new = failures(&run);
    // A bare exit status does not tell an old failure from a new one.
    new.retain(|name| !old.contains(name) || finding.result == GateResult::CouldNotRun);
    if !new.is_empty() && new.iter().all(|name| case.left_to_fixes.contains(name)) {
        let summary = format!("a later `Fix:` commit answers for these failures: {}", list(new));
        return Ok(Finding::does_not_apply(Gate::Suite, summary));
    }
    let summary = format!("in the suite (`{}`), {}", shell_words::join(words), finding.summary);
    Ok(Finding { summary, ..finding })
}
