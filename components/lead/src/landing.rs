//! The gates of a commit that is about to join a branch.

use deepwork_proof::gates::Remedy;
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::jobs::{Advance, AdvanceReport};
use deepwork_sdk::plan::{Card, Commands};
use deepwork_sdk::{Error, Result, Task};

use crate::bench::Bench;
use crate::gates::{Occasion, Trial};
use crate::{given, suite};

/// Why a ticket's own gates fail at `commit`, which puts it on other tickets' work.
pub fn recheck(
    task: &Task,
    repository: &Repository,
    commit: &str,
    commands: &Commands,
) -> Result<Vec<String>> {
    let (card, origin) = match Trailers::parse(&repository.message(commit)?) {
        Ok(Some(trailers)) => (trailers.card, repository.resolve(&trailers.base).ok()),
        // A replacement lead may write no trailers.
        _ => (card_on_board(task, commands)?, None),
    };
    let parent = given(repository.parents(commit)?.into_iter().next(), "a commit with a parent")?;
    let bench = Bench::new(repository, commands, None);
    let trial = Trial { origin: origin.as_deref(), ..Trial::new(&bench, &parent, commit, &card) };
    Ok(Vec::from_iter(trial.decide(Occasion::Recheck)?.stop().map(|stop| stop.reason())))
}

fn card_on_board(task: &Task, commands: &Commands) -> Result<Card> {
    let fields = given(task.ticket(), "a ticket")?.read()?;
    let mut card = Card::parse(&fields.title(), &fields.description())
        .map_err(|fault| Error::Invalid(fault.to_string()))?;
    if card.test.is_empty() {
        card.test = commands.suite.clone().unwrap_or_default();
    }
    Ok(card)
}

/// The user's branch may have changed the project's commands since the run forked from it.
pub fn merge(repository: &Repository, mut job: Advance) -> Result<AdvanceReport> {
    if let [_, theirs] = repository.parents(&job.commit)?.as_slice() {
        let fork = repository.merge_base(&job.base, theirs)?;
        job.commands = suite::updated(repository, &job.commands, &fork, &job.base)?;
    }
    advance(repository, &job, Occasion::Merge)
}

pub fn advance(
    repository: &Repository,
    job: &Advance,
    occasion: Occasion,
) -> Result<AdvanceReport> {
    let bench = Bench::new(repository, &job.commands, job.memo.as_deref());
    let card = Card { drops: job.drops.clone(), ..Card::default() };
    let trial = Trial { mends: job.mends, ..Trial::new(&bench, &job.base, &job.commit, &card) };
    let record = trial.decide(occasion)?;
    Ok(AdvanceReport {
        gates: record.reports(),
        reason: record.stop().map(|stop| stop.reason()).unwrap_or_default(),
        needs_person: record.stop().is_some_and(|stop| stop.remedy == Remedy::Person),
        notes: record.notes,
        suite: record.suite,
        memo: bench.memo(&[&job.base, &job.commit])?,
        ..AdvanceReport::default()
    })
}
