//! Commits as `git commit` would. The hooks run confined, against a git directory of their own.
//!
//! The host reads nothing back from that but the message: what a hook changed is staged again
//! from the files.

use std::ffi::OsStr;
use std::path::PathBuf;

use cap_std::fs::Dir;
use git2::{Commit, Oid};

use super::hook_dir;
use super::working_copy::WorkingCopy;
use crate::contract::ids::CommitId;
use crate::fs::read_regular;
use crate::git::repo::{Hook, MESSAGE_LIMIT, PendingCommit, Repo, hooks, text, tree_paths};
use crate::git::worktree::{Pathspec, WorktreeDir, is_under, stage};
use crate::policy::Right;
use crate::{Error, Result};

const MESSAGE_FILE: &str = "COMMIT_EDITMSG";

/// How [`commit`] ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Committed {
    /// The new commit.
    Made(CommitId),
    /// The output of the hook that refused it.
    Rejected(String),
}

/// The hooks of one commit.
struct CommitHooks<'a> {
    copy: &'a WorkingCopy,
    hooks: Vec<Hook>,
    parent: &'a CommitId,
    /// What the commit holds.
    paths: Vec<PathBuf>,
    /// The hooks' own files in the worktree. They run as the parent commit has them.
    guarded: Vec<PathBuf>,
}

/// Like [`WorkingCopy::snapshot`], of `paths` alone, with hooks and signing.
pub async fn commit(
    copy: &WorkingCopy,
    parent: &CommitId,
    paths: Vec<String>,
    message: &str,
) -> Result<Committed> {
    let (repository, paths) = (&copy.repository, tree_paths(&paths)?);
    let (staged, message) = (paths.clone(), message.to_owned());
    let pending = copy.change(parent, move |repo, dir, parent| {
        let tree = stage(repo, dir, &parent.tree()?, Pathspec::only(&staged))?;
        match dir.refused.borrow().iter().find(|(path, _)| is_under(path, &staged)) {
            Some((path, cause)) => {
                Err(Error::Invalid(format!("git refuses `{}`: {cause}", path.display())))
            }
            None => PendingCommit::new(tree, vec![parent.id()], &message),
        }
    });
    let mut commit = pending.await?;
    let found = repository.with(Right::GitCommit, |repo, _| {
        Ok((hooks::of(repo, &hooks::COMMIT), hooks::in_checkout(repo)))
    });
    let (hooks, guarded) = found.await?;
    let hooks = CommitHooks { copy, hooks, parent, paths, guarded };
    if let Some(output) = hooks.run(&mut commit).await? {
        return Ok(Committed::Rejected(output));
    }
    commit.message = repository.worktrees.user.secrets.hide(&commit.message);
    let sign = repository.repo.config().await?.signs_commits();
    Ok(Committed::Made(commit.finish(&repository.repo, sign).await?))
}

impl CommitHooks<'_> {
    /// Lets the hooks amend `commit`. If one refuses it, returns its output.
    async fn run(&self, commit: &mut PendingCommit) -> Result<Option<String>> {
        if self.hooks.is_empty() {
            return Ok(None);
        }
        let (edited, tree) = (self.swap_own_files(None).await?, commit.tree);
        let outcome = match self.try_once(commit).await {
            // A formatter fails in order to say that it has rewritten files.
            Ok(Some(_)) if commit.tree != tree => self.try_once(commit).await,
            outcome => outcome,
        };
        self.swap_own_files(Some(edited)).await?;
        outcome
    }

    async fn try_once(&self, commit: &mut PendingCommit) -> Result<Option<String>> {
        let tree = commit.tree;
        let prepare = self.copy.change(self.parent, move |repo, dir, at| {
            hook_dir::create(repo, dir, dir.branch(), at.id(), tree)
        });
        let private = prepare.await?;
        let message = private.path().join(MESSAGE_FILE);
        let (prose, trailers) = split_trailers(&commit.message);
        std::fs::write(&message, prose)?;
        let mut refusal = None;
        for hook in &self.hooks {
            let args: &[&OsStr] = match hook.event {
                "prepare-commit-msg" => &[message.as_ref(), "message".as_ref()],
                "commit-msg" => &[message.as_ref()],
                _ => &[],
            };
            let process = hook.process(self.copy.worktree.root(), private.path(), args);
            let output =
                self.copy.repository.sandbox.run(&self.copy.worktree.workspace(), process).await?;
            if !output.status.success() {
                refusal = Some(hook.refusal(&output));
                break;
            }
        }
        commit.tree = self.restage(tree).await?;
        if refusal.is_none() {
            let dir = Dir::open_ambient_dir(private.path(), cap_std::ambient_authority())?;
            let message = text(&read_regular(&dir, MESSAGE_FILE.as_ref(), MESSAGE_LIMIT as u64)?);
            *commit =
                PendingCommit::new(commit.tree, commit.parents.clone(), &join(&message, trailers))?;
        }
        Ok(refusal)
    }

    async fn restage(&self, tree: Oid) -> Result<Oid> {
        let (paths, guarded) = (self.paths.clone(), self.guarded.clone());
        let restage = move |repo: &Repo, dir: &mut WorktreeDir, _: Commit| {
            let within = Pathspec::only(&paths).except(&guarded);
            stage(repo, dir, &repo.find_tree(tree)?, within)
        };
        self.copy.change(self.parent, restage).await
    }

    /// Makes the hooks' own files those of `tree`, by default the parent's, and returns a tree
    /// that has them as they were.
    async fn swap_own_files(&self, tree: Option<Oid>) -> Result<Oid> {
        let guarded = self.guarded.clone();
        let swap = move |repo: &Repo, dir: &mut WorktreeDir, parent: Commit| {
            if guarded.is_empty() {
                return dir.restore_link().map(|()| parent.tree_id());
            }
            let before = stage(repo, dir, &parent.tree()?, Pathspec::only(&guarded))?;
            let tree = repo.find_tree(tree.unwrap_or(parent.tree_id()))?;
            hook_dir::restore_hook_files(repo, dir, &tree, &guarded).map(|()| before)
        };
        self.copy.change(self.parent, swap).await
    }
}

/// Hooks do not see deepwork's trailers. No agent can shorten those for a limit on line length,
/// and a proof rests on them.
fn split_trailers(message: &str) -> (String, &str) {
    match message.find("\n\nDeepwork-") {
        Some(at) => (format!("{}\n", &message[..at]), &message[at + 2..]),
        None => (message.to_owned(), ""),
    }
}

/// Git reads only the last paragraph's trailers, so they join those that a hook has added.
fn join(prose: &str, trailers: &str) -> String {
    let has_trailers = git2::message_trailers_bytes(prose).is_ok_and(|found| !found.is_empty());
    format!("{}{}{trailers}", prose.trim_end(), if has_trailers { "\n" } else { "\n\n" })
}
