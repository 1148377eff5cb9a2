//! A dev ticket's files as commits, and what must be remembered of them across rounds and crashes.

use deepwork_proof::paths::covers;
use deepwork_sdk::Result;
use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::{Change, Picked, Repository, Source};
use deepwork_sdk::host::state::Scope;
use serde::{Deserialize, Serialize};

const MEMORY: &str = "lead";
const MESSAGE: &str = "Keep work in progress";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// What `tests` and `work` stand on.
    base: String,
    /// The base plus the changes of the `tests` phase.
    pub tests: Option<String>,
    /// What the card asked of those tests, once they were seen red.
    pub red_for: Option<String>,
    /// While `tests` runs: the code that it must not see, as a commit and its parent.
    shelf: Option<(String, String)>,
    work: Option<String>,
    pub extra_files: Vec<ExtraFile>,
    /// The files that a gate refused.
    pub put_back: Vec<String>,
}

/// With `isolation=shared`, what tells this ticket's changes from its neighbours'.
pub struct Neighbours<'a> {
    pub own_files: Vec<String>,
    pub their_files: &'a [String],
    /// The changes that were there before this ticket started.
    pub found: Vec<Change>,
}

pub struct Workspace<'a> {
    repository: &'a Repository,
    worktree: &'a Worktree,
    scope: &'a Scope,
    base: &'a str,
    pub neighbours: Option<Neighbours<'a>>,
    pub memory: Memory,
    /// The ticket's files at the last look, as a commit on the base.
    pub latest: String,
}

impl<'a> Workspace<'a> {
    pub fn open(
        repository: &'a Repository,
        worktree: &'a Worktree,
        scope: &'a Scope,
        base: &'a str,
        mut neighbours: Option<Neighbours<'a>>,
    ) -> Result<Self> {
        if let Some(neighbours) = &mut neighbours {
            neighbours.found =
                repository.changes(base, &repository.snapshot(worktree, base, MESSAGE)?)?;
        }
        let stored = scope.get(MEMORY)?.map(|document| serde_json::from_str(&document.value));
        // The memory is stored before any agent starts.
        let untouched =
            stored.is_none() && neighbours.is_none() && repository.head(worktree)? == base;
        let memory = stored.transpose()?.unwrap_or_default();
        let mut workspace =
            Self { repository, worktree, scope, base, neighbours, memory, latest: String::new() };
        workspace.latest = if untouched { base.into() } else { workspace.snapshot()? };
        workspace.recall()?;
        workspace.secure()?;
        Ok(workspace)
    }

    /// Carries the memory over to this round's base and files.
    fn recall(&mut self) -> Result<()> {
        let (tests, work) = (
            self.rebased(self.memory.tests.as_deref())?,
            self.rebased(self.memory.work.as_deref())?,
        );
        if self.is_empty()? && self.memory.shelf.is_none() {
            match work.filter(|_| self.neighbours.is_some()) {
                // Parked work was taken out of the shared worktree.
                Some(work) => {
                    self.put(&work)?;
                    self.latest = self.snapshot()?;
                }
                None => {
                    self.memory = Memory { base: self.base.into(), ..Memory::default() };
                    return Ok(());
                }
            }
        }
        self.memory.red_for = self.memory.red_for.take().filter(|_| tests.is_some());
        self.memory.tests = tests;
        self.memory.base = self.base.into();
        Ok(())
    }

