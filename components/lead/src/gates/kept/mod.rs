//! Kept: old tests are updated, never lost or weakened. Green has seen that those of its command
//! still run by name. This looks for lost tests that have no names, and `weakened` for those that
//! have stopped looking. `loose` guards the tests that belong to no suite.

mod loose;
mod weakened;

use std::collections::BTreeSet;
use std::slice::from_ref;

use deepwork_proof::excerpt::list;
use deepwork_proof::file_kind::{FileKind, is_build};
use deepwork_proof::gates::{Finding, is_dropped};
use deepwork_proof::paths::{is_same_file, stem};
use deepwork_proof::test_versions::rewrites_old_tests;
use deepwork_proof::trailers::Trailers;
use deepwork_proof::{Change, Command};
use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Card;

use crate::error::Gated;
use crate::gates::candidate::SINGLE_CANARIES;
use crate::gates::{Candidate, GateResults, Stage, companions};

pub fn decide(work: &Candidate, results: &mut GateResults) -> Gated<Finding> {
    let loose = loose::decide(work)?;
    if loose == 0 && work.card.test.is_empty() && work.all_suites().is_empty() {
        return Ok(Finding::does_not_apply(Gate::Kept, "there is no test command"));
    }
    work.all_suites().iter().filter(|it| !work.is_left(it)).try_for_each(|it| may_go(work, it))?;
    let mut summary = "the tests that ran on the base still run".to_owned();
    if work.stage != Stage::Recheck {
        let (own, suites) = (work.test(), work.suites());
        for command in suites.iter().chain((!suites.contains(&own)).then_some(&own)) {
            let is_its_file = |path: &str| work.suite_of(path).as_ref().unwrap_or(&own) == command;
            unnamed_tests_still_run(work, command, is_its_file)?;
        }
        summary += &weakened::decide(work, work.base, &work.changes, &work.card.drops)?;
    }
    if loose > 0 {
        summary += &format!("; tests of no suite that still pass: {loose}");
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

/// A package that is removed takes its tests along.
pub fn may_go(work: &Candidate, suite: &Command) -> Result<(), Finding> {
    let folder = if suite.folder.is_empty() { "." } else { &suite.folder };
    let summary = format!(
        "the package `{folder}` is gone, and its tests with it; put it back, or answer `blocked` \
         and ask to have its folder under the card's `Drops:`"
    );
    let is_meant = work.stage == Stage::Merge
        || is_dropped(&work.card.drops, folder)
        || work.card.drops.iter().any(|it| it == folder);
    if is_meant { Ok(()) } else { Err(Finding::breached(Gate::Kept, summary)) }
}

/// The rewritten test files that no command runs.
fn out_of_reach<'a>(work: &'a Candidate) -> Result<Vec<&'a str>> {
    let changes: Vec<_> =
        work.changes.iter().filter(|it| work.suite_of(&it.path).is_none()).collect();
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let past = work.run_on_base(&work.on_base(&work.test()), 0)?;
    let run = work.run(work.commit, &work.test())?;
    let is_unrun = |change: &&Change| {
        let mut files = past.tests.values().chain(run.tests.values()).map(|test| &test.file);
        FileKind::of(&change.path) == FileKind::TestCases
            && rewrites_old_tests(change, FileKind::TestCases)
            && !is_dropped(&work.card.drops, &change.path)
            && !run.tests.is_empty()
            && !files.any(|file| file.is_empty() || is_same_file(&change.path, file))
    };
    Ok(changes.into_iter().filter(is_unrun).map(|change| change.path.as_str()).collect())
}

fn drops_since(work: &Candidate, origin: &CommitId) -> Result<Vec<String>> {
    let mut drops = work.card.drops.clone();
    for commit in work.repository.log(origin, work.base)? {
        if let Ok(Some(trailers)) = Trailers::parse(&work.repository.message(&commit)?) {
            drops.extend(trailers.card.drops);
        }
    }
    Ok(companions::widen(work, origin, Card { drops, ..Card::default() })?.drops)
}

/// Where the suite does not name its tests, a deleted file or a change to the build could lose some unseen.
fn unnamed_tests_still_run(
    work: &Candidate,
    command: &Command,
    is_its_file: impl Fn(&str) -> bool,
) -> Gated<()> {
    let is_old_case = |path: &str| {
        FileKind::of(path) == FileKind::TestCases
            && !is_dropped(&work.card.drops, path)
            && is_its_file(path)
    };
    let build = work.steering(&work.changes);
    let deleted = work.changes.iter().filter(|it| it.new.is_none() && is_old_case(&it.path));
    let deleted: Vec<String> = deleted.map(|change| change.path.clone()).collect();
    if command.is_empty() || (build.is_empty() && deleted.is_empty()) {
        return Ok(());
    }
    let mut old: Vec<String> =
        work.before.files.paths().iter().filter(|it| is_old_case(it)).cloned().collect();
    // The card's command has run already, and most often tells whether the runner names tests.
    if work.card.folder() == command.folder {
        let own = work.run(work.commit, &work.test())?;
        old.retain(|path| !own.names_tests_like(path));
    }
    if !old.is_empty() {
        let base = work.run_on_base(&work.on_base(command), 0)?;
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
        if !work.run(&old_build, command)?.succeeded() {
            singles.extend(rest);
        }
    }
    for group in singles.into_iter().take(SINGLE_CANARIES).map(from_ref).chain([&old[..]]) {
        if work.passes_in_spite(work.commit, group, command)?
            && !work.passes_in_spite(work.base, group, command)?
        {
            let summary = format!(
                "`{command}` no longer runs {}; put that back, or answer `blocked` and ask to have it \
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
