//! Repeats the gates on landed commits, from git alone.

use std::rc::Rc;

use deepwork_proof::excerpt::list;
use deepwork_proof::file_kind::is_build;
use deepwork_proof::gates::{Finding, TestFiles};
use deepwork_proof::packages::command_in;
use deepwork_proof::trailers::{Trailers, short_id};
use deepwork_proof::{Change, Command, patch};
use deepwork_sdk::host::git::{Picked, Repository, Source};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Gate, Proof, ProveJob, Proved};
use deepwork_sdk::plan::{Card, Commands, Kind, Purpose};
use deepwork_sdk::{Error, Result};

use crate::error::{Gated, Rejection};
use crate::executor::Executor;
use crate::gates::{self, Candidate, GateResults, RedClaim, Stage};
use crate::{detect, git};

const MESSAGE: &str = "Rebuild the red tests";

pub fn prove(repository: &Rc<Repository>, job: &ProveJob) -> Result<Proof> {
    let (commit, message) = (&job.commit, repository.message(&job.commit)?);
    let subject = message.lines().next().unwrap_or_default().to_owned();
    let memo = job.memo.clone();
    let mut proof = Proof { commit: commit.clone(), subject, memo, ..Proof::default() };
    let parents = Vec::from_iter(repository.parents(commit)?.into_iter().map(CommitId));
    match (parents.as_slice(), Trailers::parse(&message)) {
        ([one, other], _) if is_plain_merge(repository, commit, one, other)? => {
            // Where the base was merged in, its failures are not the range's.
            let is_base = fork(repository, job, other)?.as_ref() == Some(other);
            repeat(repository, job, if is_base { other } else { one }, None, &mut proof)?;
        }
        ([_, _, ..], _) => {
            proof.reasons.push("the merge holds changes that neither of its parents has".into())
        }
        (_, Ok(None)) => proof.result = Proved::NoTrailers,
        (_, Err(fault)) => proof.reasons.push(fault),
        ([], _) => proof.reasons.push("its parent is missing; fetch more history".into()),
        ([parent], Ok(Some(trailers))) => {
            repeat(repository, job, parent, Some(&trailers), &mut proof)?;
            for extra in &trailers.extra_files {
                proof.extra_files.push(extra.path.clone());
                proof.notes.push(format!("extra file {}: {}", extra.path, extra.why));
            }
            (proof.card, proof.fixes) = (Some(trailers.card.into()), trailers.fixes);
        }
    }
    Ok(proof)
}

fn is_plain_merge(
    repository: &Repository,
    commit: &CommitId,
    one: &CommitId,
    other: &CommitId,
) -> Result<bool> {
    let fork = match repository.merge_base(one, other) {
        Err(Error::NotFound(_)) => return Ok(false),
        fork => fork?,
    };
    Ok(match repository.pick(&fork, other, one)? {
        Picked::Clean(merged) => repository.tree(&merged)? == repository.tree(commit)?,
        Picked::Conflicts(_) => false,
    })
}

/// The last commit that `commit` shares with the range's base, which may have moved on.
fn fork(repository: &Repository, job: &ProveJob, commit: &CommitId) -> Result<Option<CommitId>> {
    match job.base.as_ref().map(|base| repository.merge_base(base, commit)).transpose() {
        Err(Error::NotFound(_)) => Ok(None),
        fork => Ok(fork?.map(CommitId)),
    }
}

/// Decides the gates of a ticket's commit or, without `trailers`, of a merge.
fn repeat(
    repository: &Rc<Repository>,
    job: &ProveJob,
    parent: &CommitId,
    trailers: Option<&Trailers>,
    proof: &mut Proof,
) -> Result<()> {
    let commands = trusted_commands(repository, job, parent)?;
    let executor = Executor::new(repository, &commands).recalling(job.memo.as_deref());
    let (card, origin) = (Card::default(), fork(repository, job, parent)?);
    let left_to_fixes = &later_fixes(repository, job)?;
    let (stage, passed) = match trailers {
        Some(_) => (Stage::Prove, Proved::Proved),
        None => (Stage::Merge, Proved::Merge),
    };
    let decide = || {
        let work = Candidate::new(&executor, stage, parent, &job.commit, &card)?;
        let options = job.options.clone().into();
        let work = Candidate { origin: origin.as_ref(), left_to_fixes, options, ..work };
        match trailers {
            Some(trailers) => repeat_ticket(work, trailers, job.planned),
            None => Ok(gates::decide(work)?),
        }
    };
    let results = decide();
    let (project, folder) =
        (executor.project(&job.commit)?, trailers.map(|it| it.card.folder()).unwrap_or_default());
    (proof.setup, proof.suite, proof.lint) = (
        command_in(&project.packages, &folder, Purpose::Setup),
        command_in(&commands.all(), &folder, Purpose::Suite),
        command_in(&commands.all(), &folder, Purpose::Lint),
    );
    proof.memo = executor.memo(&[&job.commit])?;
    let results = match results {
        Ok(results) => results,
        Err(Rejection::Gate(finding)) => {
            GateResults { findings: vec![finding], ..GateResults::default() }
        }
        // Such as a path in a trailer that no tree can hold.
        Err(Rejection::Host(Error::Invalid(why) | Error::NotFound(why) | Error::Denied(why))) => {
            proof.reasons.push(why);
            return Ok(());
        }
        Err(Rejection::Host(error)) => return Err(error),
    };
    match results.stop() {
        Some(stop) => (proof.gate, proof.reasons) = (Some(stop.gate.clone()), vec![stop.text()]),
        None => proof.result = passed,
    }
    (proof.gates, proof.notes) = (results.reports(), results.notes);
    Ok(())
}

