//! The calls of a repository that act on a worktree.

use std::path::PathBuf;
use std::sync::Arc;

use git2::Commit;

use super::checkout::Trust;
use super::commits::{Draft, tree_path};
use super::hooks::find;
use super::prepared::Prepared;
use super::scan::{Within, is_under};
use super::session::Session;
use super::slot::{Purpose, Slot};
use super::{Repository, attic, health, hooks};
use crate::fs::Worktree;
use crate::policy::Right;
use crate::{Error, Result};

/// How [`Repository::commit`] ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Committed {
    /// The new commit.
    Made(String),
    /// The output of the hook that refused it.
    Rejected(String),
}

impl Repository {
    /// The commit that a worktree has checked out.
    pub async fn head(&self, worktree: &Worktree) -> Result<String> {
        if worktree.checkout().is_none() {
            return self.resolve("HEAD").await;
        }
        let head = |session: &Session, slot: &mut Slot| Ok(session.head(slot)?.id().to_string());
        self.inspect(Right::GitRead, worktree, head).await
    }

    /// The paths in a worktree that differ from its head, ignored files and litter aside.
    pub async fn status(&self, worktree: &Worktree) -> Result<Vec<String>> {
        if worktree.checkout().is_none() {
            self.grant.require(Right::GitRead)?;
            return Ok(health::status(self.location()).await?.paths(&self.location().top));
        }
        self.inspect(Right::GitRead, worktree, |session, slot| {
            let head = session.head(slot)?.tree()?;
            let files = session.stage(slot, &head, Within::ALL)?;
            Ok(session.changes(head.id(), files)?.into_iter().map(|change| change.path).collect())
        })
        .await
    }

    /// What a commit of the worktree would lack although a person might expect it there.
    pub async fn left_out(&self, worktree: &Worktree) -> Result<Vec<String>> {
        self.inspect(Right::GitRead, worktree, |session, slot| {
            session.left_out(slot, &session.head(slot)?.tree()?)
        })
        .await
    }

    /// The files that the last snapshot lacks because git would not store them, each with the cause.
    pub async fn refused(&self, worktree: &Worktree) -> Result<Vec<(String, String)>> {
        self.inspect(Right::GitRead, worktree, |session, slot| {
            let attic = session.location().data_dir().join(attic::FOLDER);
            let describe = |(path, cause): (&PathBuf, &String)| {
                let fate =
                    format!("{cause}. If that stays so, the file goes to {}", attic.display());
                (path.to_string_lossy().into_owned(), fate)
            };
            Ok(slot.refused.borrow().iter().map(describe).collect())
        })
        .await
    }

    /// Makes what a card's `Files:` name count as work in this worktree, and never as litter.
    pub async fn name_files(&self, worktree: &Worktree, entries: Vec<String>) -> Result<()> {
        worktree.require_writable()?;
        self.inspect(Right::GitCommit, worktree, move |_, slot| {
            slot.record.named.add(&entries)?;
            slot.save_if_it_holds_work()
        })
        .await
    }

    /// A clean checkout over a copy of the base. What is written there goes with its last handle.
    pub async fn checkout(&self, commit: &str) -> Result<Worktree> {
        self.lease(commit, Trust::Untrusted).await
    }

    /// Like [`Self::checkout`], of a commit of the user's own. With its last handle, what set-up
    /// and Cargo left in it becomes the base.
    pub async fn trusted_checkout(&self, commit: &str) -> Result<Worktree> {
        self.lease(commit, Trust::Trusted).await
    }

    /// Says that an agent chose the commands that follow in a trusted checkout.
    pub fn distrust(&self, worktree: &Worktree) -> Result<()> {
        self.grant.require(Right::GitCheckout)?;
        worktree.checkout().map_or(Ok(()), |checkout| checkout.distrust())
    }

    async fn lease(&self, commit: &str, trust: Trust) -> Result<Worktree> {
        self.grant.require(Right::GitCheckout)?;
        let (commit, claim) =
            (commit.to_owned(), self.shared.worktrees.checkers.claim_soon().await);
        let take = move |session: &Session| {
            session.clean_checkout(&session.commit(&commit)?, claim, trust)
        };
        let checkout = self.shared.with(take).await?;
        Ok(Worktree::managed(checkout, self.location(), self.grant.clone()))
    }

    /// What [`Self::mark_prepared`] last recorded for this worktree, while it still holds.
    pub async fn prepared(&self, worktree: &Worktree) -> Result<Option<String>> {
        if worktree.checkout().is_none() {
            return self.grant.require(Right::GitCheckout).map(|()| None);
        }
        self.inspect(Right::GitCheckout, worktree, |_, slot| {
            Ok(slot.record.prepared.as_ref().map(|prepared| prepared.stamp.clone()))
        })
        .await
    }

    /// Records that set-up ran. Resets keep what it made, and commits leave that out.
    pub async fn mark_prepared(&self, worktree: &Worktree, stamp: &str) -> Result<()> {
        let stamp = stamp.to_owned();
        worktree.require_writable()?;
        self.inspect(Right::GitCheckout, worktree, |session, slot| {
            slot.record.prepared = Some(Prepared::record(session, slot, stamp)?);
            slot.save()
        })
        .await
    }

    /// Removes what set-up made, so that the next set-up starts as in a new worktree.
    pub async fn clear_prepared(&self, worktree: &Worktree) -> Result<()> {
        worktree.require_writable()?;
        self.inspect(Right::GitCheckout, worktree, |session, slot| {
            Prepared::clear(session, slot)?;
            slot.save()
        })
        .await
    }

