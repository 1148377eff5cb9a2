use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::git};
use crate::contract::ids::CommitId;
use crate::fs::Worktree;
use crate::git::{Branch, Change, Committed, FileSource, Picked, Repository, WorkingCopy, commit};

type This = Resource<Repository>;
type Tree = Resource<Worktree>;

impl Host {
    fn working_copy(&self, this: &This, tree: &Tree) -> HostResult<WorkingCopy> {
        Ok(WorkingCopy::new(self.cloned(this)?, self.cloned(tree)?))
    }
}

fn texts(commits: Vec<CommitId>) -> Vec<String> {
    commits.into_iter().map(|commit| commit.0).collect()
}

impl git::Host for Host {}

impl git::HostRepository for Host {
    async fn resolve(&mut self, this: This, revision: String) -> HostResult<String> {
        Ok(self.cloned(&this)?.resolve(&revision).await?.0)
    }

    async fn tree(&mut self, this: This, commit: String) -> HostResult<String> {
        Ok(self.cloned(&this)?.tree(&CommitId(commit)).await?)
    }

    async fn message(&mut self, this: This, commit: String) -> HostResult<String> {
        Ok(self.cloned(&this)?.message(&CommitId(commit)).await?)
    }

    async fn parents(&mut self, this: This, commit: String) -> HostResult<Vec<String>> {
        Ok(texts(self.cloned(&this)?.parents(&CommitId(commit)).await?))
    }

    async fn merge_base(&mut self, this: This, one: String, other: String) -> HostResult<String> {
        Ok(self.cloned(&this)?.merge_base(&CommitId(one), &CommitId(other)).await?.0)
    }

    async fn log(&mut self, this: This, base: String, head: String) -> HostResult<Vec<String>> {
        Ok(texts(self.cloned(&this)?.log(&CommitId(base), &CommitId(head)).await?))
    }

    async fn files(&mut self, this: This, commit: String) -> HostResult<Vec<String>> {
        Ok(self.cloned(&this)?.files(&CommitId(commit)).await?)
    }

    async fn blob(
        &mut self,
        this: This,
        commit: String,
        path: String,
    ) -> HostResult<Option<Vec<u8>>> {
        Ok(self.cloned(&this)?.blob(&CommitId(commit), &path).await?)
    }

    async fn changes(
        &mut self,
        this: This,
        base: String,
        head: String,
    ) -> HostResult<Vec<git::Change>> {
        let changes = self.cloned(&this)?.changes(&CommitId(base), &CommitId(head)).await?;
        let convert =
            |Change { path, old_blob, new_blob }| git::Change { path, old_blob, new_blob };
        Ok(changes.into_iter().map(convert).collect())
    }

    async fn diff(
        &mut self,
        this: This,
        base: String,
        head: String,
        paths: Vec<String>,
        context: u32,
    ) -> HostResult<String> {
        Ok(self.cloned(&this)?.diff(&CommitId(base), &CommitId(head), paths, context).await?)
    }

    async fn head(&mut self, this: This, tree: Tree) -> HostResult<String> {
        Ok(self.working_copy(&this, &tree)?.head().await?.0)
    }

    async fn status(&mut self, this: This, tree: Tree) -> HostResult<Vec<String>> {
        Ok(self.working_copy(&this, &tree)?.status().await?)
    }

    async fn left_out(&mut self, this: This, tree: Tree) -> HostResult<Vec<String>> {
        Ok(self.working_copy(&this, &tree)?.left_out().await?)
    }

    async fn checkout(&mut self, this: This, commit: String) -> HostResult<Tree> {
        let worktree = self.cloned(&this)?.checkout(&CommitId(commit)).await?;
        Ok(self.push(worktree)?)
    }

    async fn trusted_checkout(&mut self, this: This, commit: String) -> HostResult<Tree> {
        let worktree = self.cloned(&this)?.trusted_checkout(&CommitId(commit)).await?;
        Ok(self.push(worktree)?)
    }

