//! A command of the project, and what its words tell.

use std::fmt;

use deepwork_sdk::plan::{Card, Package, Purpose, Words};
use serde::{Deserialize, Serialize};

use crate::ecosystems::{ECOSYSTEMS, Launch};
use crate::file_kind::FileKind;
use crate::files::Folder;
use crate::paths::{file_name, join, parent, within};

/// Words, and where they run. With no words it runs nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Command {
    pub folder: String,
    pub words: Words,
    /// Files that it names and the commit lacks. Empty ones stand in for them while it runs.
    pub stand_ins: Vec<String>,
}

impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.words.in_folder(&self.folder))
    }
}

impl Command {
    pub fn new(folder: &str, words: Words) -> Self {
        Self { folder: folder.into(), words, stand_ins: Vec::new() }
    }

    pub fn of_card(card: &Card) -> Self {
        Self::new(&card.folder(), card.test.clone())
    }

    pub fn of_package(package: &Package, purpose: Purpose) -> Option<Self> {
        Some(Self::new(&package.folder, package.command(purpose)?.clone()))
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The file of the project that it runs as its script, as in `sh check.sh`.
    pub fn script(&self) -> Option<String> {
        const INTERPRETERS: [&str; 6] = ["sh", "bash", "python", "node", "perl", "ruby"];
        let (program, args) = self.words.split_first()?;
        let name = file_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let script = if INTERPRETERS.contains(&name) {
            let inline = |word: &String| matches!(&**word, "-m" | "-c" | "-e");
            args.iter().take_while(|word| !inline(word)).find(|word| !word.starts_with('-'))?
        } else {
            Some(program).filter(|program| program.contains('/'))?
        };
        (!script.starts_with('/')).then(|| join(&self.folder, script))
    }

    /// Like [`FileKind::of`], but the script that it runs is a test whatever its name.
    pub fn kind(&self, path: &str) -> FileKind {
        if self.script().as_deref() == Some(path) {
            FileKind::TestCases
        } else {
            FileKind::of(path)
        }
    }

    /// Whether it starts a runner that is read per test, so that its exit status alone proves nothing.
    pub fn is_runner(&self) -> bool {
        let words: Vec<String> =
            self.words.iter().flat_map(|word| word.split_whitespace()).map(str::to_owned).collect();
        first_argument(&words).is_some()
    }

    /// Whether it may run more than one program, and stop at the first that fails.
    pub fn has_steps(&self) -> bool {
        !self.is_runner() || self.words.iter().any(|word| word.contains("&&"))
    }

    /// Whether it may run only some of a file's tests.
    pub fn selects_tests(&self) -> bool {
        // Behind a script, any runner's words may be meant.
        let own = ECOSYSTEMS.iter().find(|ecosystem| ecosystem.runner(&self.words).is_some());
        let asked = own.map_or(&ECOSYSTEMS[..], std::slice::from_ref);
        self.words.iter().any(|word| word.contains("::"))
            || asked.iter().any(|it| it.selects_tests(&self.words))
    }

    /// Whether one of its own words names the place that a runner could not load.
    pub fn targets(&self, place: &str) -> bool {
        let absent = place.strip_prefix("unittest.loader._FailedTest.");
        let names = |word: &String| {
            word == place
                || self.naming(word, place).is_some()
                || absent.is_some_and(|module| word.rsplit('.').next() == Some(module))
        };
        self.words.iter().skip(1).any(names)
    }

    /// The start of the word that names the file, without a test's name or line after it.
    fn naming<'w>(&self, word: &'w str, path: &str) -> Option<&'w str> {
        let file = word.split(':').next().unwrap_or(word);
        if !file.starts_with('/') && join(&self.folder, file) == path {
            return Some(file);
        }
        let path = within(&self.folder, path)?;
        ECOSYSTEMS.iter().find_map(|ecosystem| ecosystem.target(word, path))
    }

    /// The command with the file at `to` wherever it names the one at `from`, in any runner's
    /// spelling. `None` if it does not, or the two are not alike and side by side.
    pub fn retargeted(&self, from: &str, to: &str) -> Option<Self> {
        let (old, old_ending) = file_name(from).rsplit_once('.')?;
        let (new, new_ending) = file_name(to).rsplit_once('.')?;
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut command = self.clone();
        for word in command.words.0.iter_mut().skip(1) {
            // The names of tests in that file mean nothing in the other.
            let file = word.split("::").next().unwrap_or(word);
            if let Some((before, after)) = file.rsplit_once(old)
                && !before.ends_with(is_word)
                && !after.starts_with(is_word)
            {
                let is_class = after.starts_with('.') && after[1..].starts_with(char::is_uppercase);
                *word = format!("{before}{new}{}", if is_class { "" } else { after });
            }
        }
        (parent(from) == parent(to) && old_ending == new_ending && command != *self)
            .then_some(command)
    }

    /// The command for a commit that lacks the `new` files. It is empty if nothing is left to run.
    ///
    /// Runners refuse a target that is missing, and run everything when given none. Only a runner
    /// knows which of its words are targets, so it gets them all, with stand-ins for the new ones.
    pub fn on_base(&self, new: &[&str]) -> Self {
        if self.script().is_some_and(|script| new.contains(&&*script)) {
            return Self::default();
        }
        if let Some(words) = ECOSYSTEMS.iter().find_map(|it| it.without_targets(&self.words, new)) {
            return Self::new(&self.folder, words);
        }
        let (mut command, mut has_others) = (self.clone(), false);
        let arguments = first_argument(&self.words);
        for (index, word) in self.words.iter().enumerate().skip(1) {
            if let Some((path, file)) =
                new.iter().find_map(|path| Some((path, self.naming(word, path)?)))
            {
                command.words.0[index] = file.to_owned();
                command.stand_ins.push((*path).to_owned());
            } else if !word.starts_with('-') {
                let is_path = word.contains('/') || FileKind::of(word) == FileKind::TestCases;
                has_others |= arguments.map_or(is_path, |first| index >= first);
            }
        }
        if has_others || command.stand_ins.is_empty() { command } else { Self::default() }
    }

    /// How it would start in a checkout at `root` if no ecosystem had a say.
    pub fn unchanged(&self, root: &str) -> Launch {
        let cwd = [root, &self.folder].join("/").trim_end_matches('/').to_owned();
        Launch { words: self.words.to_vec(), cwd, ..Launch::default() }
    }

    /// How it starts in a checkout at `root`, whose files `folder` has.
    pub fn launch(&self, folder: &Folder, root: &str) -> Launch {
        let mut launch = self.unchanged(root);
        ECOSYSTEMS.iter().for_each(|ecosystem| ecosystem.activate(folder, &mut launch));
        launch
    }
}

/// If the words start a runner that is read per test, the index of its first argument.
fn first_argument(words: &[String]) -> Option<usize> {
    // These take a target's name, which tells nothing of what it runs.
    let runs_tasks = matches!(file_name(words.first()?), "make" | "just" | "task" | "tox" | "nox");
    ECOSYSTEMS.iter().filter(|_| !runs_tasks).find_map(|ecosystem| ecosystem.runner(words))
}
