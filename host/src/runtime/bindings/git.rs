use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::git};
use crate::fs::Worktree;
use crate::git::{Branch, Change, Committed, Picked, Repository, Source};

impl git::Host for Host {}

impl git::HostRepository for Host {
    async fn resolve(
        &mut self,
        repository: Resource<Repository>,
        revision: String,
    ) -> HostResult<String> {
        Ok(self.cloned(&repository)?.resolve(&revision).await?)
    }

    async fn tree(
        &mut self,
        repository: Resource<Repository>,
        commit: String,
    ) -> HostResult<String> {
        Ok(self.cloned(&repository)?.tree(&commit).await?)
    }

    async fn message(
        &mut self,
        repository: Resource<Repository>,
        commit: String,
    ) -> HostResult<String> {
        Ok(self.cloned(&repository)?.message(&commit).await?)
    }

    async fn parents(
        &mut self,
        repository: Resource<Repository>,
        commit: String,
    ) -> HostResult<Vec<String>> {
        Ok(self.cloned(&repository)?.parents(&commit).await?)
    }

    async fn merge_base(
        &mut self,
        repository: Resource<Repository>,
        one: String,
        other: String,
    ) -> HostResult<String> {
        Ok(self.cloned(&repository)?.merge_base(&one, &other).await?)
    }

    async fn log(
        &mut self,
        repository: Resource<Repository>,
        base: String,
        head: String,
    ) -> HostResult<Vec<String>> {
        Ok(self.cloned(&repository)?.log(&base, &head).await?)
    }

    async fn files(
        &mut self,
        repository: Resource<Repository>,
        commit: String,
    ) -> HostResult<Vec<String>> {
        Ok(self.cloned(&repository)?.files(&commit).await?)
    }

    async fn blob(
        &mut self,
        repository: Resource<Repository>,
        commit: String,
        path: String,
    ) -> HostResult<Option<Vec<u8>>> {
        Ok(self.cloned(&repository)?.blob(&commit, &path).await?)
    }

    async fn changes(
        &mut self,
        repository: Resource<Repository>,
        base: String,
        head: String,
    ) -> HostResult<Vec<git::Change>> {
        let changes = self.cloned(&repository)?.changes(&base, &head).await?;
        let convert =
            |Change { path, old_blob, new_blob }| git::Change { path, old_blob, new_blob };
        Ok(changes.into_iter().map(convert).collect())
    }

    async fn diff(
        &mut self,
        repository: Resource<Repository>,
        base: String,
        head: String,
        paths: Vec<String>,
        context: u32,
    ) -> HostResult<String> {
        Ok(self.cloned(&repository)?.diff(&base, &head, paths, context).await?)
    }

