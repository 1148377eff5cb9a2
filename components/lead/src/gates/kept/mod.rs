//! Kept: old tests are updated, never lost or weakened. Green has seen that those of its command
//! still run by name.

mod weakened;

use deepwork_proof::excerpt::list;
use deepwork_proof::forms::rewrites_old_tests;
use deepwork_proof::gates::{Finding, is_dropped};
use deepwork_proof::paths::{Class, is_build, stem};
use deepwork_proof::trailers::Trailers;
use deepwork_proof::{Change, Source};
use deepwork_sdk::Result;
use deepwork_sdk::jobs::Gate;

use super::frozen::SINGLE_CANARIES;
use super::{Case, Occasion, Record};
use crate::attempts::Gated;
use weakened::Comparison;

pub fn decide(case: &Case, _: &mut Record) -> Gated<Finding> {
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
    Ok(Finding::held(Gate::Kept, summary))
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

/// Where the suite names no tests, a deleted file or a change to the build could lose some unseen.
fn unnamed_tests_still_run(case: &Case) -> Gated<()> {
    let is_old_case =
        |path: &str| Class::of(path) == Class::Case && !is_dropped(&case.card.drops, path);
    let build: Vec<&Change> = case.changes.iter().filter(|it| is_build(&it.path)).collect();
    let deleted = case.changes.iter().filter(|it| it.new.is_none() && is_old_case(&it.path));
    let deleted: Vec<String> = deleted.map(|change| change.path.clone()).collect();
    let words = if case.bench.suite.is_empty() { &case.card.test } else { case.bench.suite };
    if build.is_empty() && deleted.is_empty() {
        return Ok(());
    }
    // The card's command has run already, and most often tells whether the runner names tests.
    for words in [&case.card.test, words].into_iter().filter(|words| !words.is_empty()) {
        if case.bench.run(case.commit, words, 0)?.source > Source::ExitStatus {
            return Ok(());
        }
    }
    let mut old = case.bench.repository.files(case.base)?;
    old.retain(|path| is_old_case(path));
    let edits: String = build.iter().flat_map(|change| edited_lines(change)).collect();
    let named = old.iter().filter(|path| edits.contains(stem(path)) || deleted.contains(path));
    let singles = named.take(SINGLE_CANARIES).map(std::slice::from_ref);
    for group in singles.chain([&old[..]]) {
        if case.stopped_running(group, case.base, words)? {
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

/// The lines that only one side has.
fn edited_lines(change: &Change) -> impl Iterator<Item = &str> {
    let (old, new) = (change.old_text(), change.new_text());
    let only = |one, other: &'_ str| {
        str::lines(one).filter(|line| !other.contains(line)).collect::<Vec<_>>()
    };
    only(old, new).into_iter().chain(only(new, old))
}
