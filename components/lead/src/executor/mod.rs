//! Runs the project's commands on commits, each time in a clean checkout, and keeps the results.
//!
//! [`Executor`] decides where a command runs, and whether it need run at all. [`commands`] runs it,
//! and hands what it left to `deepwork_proof::runners`.

pub mod commands;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use deepwork_proof::excerpt::around_failure;
use deepwork_proof::linters::LintRun;
use deepwork_proof::{Blob, Change, TestRun, detect};
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::Memo;
use deepwork_sdk::plan::{ByAgent, Commands, Words};
use deepwork_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

/// A larger memo would cost more than the run that it saves, and may not fit a document.
const MEMO_BYTES: usize = 2 << 20;

/// What decides a command's result: the tree, the set-up and its own words.
type CacheKey = (String, Words, Words);

#[derive(Default, Serialize, Deserialize)]
struct CachedRuns {
    runs: Vec<(CacheKey, TestRun)>,
    lints: Vec<(CacheKey, LintRun)>,
}

pub struct Executor<'a> {
    pub repository: &'a Repository,
    pub setup: Words,
    pub suite: Words,
    pub lint: Words,
    by_agent: &'a ByAgent,
    runs: RefCell<BTreeMap<CacheKey, Vec<Rc<TestRun>>>>,
    lints: RefCell<BTreeMap<CacheKey, Rc<LintRun>>>,
}

impl<'a> Executor<'a> {
    pub fn new(repository: &'a Repository, commands: &'a Commands) -> Self {
        Self {
            repository,
            setup: commands.setup.clone().unwrap_or_default(),
            suite: commands.suite.clone().unwrap_or_default(),
            lint: commands.lint.clone().unwrap_or_default(),
            by_agent: &commands.by_agent,
            runs: RefCell::default(),
            lints: RefCell::default(),
        }
    }

    /// Starts from the runs in an earlier job's [`Self::memo`].
    pub fn recalling(self, memo: Option<&str>) -> Self {
        let cached: CachedRuns =
            memo.and_then(|memo| serde_json::from_str(memo).ok()).unwrap_or_default();
        let runs = cached.runs.into_iter().map(|(key, run)| (key, vec![Rc::new(run)]));
        let lints = cached.lints.into_iter().map(|(key, linted)| (key, Rc::new(linted)));
        Self { runs: RefCell::new(runs.collect()), lints: RefCell::new(lints.collect()), ..self }
    }

    /// What the suite and the linter showed on these commits, for a later job.
    pub fn memo(&self, commits: &[&CommitId]) -> Result<Memo> {
        let mut cached = CachedRuns::default();
        for commit in commits {
            let key = self.key(commit, &self.suite)?;
            let runs = self.runs.borrow().get(&key).cloned().unwrap_or_default();
            let sound = runs.iter().filter(|run| run.fault.is_none());
            if let Some(run) = sound.min_by_key(|run| !run.is_clean()) {
                let output = around_failure(&run.output);
                cached.runs.push((key, TestRun { output, ..TestRun::clone(run) }));
            }
            let key = self.key(commit, &self.lint)?;
            if let Some(linted) = self.lints.borrow().get(&key).filter(|it| it.fault.is_none()) {
                let output = around_failure(&linted.output);
                cached.lints.push((key, LintRun { output, ..LintRun::clone(linted) }));
            }
        }
        Ok(Some(serde_json::to_string(&cached)?).filter(|memo| memo.len() <= MEMO_BYTES))
    }

    /// A fault may pass, as a registry's does, so the next attempt does not inherit it.
    pub fn forget_faults(&self) {
        self.runs.borrow_mut().values_mut().for_each(|runs| runs.retain(|run| run.fault.is_none()));
        self.lints.borrow_mut().retain(|_, linted| linted.fault.is_none());
    }

    fn key(&self, commit: &CommitId, words: &Words) -> Result<CacheKey> {
        Ok((self.repository.tree(commit)?, self.setup.clone(), words.clone()))
    }

    /// The `nth` run of a test command on the commit's files, from 0. No words run only set-up.
    pub fn run(&self, commit: &CommitId, words: &Words, nth: usize) -> Result<Rc<TestRun>> {
        self.run_watching(commit, words, nth, &[])
    }

    /// Like [`Self::run`], and notes which of the `watched` files the run rewrites.
    pub fn run_watching(
        &self,
        commit: &CommitId,
        words: &Words,
        nth: usize,
        watched: &[String],
    ) -> Result<Rc<TestRun>> {
        if words.is_empty() && self.setup.is_empty() {
            return Ok(Rc::default());
        }
        let mut known = self.runs.borrow_mut();
        let runs = known.entry(self.key(commit, words)?).or_default();
        while runs.len() <= nth {
            let checkout = self.repository.checkout(commit)?;
            let revisions = || -> Option<Vec<String>> {
                watched.iter().map(|path| Some(checkout.read(path).ok()?.revision)).collect()
            };
            let before = revisions();
            let failure = self.prepare(&checkout, commit)?;
            let mut run = failure.map_or_else(|| commands::test(&checkout, words), Ok)?;
            // Only git can tell of a file that cannot be read, but it looks at every other one too.
            if before.is_none() || before != revisions() {
                run.rewritten = self.repository.status(&checkout)?;
                run.rewritten.retain(|path| watched.contains(path));
            }
            runs.push(Rc::new(run));
        }
        Ok(runs[nth].clone())
    }