    async fn head(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
    ) -> HostResult<String> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.head(&worktree).await?)
    }

    async fn status(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
    ) -> HostResult<Vec<String>> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.status(&worktree).await?)
    }

    async fn left_out(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
    ) -> HostResult<Vec<String>> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.left_out(&worktree).await?)
    }

    async fn checkout(
        &mut self,
        repository: Resource<Repository>,
        commit: String,
    ) -> HostResult<Resource<Worktree>> {
        let worktree = self.cloned(&repository)?.checkout(&commit).await?;
        Ok(self.push(worktree)?)
    }

    async fn trusted_checkout(
        &mut self,
        repository: Resource<Repository>,
        commit: String,
    ) -> HostResult<Resource<Worktree>> {
        let worktree = self.cloned(&repository)?.trusted_checkout(&commit).await?;
        Ok(self.push(worktree)?)
    }

    async fn distrust(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
    ) -> HostResult<()> {
        Ok(self.cloned(&repository)?.distrust(&self.cloned(&worktree)?)?)
    }

    async fn prepared(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
    ) -> HostResult<Option<String>> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.prepared(&worktree).await?)
    }

    async fn mark_prepared(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
        stamp: String,
    ) -> HostResult<()> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.mark_prepared(&worktree, &stamp).await?)
    }

    async fn clear_prepared(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
    ) -> HostResult<()> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.clear_prepared(&worktree).await?)
    }

    async fn compose(
        &mut self,
        repository: Resource<Repository>,
        parent: String,
        files: Vec<(String, git::Source)>,
        message: String,
    ) -> HostResult<String> {
        let mut sources = Vec::new();
        for (path, source) in files {
            let source = match source {
                git::Source::Content(bytes) => {
                    self.allowance.store(bytes.len())?;
                    Source::Content(bytes)
                }
                git::Source::TakenFrom(commit) => Source::TakenFrom(commit),
            };
            sources.push((path, source));
        }
        Ok(self.cloned(&repository)?.compose(&parent, sources, &message).await?)
    }

    async fn pick(
        &mut self,
        repository: Resource<Repository>,
        base: String,
        head: String,
        onto: String,
    ) -> HostResult<git::Picked> {
        Ok(match self.cloned(&repository)?.pick(&base, &head, &onto).await? {
            Picked::Clean(commit) => git::Picked::Clean(commit),
            Picked::Conflicts(paths) => git::Picked::Conflicts(paths),
        })
    }

    async fn reset(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
        commit: String,
    ) -> HostResult<()> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.reset(&worktree, &commit).await?)
    }

    async fn name_files(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
        entries: Vec<String>,
    ) -> HostResult<()> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.name_files(&worktree, entries).await?)
    }

    async fn restore(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
        commit: String,
        paths: Vec<String>,
    ) -> HostResult<()> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.restore(&worktree, &commit, paths).await?)
    }

    async fn snapshot(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
        parent: String,
        message: String,
    ) -> HostResult<String> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.snapshot(&worktree, &parent, &message).await?)
    }

    async fn commit(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
        parent: String,
        paths: Vec<String>,
        message: String,
    ) -> HostResult<git::Committed> {
        let worktree = self.cloned(&worktree)?;
        Ok(match self.cloned(&repository)?.commit(&worktree, &parent, paths, &message).await? {
            Committed::Made(commit) => git::Committed::Made(commit),
            Committed::Rejected(output) => git::Committed::Rejected(output),
        })
    }

    async fn refused(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
    ) -> HostResult<Vec<(String, String)>> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.refused(&worktree).await?)
    }

    async fn find_secrets(
        &mut self,
        repository: Resource<Repository>,
        base: String,
        head: String,
    ) -> HostResult<Vec<String>> {
        Ok(self.cloned(&repository)?.find_secrets(&base, &head).await?)
    }

    async fn size(
        &mut self,
        repository: Resource<Repository>,
        commit: String,
        path: String,
    ) -> HostResult<Option<u64>> {
        Ok(self.cloned(&repository)?.size(&commit, &path).await?)
    }

    async fn has_push_hooks(&mut self, repository: Resource<Repository>) -> HostResult<bool> {
        Ok(self.cloned(&repository)?.has_push_hooks().await?)
    }

    async fn has_hooks(&mut self, repository: Resource<Repository>) -> HostResult<bool> {
        Ok(self.cloned(&repository)?.has_hooks().await?)
    }

    async fn keep(
        &mut self,
        repository: Resource<Repository>,
        worktree: Resource<Worktree>,
        commit: String,
    ) -> HostResult<()> {
        let worktree = self.cloned(&worktree)?;
        Ok(self.cloned(&repository)?.keep(&worktree, &commit).await?)
    }

    async fn drop(&mut self, repository: Resource<Repository>) -> TrapResult<()> {
        self.release(repository)
    }
}

impl git::HostBranch for Host {
    async fn name(&mut self, branch: Resource<Branch>) -> TrapResult<String> {
        Ok(self.get(&branch)?.name().to_owned())
    }

    async fn tip(&mut self, branch: Resource<Branch>) -> HostResult<String> {
        Ok(self.cloned(&branch)?.tip().await?)
    }

    async fn move_to(
        &mut self,
        branch: Resource<Branch>,
        expected: Option<String>,
        to: String,
    ) -> HostResult<()> {
        Ok(self.cloned(&branch)?.move_to(expected.as_deref(), &to).await?)
    }

    async fn worktree(&mut self, branch: Resource<Branch>) -> HostResult<Resource<Worktree>> {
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
