//! Runs the repository's hooks, confined, against a git directory of their own.
//!
//! The host reads nothing back from that but the message: what a hook changed is staged again
//! from the files.

pub(super) mod find;
mod private;
mod push;

use std::ffi::OsStr;
use std::path::PathBuf;

use cap_std::fs::Dir;
use git2::{Oid, Tree};

use super::Repository;
use super::commits::{Draft, MESSAGE_LIMIT};
use super::history::text;
use super::scan::Within;
use super::session::Session;
use super::slot::Slot;
use crate::Result;
use crate::fs::{Worktree, read_regular};
use crate::policy::Right;
use find::Hook;

const MESSAGE_FILE: &str = "COMMIT_EDITMSG";

/// The hooks of one commit.
struct Hooks<'a> {
    repository: &'a Repository,
    worktree: &'a Worktree,
    hooks: Vec<Hook>,
    parent: String,
    /// The hooks' own files in the worktree. They run as the parent commit has them.
    guarded: Vec<PathBuf>,
}

/// Lets the hooks amend `draft`, which holds `paths`. If one refuses it, returns its output.
pub(super) async fn run(
    repository: &Repository,
    worktree: &Worktree,
    paths: &[PathBuf],
    draft: &mut Draft,
) -> Result<Option<String>> {
    let lookup =
        |session: &Session| Ok((find::of(session, &find::COMMIT), find::in_checkout(session)));
    let (hooks, guarded) = repository.with(Right::GitCommit, lookup).await?;
    let (false, [parent]) = (hooks.is_empty(), &draft.parents[..]) else { return Ok(None) };
    let hooks = Hooks { repository, worktree, hooks, parent: parent.to_string(), guarded };

    let edited = hooks.swap_own_files(None).await?;
    let outcome = hooks.try_twice(paths, draft).await;
    hooks.swap_own_files(Some(edited)).await?;
    outcome
}

impl Hooks<'_> {
    async fn try_twice(&self, paths: &[PathBuf], draft: &mut Draft) -> Result<Option<String>> {
        let tree = draft.tree;
        match self.try_once(paths, draft).await? {
            // A formatter fails in order to say that it has rewritten files.
            Some(_) if draft.tree != tree => self.try_once(paths, draft).await,
            outcome => Ok(outcome),
        }
    }

    async fn try_once(&self, paths: &[PathBuf], draft: &mut Draft) -> Result<Option<String>> {
        let tree = draft.tree;
        let prepare =
            self.repository.change(self.worktree, &self.parent, move |session, slot, at| {
                private::git_dir(session, slot, slot.branch(), at.id(), tree)
            });
        let private = prepare.await?;
        let message = private.path().join(MESSAGE_FILE);
        let (prose, trailers) = split_trailers(&draft.message);
        std::fs::write(&message, prose)?;
        let mut refusal = None;
        for hook in &self.hooks {
            let args: &[&OsStr] = match hook.event {
                "prepare-commit-msg" => &[message.as_ref(), "message".as_ref()],
                "commit-msg" => &[message.as_ref()],
                _ => &[],
            };
            let process = hook.process(self.worktree.root(), private.path(), args);
            let output = self.repository.sandbox.run(&self.worktree.site(), process).await?;
            if !output.status.success() {
                refusal = Some(hook.refusal(&output));
                break;
            }
        }
        draft.tree = self.restage(paths, tree).await?;
        if refusal.is_none() {
            let dir = Dir::open_ambient_dir(private.path(), cap_std::ambient_authority())?;
            let message = text(&read_regular(&dir, MESSAGE_FILE.as_ref(), MESSAGE_LIMIT as u64)?);
            *draft = Draft::new(draft.tree, draft.parents.clone(), &join(&message, trailers))?;
        }
        Ok(refusal)
    }

    async fn restage(&self, paths: &[PathBuf], tree: Oid) -> Result<Oid> {
        let (paths, guarded) = (paths.to_vec(), self.guarded.clone());
        let restage = move |session: &Session, slot: &mut Slot, _: git2::Commit| {
            let within = Within::only(&paths).except(&guarded);
            session.stage(slot, &session.repo.find_tree(tree)?, within)
        };
        self.repository.change(self.worktree, &self.parent, restage).await
    }

    /// Makes the hooks' own files those of `tree`, by default the parent's, and returns a tree
    /// that has them as they were.
    async fn swap_own_files(&self, tree: Option<Oid>) -> Result<Oid> {
        let guarded = self.guarded.clone();
        let swap = move |session: &Session, slot: &mut Slot, parent: git2::Commit| {
            if guarded.is_empty() {
                return slot.restore_link().map(|()| parent.tree_id());
            }
            let before = session.stage(slot, &parent.tree()?, Within::only(&guarded))?;
            let tree = session.repo.find_tree(tree.unwrap_or(parent.tree_id()))?;
            session.restore_hook_files(slot, &tree, &guarded).map(|()| before)
        };
        self.repository.change(self.worktree, &self.parent, swap).await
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
    let has_trailers = git2::message_trailers_bytes(prose).is_ok_and(|found| found.len() > 0);
    format!("{}{}{trailers}", prose.trim_end(), if has_trailers { "\n" } else { "\n\n" })
}

impl Session<'_> {
    /// Makes `paths` what they are in `tree` or, where they are untracked, in the user's checkout.
    fn restore_hook_files(&self, slot: &Slot, tree: &Tree, paths: &[PathBuf]) -> Result<()> {
        self.restore(slot, tree, paths)?;
        self.copy_included(slot, &self.index_at(slot, tree)?)
    }
}
