//! Green.

use deepwork_proof::excerpt::list;
use deepwork_proof::flakes::RUNS;
use deepwork_proof::gates::{self, Finding, Target, Written};
use deepwork_proof::paths::Class;
use deepwork_proof::{Run, Source, runners};
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Kind;

use super::repeats::{Passed, Test};
use super::{Case, Claim, Occasion, Record, before, red};
use crate::attempts::Gated;

pub fn decide(case: &Case, record: &mut Record) -> Gated<Finding> {
    let words = &case.card.test;
    if words.is_empty() {
        return without_tests(case, record);
    }
    let (tests, written) = (red::seen(case)?, Written::new(&case.changes, words));
    let target = match (&tests, &case.card.kind) {
        (Some(tests), _) => Target::Feature(&tests.red, &tests.written),
        (None, Kind::Chore) => Target::Chore,
        _ if case.occasion == Occasion::Recheck => Target::Combined(&written),
        _ => Target::Correction(&written),
    };
    let on_base =
        tests.as_ref().map_or_else(|| before(words, &case.changes), |it| it.on_base.clone());
    let test = Test { words, on_base: &on_base, target, watched: &watched(case.claim) };
    let Passed { run, runs, .. } = case.pass(&test, record)?;
    // A build script or an import could swap the tests for others before they are read.
    if !run.rewritten.is_empty() {
        let summary = format!("running the code rewrites the tests: {}", list(&run.rewritten));
        return Err(Finding::breached(Gate::Frozen, summary).into());
    }
    if let Some(named) = run.broken.iter().find(|breakage| runners::targets(words, &breakage.place))
    {
        let summary = format!("{} does not load, and the test command names it", named.place);
        return Ok(Finding::could_not_run(Gate::Green, summary).showing(&run.output));
    }
    if run.source > Source::ExitStatus && run.passes() == 0 {
        let summary = "no test of the command passes, here or on the base";
        return Ok(match case.bench.suite.is_empty() {
            true => Finding::could_not_run(Gate::Green, summary).showing(&run.output),
            false => Finding::does_not_apply(Gate::Green, format!("{summary}, so Suite decides")),
        });
    }
    gates::weakness(&run).inspect(|weakness| record.note(weakness));
    if tests
        .as_ref()
        .is_some_and(|it| run.source > Source::ExitStatus && it.red.run.is_unexplained())
    {
        record.note(
            "The proof is weaker: no runner names the new tests, so it rests on exit statuses.",
        );
    }
    if case.occasion == Occasion::Ticket {
        other_new_tests(case, &written, &run, record)?;
    }
    let repeats = matches!(target, Target::Feature(..) | Target::Correction(_));
    let how_often = match runs {
        _ if repeats && runs < RUNS => format!("on {runs} of {RUNS} runs, since they are slow"),
        1 => "on 1 run".into(),
        _ => format!("on {runs} runs"),
    };
    Ok(Finding::held(Gate::Green, format!("{}, {how_often}", passes(&run))).showing(&run.output))
}

/// New tests that the card's command leaves out are repeated with the suite.
fn other_new_tests(case: &Case, written: &Written, own: &Run, record: &mut Record) -> Gated<()> {
    let (words, mut unseen) = (case.bench.suite, written.unseen(own));
    if !unseen.is_empty() && !words.is_empty() {
        let on_base = &before(words, &case.changes);
        let test = Test { words, on_base, target: Target::Chore, watched: &[] };
        let in_suite = written.unseen(&case.pass(&test, record)?.run);
        unseen.retain(|path| in_suite.contains(path));
    }
    if !unseen.is_empty() {
        record.note(&format!("No command was seen to run the new tests in {}.", list(unseen)));
    }
    Ok(())
}

pub fn passes(run: &Run) -> String {
    match run.source {
        Source::ExitStatus => "the command exits 0".into(),
        _ => format!("tests passed: {}", run.passes()),
    }
}

fn watched(claim: &Claim) -> Vec<String> {
    let Claim::Tests { files, .. } = claim else { return Vec::new() };
    let paths = files.whole.iter().chain(&files.shared).map(|file| file.path.clone());
    paths.filter(|path| Class::of(path) != Class::Manifest).collect()
}

/// Set-up must still work, and only a chore may go untested.
fn without_tests(case: &Case, record: &mut Record) -> Gated<Finding> {
    let run = case.bench.run(case.commit, &[], 0)?;
    if let Some(fault) = &run.fault {
        let finding = Finding::could_not_run(Gate::Green, fault).showing(&run.output);
        return Ok(case.blame(finding, &*case.bench.run(case.base, &[], 0)?, &run));
    }
    if case.card.kind != Kind::Chore {
        return Ok(Finding::could_not_run(Gate::Green, "the card names no test command"));
    }
    if case.bench.suite.is_empty() {
        record.note("No test ran: the card names no test command, and the project has no suite.");
    }
    Ok(Finding::does_not_apply(Gate::Green, "there is no test command"))
}
