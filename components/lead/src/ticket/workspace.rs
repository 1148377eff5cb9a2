//! A dev ticket's files as commits, and what must be remembered of them across rounds and crashes.

use std::rc::Rc;

use deepwork_proof::gates::Remedy;
use deepwork_proof::paths::covers;
use deepwork_sdk::Result;
use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::{Change, Picked, Repository};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::fingerprint;
use deepwork_sdk::options::Isolation;
use serde::{Deserialize, Serialize};

use super::handles::Handles;
use super::held_out::HeldOutTests;
use crate::error::required;
use crate::git;

const STATE_KEY: &str = "lead";
const MESSAGE: &str = "Keep work in progress";

/// Stored, so its keys stay as they are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkspaceState {
    /// What `tests` and `work` stand on.
    base: CommitId,
    /// The base plus the changes of the `tests` phase.
    pub tests: Option<CommitId>,
    /// What the card asked of those tests, once they were seen red or have come with it.
    pub red_for: Option<String>,
    /// What their author said of them.
    pub tests_summary: String,
    /// While `tests` runs: the code that it must not see, as a commit and its parent.
    shelf: Option<(CommitId, CommitId)>,
    work: Option<CommitId>,
    pub extra_files: Vec<ExtraFile>,
    /// The files that a gate refused.
    put_back: Vec<String>,
    #[serde(skip_serializing_if = "HeldOutTests::is_empty")]
    pub held_out: HeldOutTests,
    /// The fingerprint of the reasons that ended the last round, and what they call for.
    remedy: Option<(String, Remedy)>,
}

/// With `isolation=shared`, what tells this ticket's changes from its neighbours'.
pub struct Neighbours {
    pub own_files: Vec<String>,
    /// The changes that were there before this ticket started.
    found: Vec<Change>,
}

pub struct Workspace<'a> {
    pub handles: &'a Handles<'a>,
    pub repository: &'a Rc<Repository>,
    worktree: &'a Worktree,
    pub base: &'a CommitId,
    pub neighbours: Option<Neighbours>,
    pub state: WorkspaceState,
    /// The ticket's files at the last look, as a commit on the base.
    pub latest: CommitId,
}

impl<'a> Workspace<'a> {
    /// `files` are the card's.
    pub fn open(handles: &'a Handles<'a>, files: &[String]) -> Result<Self> {
        let Handles { job, worktree, .. } = handles;
        let repository = required(handles.repository.as_ref(), "a repository")?;
        let stored: Option<WorkspaceState> = handles.load(STATE_KEY)?;
        let base = required(job.base.as_ref(), "a base")?;
        repository.name_files(worktree, files)?;
        let mut neighbours = None;
        if job.options.isolation == Isolation::Shared {
            let found = repository.changes(base, &repository.snapshot(worktree, base, MESSAGE)?)?;
            neighbours = Some(Neighbours { own_files: files.to_vec(), found });
        }
        // The state is stored before any agent starts.
        let untouched =
            stored.is_none() && neighbours.is_none() && repository.head(worktree)? == **base;
        let state = stored.unwrap_or_default();
        let mut workspace =
            Self { handles, repository, worktree, base, neighbours, state, latest: base.clone() };
        if !untouched {
            workspace.latest = workspace.snapshot()?;
        }
        workspace.recall()?;
        workspace.secure()?;
        Ok(workspace)
    }

    /// Carries the state over to this round's base and files.
    fn recall(&mut self) -> Result<()> {
        let tests = self.rebased(self.state.tests.as_ref())?;
        let work = self.rebased(self.state.work.as_ref())?;
        if self.is_empty()? && self.state.shelf.is_none() {
            match work.filter(|_| self.neighbours.is_some()) {
                // Parked work was taken out of the shared worktree.
                Some(work) => {
                    self.put(&work)?;
                    self.latest = self.snapshot()?;
                }
                None => {
                    self.state =
                        WorkspaceState { base: self.base.clone(), ..WorkspaceState::default() };
                    return Ok(());
                }
            }
        }
        self.state.red_for = self.state.red_for.take().filter(|_| tests.is_some());
        self.state.tests = tests;
        self.state.base = self.base.clone();
        Ok(())
    }

    fn rebased(&self, commit: Option<&CommitId>) -> Result<Option<CommitId>> {
        let Some(commit) = commit else { return Ok(None) };
        if self.state.base == *self.base {
            return Ok(Some(commit.to_owned()));
        }
        Ok(match self.repository.pick(&self.state.base, commit, self.base) {
            Ok(Picked::Clean(picked)) => Some(CommitId(picked)),
            // No ref holds these commits, so git may have collected them.
            Ok(Picked::Conflicts(_)) | Err(deepwork_sdk::Error::NotFound(_)) => None,
            Err(error) => return Err(error),
        })
    }

