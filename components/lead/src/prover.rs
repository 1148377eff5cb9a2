//! Fetches what the gates judge. A ticket and `deepwork prove` take the same steps.

use deepwork_proof::gates::{self, Breach, Red, Target, TestFiles, Written};
use deepwork_proof::paths::Class;
use deepwork_proof::{Blob, Change, Run, excerpt, runners};
use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::{Card, Kind};
use deepwork_sdk::{Error, Result};

use crate::attempts::Gated;
use crate::bench::Bench;

/// A larger file is compared by its blob alone.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// The files that differ between two commits, with their text.
pub fn changes(repository: &Repository, from: &str, to: &str) -> Result<Vec<Change>> {
    let load = |commit: &str, path: &str, id: Option<String>| -> Result<Option<Blob>> {
        let Some(id) = id else { return Ok(None) };
        let bytes = match repository.blob(commit, path) {
            Err(Error::Limit(_)) => None,
            other => other?,
        };
        let text = bytes
            .filter(|bytes| bytes.len() <= MAX_TEXT_BYTES)
            .and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Some(Blob { id, text }))
    };
    let changes = repository.changes(from, to)?.into_iter().map(|change| {
        let old = load(from, &change.path, change.old_blob)?;
        let new = load(to, &change.path, change.new_blob)?;
        Ok(Change { path: change.path, old, new })
    });
    changes.collect()
}

/// Tests that have been seen red.
pub struct RedTests {
    /// The base plus the changes of `tests`.
    pub commit: String,
    pub files: TestFiles,
    pub red: Red,
    written: Written,
    on_base: Run,
}

impl RedTests {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.whole.iter().chain(&self.files.shared).map(|file| &file.path)
    }

    /// What names the content of each of their files, if all can be read.
    fn revisions(&self, worktree: &Worktree) -> Option<Vec<String>> {
        self.paths().map(|path| Some(worktree.read(path).ok()?.revision)).collect()
    }
}

/// A commit that is green.
pub struct Green {
    pub run: Run,
    /// The clean checkout that it ran in.
    pub checkout: Worktree,
}

/// Proves one card's work on one base. The card's `test` is the command to run.
pub struct Prover<'a> {
    pub bench: Bench<'a>,
    pub base: &'a str,
    pub card: &'a Card,
}

impl Prover<'_> {
    pub fn changes(&self, commit: &str) -> Result<Vec<Change>> {
        changes(self.bench.repository, self.base, commit)
    }

    /// Red, for the tests at `commit`, which are `changes` to the base.
    pub fn red(&self, commit: &str, changes: &[Change], files: TestFiles) -> Gated<RedTests> {
        let written = Written::new(changes, &self.card.test);
        let on_base = self.on_base(changes)?;
        let run = if changes.is_empty() {
            on_base.clone()
        } else {
            self.bench.test(commit, &self.card.test)?
        };
        let red = gates::red(&on_base, &run, &written, &self.card.drops)?;
        Ok(RedTests { commit: commit.to_owned(), files, red, written, on_base })
    }

    /// Red, for a `Fix:` ticket.
    pub fn red_of_fix(&self, failures: &[String]) -> Gated<RedTests> {
        let on_base = self.on_base(&[])?;
        let red = Red::of_fix(&on_base, failures)?;
        let written = Written::new(&[], &self.card.test);
        Ok(RedTests {
            commit: self.base.to_owned(),
            files: TestFiles::default(),
            red,
            written,
            on_base,
        })
    }

    fn on_base(&self, changes: &[Change]) -> Result<Run> {
        let new = changes.iter().filter(|change| change.old.is_none());
        let new: Vec<&str> = new.map(|change| change.path.as_str()).collect();
        match runners::on_base(&self.card.test, &new) {
            Some(words) if !words.is_empty() => self.bench.test(self.base, &words),
            _ => Ok(Run::default()),
        }
    }

    /// Scope and Frozen, which need no command. Returns the extra files that `commit` relies on.
    pub fn inspect(
        &self,
        commit: &str,
        tests: Option<&RedTests>,
        declared: &[ExtraFile],
    ) -> Gated<Vec<ExtraFile>> {
        let all = self.changes(commit)?;
        let extra_files = gates::scope(&all, self.card, declared)?;
        if self.card.kind == Kind::Correction {
            gates::only_tests(&all, self.card)?;
        }
        let last = match tests {
            Some(tests) => {
                let code = changes(self.bench.repository, &tests.commit, commit)?;
                gates::frozen(&tests.files, &code, self.card)?;
                code
            }
            None => all,
        };
        if last.is_empty() {
            let summary = "the phase changed no file; ignored files do not count";
            return Err(Breach::new(Gate::Green, summary).into());
        }
        Ok(extra_files)
    }

    /// Green and Kept, in a clean checkout.
    pub fn green(&self, commit: &str, tests: Option<&RedTests>) -> Gated<Green> {
        let (own_base, own_written);
        let (on_base, target) = match tests {
            Some(tests) => (&tests.on_base, Target::Feature(&tests.red, &tests.written)),
            None => {
                let changes = self.changes(commit)?;
                (own_base, own_written) =
                    (self.on_base(&changes)?, Written::new(&changes, &self.card.test));
                let corrects = self.card.kind == Kind::Correction;
                (&own_base, if corrects { Target::Correction(&own_written) } else { Target::Chore })
            }
        };
        let checkout = self.bench.repository.checkout(commit)?;
        let before = tests.and_then(|tests| tests.revisions(&checkout));
        let run = self.bench.test_in(&checkout, commit, &self.card.test)?;
        gates::green(on_base, &run, target, &self.card.drops)?;
        // Only git can tell of a file that cannot be read, but it looks at every other one too.
        if let Some(tests) = tests
            && (before.is_none() || before != tests.revisions(&checkout))
        {
            self.tests_were_not_rewritten(&checkout, tests)?;
        }
        Ok(Green { run, checkout })
    }

    /// A build script or an import could swap the tests for others before they are read.
    fn tests_were_not_rewritten(&self, checkout: &Worktree, tests: &RedTests) -> Gated<()> {
        let mut rewritten = self.bench.repository.status(checkout)?;
        rewritten.retain(|path| {
            tests.paths().any(|written| written == path) && Class::of(path) != Class::Manifest
        });
        if rewritten.is_empty() {
            return Ok(());
        }
        let summary = format!("running the code rewrites the tests: {}", excerpt::list(&rewritten));
        Err(Breach::new(Gate::Frozen, summary).into())
    }
}