    async fn distrust(&mut self, this: This, tree: Tree) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.distrust()?)
    }

    async fn prepared(&mut self, this: This, tree: Tree) -> HostResult<Option<String>> {
        Ok(self.working_copy(&this, &tree)?.prepared().await?)
    }

    async fn mark_prepared(&mut self, this: This, tree: Tree, stamp: String) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.mark_prepared(&stamp).await?)
    }

    async fn clear_prepared(&mut self, this: This, tree: Tree) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.clear_prepared().await?)
    }

    async fn compose(
        &mut self,
        this: This,
        parent: String,
        files: Vec<(String, git::Source)>,
        message: String,
    ) -> HostResult<String> {
        let mut sources = Vec::new();
        for (path, source) in files {
            let source = match source {
                git::Source::Content(bytes) => {
                    self.quota.store(bytes.len())?;
                    FileSource::Content(bytes)
                }
                git::Source::TakenFrom(commit) => FileSource::TakenFrom(CommitId(commit)),
            };
            sources.push((path, source));
        }
        Ok(self.cloned(&this)?.compose(&CommitId(parent), sources, &message).await?.0)
    }

    async fn pick(
        &mut self,
        this: This,
        base: String,
        head: String,
        onto: String,
    ) -> HostResult<git::Picked> {
        let [base, head, onto] = [base, head, onto].map(CommitId);
        Ok(match self.cloned(&this)?.pick(&base, &head, &onto).await? {
            Picked::Clean(commit) => git::Picked::Clean(commit.0),
            Picked::Conflicts(paths) => git::Picked::Conflicts(paths),
        })
    }

    async fn reset(&mut self, this: This, tree: Tree, commit: String) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.reset(&CommitId(commit)).await?)
    }

    async fn wipe(&mut self, this: This, tree: Tree, commit: String) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.wipe(&CommitId(commit)).await?)
    }

    async fn withhold(
        &mut self,
        this: This,
        tree: Tree,
        paths: Option<Vec<String>>,
    ) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.withhold(paths).await?)
    }

    async fn name_files(&mut self, this: This, tree: Tree, entries: Vec<String>) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.name_files(entries).await?)
    }

    async fn restore(
        &mut self,
        this: This,
        tree: Tree,
        commit: String,
        paths: Vec<String>,
    ) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.restore(&CommitId(commit), paths).await?)
    }

    async fn snapshot(
        &mut self,
        this: This,
        tree: Tree,
        parent: String,
        message: String,
    ) -> HostResult<String> {
        let copy = self.working_copy(&this, &tree)?;
        Ok(copy.snapshot(&CommitId(parent), &message).await?.0)
    }

    async fn commit(
        &mut self,
        this: This,
        tree: Tree,
        parent: String,
        paths: Vec<String>,
        message: String,
    ) -> HostResult<git::Committed> {
        let copy = self.working_copy(&this, &tree)?;
        Ok(match commit(&copy, &CommitId(parent), paths, &message).await? {
            Committed::Made(commit) => git::Committed::Made(commit.0),
            Committed::Rejected(output) => git::Committed::Rejected(output),
        })
    }

    async fn refused(&mut self, this: This, tree: Tree) -> HostResult<Vec<(String, String)>> {
        Ok(self.working_copy(&this, &tree)?.refused().await?)
    }

    async fn find_secrets(
        &mut self,
        this: This,
        base: String,
        head: String,
    ) -> HostResult<Vec<String>> {
        Ok(self.cloned(&this)?.find_secrets(&CommitId(base), &CommitId(head)).await?)
    }

    async fn size(&mut self, this: This, commit: String, path: String) -> HostResult<Option<u64>> {
        Ok(self.cloned(&this)?.size(&CommitId(commit), &path).await?)
    }

    async fn has_push_hooks(&mut self, this: This) -> HostResult<bool> {
        Ok(self.cloned(&this)?.has_push_hooks().await?)
    }

    async fn has_hooks(&mut self, this: This) -> HostResult<bool> {
        Ok(self.cloned(&this)?.has_hooks().await?)
    }

    async fn keep(&mut self, this: This, tree: Tree, commit: String) -> HostResult<()> {
        Ok(self.working_copy(&this, &tree)?.keep(&CommitId(commit)).await?)
    }

    async fn drop(&mut self, this: This) -> TrapResult<()> {
        self.release(this)
    }
}

impl git::HostBranch for Host {
    async fn name(&mut self, branch: Resource<Branch>) -> TrapResult<String> {
        Ok(self.get(&branch)?.name().to_string())
    }

    async fn tip(&mut self, branch: Resource<Branch>) -> HostResult<String> {
        Ok(self.cloned(&branch)?.tip().await?.0)
    }

    async fn move_to(
        &mut self,
        branch: Resource<Branch>,
        expected: Option<String>,
        to: String,
    ) -> HostResult<()> {
        Ok(self.cloned(&branch)?.move_to(expected.map(CommitId).as_ref(), &CommitId(to)).await?)
    }

    async fn worktree(&mut self, branch: Resource<Branch>) -> HostResult<Tree> {
        let worktree = self.cloned(&branch)?.worktree().await?;
        Ok(self.push(worktree)?)
    }

    async fn close(&mut self, branch: Resource<Branch>) -> HostResult<()> {
        Ok(self.cloned(&branch)?.close().await?)
    }

    async fn delete(&mut self, branch: Resource<Branch>) -> HostResult<()> {
        Ok(self.cloned(&branch)?.delete().await?)
    }

    async fn drop(&mut self, branch: Resource<Branch>) -> TrapResult<()> {
        self.release(branch)
    }
}
