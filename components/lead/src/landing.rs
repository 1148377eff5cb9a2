//! The gates of a commit that is about to join a branch.

use std::rc::Rc;

use deepwork_proof::gates::Remedy;
use deepwork_proof::packages::{Project, take_suite};
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Advance, AdvanceReport};
use deepwork_sdk::plan::Card;
use deepwork_sdk::{Error, Result, Task};

use crate::detect;
use crate::error::required;
use crate::executor::Executor;
use crate::gates::{self, Candidate, Stage};

/// Why a ticket's own gates fail at `commit`, which puts it on other tickets' work.
pub fn recheck(task: &Task, executor: &Executor, commit: &CommitId) -> Result<Vec<String>> {
    let repository = executor.repository;
    let (card, origin, held_out) = match Trailers::parse(&repository.message(commit)?) {
        Ok(Some(trailers)) => (
            trailers.card,
            repository.resolve(&trailers.base).ok().map(CommitId),
            trailers.held_out,
        ),
        // A replacement lead may write no trailers.
        _ => (card_on_board(task, &*executor.project(commit)?)?, None, Vec::new()),
    };
    let parent = repository.parents(commit)?.into_iter().next();
    let parent = CommitId(required(parent, "a commit with a parent")?);
    let candidate = Candidate::new(executor, Stage::Recheck, &parent, commit, &card)?;
    let results =
        gates::decide(Candidate { origin: origin.as_ref(), held_out: &held_out, ..candidate })?;
    Ok(Vec::from_iter(results.stop().map(|stop| stop.reason())))
}

fn card_on_board(task: &Task, project: &Project) -> Result<Card> {
    let fields = required(task.ticket(), "a ticket")?.read()?;
    let mut card = Card::parse(&fields.title(), &fields.description())
        .map_err(|fault| Error::Invalid(fault.to_string()))?;
    take_suite(&mut card, &project.packages);
    Ok(card)
}

/// The user's branch may have changed the project's commands since the run forked from it.
pub fn merge(repository: &Rc<Repository>, mut job: Advance) -> Result<AdvanceReport> {
    if let [_, theirs] = repository.parents(&job.commit)?.as_slice() {
        let fork = CommitId(repository.merge_base(&job.base, theirs)?);
        job.commands = detect::updated(repository, &job.commands, &fork, &job.base)?;
    }
    advance(repository, &job, Stage::Merge)
}

pub fn advance(repository: &Rc<Repository>, job: &Advance, stage: Stage) -> Result<AdvanceReport> {
    let executor = Executor::new(repository, &job.commands).recalling(job.memo.as_deref());
    let card = Card { drops: job.drops.clone(), ..Card::default() };
    let candidate = Candidate::new(&executor, stage, &job.base, &job.commit, &card)?;
    let results = gates::decide(Candidate { mends: job.mends, ..candidate })?;
    Ok(AdvanceReport {
        gates: results.reports(),
        reason: results.stop().map(|stop| stop.reason()).unwrap_or_default(),
        needs_person: results.stop().is_some_and(|stop| stop.remedy == Remedy::Person),
        notes: results.notes,
        suite: results.suite,
        memo: executor.memo(&[&job.base, &job.commit])?,
        ..AdvanceReport::default()
    })
}
