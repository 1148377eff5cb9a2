//! Merges, publishes or discards the run branch. The caller holds the user's consent.

use git2::Oid;

use super::commits::Draft;
use super::program::{Program, find_program};
use super::refs::BranchName;
use super::session::{Session, found};
use super::settings::Settings;
use super::slot::Slot;
use super::{RunBranches, health};
use crate::fs::Worktree;
use crate::policy::Right;
use crate::{Error, Result};

impl RunBranches {
    /// Where the user's checkout of `base` is, and where a merge would take it.
    ///
    /// The merge commit is made in memory and the checkout only fast-forwards to it, so a
    /// conflict or a failing signer leaves nothing to abort.
    pub async fn draft_merge(&self, base: &str, message: &str) -> Result<(String, String)> {
        let (repository, shared) = (&self.repository, &self.repository.shared);
        let head = self.clean_head(base).await?;
        let (name, message, onto) = (self.name.clone(), message.to_owned(), head.clone());
        let draft = repository.with(Right::GitBranch, move |session| {
            let parents = [session.commit(&onto)?.id(), session.tip(&name)?];
            let tree = merged_tree(session, &name, parents)?;
            tree.map(|tree| Draft::new(tree, parents.into(), &message)).transpose()
        });
        let merged = match draft.await? {
            None => head.clone(),
            Some(draft) => draft.write(shared, shared.settings().await?.signs_commits()).await?,
        };
        Ok((head, merged))
    }

    /// Moves the user's checkout to `draft`, if that is still the merge of `base` and the run
    /// branch.
    pub async fn merge_draft(&self, base: &str, draft: &str) -> Result<()> {
        let repository = &self.repository;
        let head = self.clean_head(base).await?;
        let (name, onto, drafted) = (self.name.clone(), head.clone(), draft.to_owned());
        let is_current = repository.with(Right::GitBranch, move |session| {
            let parents = [session.commit(&onto)?.id(), session.tip(&name)?];
            let draft = session.commit(&drafted)?;
            Ok(match merged_tree(session, &name, parents)? {
                None => draft.id() == parents[0],
                Some(tree) => draft.tree_id() == tree && draft.parent_ids().eq(parents),
            })
        });
        if !is_current.await? {
            return Err(Error::Conflict(format!(
                "{base} or {} has moved since the merge was drafted, so nothing was changed; \
                 merge again",
                self.name
            )));
        }
        if draft != head {
            // On a thread that goes on to the end, even if the run is stopped.
            let (head, draft) = (Oid::from_str(&head)?, Oid::from_str(draft)?);
            repository.with(Right::GitBranch, move |it| it.fast_forward(head, draft)).await?;
        }
        Ok(())
    }

    /// Pushes the run branch for a pull request against `base`, and returns the remote. The
    /// `pre-push` hooks run first, in the checkout `ready` if there is one.
    pub async fn push(&self, base: &str, ready: Option<Worktree>) -> Result<String> {
        let (repository, location) = (&self.repository, self.repository.location());
        let (tip, settings) = (self.run().tip().await?, repository.shared.settings().await?);
        let remote = push_remote(settings, base)?;
        if find_program("gh", &location.top).is_none() {
            return Err(Error::Unavailable(format!(
                "a pull request needs GitHub's `gh`; install it, or push {} yourself",
                self.name
            )));
        }
        self.ask_push_hooks(remote, base, &tip, ready).await?;
        let filters = repository.with(Right::GitBranch, health::filters_in_use).await?;
        (repository.shared.fence)()?;

        let reference = self.name.reference();
        let git = |words| {
            let git = Program::git(location).without_hooks(settings.hook_names());
            git.in_foreground().words(words).args([remote])
        };
        let unavailable = |error: Error| Error::Unavailable(error.to_string());
        if filters.contains("lfs") {
            // Git LFS leaves this to a hook, which had no network.
            git("lfs push --").args([&reference]).run().await.map_err(unavailable)?;
        }
        let push = git("push --quiet --no-follow-tags --recurse-submodules=no --");
        push.args([format!("{tip}:{reference}")]).run().await.map_err(unavailable)?;
        Ok(remote.to_owned())
    }