    fn rebased(&self, commit: Option<&str>) -> Result<Option<String>> {
        let Some(commit) = commit else { return Ok(None) };
        if self.memory.base == self.base {
            return Ok(Some(commit.to_owned()));
        }
        Ok(match self.repository.pick(&self.memory.base, commit, self.base) {
            Ok(Picked::Clean(picked)) => Some(picked),
            // No ref holds these commits, so git may have collected them.
            Ok(Picked::Conflicts(_)) | Err(deepwork_sdk::Error::NotFound(_)) => None,
            Err(error) => return Err(error),
        })
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.repository.tree(&self.latest)? == self.repository.tree(self.base)?)
    }

    /// Takes the files as they are now, and secures them.
    pub fn save(&mut self) -> Result<()> {
        self.latest = self.snapshot()?;
        self.secure()
    }

    /// Makes the files of the last look, and the memory, safe from a crash.
    fn secure(&mut self) -> Result<()> {
        if self.neighbours.is_none() && self.memory.shelf.is_none() && !self.is_empty()? {
            self.repository.keep(self.worktree, &self.latest)?;
        }
        self.memory.work = Some(self.latest.clone());
        self.remember()
    }

    pub fn remember(&self) -> Result<()> {
        self.scope.put(MEMORY, &serde_json::to_string(&self.memory)?)
    }

    fn snapshot(&self) -> Result<String> {
        let all = self.repository.snapshot(self.worktree, self.base, MESSAGE)?;
        let Some(neighbours) = &self.neighbours else { return Ok(all) };
        let landed = self.paths(self.base, &self.repository.head(self.worktree)?)?;
        let is_own = |change: &Change| {
            let is_theirs = covers(neighbours.their_files, &change.path)
                || neighbours.found.contains(change)
                || landed.contains(&change.path);
            let declared = self.memory.extra_files.iter().any(|extra| extra.path == change.path);
            covers(&neighbours.own_files, &change.path) || declared || !is_theirs
        };
        let own = self.repository.changes(self.base, &all)?.into_iter().filter(is_own);
        self.compose(self.base, &all, own.map(|change| change.path))
    }

    /// Why git would not store those of the ticket's files that the last look lacks.
    pub fn refused(&self) -> Result<Vec<String>> {
        let is_own = |path: &str| {
            self.neighbours.as_ref().is_none_or(|it| covers(&it.own_files, path))
                || self.memory.extra_files.iter().any(|extra| extra.path == path)
        };
        let own =
            self.repository.refused(self.worktree)?.into_iter().filter(|(path, _)| is_own(path));
        Ok(own.map(|(path, cause)| format!("git refuses `{path}`: {cause}")).collect())
    }

    pub fn paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        Ok(self.repository.changes(from, to)?.into_iter().map(|change| change.path).collect())
    }

    /// `parent`, with `paths` as they are in `source`.
    pub fn compose(
        &self,
        parent: &str,
        source: &str,
        paths: impl IntoIterator<Item = String>,
    ) -> Result<String> {
        let files: Vec<_> =
            paths.into_iter().map(|path| (path, Source::TakenFrom(source.into()))).collect();
        self.repository.compose(parent, &files, MESSAGE)
    }

    /// Makes the ticket's files those of `commit`.
    fn put(&mut self, commit: &str) -> Result<()> {
        let paths = self.paths(&self.latest, commit)?;
        if !paths.is_empty() {
            self.repository.restore(self.worktree, commit, &paths)?;
        }
        self.latest = commit.to_owned();
        Ok(())
    }

    /// Undoes the changes that a gate refused: to the tests if those are red, else to the base.
    pub fn put_back(&mut self) -> Result<Vec<String>> {
        let paths = std::mem::take(&mut self.memory.put_back);
        if !paths.is_empty() {
            if let (Some(tests), None) = (&self.memory.tests, &self.memory.red_for) {
                self.memory.tests = Some(self.compose(tests, self.base, paths.clone())?);
            }
            let source = self.memory.tests.as_deref().unwrap_or(self.base);
            self.repository.restore(self.worktree, source, &paths)?;
            self.save()?;
        }
        Ok(paths)
    }

    /// Takes the code out of the worktree, so that what is left after the phase is tests alone.
    pub fn begin_tests(&mut self) -> Result<()> {
        self.memory.red_for = None;
        // With a shelf, a crash interrupted this phase, and the worktree holds its draft.
        if self.memory.shelf.is_some() {
            return self.remember();
        }
        let (tests, work) =
            (self.memory.tests.clone().unwrap_or_else(|| self.base.into()), self.latest.clone());
        let code = self.paths(&tests, &work)?;
        if !code.is_empty() {
            self.put(&tests)?;
            if self.neighbours.is_none() {
                // The branch goes on holding the code, in its history.
                self.repository.keep(self.worktree, &self.compose(&work, &tests, code)?)?;
            }
        }
        self.memory.shelf = Some((work, tests));
        self.remember()
    }

    /// Records the tests, and brings the code back as far as it still applies.
    pub fn end_tests(&mut self) -> Result<()> {
        self.latest = self.snapshot()?;
        let tests = self.latest.clone();
        if let Some((work, old_tests)) = self.memory.shelf.take() {
            let mut code = self.paths(&old_tests, &work)?;
            if !code.is_empty() {
                let merged = match self.repository.pick(&old_tests, &work, &tests)? {
                    Picked::Clean(merged) => merged,
                    Picked::Conflicts(_) => {
                        let rewritten = self.paths(&old_tests, &tests)?;
                        code.retain(|path| !rewritten.contains(path));
                        self.compose(&tests, &work, code)?
                    }
                };
                self.put(&merged)?;
                self.latest = self.snapshot()?;
            }
        }
        self.memory.tests = Some(tests);
        self.secure()
    }

    /// Returns the work, and takes it out of a worktree that other tickets use.
    pub fn park(&mut self) -> Result<Option<String>> {
        self.save()?;
        let work = (!self.is_empty()?).then(|| self.latest.clone());
        if self.neighbours.is_some() {
            self.put(self.base)?;
        }
        Ok(work)
    }
}
