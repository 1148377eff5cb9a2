//! The branches and worktrees that tickets work in. No step here drops work: it is on a branch
//! before any file is removed or overwritten.

use deepwork_proof::paths::covers;
use deepwork_sdk::jobs::{Outcome, TicketReport};
use deepwork_sdk::options::Isolation;
use deepwork_sdk::{Error, Result};

use crate::effects::{Branch, Picked};
use crate::memory::Record;

use crate::run::Run;

/// How the suffix starts of a branch with changes that belong to no ticket.
pub const UNCOMMITTED_STEM: &str = "uncommitted-";
const UNCOMMITTED: &str = "Keep uncommitted changes";

/// What follows the run branch's name in a ticket's.
pub fn suffix(key: &str) -> String {
    key.to_ascii_lowercase()
}

impl Run<'_> {
    /// Whether tickets work in the run's own worktree.
    pub fn shares_worktree(&self) -> bool {
        self.is_dev() && self.job.options.isolation == Isolation::Shared
    }

    /// Where the run branch points.
    pub fn tip(&self) -> Result<String> {
        self.host.tip(Branch::Run)?.ok_or_else(|| {
            let name = self.progress.branch.as_deref().unwrap_or_default();
            Error::NotFound(match &self.progress.gone {
                Some(how) => format!("the branch {name} was {how}; start a new run"),
                None => format!(
                    "the branch {name} is missing; bring it back with `git branch {name} COMMIT` \
                     (it last had {}), or start a new run",
                    self.progress.synced
                ),
            })
        })
    }

    /// Where the run branch points, if there is one.
    pub fn head(&self) -> Result<Option<String>> {
        if self.progress.branch.is_some() { self.host.tip(Branch::Run) } else { Ok(None) }
    }

    pub fn side_name(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.progress.branch.as_deref().unwrap_or_default())
    }

    /// Whether the run branch holds `commit`.
    pub fn contains(&self, commit: &str) -> Result<bool> {
        let Some(tip) = self.head()? else { return Ok(false) };
        self.descends(&tip, commit)
    }

    /// Whether `commit` is `ancestor` or comes after it.
    pub fn descends(&self, commit: &str, ancestor: &str) -> Result<bool> {
        match self.host.merge_base(ancestor, commit) {
            Err(Error::NotFound(_)) => Ok(false),
            base => Ok(base? == ancestor),
        }
    }

    /// Gets a ticket's worktree ready on `tip`, with its earlier work where that still applies.
    pub fn set_out(
        &self,
        key: &str,
        files: &[String],
        record: &mut Record,
        tip: &str,
    ) -> Result<()> {
        let suffix = suffix(key);
        let side = Branch::Side(&suffix);
        let work = self.rebase(key, record, tip)?;
        match (work, self.shares_worktree()) {
            (None, false) => self.host.move_to(side, None, tip),
            (Some(work), true) => {
                let mut paths = self.host.changed_paths(tip, &work)?;
                paths.retain(|path| covers(files, path));
                self.restore(&work, &paths)
            }
            _ => Ok(()),
        }
    }

    /// Moves a ticket's branch, if it has one, onto `tip`, and returns where it points then.
    fn rebase(&self, key: &str, record: &mut Record, tip: &str) -> Result<Option<String>> {
        let suffix = suffix(key);
        let side = Branch::Side(&suffix);
        if self.host.tip(side)?.is_some() {
            self.host.close(&suffix)?;
        }
        let Some(old) = self.host.tip(side)? else { return Ok(None) };
        let base = self.host.merge_base(&old, tip)?;
        if base == tip {
            return Ok(Some(old));
        }
        let picked = if base == old {
            Picked::Clean(tip.into())
        } else {
            self.host.pick(&base, &old, tip)?
        };
        let new = match picked {
            Picked::Clean(commit) => commit,
            Picked::Conflicts(_) => {
                record.earlier_work =
                    Some(self.keep(&format!("{suffix}-r"), record.round, &old)?);
                record.save(self.host, key)?;
                tip.to_owned()
            }
        };
        self.host.move_to(side, Some(&old), &new)?;
        Ok(Some(new))
    }

    /// A lead takes rejected work out of a shared worktree, and reports it as a commit.
    pub fn keep_reported(&self, key: &str, report: &TicketReport) -> Result<()> {
        let rejected = !matches!(report.outcome, Outcome::Verified | Outcome::Accepted);
        let Some(work) = report.commit.as_ref().filter(|_| rejected && self.shares_worktree())
        else {
            return Ok(());
        };
        let base = self.host.merge_base(work, &self.tip()?)?;
        self.add_to_branch(key, &base, work, &self.host.changed_paths(&base, work)?)
    }

    /// Puts the work of a ticket that did not land on its branch, and frees its worktree. In a
    /// shared worktree that is what its `files` cover; what `others` cover stays there.
    pub fn set_aside(&self, key: &str, files: &[String], others: &[String]) -> Result<()> {
        if !self.shares_worktree() {
            let suffix = suffix(key);
            let exists = self.host.tip(Branch::Side(&suffix))?.is_some();
            return if exists { self.host.close(&suffix) } else { Ok(()) };
        }
        let tip = self.tip()?;
        let snapshot = self.host.snapshot(&tip, UNCOMMITTED)?;
        let mut paths = self.host.changed_paths(&tip, &snapshot)?;
        paths.retain(|path| !covers(others, path));
        let own: Vec<_> = paths.iter().filter(|path| covers(files, path)).cloned().collect();
        self.add_to_branch(key, &tip, &snapshot, &own)?;
        // Left there, changes that no card covers would fail the next ticket's Scope gate.
        if own.len() < paths.len() {
            self.keep_uncommitted(&snapshot)?;
        }
        self.restore(&tip, &paths)
    }

    /// Commits `paths` as they are in `source` on a ticket's branch, which starts at `base`.
    fn add_to_branch(&self, key: &str, base: &str, source: &str, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (suffix, message) = (suffix(key), format!("Keep the unfinished work of {key}"));
        let old = self.host.tip(Branch::Side(&suffix))?;
        let work = self.host.compose(old.as_deref().unwrap_or(base), source, paths, &message)?;
        self.host.move_to(Branch::Side(&suffix), old.as_deref(), &work)
    }

    /// Makes `paths` of the run's worktree what they are in `commit`.
    pub fn restore(&self, commit: &str, paths: &[String]) -> Result<()> {
        if paths.is_empty() { Ok(()) } else { self.host.restore(commit, paths) }
    }

    /// Brings the run's worktree up to the run branch. Changes that are neither's, such as a
    /// person's, go on a branch of their own.
    pub fn sync_worktree(&mut self) -> Result<()> {
        if self.progress.branch.is_none() {
            return Ok(());
        }
        let tip = self.tip()?;
        if tip == self.progress.synced && !self.shares_worktree() {
            return Ok(());
        }
        match self.reset_worktree(&tip) {
            // A person has taken it over, and no ticket needs it.
            Err(Error::Conflict(why)) if !self.shares_worktree() => self.host.say(&why),
            other => other?,
        }
        self.progress.synced = tip;
        self.save()
    }

    fn reset_worktree(&self, tip: &str) -> Result<()> {
        let snapshot = self.host.snapshot(&self.progress.synced, UNCOMMITTED)?;
        let unlike_tip = self.host.changed_paths(tip, &snapshot)?;
        let edited = self.host.changed_paths(&self.progress.synced, &snapshot)?;
        if edited.iter().any(|path| unlike_tip.binary_search(path).is_ok()) {
            self.keep_uncommitted(&snapshot)?;
        }
        self.host.reset(tip)
    }

    fn keep_uncommitted(&self, snapshot: &str) -> Result<()> {
        let name = self.keep(UNCOMMITTED_STEM, 1, snapshot)?;
        self.host.say(&format!("uncommitted changes in the run's worktree are kept on {name}"));
        Ok(())
    }

    /// Points the first free branch `<stem><number>` at `commit`, and returns its name.
    fn keep(&self, stem: &str, mut number: u32, commit: &str) -> Result<String> {
        loop {
            let suffix = format!("{stem}{number}");
            match self.host.tip(Branch::Side(&suffix))? {
                Some(other) if other != commit => number += 1,
                Some(_) => return Ok(self.side_name(&suffix)),
                None => self.host.move_to(Branch::Side(&suffix), None, commit)?,
            }
        }
    }
}
