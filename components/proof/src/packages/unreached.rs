//! Which files of tests no suite was seen to run.

use std::collections::BTreeSet;

use super::loose::has_tests;
use super::project::Project;
use crate::file_kind::FileKind;
use crate::paths::{file_name, is_program, is_sample, join, within};
use crate::{Command, ResultSource, TestRun, ecosystems};

/// The list is for people to read.
const MOST: usize = 20;

impl Project<'_> {
    /// The first few files of tests that none of these runs of suites was seen to run.
    pub fn unreached(&self, runs: &[(&Command, &TestRun)]) -> Vec<String> {
        let (top, seen) =
            (self.files.folder(""), Vec::from_iter(runs.iter().map(|it| self.seen(it.0, it.1))));
        let cases =
            top.paths().filter(|it| FileKind::of(it) == FileKind::TestCases && !is_sample(it));
        let is_unreached = |path: &&str| {
            let text = top.text(path);
            has_tests(path, &text) && !seen.iter().any(|it| it.has_tests_of(path, &text))
        };
        let unnamed = cases.filter(|path| !seen.iter().any(|it| it.has_file(path)));
        unnamed.filter(is_unreached).take(MOST).map(str::to_owned).collect()
    }

    fn seen<'r>(&self, suite: &'r Command, run: &'r TestRun) -> Seen<'r> {
        let (top, mut seen) =
            (self.files.folder(""), Seen { folder: &suite.folder, ..Seen::default() });
        for (name, test) in &run.tests {
            if !is_program(&test.file) {
                seen.words.extend(words(name));
                continue;
            }
            let mut paths = [test.file.clone(), join(&suite.folder, &test.file)].into_iter();
            match paths.find(|path| top.has(path)) {
                Some(path) => seen.files.extend([path]),
                None => seen.built.extend([bare_name(&test.file)]),
            }
        }
        let runs_any = self.layout_of(suite).runs_any() && !seen.words.is_empty();
        Seen { is_vague: run.source <= ResultSource::Counts || runs_any, ..seen }
    }
}

/// What one run tells of the files that it has run.
#[derive(Default)]
struct Seen<'a> {
    folder: &'a str,
    /// It may have run anything in its folder.
    is_vague: bool,
    files: BTreeSet<String>,
    /// The names of those that the project lacks, and that were built from their namesakes.
    built: BTreeSet<&'a str>,
    /// Those in the names of the tests whose files it does not name.
    words: BTreeSet<&'a str>,
}

impl Seen<'_> {
    fn has_file(&self, path: &str) -> bool {
        let is_inside = within(self.folder, path).is_some();
        self.files.contains(path)
            || (is_inside && (self.is_vague || self.built.contains(bare_name(path))))
    }

    fn has_tests_of(&self, path: &str, text: &str) -> bool {
        let is_seen = |name: &&str| words(name).all(|word| self.words.contains(word));
        within(self.folder, path).is_some() && ecosystems::declared(path, text).iter().any(is_seen)
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric() && c != '_')
}

fn bare_name(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(bare, _)| bare)
}
