//! Tests that belong to no suite. How to run them is a guess, so only those count that are seen to
//! pass on the base, and any of the commit's commands may show that they still do.

use deepwork_proof::gates::{Finding, Guarded, is_dropped};
use deepwork_proof::packages::Guess;
use deepwork_proof::{Command, Status};
use deepwork_sdk::Result;
use deepwork_sdk::jobs::Gate;

use crate::error::Gated;
use crate::gates::Candidate;

/// Returns how many were guarded.
pub fn decide(work: &Candidate) -> Gated<usize> {
    let mut guesses = work.before.guesses(&work.card.folder());
    guesses.retain(|guess| work.changes.iter().any(|change| guess.may_use(&change.path)));
    if guesses.is_empty() {
        return Ok(0);
    }
    let now = work.after.guesses(&work.card.folder());
    let guard = |guess: &Guess| match work.run(work.base, &guess.command())?.has_runner() {
        true => by_name(work, &guess.command(), &now),
        false => by_exit_status(work, guess),
    };
    guesses.iter().map(guard).sum()
}

/// `now` are the commit's guesses.
fn by_name(work: &Candidate, command: &Command, now: &[Guess]) -> Gated<usize> {
    let base = work.run(work.base, command)?;
    let mut guarded = Guarded::new(&base, &work.changes, &work.card.drops);
    let count = guarded.files().count();
    let commands = [vec![work.test(), command.clone()], commands_now(work, &guarded, now)].concat();
    // A second round tells a flake from a failure.
    for (nth, command) in (0..2).flat_map(|nth| commands.iter().map(move |it| (nth, it))) {
        if !guarded.is_empty() && !command.is_empty() {
            guarded.see(&*work.executor.run(work.commit, command, nth)?);
        }
    }
    if !guarded.is_empty() {
        let again = work.executor.run(work.base, command, 1)?;
        guarded.judge(&again, &*work.run(work.commit, command)?)?;
    }
    Ok(count)
}

/// The whole command counts as one test.
fn by_exit_status(work: &Candidate, guess: &Guess) -> Gated<usize> {
    let command = guess.command();
    let passes = |commit, nth| work.executor.run(commit, &command, nth).map(|run| run.succeeded());
    if !passes(work.base, 0)? || guess.files.iter().any(|path| is_dropped(&work.card.drops, path)) {
        return Ok(0);
    }
    if passes(work.commit, 0)? || passes(work.commit, 1)? || !passes(work.base, 1)? {
        return Ok(1);
    }
    let summary = format!("`{command}` is part of no suite, but passed on the base and now fails");
    Err(Finding::breached(Gate::Suite, summary)
        .showing(&work.run(work.commit, &command)?.output)
        .into())
}

/// Those that the commit has for the tests' files.
fn commands_now(work: &Candidate, guarded: &Guarded, guesses: &[Guess]) -> Vec<Command> {
    let command = |path: &str| {
        let guess = guesses.iter().find(|guess| guess.files.iter().any(|it| it == path));
        guess.map(Guess::command).or_else(|| work.after.suite_of(path))
    };
    let mut commands = Vec::from_iter(guarded.files().filter_map(command));
    commands.sort();
    commands.dedup();
    commands
}

/// The base's guesses, with only the files that the commit has too.
pub fn surviving(work: &Candidate) -> Vec<Guess> {
    let (mut guesses, now) =
        (work.before.guesses(&work.card.folder()), work.after.files.folder(""));
    guesses.iter_mut().for_each(|guess| guess.files.retain(|path| now.has(path)));
    guesses
}

/// The commands under which a changed test file, or a helper that `is_shared`, works on the base.
pub fn commands_for(
    work: &Candidate,
    guesses: &[Guess],
    path: &str,
    is_shared: bool,
) -> Result<Vec<Command>> {
    let mut commands = Vec::new();
    for guess in guesses {
        let is_used = guess.files.iter().any(|it| it == path || (is_shared && guess.may_use(path)));
        if is_used {
            let base = work.run(work.base, &guess.command())?;
            let mut files = base.with(Status::Passed).map(|name| &base.tests[name].file);
            let works = files.any(|file| is_shared || file.is_empty() || file == path);
            commands.extend(works.then(|| guess.command()));
        }
    }
    Ok(commands)
}
