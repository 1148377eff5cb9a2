//! Mutation: the ticket's tests notice when the code is wrong.
//!
//! A few runs decide the gate. The time that is left goes to a survey of more mutants, whose
//! survivors are only reported. `trials` runs them all, and keeps the time.

mod trials;

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{Control, Fate, Finding, Remedy};
use deepwork_proof::mutation::{Checks, Expectations, Mutant, Mutants, NewTest, Operator};
use deepwork_proof::values::Values;
use deepwork_sdk::jobs::Gate;

use super::{Candidate, GateResults, RedClaim, red};
use crate::error::Gated;
use trials::{Halt, Timed, Trials};

/// More would cost more than a reviewer can use.
const MOST_SURVEYED: usize = 16;

pub fn decide(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    let skip = |why: &str| Ok(Finding::does_not_apply(Gate::Mutation, why));
    if !work.options.mutation {
        return skip("the option `mutation` is off");
    }
    let (RedClaim::Tests { files, .. }, Some(tests)) = (work.claim, red::red_tests(work)?) else {
        return skip("only a feature's `tests` phase writes tests to try");
    };
    let whole = &work.with_held_out()?;
    let is_test =
        |path: &str| whole.kind(path).is_test() || files.whole.iter().any(|it| it.path == path);
    let mutants = Mutants::new(&whole.changes, &is_test);
    if !mutants.has_code() {
        return skip("the ticket changes no Python, JavaScript, TypeScript, Rust, Go or Java code");
    }
    let written = Expectations::new(&whole.changes, &mutants);
    let mut controls = Vec::new();
    for command in [work.test()].into_iter().chain(results.held_out_commands.clone()) {
        if controls.iter().all(|(known, _)| *known != command) {
            let base = whole.run_on_base(&whole.on_base(&command), 0)?;
            let run = whole.run(whole.commit, &command)?;
            controls
                .push((command, Control::new(&run, &base, &tests.red.tests, &written, &mutants)));
        }
    }
    let mut trials = Trials::new(whole, &controls);
    let verdict = verdict(whole, &mutants, &written, &mut trials);
    trials.mark_verdict();
    let finding = match verdict {
        Ok(Verdict::Hollow(summary)) => {
            return Ok(Finding::breached(Gate::Mutation, summary).needing(Remedy::RewriteTests));
        }
        Ok(Verdict::Unknown(why)) => Finding::does_not_apply(Gate::Mutation, why),
        Ok(Verdict::Sound) => survey(&mutants, &mut trials, results)?,
        Err(Halt::Host(error)) => return Err(error.into()),
        Err(Halt::OutOfTime) => {
            results
                .note("Mutation ran out of time before its verdict; `mutation_min` gives it more.");
            Finding::does_not_apply(Gate::Mutation, "time ran out before a verdict")
        }
    };
    Ok(Finding { output: trials.log(), ..finding })
}

