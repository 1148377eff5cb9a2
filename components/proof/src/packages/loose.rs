//! Tests that belong to no package, and a guess at how to run them.

use std::collections::BTreeMap;

use deepwork_sdk::plan::Purpose;

use super::detect::{is_searched, left_out};
use super::project::Project;
use crate::command::Command;
use crate::ecosystems::{self, ECOSYSTEMS};
use crate::file_kind::FileKind;
use crate::paths::{TEST_FOLDERS, is_named_like_tests, is_sample, language, parent, within};

/// A command that may run some loose tests. It may as well be the wrong way to run them.
pub struct Guess {
    start: Command,
    /// Whether the command is given the files, and does not find them itself.
    takes_files: bool,
    pub files: Vec<String>,
}

impl Guess {
    pub fn command(&self) -> Command {
        let mut command = self.start.clone();
        let paths = self.files.iter().filter_map(|path| within(&self.start.folder, path));
        let word =
            |path: &str| if path.starts_with('-') { format!("./{path}") } else { path.into() };
        command.words.0.extend(paths.filter(|_| self.takes_files).map(word));
        command
    }

    /// Whether a change to the path may matter to its tests.
    pub fn may_use(&self, path: &str) -> bool {
        within(&self.start.folder, path).is_some()
            || self.files.iter().any(|it| language(it) == language(path))
    }
}

impl Project<'_> {
    /// Those for a ticket that works in `folder`. There are none if someone has named the suite.
    pub fn guesses(&self, folder: &str) -> Vec<Guess> {
        if self.named.contains(&Purpose::Suite) {
            return Vec::new();
        }
        self.left_out_suites(folder).chain(self.loose_files()).collect()
    }

    fn left_out_suites(&self, folder: &str) -> impl Iterator<Item = Guess> {
        let packages = left_out(&self.files.folder(folder), &self.packages).into_iter();
        packages.filter_map(|package| {
            let is_case = |path: &&String| {
                within(&package.folder, path).is_some() && FileKind::of(path) == FileKind::TestCases
            };
            let files = self.files.paths().iter().filter(is_case).cloned().collect();
            Some(Guess {
                start: Command::of_package(&package, Purpose::Suite)?,
                takes_files: false,
                files,
            })
        })
    }

    fn loose_files(&self) -> Vec<Guess> {
        let top = self.files.folder("");
        let mut groups: BTreeMap<Command, Vec<String>> = BTreeMap::new();
        let mut with_manifest = self.commands(Purpose::Suite);
        with_manifest.retain(|it| self.layout_of(it).has_manifest(&top.at(&it.folder)));
        for path in top.paths().filter(|path| self.is_loose(path, &with_manifest)) {
            let mut fitting = ECOSYSTEMS.iter().filter(|it| it.layout().has_source(path));
            if let Some((folder, words)) = fitting.find_map(|it| it.guess(&top, path))
                && has_tests(path, &top.text(path))
            {
                groups.entry(Command::new(folder, words)).or_default().push(path.into());
            }
        }
        groups.into_iter().map(|(start, files)| Guess { start, takes_files: true, files }).collect()
    }

    fn is_loose(&self, path: &str, with_manifest: &[Command]) -> bool {
        let is_meant = |suite: Command| {
            let layout = self.layout_of(&suite);
            // With no manifest, a suite was found for the tests in the usual place.
            let is_usual = parent(path).is_empty() || TEST_FOLDERS.contains(&parent(path));
            layout.runs_any()
                || (layout.has_source(path) && (is_usual || with_manifest.contains(&suite)))
        };
        is_named_like_tests(path)
            && !is_sample(path)
            && parent(path).split('/').all(is_searched)
            && !self.suite_of(path).is_some_and(is_meant)
    }
}

/// Whether a file that is named like one of tests is more than a helper or a script.
pub(super) fn has_tests(path: &str, text: &str) -> bool {
    if ECOSYSTEMS.iter().all(|it| !it.layout().has_source(path)) {
        return language(path) != "sh";
    }
    [".test.", ".spec.", "_spec."].iter().any(|mark| path.contains(mark))
        || !ecosystems::declared(path, text).is_empty()
}
