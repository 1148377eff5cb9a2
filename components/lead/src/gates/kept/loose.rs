//! Tests that belong to no suite. How to run them is a guess, so only those count that are seen to
//! pass on the base, and any of the commit's commands may show that they still do.

use deepwork_proof::Command;
use deepwork_proof::gates::Guarded;
use deepwork_proof::packages::Guess;
use deepwork_sdk::Result;

use crate::error::Gated;
use crate::gates::Candidate;

/// Returns how many were guarded.
pub fn decide(work: &Candidate) -> Gated<usize> {
    let (mut guesses, mut count) = (work.before.guesses(&work.card.folder()), 0);
    guesses.retain(|guess| work.changes.iter().any(|change| guess.may_use(&change.path)));
    for Guess { command, .. } in &guesses {
        let base = work.run(work.base, command)?;
        let mut guarded = Guarded::new(&base, &work.changes, &work.card.drops);
        count += guarded.files().count();
        let commands = [vec![command.clone()], commands_now(work, &guarded)].concat();
        // A second round tells a flake from a failure.
        for (nth, command) in (0..2).flat_map(|nth| commands.iter().map(move |it| (nth, it))) {
            if !guarded.is_empty() {
                guarded.see(&*work.executor.run(work.commit, command, nth)?);
            }
        }
        if !guarded.is_empty() {
            let again = work.executor.run(work.base, command, 1)?;
            guarded.judge(&again, &*work.run(work.commit, command)?)?;
        }
    }
    Ok(count)
}

/// Those that the commit has for the tests' files.
fn commands_now(work: &Candidate, guarded: &Guarded) -> Vec<Command> {
    let guesses = work.after.guesses(&work.card.folder());
    let command = |path: &str| {
        let guess = guesses.iter().find(|guess| guess.files.iter().any(|it| it == path));
        guess.map(|guess| guess.command.clone()).or_else(|| work.after.suite_of(path))
    };
    let mut commands = Vec::from_iter(guarded.files().filter_map(command));
    commands.sort();
    commands.dedup();
    commands
}

/// The guess that runs a file on the base, if a test passes there and the commit has all its files.
pub fn command_for(work: &Candidate, path: &str) -> Result<Option<Command>> {
    let now = work.after.files.folder("");
    let fits =
        |it: &Guess| it.files.iter().any(|it| it == path) && it.files.iter().all(|it| now.has(it));
    let Some(Guess { command, .. }) =
        work.before.guesses(&work.card.folder()).into_iter().find(fits)
    else {
        return Ok(None);
    };
    Ok((work.run(work.base, &command)?.passes() > 0).then_some(command))
}
