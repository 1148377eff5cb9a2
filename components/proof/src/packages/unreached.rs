//! Which files of tests no suite was seen to run.

use std::collections::{BTreeMap, BTreeSet};

use super::project::Project;
use crate::ecosystems::{self, ECOSYSTEMS};
use crate::file_kind::FileKind;
use crate::paths::{file_name, is_program, is_same_file, is_sample, language, within};
use crate::{Command, ResultSource, TestRun};

/// Each file that is listed has to be read.
const MOST: usize = 20;

impl Project<'_> {
    /// The first few files of tests that none of these runs of suites can have run.
    pub fn unreached(&self, runs: &[(&Command, &TestRun)]) -> Vec<String> {
        let mut named: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for test in runs.iter().flat_map(|(_, run)| run.tests.values()) {
            named.entry(bare_name(&test.file)).or_default().insert(&test.file);
        }
        let top = self.files.folder("");
        // A file that the project lacks was built from its namesake.
        let is_named = |path: &str| {
            let mut files = named.get(bare_name(path)).into_iter().flatten();
            files.any(|file| is_same_file(path, file) || !top.has(file))
        };
        let vague = Vec::from_iter(runs.iter().filter(|(_, run)| !names_every_file(run)));
        let may_have_run = |path: &str| {
            vague.iter().any(|(suite, run)| {
                let layout = self.layout_of(suite);
                within(&suite.folder, path).is_some()
                    && (!run.has_runner() || layout.runs_any() || layout.has_source(path))
            })
        };
        let has_tests = |path: &str| match ECOSYSTEMS.iter().any(|it| it.layout().has_source(path))
        {
            true => !ecosystems::declared(path, &top.text(path)).is_empty(),
            // Such a script most often only starts a runner.
            false => language(path) != "sh",
        };
        let cases =
            top.paths().filter(|it| FileKind::of(it) == FileKind::TestCases && !is_sample(it));
        let unreached = cases.filter(|it| !is_named(it) && !may_have_run(it) && has_tests(it));
        unreached.take(MOST).map(str::to_owned).collect()
    }
}

fn names_every_file(run: &TestRun) -> bool {
    run.source > ResultSource::Counts && run.tests.values().all(|test| is_program(&test.file))
}

fn bare_name(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(bare, _)| bare)
}
