//! The branches and worktrees that tickets work in. No step here drops work: it is on a branch
//! before any file is removed or overwritten.

use deepwork_proof::paths::covers;
use deepwork_sdk::ids::{BranchName, CommitId, Key};
use deepwork_sdk::jobs::TicketReport;
use deepwork_sdk::{Error, Result};

use super::run_branch::{RunBranch, ticket_suffix};
use crate::host::{Branch, Edit, Git, Lane};
use crate::state::{RunState, TicketState};

/// How the suffix starts of a branch with changes that belong to no ticket.
pub const UNCOMMITTED_STEM: &str = "uncommitted-";
const UNCOMMITTED: &str = "Keep uncommitted changes";

pub struct Worktrees<'a> {
    git: &'a dyn Git,
    branch: RunBranch<'a>,
    state: &'a RunState,
    shared: bool,
}

impl<'a> Worktrees<'a> {
    pub fn of(branch: RunBranch<'a>, state: &'a RunState) -> Self {
        Self { git: branch.git, branch, state, shared: branch.is_shared(state) }
    }

    /// Gets a ticket's worktree ready on its base, with its earlier work where that still applies.
    pub fn prepare(&self, stored: &mut TicketState, files: &[String]) -> Result<()> {
        let Some(base) = &stored.base.clone() else { return Ok(()) };
        match (self.rebase(stored, base)?, self.shared) {
            (None, false) => self.git.move_to(Branch::Side(&ticket_suffix(stored.key)), None, base),
            (Some(work), true) => {
                let mut paths = self.git.changed_paths(base, &work)?;
                paths.retain(|path| covers(files, path));
                self.restore(&work, &paths)
            }
            _ => Ok(()),
        }
    }

    /// Moves a ticket's branch, if it has one, onto `tip`, and returns where it points then.
    fn rebase(&self, stored: &mut TicketState, tip: &CommitId) -> Result<Option<CommitId>> {
        let suffix = ticket_suffix(stored.key);
        self.close(&suffix)?;
        let Some(old) = self.git.tip(Branch::Side(&suffix))? else { return Ok(None) };
        let base = self.git.merge_base(&old, tip)?;
        if base == *tip {
            return Ok(Some(old));
        }
        let picked = if base == old { Ok(tip.clone()) } else { self.git.pick(&base, &old, tip)? };
        if picked.is_err() {
            stored.earlier_work = Some(self.keep(&format!("{suffix}-r"), stored.round, &old)?);
            self.branch.board.save_ticket(stored)?;
        }
        let new = picked.unwrap_or_else(|_| tip.clone());
        self.git.move_to(Branch::Side(&suffix), Some(&old), &new)?;
        Ok(Some(new))
    }

    /// Frees the worktree of a side branch, if there is such a branch.
    pub fn close(&self, suffix: &str) -> Result<()> {
        self.git.tip(Branch::Side(suffix))?.map_or(Ok(()), |_| self.git.close(suffix))
    }

    /// A lead takes rejected work out of a shared worktree, and reports it as a commit.
    pub fn keep_rejected(&self, key: Key, report: &TicketReport) -> Result<()> {
        let rejected = self.shared && !report.outcome.passes();
        let Some(work) = report.commit.as_ref().filter(|_| rejected) else { return Ok(()) };
        let base = self.git.merge_base(work, &self.branch.tip(self.state)?)?;
        self.commit_to(key, &base, work, &self.git.changed_paths(&base, work)?)
    }

    /// Puts the work of a ticket that did not land on its branch, and frees its worktree. In a
    /// shared worktree that is what its `files` cover; what `others` cover stays there.
    pub fn shelve(&self, key: Key, files: &[String], others: &[String]) -> Result<()> {
        if !self.shared {
            return self.close(&ticket_suffix(key));
        }
        let tip = self.branch.tip(self.state)?;
        let snapshot = self.git.snapshot(&tip, UNCOMMITTED)?;
        let mut paths = self.git.changed_paths(&tip, &snapshot)?;
        paths.retain(|path| !covers(others, path));
        let own: Vec<_> = paths.iter().filter(|path| covers(files, path)).cloned().collect();
        self.commit_to(key, &tip, &snapshot, &own)?;
        // Left there, changes that no card covers would fail the next ticket's Scope gate.
        if own.len() < paths.len() {
            self.keep_uncommitted(&snapshot)?;
        }
        self.restore(&tip, &paths)
    }

