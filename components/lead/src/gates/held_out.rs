//! Held out: tests that `code` never saw fail without its work, and pass with it.
//!
//! The code under test can print any file. So nothing that a run with these tests shows is told to
//! its author, but for which of them failed.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{
    Expectation, Finding, HeldOutFile, Reach, Red, Redness, Remedy, WrittenTests, has_cases,
    stand_in,
};
use deepwork_proof::{Change, Command, ResultSource, Status};
use deepwork_sdk::Result;
use deepwork_sdk::host::git::Source;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::Gate;

use super::reruns::{TestCommand, pass};
use super::{Candidate, GateResults, RedClaim};
use crate::error::{Gated, Rejection};
use crate::git;

/// The part that can be decided before `code` is paid for.
pub fn red(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    let whole = &work.with_held_out()?;
    for file in files(whole) {
        red_command(whole, &file, &|_| Ok(true)).map_err(|rejection| withhold(work, rejection))?;
    }
    Ok(Finding::held(Gate::HeldOut, "those that there are fail before the code"))
}

pub fn decide(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    let whole = &work.with_held_out()?;
    let lacking =
        whole.held_out.iter().find(|path| whole.after.files.paths().binary_search(path).is_err());
    if let Some(path) = lacking {
        let summary = format!("the commit lacks the held-out {path}, perhaps since git ignores it");
        return Ok(Finding::breached(Gate::HeldOut, summary).needing(Remedy::RewriteTests));
    }
    let files = files(whole);
    if files.is_empty() {
        return Ok(Finding::does_not_apply(
            Gate::HeldOut,
            match work.claim {
                RedClaim::Tests { .. } if work.options.held_out => "no held-out tests were offered",
                RedClaim::Tests { .. } => "the option `held_out` is off",
                _ => "only a feature's `tests` phase holds tests out",
            },
        ));
    }
    let mut commands = Vec::new();
    for file in &files {
        let runs_it = |command: &Command| runs(work, whole, file, command);
        commands.push(red_command(whole, file, &runs_it).map_err(|it| withhold(work, it))?);
    }
    for command in &commands {
        if !results.held_out_commands.contains(command) {
            let own = files.iter().zip(&commands).filter(|(_, its)| *its == command);
            green(work, whole, &Vec::from_iter(own.map(|(file, _)| file)), command, results)?;
            results.held_out_commands.push(command.clone());
        }
    }
    let paths = list(files.iter().map(|file| file.path));
    Ok(Finding::held(Gate::HeldOut, format!("fail before the code and pass with it: {paths}")))
}

fn files<'w>(whole: &'w Candidate) -> Vec<HeldOutFile<'w>> {
    let is_case = |change: &&Change| {
        whole.held_out.contains(&change.path) && has_cases(&change.path, change.new_text())
    };
    whole.changes.iter().filter(is_case).map(HeldOutFile::new).collect()
}

/// The summary stays, so it must quote no run.
fn withhold(work: &Candidate, rejection: Rejection) -> Rejection {
    match rejection {
        Rejection::Gate(finding) if work.hides_tests() => {
            let summary = finding.summary.clone();
            finding.withholding(summary).into()
        }
        other => other,
    }
}

/// The commands that may run the file, the cheapest first.
fn commands(whole: &Candidate, path: &str) -> Vec<Command> {
    let own = whole.test();
    let is_shown =
        |it: &&Change| has_cases(&it.path, it.new_text()) && !whole.held_out.contains(&it.path);
    let mut shown = whole.changes.iter().filter(is_shown);
    let aimed = shown.find_map(|it| own.retargeted(&it.path, path)).filter(|_| !own.targets(path));
    let guesses = whole.after.guesses(&own.folder).into_iter();
    let guessed =
        guesses.filter(|it| it.files.iter().any(|file| file == path)).map(|it| it.command());
    let mut all =
        Vec::from_iter(aimed.into_iter().chain([own]).chain(whole.suite_of(path)).chain(guessed));
    all.dedup();
    all
}

/// The first command that `runs_it`, and under which it fails without the code.
fn red_command(
    whole: &Candidate,
    file: &HeldOutFile,
    runs_it: &dyn Fn(&Command) -> Result<bool>,
) -> Gated<Command> {
    let rewrite = |fault: &str| {
        let summary = format!("the held-out tests in {} {fault}", file.path);
        Finding::breached(Gate::HeldOut, summary).needing(Remedy::RewriteTests)
    };
    let shown = whole.changes.iter().filter(|change| !whole.held_out.contains(&change.path));
    if file.only_repeats(&shown.map(Change::new_text).collect::<String>()) {
        return Err(rewrite("only repeat the other tests, and need inputs of their own").into());
    }
    let alone = without_code(whole)?;
    for command in commands(whole, file.path) {
        if !runs_it(&command)? {
            continue;
        }
        let Some(alone) = &alone else { return Ok(command) };
        let (base, run) =
            (whole.run_on_base(&whole.on_base(&command), 0)?, whole.run(alone, &command)?);
        match file.redness(&base, &run) {
            Redness::Red => return Ok(command),
            Redness::NotRed(fault) => return Err(rewrite(&fault).showing(&run.output).into()),
            Redness::Unseen => {}
        }
    }
    let fault = "are not all run by the ticket's command, or by the suite; put them beside the \
                 ticket's other tests, and name them so that the command picks each";
    Err(rewrite(fault).into())
}

