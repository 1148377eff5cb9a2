//! What the `tests` phase wrote, as far as its text shows.

use crate::paths::{Class, is_program, is_same_file};
use crate::source::declared::{declared, is_fair_skip};
use crate::{Change, Run, Source, Test, runners};

/// A file that the `tests` phase changed.
#[derive(Clone, Debug)]
pub(super) struct File {
    pub path: String,
    pub class: Class,
    /// All the tests that it declares.
    pub declared: Vec<String>,
    /// Those that it did not declare on the base.
    pub added: Vec<String>,
}

/// The tests that a ticket wrote, and the command that runs them.
#[derive(Clone, Debug, Default)]
pub struct Written {
    pub(super) files: Vec<File>,
    /// Whether anything changed but added imports, comments and blank lines.
    pub(super) has_substance: bool,
    /// How many new tests may be skipped.
    pub(super) fair_skips: usize,
    /// Whether the command may leave some of a file's tests out.
    pub(super) selects: bool,
    /// The weakest results that can be believed of this command.
    pub(super) expects: Source,
}

impl Written {
    pub fn new(changes: &[Change], command: &[String]) -> Self {
        let mut written = Self { selects: runners::selects_tests(command), ..Self::default() };
        if runners::is_runner(command) {
            written.expects = Source::Counts;
        }
        for change in changes.iter().filter(|change| Class::of(&change.path) != Class::Lock) {
            written.add(change, command);
        }
        written
    }

    fn add(&mut self, change: &Change, command: &[String]) {
        let (path, text) = (&change.path, change.new_text());
        let hunks = change.hunks();
        let lines = || hunks.iter().flat_map(|hunk| &hunk.added);
        self.fair_skips += lines().filter(|line| is_fair_skip(line)).count();
        self.has_substance |= !change.is_text()
            || !is_program(path)
            || hunks.iter().any(|hunk| hunk.removed > 0)
            || lines().any(|line| !is_preamble(line));
        self.expects = self.expects.max(framework(text));

        let class = Class::under(command, path);
        // Outside Rust, a function named like a test in a helper or in code is not collected.
        let collected = class == Class::Case || change.is_rust() || !path.ends_with(".py");
        let names = |text| if collected { declared(path, text) } else { Vec::new() };
        let before = names(change.old_text());
        let declared: Vec<String> = names(text).into_iter().map(str::to_owned).collect();
        let added =
            declared.iter().filter(|name| !before.contains(&name.as_str())).cloned().collect();
        self.files.push(File { path: path.clone(), class, declared, added });
    }

    /// Whether it declares a test that the base lacks.
    pub(super) fn adds_tests(&self) -> bool {
        self.files.iter().any(|file| !file.added.is_empty())
    }

    /// Whether the test is one that it declares and the base lacks.
    pub(crate) fn adds(&self, name: &str) -> bool {
        self.files.iter().flat_map(|file| &file.added).any(|added| names(name, added))
    }

    /// The files with new tests of which the run shows none.
    pub fn unseen(&self, run: &Run) -> Vec<&str> {
        let is_seen = |file: &File| {
            run.tests.iter().any(|(name, test)| match test.file.as_str() {
                "" => file.added.iter().any(|added| names(name, added)),
                place => is_same_file(&file.path, place),
            })
        };
        let new = self.files.iter().filter(|it| it.class == Class::Case && !it.added.is_empty());
        let unseen = new.filter(|file| run.source >= Source::Output && !is_seen(file));
        unseen.map(|file| file.path.as_str()).collect()
    }

    /// Whether the test stands in one of the files.
    pub(super) fn holds(&self, name: &str, test: &Test) -> bool {
        self.files.iter().any(|file| match test.file.as_str() {
            "" => file.declared.iter().any(|declared| names(name, declared)),
            place => is_same_file(&file.path, place),
        })
    }

    /// Whether the phase can have changed the test, itself or through a helper or fixture.
    pub(super) fn may_affect(&self, name: &str, test: &Test) -> bool {
        let is_shared = |file: &File| match file.class {
            Class::Support | Class::RunnerConfig => true,
            // A helper may be named like a test.
            Class::Case => file.declared.is_empty() || test.file.is_empty(),
            _ => !is_program(&file.path) || test.file.is_empty(),
        };
        self.holds(name, test) || self.files.iter().any(is_shared)
    }
}

/// Whether a runner's name for a test holds the declared name as a whole.
pub fn names(name: &str, declared: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric();
    name.match_indices(declared).any(|(at, _)| {
        !name[..at].ends_with(is_word) && !name[at + declared.len()..].starts_with(is_word)
    })
}

pub(crate) fn is_preamble(line: &str) -> bool {
    let line = line.trim();
    line.is_empty()
        || ["import ", "from ", "use ", "# ", "//"].iter().any(|start| line.starts_with(start))
        || (line.contains("require(")
            && ["const ", "require("].iter().any(|start| line.starts_with(start)))
}

fn framework(text: &str) -> Source {
    if text.contains("'node:test'") || text.contains("\"node:test\"") {
        Source::Reporter
    } else if ["TestCase):", "#[test]", "*testing.T)"].iter().any(|mark| text.contains(mark)) {
        Source::Counts
    } else {
        Source::ExitStatus
    }
}
