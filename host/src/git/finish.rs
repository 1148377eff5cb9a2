//! Merges, publishes or discards the run branch. The caller holds the user's consent.

use git2::Oid;

use super::commits::Draft;
use super::program::{Program, find_program};
use super::refs::BranchName;
use super::session::Session;
use super::settings::Settings;
use super::{RunBranches, health};
use crate::policy::Right;
use crate::{Error, Result};

impl RunBranches {
    /// Merges the run branch into the user's checkout of `base`, then removes it and its worktree.
    pub async fn merge(&self, base: &str, message: &str) -> Result<String> {
        let (_, draft) = self.draft_merge(base, message).await?;
        self.merge_draft(base, &draft).await?;
        Ok(draft)
    }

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
    /// branch, then removes the branch and its worktree.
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
            (repository.shared.fence)()?;
            let words = "merge --ff-only --quiet --no-autostash --no-overwrite-ignore";
            let git = Program::git(repository.location()).words(words).args([draft]);
            git.run().await.map_err(|error| Error::Conflict(error.to_string()))?;
        }
        self.run().close().await?;
        self.run().destroy().await
    }

    /// Pushes the run branch, opens a pull request against `base` and returns its address.
    pub async fn publish(&self, base: &str, title: &str, body: &str) -> Result<String> {
        let (repository, location) = (&self.repository, self.repository.location());
        self.run().tip().await?;
        let remote = push_remote(repository.shared.settings().await?, base)?;
        if find_program("gh", &location.top).is_none() {
            return Err(Error::Unavailable(format!(
                "a pull request needs GitHub's `gh`; install it, or push {} yourself",
                self.name
            )));
        }
        let filters = repository.with(Right::GitBranch, health::filters_in_use).await?;
        (repository.shared.fence)()?;

        let reference = self.name.reference();
        let git = |words| Program::git(location).in_foreground().words(words).args([remote]);
        let unavailable = |error: Error| Error::Unavailable(error.to_string());
        if filters.contains("lfs") {
            // Git LFS leaves this to a hook, and the host runs none.
            git("lfs push --").args([&reference]).run().await.map_err(unavailable)?;
        }
        let push = git("push --quiet --no-follow-tags --recurse-submodules=no --");
        push.args([format!("{reference}:{reference}")]).run().await.map_err(unavailable)?;
        let request = Program::new("gh", &location.top)
            .words("pr create --body-file=-")
            .args([format!("--base={base}"), format!("--head={}", self.name)])
            .args([format!("--title={title}")]);
        let said = request.input(body).text().await.map_err(unavailable)?;
        Ok(said.lines().last().unwrap_or_default().to_owned())
    }

    /// Removes the run branch and its worktree.
    pub async fn discard(&self) -> Result<()> {
        self.run().destroy().await
    }

    /// The commit of the user's checkout, if that is on `base` with no tracked changes.
    async fn clean_head(&self, base: &str) -> Result<String> {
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
    let tree = session.merged_tree(session.repo.merge_commits(&ours, &theirs, None)?)?;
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
