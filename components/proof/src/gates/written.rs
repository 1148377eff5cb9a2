//! What the `tests` phase wrote, as far as its text shows.

use crate::ecosystems::{ECOSYSTEMS, declared};
use crate::file_kind::FileKind;
use crate::paths::{is_program, is_source_of};
use crate::syntax::lines::{is_fair_skip, is_preamble};
use crate::{Change, Command, ResultSource, TestResult, TestRun};

/// A file that the `tests` phase changed.
#[derive(Clone, Debug)]
pub(super) struct WrittenFile {
    pub path: String,
    pub kind: FileKind,
    /// All the tests that it declares.
    pub declared: Vec<String>,
    /// Those that it did not declare on the base.
    pub added: Vec<String>,
}

impl WrittenFile {
    /// Whether the test stands in this file. If its runner names no file, it must be among `names`.
    fn holds(&self, name: &str, test: &TestResult, names: &[String]) -> bool {
        match test.file.as_str() {
            "" => names.iter().any(|declared| is_named(name, declared)),
            place => is_source_of(&self.path, place),
        }
    }
}

/// The tests that a ticket wrote, and the command that runs them.
#[derive(Clone, Debug, Default)]
pub struct WrittenTests {
    pub(super) files: Vec<WrittenFile>,
    /// Whether anything changed but added imports, comments and blank lines.
    pub(super) has_substance: bool,
    /// How many new tests may be skipped.
    pub(super) fair_skips: usize,
    /// Whether the command may leave some of a file's tests out.
    pub(super) selects: bool,
    /// The weakest results that can be believed of this command.
    pub(super) expects: ResultSource,
}

impl WrittenTests {
    pub fn new(changes: &[Change], command: &Command) -> Self {
        let mut written = Self { selects: command.selects_tests(), ..Self::default() };
        if command.is_runner() {
            written.expects = ResultSource::Counts;
        }
        for change in changes.iter().filter(|change| FileKind::of(&change.path) != FileKind::Lock) {
            written.add(change, command);
        }
        written
    }

    fn add(&mut self, change: &Change, command: &Command) {
        let (path, text) = (&change.path, change.new_text());
        let hunks = change.hunks();
        let lines = || hunks.iter().flat_map(|hunk| &hunk.added);
        self.fair_skips += lines().filter(|line| is_fair_skip(line)).count();
        self.has_substance |= !change.is_text()
            || !is_program(path)
            || hunks.iter().any(|hunk| hunk.removed > 0)
            || lines().any(|line| !is_preamble(line));
        self.expects = ECOSYSTEMS.iter().map(|it| it.expects(text)).fold(self.expects, Ord::max);

        let kind = command.kind(path);
        // Outside Rust, a function named like a test in a helper or in code is not collected.
        let collected = kind == FileKind::TestCases || change.is_rust() || !path.ends_with(".py");
        let names = |text| if collected { declared(path, text) } else { Vec::new() };
        let before = names(change.old_text());
        let declared: Vec<String> = names(text).into_iter().map(str::to_owned).collect();
        let added =
            declared.iter().filter(|name| !before.contains(&name.as_str())).cloned().collect();
        self.files.push(WrittenFile { path: path.clone(), kind, declared, added });
    }

    /// Whether it declares a test that the base lacks.
    pub(super) fn adds_tests(&self) -> bool {
        self.files.iter().any(|file| !file.added.is_empty())
    }

    /// Whether the test is one that it declares and the base lacks.
    pub(crate) fn adds(&self, name: &str) -> bool {
        self.files.iter().flat_map(|file| &file.added).any(|added| is_named(name, added))
    }

    /// The files with new tests of which the run shows none.
    pub fn unseen(&self, run: &TestRun) -> Vec<&str> {
        let is_seen = |file: &WrittenFile| {
            run.tests.iter().any(|(name, test)| file.holds(name, test, &file.added))
        };
        let new =
            self.files.iter().filter(|it| it.kind == FileKind::TestCases && !it.added.is_empty());
        let unseen = new.filter(|file| run.source >= ResultSource::Output && !is_seen(file));
        unseen.map(|file| file.path.as_str()).collect()
    }

    /// Whether the phase can have changed the test, itself or through a helper or fixture.
    pub(super) fn may_affect(&self, name: &str, test: &TestResult) -> bool {
        let is_shared = |file: &WrittenFile| match file.kind {
            FileKind::Support | FileKind::RunnerConfig => true,
            // A helper may be named like a test.
            FileKind::TestCases => file.declared.is_empty() || test.file.is_empty(),
            _ => !is_program(&file.path) || test.file.is_empty(),
        };
        self.files.iter().any(|file| file.holds(name, test, &file.declared) || is_shared(file))
    }
}

/// Whether a runner's name for a test holds the declared name as a whole.
pub fn is_named(name: &str, declared: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric();
    name.match_indices(declared).any(|(at, _)| {
        !name[..at].ends_with(is_word) && !name[at + declared.len()..].starts_with(is_word)
    })
}
