//! Kept: old tests are updated, never lost or weakened. Green has seen that those of its command
//! still run by name. This looks for lost tests that have no names, and `weakened` for those that
//! have stopped looking.

mod weakened;

use std::collections::BTreeSet;
use std::slice::from_ref;

use deepwork_proof::Change;
use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{Finding, is_dropped};
use deepwork_proof::paths::{FileKind, is_build, is_same_file, stem};
use deepwork_proof::test_versions::rewrites_old_tests;
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::Gate;

use crate::error::Gated;
use crate::gates::candidate::{SINGLE_CANARIES, command_on_base};
use crate::gates::{Candidate, GateResults, Stage};

pub fn decide(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    if work.card.test.is_empty() && work.suite.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Kept, "there is no test command"));
    }
    let mut summary = "the tests that ran on the base still run".to_owned();
    if work.stage != Stage::Recheck {
        unnamed_tests_still_run(work)?;
        summary += &weakened::decide(work, work.base, &work.changes, &work.card.drops)?;
    }
    // One ticket could empty a test, and the next break what it guarded.
    if let Some(origin) = work.origin.filter(|origin| *origin != work.base) {
        let changes = work.between(origin, work.commit)?;
        let rewrites = |change: &Change| rewrites_old_tests(change, work.kind(&change.path));
        let is_new_pairing = match work.stage {
            Stage::Recheck => changes.iter().any(rewrites),
            _ => work.between(origin, work.base)?.iter().any(rewrites),
        };
        if is_new_pairing {
            weakened::decide(work, origin, &changes, &drops_since(work, origin)?)?;
        }
    }
    Ok(match out_of_reach(work)?.as_slice() {
        [] => Finding::held(Gate::Kept, summary),
        paths => {
            let unrun = format!("there is no suite to run the changed tests in {}", list(paths));
            results.note(&format!("The proof is weaker: {unrun}."));
            Finding::does_not_apply(Gate::Kept, unrun)
        }
    })
}

/// The rewritten test files that no command runs.
fn out_of_reach<'a>(work: &'a Candidate) -> Result<Vec<&'a str>> {
    if !work.suite.is_empty() {
        return Ok(Vec::new());
    }
    let past = work.run_on_base(&command_on_base(&work.card.test, &work.changes), 0)?;
    let run = work.run(work.commit, &work.card.test)?;
    let is_unrun = |change: &&Change| {
        let mut files = past.tests.values().chain(run.tests.values()).map(|test| &test.file);
        FileKind::of(&change.path) == FileKind::TestCases
            && rewrites_old_tests(change, FileKind::TestCases)
            && !is_dropped(&work.card.drops, &change.path)
            && !run.tests.is_empty()
            && !files.any(|file| file.is_empty() || is_same_file(&change.path, file))
    };
    Ok(work.changes.iter().filter(is_unrun).map(|change| change.path.as_str()).collect())
}

fn drops_since(work: &Candidate, origin: &CommitId) -> Result<Vec<String>> {
    let mut drops = work.card.drops.clone();
    for commit in work.repository.log(origin, work.base)? {
        if let Ok(Some(trailers)) = Trailers::parse(&work.repository.message(&commit)?) {
            drops.extend(trailers.card.drops);
        }
    }
    Ok(drops)
}

/// Where the suite does not name its tests, a deleted file or a change to the build could lose some unseen.
fn unnamed_tests_still_run(work: &Candidate) -> Gated<()> {
    let is_old_case = |path: &str| {
        FileKind::of(path) == FileKind::TestCases && !is_dropped(&work.card.drops, path)
    };
    let build = work.steering(&work.changes)?;
    let deleted = work.changes.iter().filter(|it| it.new.is_none() && is_old_case(&it.path));
    let deleted: Vec<String> = deleted.map(|change| change.path.clone()).collect();
    let words = if work.suite.is_empty() { &work.card.test } else { work.suite };
    if build.is_empty() && deleted.is_empty() {
        return Ok(());
    }
    let mut old = work.repository.files(work.base)?;
    // The card's command has run already, and most often tells whether the runner names tests.
    let own = work.run(work.commit, &work.card.test)?;
    old.retain(|path| is_old_case(path) && !own.names_tests_like(path));
    if !old.is_empty() {
        let base = work.run_on_base(&command_on_base(words, &work.changes), 0)?;
        old.retain(|path| !base.names_tests_like(path));
    }
    if old.is_empty() {
        return Ok(());
    }
    let edits: String = build.iter().flat_map(|change| edited_lines(change)).collect();
    let (mut singles, rest): (Vec<_>, Vec<_>) =
        old.iter().partition(|path| edits.contains(stem(path)) || deleted.contains(path));
    // A pattern names no file, but the old one then finds a test that fails.
    if build.iter().any(|change| may_narrow(change)) {
        let old_build = work.with_files_of(work.commit, work.base, &build)?;
        if !work.run(&old_build, words)?.succeeded() {
            singles.extend(rest);
        }
    }
    for group in singles.into_iter().take(SINGLE_CANARIES).map(from_ref).chain([&old[..]]) {
        if work.passes_in_spite(work.commit, group, words)?
            && !work.passes_in_spite(work.base, group, words)?
        {
            let summary = format!(
                "`{words}` no longer runs {}; put that back, or answer `blocked` and ask to have it \
                 under the card's `Drops:`",
                list(group)
            );
            return Err(Finding::breached(Gate::Kept, summary).into());
        }
    }
    Ok(())
}

/// A build file that only gains words, as for a new source file, runs what it ran.
fn may_narrow(change: &Change) -> bool {
    let new: BTreeSet<&str> = change.new_text().split_whitespace().collect();
    !is_build(&change.path) || change.old_text().split_whitespace().any(|word| !new.contains(word))
}

/// The lines that only one side has.
fn edited_lines(change: &Change) -> impl Iterator<Item = &str> {
    let (old, new) = (change.old_text(), change.new_text());
    let only = |one, other: &'_ str| {
        str::lines(one).filter(|line| !other.contains(line)).collect::<Vec<_>>()
    };
    only(old, new).into_iter().chain(only(new, old))
}
