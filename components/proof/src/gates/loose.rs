//! Part of Kept: the loose tests that passed on the base still pass, wherever they now run from.

use deepwork_sdk::jobs::Gate;

use super::finding::Finding;
use super::kept::{FIX, family, is_dropped, parts};
use crate::excerpt::list;
use crate::paths::stem;
use crate::{Cause, Change, Status, TestRun};

/// The tests that are yet to be seen to pass on the commit.
pub struct Guarded<'a> {
    base: &'a TestRun,
    /// Each one's name on the base, and the path of its file on the commit.
    tests: Vec<(&'a str, &'a str)>,
    /// The same, with those that have been seen.
    all: Vec<(&'a str, &'a str)>,
}

impl<'a> Guarded<'a> {
    pub fn new(base: &'a TestRun, changes: &'a [Change], drops: &[String]) -> Self {
        let tests = base.with(Status::Passed).map(|name| (name, &*base.tests[name].file));
        let tests =
            tests.filter(|(name, file)| !is_dropped(drops, name) && !is_dropped(drops, file));
        let all = Vec::from_iter(tests.map(|(name, file)| (name, moved(file, changes))));
        Self { base, tests: all.clone(), all }
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = &'a str> {
        self.tests.iter().map(|(_, file)| *file)
    }

    /// Takes out those that pass in a run on the commit.
    pub fn see(&mut self, run: &TestRun) {
        if run.source < self.base.source || run.broken.iter().any(|it| it.cause == Cause::Tampered)
        {
            return;
        }
        let (mut passed, mut unseen) = (Vec::from_iter(run.with(Status::Passed)), self.all.clone());
        // As in Kept, a case that is absent counts if its function has another in its place.
        for form in [(|name| name) as fn(&str) -> &str, family] {
            unseen.retain(|&(old, file)| {
                let wanted = own_parts(form(old), &self.base.tests[old].file);
                let is_it = |name: &&str| {
                    run.tests[*name].file == file && own_parts(form(name), file) == wanted
                };
                let found = passed
                    .iter()
                    .position(is_it)
                    .filter(|_| run.status(old) != Some(Status::Failed));
                found.map(|index| passed.swap_remove(index)).is_none()
            });
        }
        self.tests.retain(|test| unseen.contains(test));
    }

    /// Those that are left have stopped passing, unless they are flaky by the base's run `again`.
    pub fn judge(&self, again: &TestRun, run: &TestRun) -> Result<(), Finding> {
        let steady = self.tests.iter().map(|(name, _)| *name).filter(|name| again.passed(name));
        let (failing, lost): (Vec<_>, Vec<_>) =
            steady.partition(|it| run.status(it) == Some(Status::Failed));
        let start = "these tests belong to no suite, but passed on the base and";
        let finding = match (failing.is_empty(), lost.is_empty()) {
            (true, true) => return Ok(()),
            (false, _) => {
                Finding::breached(Gate::Suite, format!("{start} now fail: {}", list(failing)))
            }
            (true, false) => Finding::breached(
                Gate::Kept,
                format!("{start} no longer run: {}; {FIX}", list(lost)),
            ),
        };
        Err(finding.showing(&run.output))
    }
}

/// Where the file is now, if it has only been moved.
fn moved<'a>(path: &'a str, changes: &'a [Change]) -> &'a str {
    let gone = changes.iter().find(|it| it.path == path && it.new.is_none());
    let copy =
        gone.and_then(|gone| changes.iter().find(|it| it.old.is_none() && it.new == gone.old));
    copy.map_or(path, |copy| &copy.path)
}

/// A test's name without its file, which each runner spells in its own way from each folder.
fn own_parts<'n>(name: &'n str, file: &str) -> Vec<&'n str> {
    let mut parts = parts(name);
    let start = parts.iter().position(|part| *part == stem(file)).map_or(0, |at| at + 1);
    parts.split_off(start)
}