    /// Makes a worktree's files `commit`'s, and moves its ticket branch there.
    pub async fn reset(&self, worktree: &Worktree, commit: &str) -> Result<()> {
        self.change(worktree, commit, |session, slot, commit| {
            match (slot.branch(), slot.record.purpose) {
                (Some(ticket), Purpose::Ticket) => session.force_branch(&ticket, commit.id())?,
                (Some(run), _) if session.tip(&run)? != commit.id() => {
                    let message = "the run's worktree can only be reset to its branch's tip";
                    return Err(Error::Denied(message.into()));
                }
                _ => {}
            }
            if slot.branch().is_some() {
                session.keep_uncommittable(slot)?;
            }
            session.reset(slot, &commit)
        })
        .await
    }

    /// Makes only `paths` what they are in `commit`, deleting those that it lacks.
    pub async fn restore(
        &self,
        worktree: &Worktree,
        commit: &str,
        paths: Vec<String>,
    ) -> Result<()> {
        let paths = tree_paths(&paths)?;
        self.change(worktree, commit, move |session, slot, commit| {
            session.restore(slot, &commit.tree()?, &paths)
        })
        .await
    }

    /// The worktree's files, ignored ones and litter aside, as a commit on `parent`.
    pub async fn snapshot(
        &self,
        worktree: &Worktree,
        parent: &str,
        message: &str,
    ) -> Result<String> {
        let message = message.to_owned();
        self.change(worktree, parent, move |session, slot, parent| {
            let tree = session.stage(slot, &parent.tree()?, Within::ALL)?;
            slot.snapshot = Some(tree);
            Ok(session.write(&Draft::new(tree, vec![parent.id()], &message)?)?.to_string())
        })
        .await
    }

    /// Like [`Self::snapshot`], of `paths` alone, with hooks and signing.
    pub async fn commit(
        &self,
        worktree: &Worktree,
        parent: &str,
        paths: Vec<String>,
        message: &str,
    ) -> Result<Committed> {
        let paths = tree_paths(&paths)?;
        let (staged, message) = (paths.clone(), message.to_owned());
        let stage = self.change(worktree, parent, move |session, slot, parent| {
            let tree = session.stage(slot, &parent.tree()?, Within::only(&staged))?;
            match slot.refused.borrow().iter().find(|(path, _)| is_under(path, &staged)) {
                Some((path, cause)) => {
                    Err(Error::Invalid(format!("git refuses `{}`: {cause}", path.display())))
                }
                None => Draft::new(tree, vec![parent.id()], &message),
            }
        });
        let mut draft = stage.await?;
        if let Some(output) = hooks::run(self, worktree, &paths, &mut draft).await? {
            return Ok(Committed::Rejected(output));
        }
        draft.message = self.shared.secrets.hide(&draft.message);
        let sign = self.shared.settings().await?.signs_commits();
        Ok(Committed::Made(draft.write(&self.shared, sign).await?))
    }

    /// Whether [`Self::commit`] would run a hook.
    pub async fn has_hooks(&self) -> Result<bool> {
        self.with(Right::GitCommit, |session| Ok(!find::of(session, &find::COMMIT).is_empty()))
            .await
    }

    /// Whether a push would run a hook.
    pub async fn has_push_hooks(&self) -> Result<bool> {
        self.with(Right::GitRead, |session| Ok(!find::of(session, &find::PUSH).is_empty())).await
    }

    /// Moves the worktree's ticket branch to `commit` and leaves its files.
    pub async fn keep(&self, worktree: &Worktree, commit: &str) -> Result<()> {
        self.change(worktree, commit, |session, slot, commit| {
            let branch = slot.branch().filter(|_| slot.record.purpose == Purpose::Ticket);
            let branch = branch.ok_or_else(|| {
                Error::Denied("only a ticket's worktree has a branch to keep work on".into())
            })?;
            session.force_branch(&branch, commit.id())?;
            slot.record.commit = commit.id().to_string();
            slot.save()?;
            session.sync_index(slot, commit.id())
        })
        .await
    }

    async fn inspect<T: Send + 'static>(
        &self,
        right: Right,
        worktree: &Worktree,
        work: impl FnOnce(&Session, &mut Slot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let checkout = worktree.checkout().map(Arc::clone).ok_or_else(|| {
            Error::Denied("git changes nothing in the user's own folder; use a worktree".into())
        })?;
        self.with(right, move |session| checkout.with(|slot| work(session, slot))).await
    }

    /// Does `work` on a worktree that the holder may commit in.
    pub(super) async fn change<T: Send + 'static>(
        &self,
        worktree: &Worktree,
        commit: &str,
        work: impl FnOnce(&Session, &mut Slot, Commit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        worktree.require_writable()?;
        let commit = commit.to_owned();
        self.inspect(Right::GitCommit, worktree, move |session, slot| {
            (session.shared.fence)()?;
            slot.refuse_for(slot.takeover_of_run())?;
            work(session, slot, session.commit(&commit)?)
        })
        .await
    }
}

impl Session<'_> {
    pub fn head(&self, slot: &Slot) -> Result<Commit<'_>> {
        match slot.branch() {
            Some(branch) => Ok(self.repo.find_commit(self.tip(&branch)?)?),
            None => self.commit(&slot.record.commit),
        }
    }
}

fn tree_paths(paths: &[String]) -> Result<Vec<PathBuf>> {
    paths.iter().map(|path| tree_path(path)).collect()
}
