//! Runs the project's commands on commits, each time in a clean checkout, and keeps the results.
//!
//! [`Executor`] decides where a command runs, and whether it need run at all: `memo` has what
//! earlier jobs saw. `setup` readies the checkout, `warm_up` the first one, and `for_agents` an
//! agent's. A [`Site`] runs the command there, and hands what it left to `deepwork_proof::results`.
//! `vault` has the files that a checkout gets although git lacks them, and a [`Bench`] is a
//! checkout for mutants.

mod bench;
mod for_agents;
mod memo;
mod setup;
mod site;
mod vault;
pub mod warm_up;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use deepwork_proof::linters::LintRun;
use deepwork_proof::packages::Project;
use deepwork_proof::{Blob, Change, Command, TestRun};
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::host::tasks;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::plan::{Commands, Purpose, Words};
use deepwork_sdk::{Error, Result};

use crate::git;
pub use bench::Bench;
use memo::{Entry, Memo};
pub use site::Site;
use vault::Vault;
pub use vault::{TextFile, write};

/// How many commits' lists of files are kept. A probe's is needed once.
const KEPT_PROJECTS: usize = 4;

/// What decides a command's result: the tree, and the command.
type CacheKey = (String, Command);

pub struct Executor<'a> {
    pub repository: &'a Rc<Repository>,
    commands: &'a Commands,
    earlier: Memo,
    /// By tree, the last used at the end.
    projects: RefCell<Vec<(String, Rc<Project<'static>>)>>,
    runs: RefCell<BTreeMap<CacheKey, Vec<Rc<TestRun>>>>,
    lints: RefCell<BTreeMap<CacheKey, Rc<LintRun>>>,
    vault: Vault,
    /// How long the last of the runs took.
    took_ms: RefCell<BTreeMap<CacheKey, u64>>,
    /// How long commands have run in this attempt.
    spent_ms: Cell<u64>,
}

impl<'a> Executor<'a> {
    pub fn new(repository: &'a Rc<Repository>, commands: &'a Commands) -> Self {
        let (earlier, projects, runs, lints, vault, took_ms, spent_ms) = Default::default();
        Self { repository, commands, earlier, projects, runs, lints, vault, took_ms, spent_ms }
    }

    /// Starts from the runs in an earlier job's [`Self::memo`].
    pub fn recalling(self, memo: Option<&str>) -> Self {
        Self { earlier: Memo::read(memo, &self.commands.each(Purpose::Setup)), ..self }
    }

    /// What the suites and the linters showed on these commits, for a later job.
    pub fn memo(&self, commits: &[&CommitId]) -> Result<Option<String>> {
        let mut memo = Memo { setups: self.commands.each(Purpose::Setup), ..Memo::default() };
        for &commit in commits {
            let (project, commit) = (self.project(commit)?, commit.clone());
            for command in project.commands(Purpose::Suite) {
                let runs = self
                    .runs
                    .borrow()
                    .get(&self.key(&commit, &command)?)
                    .cloned()
                    .unwrap_or_default();
                if let Some(run) =
                    runs.iter().min_by_key(|run| (run.fault.is_some(), !run.is_clean()))
                {
                    memo.runs.push(Entry {
                        commit: commit.clone(),
                        command,
                        result: TestRun::clone(run),
                    });
                }
            }
            for command in project.commands(Purpose::Lint) {
                if let Some(linted) = self.lints.borrow().get(&self.key(&commit, &command)?) {
                    memo.lints.push(Entry {
                        commit: commit.clone(),
                        command,
                        result: LintRun::clone(linted),
                    });
                }
            }
        }
        memo.write(&self.earlier)
    }