/// Those of the range's base. Where that has none yet, those that earlier commits brought.
fn trusted_commands(
    repository: &Rc<Repository>,
    job: &ProveJob,
    parent: &CommitId,
) -> Result<Commands> {
    let mut commands = job.commands.clone();
    for commit in job.base.iter().chain([parent]) {
        commands = commands.or(detect::in_commit(repository, commit)?);
    }
    Ok(commands)
}

/// The failures that later commits of the range must prove that they fix.
fn later_fixes(repository: &Repository, job: &ProveJob) -> Result<Vec<String>> {
    let mut failures = Vec::new();
    for commit in &job.later {
        if let Ok(Some(trailers)) = Trailers::parse(&repository.message(commit)?)
            && trailers.card.kind == Kind::Feature
        {
            failures.extend(trailers.fixes);
        }
    }
    Ok(failures)
}

fn repeat_ticket(work: Candidate, trailers: &Trailers, planned: bool) -> Gated<GateResults> {
    test_files_match(&work.changes, trailers)?;
    let mut card = trailers.card.clone();
    let claim = match card.kind {
        Kind::Feature if trailers.fixes.is_empty() => rebuild_red(&work, trailers)?,
        Kind::Feature => {
            // Only the base says what its suites are.
            if !work.all_suites().contains(&Command::of_card(&card)) {
                card.test = command_in(&work.before.packages, &card.folder(), Purpose::Suite);
            }
            RedClaim::Fixes(trailers.fixes.clone())
        }
        Kind::Chore | Kind::Correction
            if work.before.commands(Purpose::Suite).is_empty() && !planned =>
        {
            let summary = "the base has no suite, so only the commit's own word stands for it; name \
                           `suite` in the base's deepwork.toml, or give the plan with `--plan`";
            return Err(Finding::could_not_run(Gate::Suite, summary).into());
        }
        Kind::Chore | Kind::Correction => RedClaim::Nothing,
        Kind::Other(name) => {
            return Err(Error::Invalid(format!("the kind `{name}` is unknown")).into());
        }
    };
    let mends = work.changes.iter().any(|change| is_build(&change.path));
    let (card, claim, declared) = (&card, &claim, &trailers.extra_files);
    // Only the `tests` phase of a feature may add files outside the card.
    let is_red = |path: &String| matches!(claim, RedClaim::Tests { files, .. } if files.paths().any(|it| it == *path));
    let held_out = &trailers.held_out;
    if !held_out.iter().all(is_red) {
        let summary = format!("the commit lacks held-out tests that it names: {}", list(held_out));
        return Err(Finding::breached(Gate::HeldOut, summary).into());
    }
    Ok(gates::decide(Candidate { card, claim, declared, mends, held_out, ..work })?)
}

/// Where another ticket changed the same file first, landing merged the two, and the blobs differ.
fn test_files_match(changes: &[Change], trailers: &Trailers) -> Result<(), Finding> {
    let is_doctored = |change: &&Change| {
        let (old, new) = (short_id(change.old.as_ref()), short_id(change.new.as_ref()));
        let mut recorded = trailers.test_files.iter();
        recorded.any(|file| file.path == change.path && file.old == old && file.new != new)
    };
    let doctored: Vec<&str> =
        changes.iter().filter(is_doctored).map(|change| change.path.as_str()).collect();
    let summary = format!("these are not the tests that the trailers record: {}", list(&doctored));
    if doctored.is_empty() { Ok(()) } else { Err(Finding::breached(Gate::Frozen, summary)) }
}

/// The parent, plus the commit's test files, plus the trailers' lines in shared files.
fn rebuild_red(work: &Candidate, trailers: &Trailers) -> Gated<RedClaim> {
    let whole = || trailers.test_files.iter().map(|file| &file.path);
    let taken = git::taken_from(work.commit, whole().chain(&trailers.test_locks));
    let red =
        CommitId(work.repository.compose(&with_test_lines(work, trailers)?, &taken, MESSAGE)?);
    let changes = git::changes(work.repository, work.base, &red)?;
    let tests =
        changes.iter().filter(|change| !trailers.test_locks.contains(&change.path)).cloned();
    let (whole, shared) = tests.partition(|change| whole().any(|path| *path == change.path));
    Ok(RedClaim::Tests { commit: red, files: TestFiles { whole, shared, locks: Vec::new() } })
}

/// The lines are numbered for the ticket's own base, so they are applied there and carried over.
fn with_test_lines(work: &Candidate, trailers: &Trailers) -> Gated<CommitId> {
    let (repository, parent) = (work.repository, work.base);
    if trailers.test_lines.is_empty() {
        return Ok(parent.to_owned());
    }
    let misfit = |paths: &str| {
        Finding::breached(Gate::Red, format!("the trailers' test lines do not apply to {paths}"))
    };
    // A rebase may have left that base behind.
    let base = repository.resolve(&trailers.base).unwrap_or_else(|_| parent.to_string());
    let mut files = Vec::new();
    for file in &trailers.test_lines {
        let old = repository.blob(&base, &file.path)?.unwrap_or_default();
        let new = patch::apply(&String::from_utf8_lossy(&old), &file.hunks)
            .ok_or_else(|| misfit(&file.path))?;
        files.push((file.path.clone(), Source::Content(new.into_bytes())));
    }
    match repository.pick(&base, &repository.compose(&base, &files, MESSAGE)?, parent)? {
        Picked::Clean(red) => Ok(CommitId(red)),
        Picked::Conflicts(paths) => Err(misfit(&list(paths)).into()),
    }
}