    /// The base plus the changes of the `tests` phase, if there were any.
    pub fn tests(&self) -> &CommitId {
        self.state.tests.as_ref().unwrap_or(self.base)
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.repository.tree(&self.latest)? == self.repository.tree(self.base)?)
    }

    /// Takes the files as they are now, and secures them.
    pub fn save(&mut self) -> Result<()> {
        self.latest = self.snapshot()?;
        self.secure()
    }

    /// Makes the files of the last look, and the state, safe from a crash.
    fn secure(&mut self) -> Result<()> {
        if self.neighbours.is_none() && self.state.shelf.is_none() && !self.is_empty()? {
            self.repository.keep(self.worktree, &self.latest)?;
        }
        self.state.work = Some(self.latest.clone());
        self.store_state()
    }

    pub fn store_state(&self) -> Result<()> {
        self.handles.store(STATE_KEY, &self.state)
    }

    fn snapshot(&self) -> Result<CommitId> {
        let all = CommitId(self.repository.snapshot(self.worktree, self.base, MESSAGE)?);
        let Some(neighbours) = &self.neighbours else { return Ok(all) };
        let landed = self.paths(self.base, &CommitId(self.repository.head(self.worktree)?))?;
        let is_own = |change: &Change| {
            let is_theirs = covers(&self.handles.job.others_files, &change.path)
                || neighbours.found.contains(change)
                || landed.contains(&change.path);
            let declared = self.state.extra_files.iter().any(|extra| extra.path == change.path);
            let held_out = self.state.held_out.paths().contains(&change.path);
            covers(&neighbours.own_files, &change.path) || declared || held_out || !is_theirs
        };
        let own = self.repository.changes(self.base, &all)?.into_iter().filter(is_own);
        self.compose(self.base, &all, &Vec::from_iter(own.map(|change| change.path)))
    }

    /// Why git would not store those of the ticket's files that the last look lacks.
    pub fn refused(&self) -> Result<Vec<String>> {
        let is_own = |path: &str| {
            self.neighbours.as_ref().is_none_or(|it| covers(&it.own_files, path))
                || self.state.extra_files.iter().any(|extra| extra.path == path)
        };
        let own =
            self.repository.refused(self.worktree)?.into_iter().filter(|(path, _)| is_own(path));
        Ok(own.map(|(path, cause)| format!("git refuses `{path}`: {cause}")).collect())
    }

    pub fn paths(&self, from: &CommitId, to: &CommitId) -> Result<Vec<String>> {
        git::paths(self.repository, from, to)
    }

    /// `parent`, with `paths` as they are in `source`.
    pub fn compose(
        &self,
        parent: &CommitId,
        source: &CommitId,
        paths: &[String],
    ) -> Result<CommitId> {
        self.repository.compose(parent, &git::taken_from(source, paths), MESSAGE).map(CommitId)
    }

    /// Makes the ticket's files those of `commit`.
    fn put(&mut self, commit: &CommitId) -> Result<()> {
        let paths = self.paths(&self.latest, commit)?;
        if !paths.is_empty() {
            self.repository.restore(self.worktree, commit, &paths)?;
        }
        self.latest = commit.to_owned();
        Ok(())
    }

    pub fn store_remedy(&mut self, reasons: &[String], remedy: Remedy) -> Result<()> {
        self.state.remedy = Some((fingerprint("", "", reasons), remedy));
        self.store_state()
    }

    pub fn stored_remedy(&self, reasons: &[String]) -> Option<Remedy> {
        let (stored_for, remedy) = self.state.remedy.as_ref()?;
        (*stored_for == fingerprint("", "", reasons)).then_some(*remedy)
    }

    /// Has the next phase start without the changes to `files`.
    pub fn refuse(&mut self, files: &[String]) -> Result<()> {
        self.state.put_back = files.to_vec();
        self.store_state()
    }

    /// Undoes the changes that a gate refused: to the tests if those are red, else to the base.
    pub fn put_back(&mut self) -> Result<Vec<String>> {
        let paths = std::mem::take(&mut self.state.put_back);
        if !paths.is_empty() {
            if let (Some(tests), None) = (&self.state.tests, &self.state.red_for) {
                self.state.tests = Some(self.compose(tests, self.base, &paths)?);
            }
            let source = self.tests();
            self.repository.restore(self.worktree, source, &paths)?;
            self.save()?;
        }
        Ok(paths)
    }

    /// Takes the code out of the worktree, so that what is left after the phase is tests alone.
    pub fn begin_tests(&mut self) -> Result<()> {
        self.state.red_for = None;
        // With a shelf, a crash interrupted this phase, and the worktree holds its draft.
        if self.state.shelf.is_some() {
            return self.store_state();
        }
        let (tests, work) = (self.tests().clone(), self.latest.clone());
        let code = self.paths(&tests, &work)?;
        if !code.is_empty() {
            self.put(&tests)?;
            if self.neighbours.is_none() {
                // The branch goes on holding the code, in its history.
                self.repository.keep(self.worktree, &self.compose(&work, &tests, &code)?)?;
            }
        }
        self.state.shelf = Some((work, tests));
        self.store_state()
    }

    /// Records the tests, and brings the code back as far as it still applies.
    pub fn end_tests(&mut self) -> Result<()> {
        self.latest = self.snapshot()?;
        let tests = self.latest.clone();
        if let Some((work, old_tests)) = self.state.shelf.take() {
            let mut code = self.paths(&old_tests, &work)?;
            if !code.is_empty() {
                let merged = match self.repository.pick(&old_tests, &work, &tests)? {
                    Picked::Clean(merged) => CommitId(merged),
                    Picked::Conflicts(_) => {
                        let rewritten = self.paths(&old_tests, &tests)?;
                        code.retain(|path| !rewritten.contains(path));
                        self.compose(&tests, &work, &code)?
                    }
                };
                self.put(&merged)?;
                self.latest = self.snapshot()?;
            }
        }
        self.state.tests = Some(tests);
        self.secure()
    }

    /// Forgets all that was done for the ticket.
    pub fn discard(&mut self) -> Result<()> {
        self.put(self.base)?;
        self.state = WorkspaceState { base: self.base.clone(), ..WorkspaceState::default() };
        self.store_state()
    }

    /// Returns the work, and takes it out of a worktree that other tickets use.
    pub fn park(&mut self) -> Result<Option<CommitId>> {
        self.save()?;
        let work = (!self.is_empty()?).then(|| self.latest.clone());
        if self.neighbours.is_some() {
            self.put(self.base)?;
        }
        Ok(work)
    }
}