enum Verdict {
    Sound,
    /// With what the tests' author is told.
    Hollow(String),
    Unknown(&'static str),
}

fn verdict(
    whole: &Candidate,
    mutants: &Mutants,
    written: &Expectations,
    trials: &mut Trials,
) -> Timed<Verdict> {
    let checks_nothing = trials.controls.iter().all(|(_, it)| it.checks == Checks::Nothing);
    let mut tried = Tried::default();
    if mutants.has_functions() || checks_nothing {
        let emptied = mutants.emptied();
        tried = until_noticed(&emptied, trials)?;
        if !tried.is_noticed && checks_nothing && mutants.are_all_new() {
            return Ok(Verdict::Hollow(format!(
                "the ticket's tests run its code and check no result; compare what it gives with \
                 what the card asks for{}",
                naming(&tried.unnoticed, ". They assert nothing when ")
            )));
        }
        if !tried.is_noticed {
            let is_settled = !emptied.is_empty() && tried.unnoticed.len() == emptied.len();
            let rest = until_noticed(&mutants.remaining(is_settled), trials)?;
            tried = Tried { unnoticed: [tried.unnoticed, rest.unnoticed].concat(), ..rest };
        }
    }
    if !tried.is_noticed && !tried.unnoticed.is_empty() {
        return Ok(Verdict::Hollow(format!(
            "the ticket's tests notice no wrong version of its code; make them fail when {}",
            naming(&tried.unnoticed, "")
        )));
    }
    if let Some(path) = idle_file(whole, written).filter(|_| mutants.are_all_new()) {
        return Ok(Verdict::Hollow(format!(
            "the held-out tests in {path} check no result; compare what the code gives with what \
             the card asks for"
        )));
    }
    let hollow = trials.hollow(written)?;
    Ok(match hollow {
        Some(tests) if !tests.is_empty() => Verdict::Hollow(format!(
            "these tests still pass when all their expected values are changed: {}; either their \
             assertions never run or have no effect, or the code's result equals everything",
            list(tests.iter().map(|test| name(whole, test)))
        )),
        None if !tried.is_noticed => {
            Verdict::Unknown("no mutant could be made that builds and runs")
        }
        _ => Verdict::Sound,
    })
}

/// A held-out file whose tests only run the code. The other tests must not cover for it.
fn idle_file<'w>(whole: &'w Candidate, written: &Expectations) -> Option<&'w String> {
    whole.held_out.iter().find(|path| {
        let tests = written.tests.iter().filter(|test| test.path == **path);
        tests.map(|test| test.checks).max() == Some(Checks::Nothing)
    })
}

#[derive(Default)]
struct Tried {
    is_noticed: bool,
    /// Those that build, and that none of the ticket's own tests notices.
    unnoticed: Vec<String>,
}

fn until_noticed(mutants: &[Mutant], trials: &mut Trials) -> Timed<Tried> {
    let mut tried = Tried::default();
    for mutant in mutants {
        match trials.deciding(mutant)? {
            Fate::Noticed => return Ok(Tried { is_noticed: true, ..tried }),
            Fate::DoesNotBuild => {}
            _ => tried.unnoticed.push(mutant.to_string()),
        }
    }
    Ok(tried)
}

fn naming(mutants: &[String], introduction: &str) -> String {
    if mutants.is_empty() { String::new() } else { format!("{introduction}{}", list(mutants)) }
}

fn name(whole: &Candidate, test: &NewTest) -> String {
    let file =
        whole.changes.iter().find(|it| it.path == test.path && whole.held_out.contains(&it.path));
    let held_out = file.map(|it| Values::of(&it.path, it.new_text()).behaviour(&test.name));
    held_out.map_or_else(|| test.name.clone(), |behaviour| format!("the held-out {behaviour}"))
}

fn survey(mutants: &Mutants, trials: &mut Trials, results: &mut GateResults) -> Gated<Finding> {
    let all = mutants.survey();
    let (mut built, mut run, mut untested) = (0, 0, Vec::new());
    for mutant in &all {
        // Of a function whose whole body does not matter, no part does.
        if run == MOST_SURVEYED || untested.contains(&mutant.function) {
            continue;
        }
        let fate = match trials.surveyed(mutant) {
            Ok(fate) => fate,
            Err(Halt::Host(error)) => return Err(error.into()),
            Err(Halt::OutOfTime) => {
                let of = all.len().min(MOST_SURVEYED);
                results.note(&format!("Mutation ran out of time after {run} of {of} mutants."));
                break;
            }
        };
        (run, built) = (run + 1, built + usize::from(fate != Fate::DoesNotBuild));
        if fate == Fate::Survived {
            results.survivors.push(mutant.to_string());
            untested.extend((mutant.operator == Operator::Body).then_some(mutant.function));
        }
    }
    if !results.survivors.is_empty() {
        let survivors = results.survivors.join("; ");
        results.note(&format!("No test notices these mutants: {survivors}."));
    }
    let noticed = built - results.survivors.len();
    let summary = match noticed {
        0 => "the tests fail on a wrong version of the code or of their expectations".into(),
        _ => format!("the tests notice {noticed} of {built} mutants"),
    };
    Ok(Finding::held(Gate::Mutation, summary))
}