    /// What an earlier job saw of the command, on files that differ in nothing that it uses.
    fn recall<'e, T>(
        &self,
        entries: &'e [Entry<T>],
        commit: &CommitId,
        command: &Command,
    ) -> Result<Option<&'e T>> {
        for entry in entries.iter().filter(|entry| entry.command == *command) {
            let changed = git::paths(self.repository, &entry.commit, commit)?;
            if changed.is_empty() || !self.project(commit)?.is_affected(command, &changed) {
                return Ok(Some(&entry.result));
            }
        }
        Ok(None)
    }

    /// An earlier job's run that still stands for the commit, even one that has no result.
    pub fn recalled(&self, commit: &CommitId, command: &Command) -> Result<Option<&TestRun>> {
        self.recall(&self.earlier.runs, commit, command)
    }

    /// A fault may pass, as a registry's does, so the next attempt does not inherit it.
    pub fn end_attempt(&self) {
        self.spent_ms.set(0);
        self.runs.borrow_mut().values_mut().for_each(|runs| runs.retain(|run| run.fault.is_none()));
        self.lints.borrow_mut().retain(|_, linted| linted.fault.is_none());
    }

    pub fn spent_ms(&self) -> u64 {
        self.spent_ms.get()
    }

    /// How long the command last took on the commit, with its checkout.
    pub fn took_ms(&self, commit: &CommitId, command: &Command) -> Result<u64> {
        Ok(self.took_ms.borrow().get(&self.key(commit, command)?).copied().unwrap_or_default())
    }

    /// Returns how long the work took, too.
    fn timed<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, u64)> {
        let start = tasks::now_ms();
        let (result, took) = (work()?, tasks::now_ms().saturating_sub(start));
        self.spent_ms.set(self.spent_ms.get() + took);
        Ok((result, took))
    }

    /// A commit that stands for `parent` with these files, and keeps them out of git's objects.
    pub fn veil(&self, parent: &CommitId, files: &[TextFile]) -> Result<CommitId> {
        if files.is_empty() {
            return Ok(parent.clone());
        }
        self.vault.veil(self.repository, parent, files)
    }

    /// The files that differ between two commits, with their text.
    pub fn changes(&self, from: &CommitId, to: &CommitId) -> Result<Vec<Change>> {
        let mut changes = git::changes(self.repository, from, to)?;
        for change in &mut changes {
            if let Some(text) = self.vault.text(&change.path, change.new_text().as_bytes()) {
                change.new.iter_mut().for_each(|blob| blob.text = Some(text.clone()));
            }
        }
        Ok(changes)
    }

    fn checkout(&self, commit: &CommitId) -> Result<Worktree> {
        let checkout = self.repository.checkout(commit)?;
        self.vault.fill(self.repository, commit, &checkout).map(|()| checkout)
    }

    /// A checkout with `files` in place, in which set-up has then run for the commands. `None` if
    /// that fails.
    pub fn bench(
        &self,
        commit: &CommitId,
        files: &[TextFile],
        commands: &[&Command],
    ) -> Result<Option<Bench>> {
        let mut bench = Bench::new(self.checkout(commit)?);
        bench.edit(files)?;
        for command in commands {
            if self.prepare(&bench.checkout, commit, command)?.is_some() {
                return Ok(None);
            }
        }
        Ok(Some(bench))
    }

    /// The commit's files and packages.
    pub fn project(&self, commit: &CommitId) -> Result<Rc<Project<'static>>> {
        let (tree, mut kept) = (self.repository.tree(commit)?, self.projects.borrow_mut());
        let project = match kept.iter().position(|(known, _)| *known == tree) {
            Some(index) => kept.remove(index).1,
            None => Rc::new(Project::new(git::files(self.repository, commit)?, self.commands)),
        };
        if kept.len() == KEPT_PROJECTS {
            kept.remove(0);
        }
        kept.push((tree, project.clone()));
        Ok(project)
    }

    fn key(&self, commit: &CommitId, command: &Command) -> Result<CacheKey> {
        Ok((self.repository.tree(commit)?, command.clone()))
    }

    /// The `nth` run of a test command on the commit's files, from 0. No words run only set-up.
    pub fn run(&self, commit: &CommitId, command: &Command, nth: usize) -> Result<Rc<TestRun>> {
        self.run_watching(commit, command, nth, &[])
    }

    /// Like [`Self::run`], and notes which of the `watched` files the run rewrites.
    pub fn run_watching(
        &self,
        commit: &CommitId,
        command: &Command,
        nth: usize,
        watched: &[String],
    ) -> Result<Rc<TestRun>> {
        let mut known = self.runs.borrow_mut();
        let runs = known.entry(self.key(commit, command)?).or_default();
        if runs.is_empty() {
            let recalled = self.recalled(commit, command)?.filter(|run| run.fault.is_none());
            runs.extend(recalled.cloned().map(Rc::new));
        }
        while runs.len() <= nth {
            let (run, took_ms) = self.timed(|| self.run_anew(commit, command, watched))?;
            self.took_ms.borrow_mut().insert(self.key(commit, command)?, took_ms);
            runs.push(Rc::new(run));
        }
        Ok(runs[nth].clone())
    }

    fn run_anew(
        &self,
        commit: &CommitId,
        command: &Command,
        watched: &[String],
    ) -> Result<TestRun> {
        let project = self.project(commit)?;
        if command.is_empty() && project.with_setup(&command.folder).is_empty() {
            return Ok(TestRun::default());
        }
        let checkout = self.checkout(commit)?;
        let revisions = || -> Option<Vec<String>> {
            watched.iter().map(|path| Some(checkout.read(path).ok()?.revision)).collect()
        };
        let before = revisions();
        let failure = self.prepare(&checkout, commit, command)?;
        let mut run = failure
            .map_or_else(|| Site::new(&checkout, &project.files).test_in(&project, command), Ok)?;
        // Only git can tell of a file that cannot be read, but it looks at every other one too.
        if before.is_none() || before != revisions() {
            run.rewritten = self.repository.status(&checkout)?;
            run.rewritten.retain(|path| watched.contains(path));
        }
        Ok(run)
    }

    /// What a linter makes of the commit.
    pub fn linted(&self, commit: &CommitId, lint: &Command) -> Result<Rc<LintRun>> {
        let key = self.key(commit, lint)?;
        if let Some(known) = self.lints.borrow().get(&key) {
            return Ok(known.clone());
        }
        let linted = Rc::new(match self.recall(&self.earlier.lints, commit, lint)? {
            Some(linted) if linted.fault.is_none() => linted.clone(),
            _ => self.timed(|| self.lint_in(&self.checkout(commit)?, commit, lint))?.0,
        });
        self.lints.borrow_mut().insert(key, linted.clone());
        Ok(linted)
    }

    fn lint_in(&self, checkout: &Worktree, commit: &CommitId, lint: &Command) -> Result<LintRun> {
        let project = self.project(commit)?;
        let site = Site::new(checkout, &project.files);
        let failure = self.prepare(checkout, commit, lint)?;
        let mut run = failure.map_or_else(|| site.run(lint), Ok)?;
        let blob = |bytes: &[u8]| Blob {
            id: String::new(),
            text: Some(String::from_utf8_lossy(bytes).into_owned()),
        };
        let mut rewrites = Vec::new();
        for path in self.repository.status(checkout)? {
            if let Some(old) = self.repository.blob(commit, &path)? {
                let held_out = self.vault.text(&path, &old).map(|text| blob(text.as_bytes()));
                let new = checkout.read(&path).ok().map(|file| blob(&file.content));
                if held_out.is_none() || held_out != new {
                    rewrites.push(Change { path, old: held_out.or(Some(blob(&old))), new });
                }
            }
        }
        if run.fault.is_none()
            && !run.succeeded()
            && let Some(whole) = site.lint_past_failures(lint)?
        {
            run = TestRun { exit: whole.exit.and(run.exit), ..whole };
        }
        Ok(LintRun::read(&run, &checkout.path(), project.files.paths(), &rewrites))
    }

    /// A clean checkout in which set-up has run for the commands of `folder`.
    pub fn ready_checkout(&self, commit: &CommitId, folder: &str) -> Result<Worktree> {
        let checkout = self.checkout(commit)?;
        let failure = self.prepare(&checkout, commit, &Command::new(folder, Words::default()))?;
        match failure.and_then(|failure| failure.fault) {
            Some(fault) => Err(Error::Unavailable(fault)),
            None => Ok(checkout),
        }
    }

    /// Runs the set-ups that the command needs, unless they have run here for the manifests of
    /// `commit`. Returns the failure of one that it relies on.
    pub fn prepare(
        &self,
        worktree: &Worktree,
        commit: &CommitId,
        command: &Command,
    ) -> Result<Option<TestRun>> {
        setup::prepare(self.repository, worktree, &*self.project(commit)?, command)
    }
}
