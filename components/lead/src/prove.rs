//! Repeats the gates on landed commits, from git alone.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{self, Breach, TestFiles};
use deepwork_proof::trailers::{Trailers, short_id};
use deepwork_proof::{Change, patch};
use deepwork_sdk::host::git::{Picked, Repository, Source};
use deepwork_sdk::jobs::{Gate, Proof, Proved};
use deepwork_sdk::plan::Kind;
use deepwork_sdk::{Error, Result};

use crate::attempts::{Gated, Refusal};
use crate::bench::{self, Bench};
use crate::prover::{Prover, RedTests};
use crate::suite;

const MESSAGE: &str = "Rebuild the red tests";

pub fn prove(repository: &Repository, commit: &str, detect: bool) -> Result<Proof> {
    let message = repository.message(commit)?;
    let subject = message.lines().next().unwrap_or_default().to_owned();
    let mut proof = Proof { commit: commit.into(), subject, ..Proof::default() };
    match (repository.parents(commit)?.as_slice(), Trailers::parse(&message)) {
        ([one, other], _) if is_plain_merge(repository, commit, one, other)? => {
            proof.result = Proved::Merge
        }
        ([_, _, ..], _) => {
            proof.reasons.push("the merge holds changes that neither of its parents has".into())
        }
        (_, Ok(None)) => proof.result = Proved::NoTrailers,
        (_, Err(fault)) => proof.reasons.push(fault),
        ([], _) => proof.reasons.push("its parent is missing; fetch more history".into()),
        ([parent], Ok(Some(trailers))) => {
            if detect {
                proof.detected = suite::detect(&repository.checkout(parent)?);
            }
            prove_ticket(repository, parent, trailers, &mut proof)?;
        }
    }
    Ok(proof)
}

fn is_plain_merge(repository: &Repository, commit: &str, one: &str, other: &str) -> Result<bool> {
    let fork = match repository.merge_base(one, other) {
        Err(Error::NotFound(_)) => return Ok(false),
        fork => fork?,
    };
    Ok(match repository.pick(&fork, other, one)? {
        Picked::Clean(merged) => repository.tree(&merged)? == repository.tree(commit)?,
        Picked::Conflicts(_) => false,
    })
}

fn prove_ticket(
    repository: &Repository,
    parent: &str,
    trailers: Trailers,
    proof: &mut Proof,
) -> Result<()> {
    let bench = Bench { repository, setup: &trailers.setup };
    match repeat_gates(
        &Prover { bench, base: parent, card: &trailers.card },
        &proof.commit,
        &trailers,
    ) {
        Ok(weakness) => {
            proof.result = Proved::Proved;
            proof.notes.extend(weakness.map(str::to_owned));
        }
        Err(Refusal::Breach(breach)) => {
            proof.gate = Some(breach.gate);
            proof.reasons.push(format!("{}\n{}", breach.summary, breach.output).trim_end().into());
        }
        // Such as a path in a trailer that no tree can hold.
        Err(Refusal::Host(Error::Invalid(why) | Error::NotFound(why) | Error::Denied(why))) => {
            proof.reasons.push(why)
        }
        Err(Refusal::Host(error)) => return Err(error),
    }
    for extra in &trailers.extra_files {
        proof.extra_files.push(extra.path.clone());
        proof.notes.push(format!("extra file {}: {}", extra.path, extra.why));
    }
    (proof.card, proof.setup, proof.fixes) = (Some(trailers.card), trailers.setup, trailers.fixes);
    Ok(())
}

/// Returns what makes the proof weaker, if anything does.
fn repeat_gates(prover: &Prover, commit: &str, trailers: &Trailers) -> Gated<Option<&'static str>> {
    let changes = prover.changes(commit)?;
    gates::scope(&changes, &trailers.card, &trailers.extra_files)?;
    test_files_match(&changes, trailers)?;
    let tests = match trailers.card.kind {
        Kind::Feature if trailers.fixes.is_empty() => Some(rebuild_red(prover, commit, trailers)?),
        Kind::Feature => Some(prover.red_of_fix(&trailers.fixes)?),
        Kind::Chore | Kind::Correction => None,
    };
    prover.inspect(commit, tests.as_ref(), &trailers.extra_files)?;
    let green = prover.green(commit, tests.as_ref())?;
    match bench::verify_lines(&green.checkout, &trailers.card.verify)?.first() {
        Some(unmet) => Err(Breach::new(Gate::Verify, unmet.reasons.join("\n")).into()),
        None => Ok(gates::weakness(&green.run)),
    }
}

/// Where another ticket changed the same file first, landing merged the two, and the blobs differ.
fn test_files_match(changes: &[Change], trailers: &Trailers) -> std::result::Result<(), Breach> {
    let is_doctored = |change: &&Change| {
        let (old, new) = (short_id(change.old.as_ref()), short_id(change.new.as_ref()));
        trailers
            .test_files
            .iter()
            .any(|file| file.path == change.path && file.old == old && file.new != new)
    };
    let doctored: Vec<&str> =
        changes.iter().filter(is_doctored).map(|change| change.path.as_str()).collect();
    match doctored.is_empty() {
        true => Ok(()),
        false => Err(Breach::new(
            Gate::Frozen,
            format!("these are not the tests that the trailers record: {}", list(doctored)),
        )),
    }
}

/// The parent, plus the commit's test files, plus the trailers' lines in shared files.
fn rebuild_red(prover: &Prover, commit: &str, trailers: &Trailers) -> Gated<RedTests> {
    let whole = || trailers.test_files.iter().map(|file| &file.path);
    let taken: Vec<_> = whole()
        .chain(&trailers.test_locks)
        .map(|path| (path.clone(), Source::TakenFrom(commit.into())))
        .collect();
    let red =
        prover.bench.repository.compose(&with_test_lines(prover, trailers)?, &taken, MESSAGE)?;
    let changes = prover.changes(&red)?;
    let tests =
        changes.iter().filter(|change| !trailers.test_locks.contains(&change.path)).cloned();
    let (whole, shared) = tests.partition(|change| whole().any(|path| *path == change.path));
    prover.red(&red, &changes, TestFiles { whole, shared, locks: Vec::new() })
}

/// The lines are numbered for the ticket's own base, so they are applied there and carried over.
fn with_test_lines(prover: &Prover, trailers: &Trailers) -> Gated<String> {
    let (repository, parent) = (prover.bench.repository, prover.base);
    if trailers.test_lines.is_empty() {
        return Ok(parent.to_owned());
    }
    let misfit = |paths: &str| {
        Breach::new(Gate::Red, format!("the trailers' test lines do not apply to {paths}"))
    };
    // A rebase may have left that base behind.
    let base = repository.resolve(&trailers.base).unwrap_or_else(|_| parent.to_owned());
    let mut files = Vec::new();
    for file in &trailers.test_lines {
        let old = repository.blob(&base, &file.path)?.unwrap_or_default();
        let new = patch::apply(&String::from_utf8_lossy(&old), &file.hunks)
            .ok_or_else(|| misfit(&file.path))?;
        files.push((file.path.clone(), Source::Content(new.into_bytes())));
    }
    match repository.pick(&base, &repository.compose(&base, &files, MESSAGE)?, parent)? {
        Picked::Clean(red) => Ok(red),
        Picked::Conflicts(paths) => Err(misfit(&list(paths)).into()),
    }
}