    /// Returns the pull request's address.
    pub async fn open_pull_request(&self, base: &str, title: &str, body: &str) -> Result<String> {
        let request = Program::new("gh", &self.repository.location().top)
            .words("pr create --body-file=-")
            .args([format!("--base={base}"), format!("--head={}", self.name)])
            .args([format!("--title={title}")]);
        let said = request.input(body).text().await?;
        Ok(said.lines().last().unwrap_or_default().to_owned())
    }

    /// Like [`Self::remove`], but the commits stay on a ref until `gc` expires that.
    pub async fn discard(&self) -> Result<()> {
        self.require_removable().await?;
        self.run().with(|session, name| session.keep_discarded(name, session.tip(name)?)).await?;
        self.remove().await
    }

    /// Removes the run branch and its worktree.
    pub async fn remove(&self) -> Result<()> {
        self.run().close().await?;
        self.run().destroy().await
    }

    async fn require_removable(&self) -> Result<()> {
        let check = |session: &Session, name: &BranchName| {
            let slot = Slot::open(session.location(), name.leaf())?;
            slot.map_or(Ok(()), |slot| slot.refuse_for(slot.reason_not_to_remove()))
        };
        self.run().with(check).await
    }

    /// The commit of the user's checkout, if that is on `base` with no tracked changes, and the
    /// run's worktree can go.
    async fn clean_head(&self, base: &str) -> Result<String> {
        self.require_removable().await?;
        let status = health::status(self.repository.location()).await?;
        let head = status.commit.filter(|_| status.branch.as_deref() == Some(base));
        let head = head.ok_or_else(|| {
            Error::Conflict(format!("your checkout is not on {base}; switch to it to merge"))
        })?;
        match status.changed.first() {
            None => Ok(head),
            Some(path) => Err(Error::Conflict(format!(
                "your checkout has uncommitted changes, as in `{path}`; commit or stash them to merge"
            ))),
        }
    }
}

/// The tree that merges `branch`'s `tip` into `head`, unless `head` has it already.
fn merged_tree(
    session: &Session,
    branch: &BranchName,
    [head, tip]: [Oid; 2],
) -> Result<Option<Oid>> {
    if session.contains(head, tip)? {
        return Ok(None);
    }
    let (ours, theirs) = (session.repo.find_commit(head)?, session.repo.find_commit(tip)?);
    let tree = match found(session.repo.merge_bases(head, tip))?.as_deref() {
        Some(&[base]) => session.merge(
            &session.repo.find_commit(base)?.tree()?,
            &ours.tree()?,
            &theirs.tree()?,
        )?,
        // Several bases must be merged first.
        _ => session.merged_tree(session.repo.merge_commits(&ours, &theirs, None)?)?,
    };
    tree.map(Some).map_err(|paths| {
        Error::Conflict(format!(
            "the merge conflicts in {}, so nothing was changed; run `git merge {branch}` to \
             resolve it",
            paths.join(", ")
        ))
    })
}

/// The remote that `git push` would choose on `base`.
fn push_remote<'a>(settings: &'a Settings, base: &str) -> Result<&'a str> {
    let keys = [
        format!("branch.{base}.pushremote"),
        "remote.pushdefault".into(),
        format!("branch.{base}.remote"),
    ];
    let remotes: Vec<_> = settings.remotes().collect();
    let mut wanted = keys.iter().filter_map(|key| settings.get(key)).chain(["origin"]);
    match (wanted.find(|name| remotes.contains(name)), &remotes[..]) {
        (Some(remote), _) | (None, &[remote]) => Ok(remote),
        _ => Err(Error::Unavailable(
            "there is no remote to push to; add one with `git remote add origin URL`".into(),
        )),
    }
}