    /// What the linter makes of the commit.
    pub fn linted(&self, commit: &CommitId) -> Result<Rc<LintRun>> {
        let key = self.key(commit, &self.lint)?;
        if let Some(known) = self.lints.borrow().get(&key) {
            return Ok(known.clone());
        }
        let linted = Rc::new(self.lint_in(&self.repository.checkout(commit)?, commit)?);
        self.lints.borrow_mut().insert(key, linted.clone());
        Ok(linted)
    }

    fn lint_in(&self, checkout: &Worktree, commit: &CommitId) -> Result<LintRun> {
        let failure = self.prepare(checkout, commit)?;
        let mut run = failure.map_or_else(|| commands::run(checkout, &self.lint), Ok)?;
        let blob = |bytes: &[u8]| Blob {
            id: String::new(),
            text: Some(String::from_utf8_lossy(bytes).into_owned()),
        };
        let mut rewrites = Vec::new();
        for path in self.repository.status(checkout)? {
            if let Some(old) = self.repository.blob(commit, &path)? {
                let new = checkout.read(&path).ok().map(|file| blob(&file.content));
                rewrites.push(Change { path, old: Some(blob(&old)), new });
            }
        }
        if run.fault.is_none()
            && !run.succeeded()
            && let Some(whole) = commands::lint_past_failures(checkout, &self.lint)?
        {
            run = TestRun { exit: whole.exit.and(run.exit), ..whole };
        }
        Ok(LintRun::read(&run, &checkout.path(), &self.repository.files(commit)?, &rewrites))
    }

    /// Runs the suite and the linter on a commit of the user's, so that later checkouts start
    /// from what those fetch and build.
    pub fn warm_up(&self, commit: &CommitId) -> Result<Option<LintRun>> {
        if [&self.setup, &self.suite, &self.lint].iter().all(|words| words.is_empty()) {
            return Ok(None);
        }
        let checkout = self.repository.trusted_checkout(commit)?;
        if self.by_agent.setup {
            self.repository.distrust(&checkout)?;
        }
        let failure = self.prepare(&checkout, commit)?;
        if self.by_agent.checks {
            self.repository.distrust(&checkout)?;
        }
        let run = failure.map_or_else(|| commands::test(&checkout, &self.suite), Ok)?;
        let lints = run.fault.is_none() && !self.lint.is_empty();
        self.runs.borrow_mut().insert(self.key(commit, &self.suite)?, vec![Rc::new(run)]);
        lints.then(|| self.lint_in(&checkout, commit)).transpose()
    }

    /// A clean checkout in which set-up has run.
    pub fn ready_checkout(&self, commit: &CommitId) -> Result<Worktree> {
        let checkout = self.repository.checkout(commit)?;
        match self.prepare(&checkout, commit)?.and_then(|failure| failure.fault) {
            Some(fault) => Err(Error::Unavailable(fault)),
            None => Ok(checkout),
        }
    }

    /// Runs set-up unless it has run here for the manifests of `commit`. Returns its failure.
    pub fn prepare(&self, worktree: &Worktree, commit: &CommitId) -> Result<Option<TestRun>> {
        if self.setup.is_empty() {
            return Ok(None);
        }
        let stamp = self.stamp(commit)?;
        if self.repository.prepared(worktree)?.as_ref() == Some(&stamp) {
            return Ok(None);
        }
        // Most set-up only adds, and would leave what another commit installed.
        self.repository.clear_prepared(worktree)?;
        let failure = commands::set_up(worktree, &self.setup)?;
        self.repository.mark_prepared(worktree, if failure.is_none() { &stamp } else { "" })?;
        // A reset will undo what set-up did to tracked files, such as a lock file.
        if !self.repository.status(worktree)?.is_empty() {
            self.repository.mark_prepared(worktree, "")?;
        }
        Ok(failure)
    }

    /// Stamps are compared only within one build of the lead, so any hash will do.
    fn stamp(&self, commit: &CommitId) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        self.setup.hash(&mut hasher);
        for path in self.repository.files(commit)? {
            if detect::affects_setup(&path, &self.setup) {
                (self.repository.blob(commit, &path)?, path).hash(&mut hasher);
            }
        }
        Ok(format!("{:016x}", hasher.finish()))
    }
}