/// A probe with the held-out tests, but not the code. Nor does it have the other new tests, whose
/// failure to compile would hide theirs.
fn without_code(whole: &Candidate) -> Result<Option<CommitId>> {
    let RedClaim::Tests { commit, files } = whole.claim else { return Ok(None) };
    let mut sources = git::taken_from(whole.commit, whole.held_out);
    for change in files.whole.iter().filter(|it| !whole.held_out.contains(&it.path)) {
        let (path, is_script) =
            (&change.path, whole.test().script().as_ref() == Some(&change.path));
        if has_cases(path, change.new_text()) && !is_script {
            let empty = stand_in(path, change.new_text()).filter(|_| change.old.is_none());
            let as_on_base = Source::TakenFrom(whole.base.to_string());
            sources.push((path.clone(), empty.map_or(as_on_base, |it| Source::Content(it.into()))));
        }
    }
    whole.probe(commit, &sources).map(Some)
}

/// Whether the command runs all of the file once there is code.
fn runs(
    work: &Candidate,
    whole: &Candidate,
    file: &HeldOutFile,
    command: &Command,
) -> Result<bool> {
    let run = whole.executor.run_watching(whole.commit, command, 0, whole.held_out)?;
    let (own, base) =
        (work.run(work.commit, &work.test())?, whole.run_on_base(&whole.on_base(command), 0)?);
    let is_named = own.source >= ResultSource::Output && own.names_tests_like(file.path);
    Ok(match is_named.then(|| file.reach(&base, &run, command, &whole.changes)) {
        Some(Reach::Whole) => true,
        Some(Reach::Lacking) => false,
        _ => !whole.passes_in_spite(whole.commit, &[file.path.into()], command)?,
    })
}

fn green(
    work: &Candidate,
    whole: &Candidate,
    files: &[&HeldOutFile],
    command: &Command,
    results: &mut GateResults,
) -> Gated<()> {
    let first = whole.run(whole.commit, command)?;
    let base = whole.run_on_base(&whole.on_base(command), 0)?;
    let mut changes = whole.changes.clone();
    changes.retain(|change| {
        let shown = HeldOutFile::new(change);
        files.iter().any(|file| file.path == change.path)
            || shown.has(Status::Skipped, &base, &first)
    });
    let red = Red { places: files.iter().map(|file| file.path.into()).collect(), ..Red::default() };
    let expected = Expectation::Feature(&red, &WrittenTests::new(&changes, command));
    let test = TestCommand {
        command,
        on_base: &whole.on_base(command),
        expected,
        watched: whole.held_out,
    };
    // The notes of a run name tests as the runner does, with their values.
    let finding = match pass(whole, &test, &mut GateResults::default()) {
        Ok(passed) if passed.run.rewritten.is_empty() => {
            if let Some(weakness) = passed.run.weakness() {
                results.note(weakness);
            }
            return Ok(());
        }
        Ok(_) => Finding::breached(Gate::HeldOut, "running the code rewrites the tests"),
        Err(rejection) => Finding { gate: Gate::HeldOut, ..rejection.finding()? },
    };
    if !work.hides_tests() {
        return Err(finding.into());
    }
    let behaviours =
        Vec::from_iter(files.iter().flat_map(|file| file.failing_behaviours(&base, &first)));
    let are_skipped = files.iter().any(|file| file.has(Status::Skipped, &base, &first));
    if behaviours.is_empty() && are_skipped {
        let summary = "held-out tests are skipped or expected to fail, and all must run and pass";
        return Err(finding.withholding(summary.into()).needing(Remedy::RewriteTests).into());
    }
    let what = match (behaviours.is_empty(), first.broken.is_empty()) {
        (false, _) => format!("fail at {}", list(behaviours)),
        (true, false) => "do not load, or do not run to their end".into(),
        (true, true) if first.fault.is_some() => "do not end, or cannot start".into(),
        (true, true) if !first.succeeded() => "fail".into(),
        (true, true) => "do not pass every time".into(),
    };
    let summary = format!(
        "the held-out tests, which check the same card with other inputs, {what}; solve the \
         general problem as the card states it"
    );
    Err(finding.withholding(summary).into())
}

/// Turns a failure of Green to the tests' author, if the tests load only with the held-out ones.
pub fn blame(work: &Candidate, rejection: Rejection) -> Result<Rejection> {
    let is_broken = |commit| work.run(commit, &work.test()).map(|run| !run.broken.is_empty());
    Ok(match rejection {
        Rejection::Gate(finding)
            if work.hides_tests() && is_broken(work.commit)? && !is_broken(work.whole)? =>
        {
            let summary = format!(
                "the tests load only with the held-out {}; move what they share to another file: {}",
                list(work.held_out),
                finding.summary
            );
            Finding { gate: Gate::HeldOut, summary, ..finding }.needing(Remedy::RewriteTests).into()
        }
        other => other,
    })
}
