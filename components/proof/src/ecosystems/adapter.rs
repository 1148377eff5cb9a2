//! What an ecosystem's adapter can say. Only its name, layout and detection are required.

use deepwork_sdk::plan::{Package, Words};

use super::launch::Launch;
use super::layout::Layout;
use crate::files::Folder;
use crate::paths::file_name;
use crate::{ResultSource, TestRun};

/// Every adapter is asked about every command, file and output, since `make test` may run
/// anything. So each answers only for what it recognises.
pub trait Ecosystem {
    fn name(&self) -> &'static str;

    fn layout(&self) -> Layout;

    // Packages.

    /// The commands of the package in `folder`, which is the top or has one of the manifests.
    fn detect(&self, folder: &Folder) -> Option<Package>;

    /// For a file of tests that no suite runs, a folder to run it from, and the command that its
    /// path from there is added to. `path` is from the `top`.
    fn guess<'p>(&self, _top: &Folder, _path: &'p str) -> Option<(&'p str, Words)> {
        None
    }

    /// Whether what a package's set-up installs hides what that of one around it has.
    fn hides_outer_set_up(&self) -> bool {
        false
    }

    /// Whether the commands of the package in `outer` also test the one in `inner`.
    fn includes(&self, _outer: &Folder, _inner: &Folder) -> bool {
        false
    }

    /// Whether a workspace around it declares the folder, which is then a package whatever its name.
    fn is_member(&self, _folder: &Folder) -> bool {
        false
    }

    /// Whether a package's `known` suite would miss tests that the one `found` in it now runs.
    fn is_outgrown(&self, _known: &[String], _found: &[String]) -> bool {
        false
    }

    /// The paths from `folder`, which has a manifest, of which set-up installs a copy.
    fn copied_by_set_up(&self, _folder: &Folder) -> Vec<String> {
        Vec::new()
    }

    /// The name by which others depend on the package in `folder`.
    fn package_name(&self, _folder: &Folder) -> Option<String> {
        None
    }

    // Commands.

    /// If the words start a runner that is read per test, the index of its first argument.
    fn runner(&self, _words: &[String]) -> Option<usize> {
        None
    }

    /// Whether the command may run only some of a file's tests.
    fn selects_tests(&self, _words: &[String]) -> bool {
        false
    }

    /// The start of a word that names the file at `path` other than by that path, as a module does.
    fn target<'w>(&self, _word: &'w str, _path: &str) -> Option<&'w str> {
        None
    }

    /// For a runner whose words tell its targets beyond doubt, the command without those that are
    /// `new` files. It is empty if none is left.
    fn without_targets(&self, _words: &[String], _new: &[&str]) -> Option<Words> {
        None
    }

    // Running.

    /// The scripts that must be in a set-up command's exchange folder, by name.
    fn installers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Another set-up that must come first, such as one that makes a place to install into.
    fn before_set_up(&self, _words: &[String]) -> Option<Words> {
        None
    }

    /// For a command that installs for itself, the set-up that does so before each of its runs.
    fn provision(&self, _folder: &Folder, _words: &[String]) -> Option<Words> {
        None
    }

    /// Changes how a set-up command starts. Its program stays.
    fn prepare_set_up(&self, _launch: &mut Launch) {}

    /// What an agent must be told to run commands in `folder` as [`Self::activate`] has them run.
    fn advice(&self, _folder: &Folder) -> Option<String> {
        None
    }

    /// Leads any command in `folder`, a linter too, to what set-up has installed.
    fn activate(&self, _folder: &Folder, _launch: &mut Launch) {}

    /// What the set-up of `folder` could not install, and went on without.
    fn unmet(&self, _folder: &Folder) -> Vec<String> {
        Vec::new()
    }

    /// Whether a set-up that compiles the project failed only at that. The tests then tell of it.
    fn excuses_set_up(&self, _output: &str) -> bool {
        false
    }

    /// The scripts that must be in a test command's exchange folder, by name.
    fn reporters(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Switches per-test reporting on, and has the runner go on after a failure.
    fn instrument(&self, _folder: &Folder, _launch: &mut Launch) {}

    /// A file in `folder` from which the lint command takes its steps, and a text for it with
    /// which they go on after one that fails.
    fn lint_past_failures(&self, _folder: &Folder, _words: &[String]) -> Option<(&str, String)> {
        None
    }

    /// Whether the runner refused to start, and [`Self::instrument`] has a second way.
    fn wants_retry(&self, _output: &str) -> bool {
        false
    }

    /// Where runners leave JUnit reports unasked, from `folder`.
    fn report_folders(&self, _folder: &Folder) -> Vec<String> {
        Vec::new()
    }

    /// Adds why one of its [`Launch::steps`] failed.
    fn read_failed_step(&self, _output: &str, _run: &mut TestRun) {}

    /// Adds the results in a JUnit report, if it is in a dialect of its own.
    fn read_report(&self, _xml: &str, _run: &mut TestRun) {}

    /// Adds what only the output tells, such as compile errors. `run` has what reporters wrote.
    fn read(&self, _output: &str, _run: &mut TestRun) {}

    /// The last resort, for a run in which nothing names tests and our reporter was not loaded.
    fn read_summary(&self, _output: &str, _run: &mut TestRun) {}

    /// Completes or doubts the results once all are read. `paths` are those of the project's files.
    fn review(&self, _paths: &[String], _output: &str, _run: &mut TestRun) {}

    /// A package's name without a start that strangers share, such as `com.`. `place` imports it.
    fn without_domain<'n>(&self, _place: &str, _name: &'n str) -> Option<&'n str> {
        None
    }

    /// The package that an error says is not there. A file beside the importer is none.
    fn missing_package<'m>(&self, _error: &'m str) -> Option<&'m str> {
        None
    }

    /// For a tool that stops at a file's first missing import, a command that lists them all.
    /// `place` has failed so in the `launch`.
    fn list_imports(&self, _folder: &Folder, _launch: &Launch, _place: &str) -> Option<Words> {
        None
    }

    /// Adds what is missing by the output of [`Self::list_imports`].
    fn read_imports(&self, _folder: &Folder, _place: &str, _output: &str, _run: &mut TestRun) {}

    // Files.

    /// Whether the file declares tests although it is not named like `test_a`, `a_test` or `a.spec`.
    fn is_case(&self, _path: &str) -> bool {
        false
    }

    /// Whether a new file with this text could stand in for what the tests call, or for their runner.
    fn takes_over(&self, _path: &str, _text: &str) -> bool {
        false
    }

    /// The weakest results that can be believed of a test file with this text.
    fn expects(&self, _text: &str) -> ResultSource {
        ResultSource::ExitStatus
    }

    /// A file that declares no test, and serves a command or a build that names the one with this
    /// text. `None` if the runner minds that more than a missing file.
    fn stand_in(&self, _path: &str, _text: &str) -> Option<String> {
        Some(String::new())
    }

    /// A form of a test file that compiles, and fails when it is run.
    fn canary(&self, _path: &str, _text: &str) -> Option<String> {
        None
    }

    /// What one of its manifests says of the runner, in a form to compare.
    fn runner_settings(&self, _path: &str, _text: &str) -> Vec<String> {
        Vec::new()
    }

    /// What one of its manifests says of linters, in a form to compare.
    fn linter_settings(&self, _path: &str, _text: &str) -> Vec<String> {
        Vec::new()
    }
}

/// A package with a set-up, a suite and a lint command, each quoted as for a shell, or empty.
pub fn package(commands: [&str; 3]) -> Option<Package> {
    let [setup, suite, lint] =
        commands.map(|line| line.parse().ok().filter(|it: &Words| !it.is_empty()));
    Some(Package { setup, suite, lint, ..Package::default() })
}

/// The index after the first word that is one of these programs or subcommands.
pub fn after(words: &[String], names: &[&str]) -> Option<usize> {
    words.iter().position(|word| names.contains(&file_name(word))).map(|index| index + 1)
}

/// The index after a subcommand of the program.
pub fn after_subcommand(words: &[String], program: &str, names: &[&str]) -> Option<usize> {
    let start = after(words, &[program])?;
    Some(start + after(&words[start..], names)?)
}

/// Whether a word is one of these flags, with or without `=` and a value.
pub fn has_flag(words: &[String], flags: &[&str]) -> bool {
    words.iter().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)))
}

/// The text between the first `start` and the `end` that follows it.
pub fn between<'t>(text: &'t str, start: &str, end: &str) -> Option<&'t str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