    /// Deals with every ticket in progress, whose lead is gone. One that has landed is done. The
    /// work of any other goes on its branch, and it gets `edit`.
    pub fn release_abandoned(&self, edit: &Edit) -> Result<()> {
        let (branch, board) = (self.branch, self.branch.board);
        let shared = self.shared && branch.tip(self.state).is_ok();
        if shared {
            // In any lane, since a person may have moved a ticket whose lead had just ended.
            for ticket in board.kanban.items()? {
                if let Some(report) = board.unhandled_report(&board.ticket_state(ticket.key)?)? {
                    self.keep_rejected(ticket.key, &report)?;
                }
            }
        }
        let mut cut_short = Vec::new();
        for ticket in board.items_in(Lane::InProgress)? {
            let stored = board.ticket_state(ticket.key)?;
            // Files that a ticket of an earlier round names may be another ticket's by now.
            let is_current = stored.started_in.is_none_or(|round| round == self.state.round);
            let wrote = is_current && stored.base.is_some() && stored.dispatched_card.is_some();
            if branch.has_landed(self.state, &stored)? {
                branch.mark_landed(&ticket, stored)?;
            } else {
                cut_short.push((ticket.key, (shared && wrote).then(|| ticket.card().files)));
            }
        }
        while let Some((key, files)) = cut_short.pop() {
            if let Some(files) = files {
                let others = cut_short.iter().filter_map(|(_, files)| files.clone()).flatten();
                self.shelve(key, &files, &others.collect::<Vec<_>>())?;
            }
            board.try_apply(key, edit.clone().only_from(Lane::InProgress))?;
        }
        Ok(())
    }

    /// Commits `paths` as they are in `from` on a ticket's branch, which starts at `at`.
    fn commit_to(&self, key: Key, at: &CommitId, from: &CommitId, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (suffix, message) = (ticket_suffix(key), format!("Keep the unfinished work of {key}"));
        let old = self.git.tip(Branch::Side(&suffix))?;
        let work = self.git.compose(old.as_ref().unwrap_or(at), from, paths, &message)?;
        self.git.move_to(Branch::Side(&suffix), old.as_ref(), &work)
    }

    /// Makes `paths` of the run's worktree what they are in `commit`.
    pub fn restore(&self, commit: &CommitId, paths: &[String]) -> Result<()> {
        if paths.is_empty() { Ok(()) } else { self.git.restore(commit, paths) }
    }

    fn reset(&self, tip: &CommitId) -> Result<()> {
        let snapshot = self.git.snapshot(&self.state.synced, UNCOMMITTED)?;
        let unlike_tip = self.git.changed_paths(tip, &snapshot)?;
        let edited = self.git.changed_paths(&self.state.synced, &snapshot)?;
        if edited.iter().any(|path| unlike_tip.binary_search(path).is_ok()) {
            self.keep_uncommitted(&snapshot)?;
        }
        self.git.reset(tip)
    }

    fn keep_uncommitted(&self, snapshot: &CommitId) -> Result<()> {
        let (user, name) = (self.branch.board.user, self.keep(UNCOMMITTED_STEM, 1, snapshot)?);
        user.say(&format!("uncommitted changes in the run's worktree are kept on {name}"));
        Ok(())
    }

    /// Points the first free branch `<stem><number>` at `commit`, and returns its name.
    fn keep(&self, stem: &str, mut number: u32, commit: &CommitId) -> Result<BranchName> {
        loop {
            let suffix = format!("{stem}{number}");
            match self.git.tip(Branch::Side(&suffix))? {
                Some(other) if other != *commit => number += 1,
                Some(_) => return Ok(self.state.side_branch(&suffix)),
                None => self.git.move_to(Branch::Side(&suffix), None, commit)?,
            }
        }
    }
}

/// Brings the run's worktree up to the run branch. Changes that are neither's, such as a
/// person's, go on a branch of their own.
pub fn sync_run_worktree(branch: RunBranch, state: &mut RunState) -> Result<()> {
    if state.branch.is_none() {
        return Ok(());
    }
    let (tip, worktrees) = (branch.tip(state)?, Worktrees::of(branch, state));
    if tip == state.synced && !worktrees.shared {
        return Ok(());
    }
    match worktrees.reset(&tip) {
        // A person has taken it over, and no ticket needs it.
        Err(Error::Conflict(why)) if !worktrees.shared => branch.board.user.say(&why),
        other => other?,
    }
    state.synced = tip;
    branch.board.save(state)
}
