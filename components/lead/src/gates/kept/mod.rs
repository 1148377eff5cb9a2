//! Kept: old tests are updated, never lost or weakened. Green has seen that those of its command
//! still run by name.

mod weakened;

use std::collections::BTreeSet;
use std::slice::from_ref;

use deepwork_proof::Change;
use deepwork_proof::excerpt::list;
use deepwork_proof::forms::rewrites_old_tests;
use deepwork_proof::gates::{Finding, is_dropped};
use deepwork_proof::paths::{Class, is_build, is_same_file, stem};
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::jobs::Gate;

use super::frozen::SINGLE_CANARIES;
use super::{Case, Occasion, Record, before};
use crate::attempts::Gated;
use weakened::Comparison;

pub fn decide(case: &Case, record: &mut Record) -> Gated<Finding> {
    if case.card.test.is_empty() && case.bench.suite.is_empty() {
        return Ok(Finding::does_not_apply(Gate::Kept, "there is no test command"));
    }
    let mut summary = "the tests that ran on the base still run".to_owned();
    if case.occasion != Occasion::Recheck {
        unnamed_tests_still_run(case)?;
        summary += &Comparison::new(case, case.base, &case.changes, &case.card.drops).decide()?;
    }
    // One ticket could empty a test, and the next break what it guarded.
    if let Some(origin) = case.origin.filter(|origin| *origin != case.base) {
        let changes = case.between(origin, case.commit)?;
        let rewrites = |change: &Change| rewrites_old_tests(change, case.class(&change.path));
        let is_new_pairing = match case.occasion {
            Occasion::Recheck => changes.iter().any(rewrites),
            _ => case.between(origin, case.base)?.iter().any(rewrites),
        };
        if is_new_pairing {
            Comparison::new(case, origin, &changes, &drops_since(case, origin)?).decide()?;
        }
    }
    Ok(match out_of_reach(case)?.as_slice() {
        [] => Finding::held(Gate::Kept, summary),
        paths => {
            let unrun = format!("there is no suite to run the changed tests in {}", list(paths));
            record.note(&format!("The proof is weaker: {unrun}."));
            Finding::does_not_apply(Gate::Kept, unrun)
        }
    })
}

/// The rewritten test files that no command runs.
fn out_of_reach<'a>(case: &'a Case) -> Result<Vec<&'a str>> {
    if !case.bench.suite.is_empty() {
        return Ok(Vec::new());
    }
    let past = case.run_before(&before(&case.card.test, &case.changes), 0)?;
    let run = case.bench.run(case.commit, &case.card.test, 0)?;
    let is_unrun = |change: &&Change| {
        let mut files = past.tests.values().chain(run.tests.values()).map(|test| &test.file);
        Class::of(&change.path) == Class::Case
            && rewrites_old_tests(change, Class::Case)
            && !is_dropped(&case.card.drops, &change.path)
            && !run.tests.is_empty()
            && !files.any(|file| file.is_empty() || is_same_file(&change.path, file))
    };
    Ok(case.changes.iter().filter(is_unrun).map(|change| change.path.as_str()).collect())
}

fn drops_since(case: &Case, origin: &str) -> Result<Vec<String>> {
    let mut drops = case.card.drops.clone();
    for commit in case.bench.repository.log(origin, case.base)? {
        if let Ok(Some(trailers)) = Trailers::parse(&case.bench.repository.message(&commit)?) {
            drops.extend(trailers.card.drops);
        }
    }
    Ok(drops)
}

/// Where the suite does not name its tests, a deleted file or a change to the build could lose some unseen.
fn unnamed_tests_still_run(case: &Case) -> Gated<()> {
    let is_old_case =
        |path: &str| Class::of(path) == Class::Case && !is_dropped(&case.card.drops, path);
    let build = case.steering(&case.changes)?;
    let deleted = case.changes.iter().filter(|it| it.new.is_none() && is_old_case(&it.path));
    let deleted: Vec<String> = deleted.map(|change| change.path.clone()).collect();
    let words = if case.bench.suite.is_empty() { &case.card.test[..] } else { case.bench.suite };
    if build.is_empty() && deleted.is_empty() {
        return Ok(());
    }
    let mut old = case.bench.repository.files(case.base)?;
    // The card's command has run already, and most often tells whether the runner names tests.
    let own = case.bench.run(case.commit, &case.card.test, 0)?;
    old.retain(|path| is_old_case(path) && !own.names_tests_like(path));
    if !old.is_empty() {
        let base = case.run_before(&before(words, &case.changes), 0)?;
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
        let old_build = case.with_files_of(case.commit, case.base, &build)?;
        if !case.bench.run(&old_build, words, 0)?.succeeded() {
            singles.extend(rest);
        }
    }
    for group in singles.into_iter().take(SINGLE_CANARIES).map(from_ref).chain([&old[..]]) {
        if case.passes_in_spite(case.commit, group, words)?
            && !case.passes_in_spite(case.base, group, words)?
        {
            let summary = format!(
                "`{}` no longer runs {}; put that back, or answer `blocked` and ask to have it \
                 under the card's `Drops:`",
                shell_words::join(words),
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
