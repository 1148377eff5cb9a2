//! Green: what was red passes, and nothing else of the card's command has got worse.

use std::collections::BTreeSet;

use deepwork_proof::excerpt::list;
use deepwork_proof::file_kind::FileKind;
use deepwork_proof::flakes::RUNS;
use deepwork_proof::gates::{Expectation, Finding, WrittenTests};
use deepwork_proof::{Command, TestRun};
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Kind;

use super::reruns::{Passed, TestCommand, blame, pass};
use super::{Candidate, GateResults, RedClaim, Stage, held_out, red};
use crate::error::Gated;

pub fn decide(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    let command = &work.test();
    if command.is_empty() {
        return without_tests(work, results);
    }
    let (tests, written) = (red::red_tests(work)?, WrittenTests::new(&work.changes, command));
    let expected = match (&tests, &work.card.kind) {
        (Some(tests), _) => Expectation::Feature(&tests.red, &tests.written),
        (None, Kind::Chore) => Expectation::Chore,
        _ if work.stage == Stage::Recheck => Expectation::Combined(&written),
        _ => Expectation::Correction(&written),
    };
    let on_base = tests.as_ref().map_or_else(|| work.on_base(command), |it| it.on_base.clone());
    let test = TestCommand { command, on_base: &on_base, expected, watched: &watched(work.claim) };
    let Passed { run, runs, .. } = match pass(work, &test, results) {
        Ok(passed) => passed,
        Err(rejection) => return Err(held_out::blame(work, rejection)?),
    };
    // A build script or an import could swap the tests for others before they are read.
    if !run.rewritten.is_empty() {
        let summary = format!("running the code rewrites the tests: {}", list(&run.rewritten));
        return Err(Finding::breached(Gate::Frozen, summary).into());
    }
    if let Some(named) = run.broken.iter().find(|breakage| command.targets(&breakage.place)) {
        let summary = format!("{} does not load, and the test command names it", named.place);
        return Ok(Finding::could_not_run(Gate::Green, summary).showing(&run.output));
    }
    if run.has_runner() && run.passes() == 0 {
        let summary = "no test of the command passes, here or on the base";
        return Ok(match work.suites().is_empty() {
            true => Finding::could_not_run(Gate::Green, summary).showing(&run.output),
            false => Finding::does_not_apply(Gate::Green, format!("{summary}, so Suite decides")),
        });
    }
    run.weakness().inspect(|weakness| results.note(weakness));
    if tests.as_ref().is_some_and(|it| run.has_runner() && it.red.run.is_unexplained()) {
        results.note(
            "The proof is weaker: no runner names the new tests, so it rests on exit statuses.",
        );
    }
    if work.stage == Stage::Ticket {
        other_new_tests(work, &written, &run, results)?;
    }
    let repeats = matches!(expected, Expectation::Feature(..) | Expectation::Correction(_));
    let how_often = match runs {
        _ if repeats && runs < RUNS => format!("on {runs} of {RUNS} runs, since they are slow"),
        1 => "on 1 run".into(),
        _ => format!("on {runs} runs"),
    };
    Ok(Finding::held(Gate::Green, format!("{}, {how_often}", passes(&run))).showing(&run.output))
}

/// New tests that the card's command leaves out are repeated with the suite.
fn other_new_tests(
    work: &Candidate,
    written: &WrittenTests,
    own: &TestRun,
    results: &mut GateResults,
) -> Gated<()> {
    let mut unseen = written.unseen(own);
    let suites: BTreeSet<Command> = unseen.iter().filter_map(|path| work.suite_of(path)).collect();
    for command in &suites {
        let on_base = &work.on_base(command);
        let test = TestCommand { command, on_base, expected: Expectation::Chore, watched: &[] };
        let in_suite = written.unseen(&pass(work, &test, results)?.run);
        unseen.retain(|path| in_suite.contains(path));
    }
    if !unseen.is_empty() {
        results.note(&format!("No command was seen to run the new tests in {}.", list(unseen)));
    }
    Ok(())
}

pub fn passes(run: &TestRun) -> String {
    if run.has_runner() {
        format!("tests passed: {}", run.passes())
    } else {
        "the command exits 0".into()
    }
}

fn watched(claim: &RedClaim) -> Vec<String> {
    let RedClaim::Tests { files, .. } = claim else { return Vec::new() };
    files.paths().filter(|path| FileKind::of(path) != FileKind::Manifest).collect()
}

/// Set-up must still work, and only a chore may go untested.
fn without_tests(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    let set_up = |commit| work.run(commit, &work.test());
    let run = set_up(work.commit)?;
    if let Some(fault) = &run.fault {
        let finding = Finding::could_not_run(Gate::Green, fault).showing(&run.output);
        return Ok(blame(work, finding, &*set_up(work.base)?, &run));
    }
    if work.card.kind != Kind::Chore {
        return Ok(Finding::could_not_run(Gate::Green, "the card names no test command"));
    }
    if work.all_suites().is_empty() {
        results.note("No test ran: the card names no test command, and the project has no suite.");
    }
    Ok(Finding::does_not_apply(Gate::Green, "there is no test command"))
}
