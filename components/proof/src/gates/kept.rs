//! Kept: the tests that ran on the base still run.

use deepwork_sdk::jobs::Gate;
use glob::Pattern;

use super::finding::Finding;
use crate::excerpt::list;
use crate::paths::{language, stem};
use crate::syntax::tests::declared;
use crate::{ResultSource, TestRun};

/// What to do about tests that are lost.
pub(super) const FIX: &str =
    "put them back, or answer `blocked` and ask to have them under the card's `Drops:`";

pub fn kept(base: &TestRun, run: &TestRun, drops: &[String]) -> Result<(), Finding> {
    if base.source == ResultSource::Counts || run.source == ResultSource::Counts {
        let (before, now) = (base.ran(), run.ran());
        if now + drops.len() >= before {
            return Ok(());
        }
        let summary = format!("{before} tests ran on the base and {now} run now; {FIX}");
        return Err(Finding::breached(Gate::Kept, summary));
    }
    let ran =
        base.tests.iter().filter(|(_, test)| test.status.ran()).map(|(name, _)| name.as_str());
    let lost: Vec<&str> = lost(ran, base, run)
        .filter(|name| !is_dropped(drops, name) && !is_dropped(drops, &base.tests[*name].file))
        .collect();
    let summary = format!("tests that ran on the base no longer run: {}; {FIX}", list(&lost));
    if lost.is_empty() { Ok(()) } else { Err(Finding::breached(Gate::Kept, summary)) }
}

/// Those of `names` that ran `before` and do not in `run`.
///
/// A parameter may show an address or a date, so a case that is absent still counts as run if
/// its function has as many cases as it had. So does a test that has gained parameters.
pub(super) fn lost<'a>(
    names: impl Iterator<Item = &'a str>,
    before: &TestRun,
    run: &TestRun,
) -> impl Iterator<Item = &'a str> {
    names.filter(move |name| match run.status(name) {
        Some(status) => !status.ran(),
        None if family(name) == *name => cases(run, name) == 0,
        None => cases(run, name) < cases(before, name),
    })
}

/// A test's name without its parameters.
pub fn family(name: &str) -> &str {
    name.split_once('[').filter(|_| name.ends_with(']')).map_or(name, |(function, _)| function)
}

/// How many cases of this test's function ran.
fn cases(run: &TestRun, name: &str) -> usize {
    let cases = run.tests.range(format!("{}[", family(name))..format!("{}\\", family(name)));
    cases.filter(|(_, test)| test.status.ran()).count()
}

/// Whether `Drops:` names the test: whole, by a glob, or by some of its parts in a row, such as
/// its function, class or file, in any runner's spelling. `./folder/` names only what lies there.
pub fn is_dropped(drops: &[String], name: &str) -> bool {
    let named = parts(name);
    drops.iter().any(|drop| {
        if let Some(folder) = drop.strip_prefix("./").and_then(|it| it.strip_suffix('/')) {
            let rest = name.trim_start_matches("./").strip_prefix(folder);
            return rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':']));
        }
        let wanted = parts(drop);
        (!wanted.is_empty() && named.windows(wanted.len()).any(|window| window == wanted))
            || Pattern::new(&format!("*{}", drop.trim_start_matches('*')))
                .is_ok_and(|glob| drop.contains('*') && glob.matches(name))
    })
}

/// Whether `Drops:` names the file, or one of its tests.
pub fn drops_a_test_of(drops: &[String], path: &str, text: &str) -> bool {
    let tests = declared(path, text);
    let is_named = |test: &str| {
        is_dropped(drops, &format!("{path}::{test}"))
            || drops.iter().any(|drop| parts(drop).ends_with(&parts(test)))
    };
    is_dropped(drops, path) || tests.iter().any(|test| is_named(test.name))
}

/// The entries that drop all of a file's tests, also where the runner names no file.
pub fn drops_for(path: &str, text: &str) -> Vec<String> {
    let names = match language(path) {
        "go" => declared(path, text).iter().map(|test| test.name).collect(),
        "java" | "rs" => vec![stem(path)],
        _ => Vec::new(),
    };
    [path].into_iter().chain(names).map(str::to_owned).collect()
}

pub(super) fn parts(name: &str) -> Vec<&str> {
    let parts = name.split(" - ").flat_map(|part| part.split([':', '.', '/', '>', '[', ']', '#']));
    parts.map(str::trim).filter(|part| !part.is_empty() && *part != "py").collect()
}
