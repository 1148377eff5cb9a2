use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::fs};
use crate::fs::{File, Hit, Worktree};

impl fs::Host for Host {}

impl fs::HostWorktree for Host {
    async fn read_only(&mut self, worktree: Resource<Worktree>) -> TrapResult<Resource<Worktree>> {
        let narrower = self.get(&worktree)?.read_only();
        self.push(narrower)
    }

    async fn is_read_only(&mut self, worktree: Resource<Worktree>) -> TrapResult<bool> {
        Ok(self.get(&worktree)?.is_read_only())
    }

    async fn path(&mut self, worktree: Resource<Worktree>) -> TrapResult<String> {
        Ok(self.get(&worktree)?.root().display().to_string())
    }

    async fn read(&mut self, worktree: Resource<Worktree>, path: String) -> HostResult<fs::File> {
        let File { content, revision } = self.cloned(&worktree)?.read(&path).await?;
        Ok(fs::File { content, revision })
    }

    async fn entries(
        &mut self,
        worktree: Resource<Worktree>,
        path: String,
    ) -> HostResult<Vec<String>> {
        Ok(self.cloned(&worktree)?.entries(&path).await?)
    }

    async fn search(
        &mut self,
        worktree: Resource<Worktree>,
        pattern: String,
        path: String,
        limit: u32,
    ) -> HostResult<Vec<fs::Hit>> {
        let hits = self.cloned(&worktree)?.search(&pattern, &path, limit).await?;
        Ok(hits.into_iter().map(|Hit { path, line, text }| fs::Hit { path, line, text }).collect())
    }

    async fn create(
        &mut self,
        worktree: Resource<Worktree>,
        path: String,
        content: Vec<u8>,
    ) -> HostResult<String> {
        self.quota.store(content.len())?;
        Ok(self.cloned(&worktree)?.create(&path, content).await?)
    }

    async fn edit(
        &mut self,
        worktree: Resource<Worktree>,
        path: String,
        revision: String,
        content: Vec<u8>,
    ) -> HostResult<String> {
        self.quota.store(content.len())?;
        Ok(self.cloned(&worktree)?.edit(&path, &revision, content).await?)
    }

    async fn remove(&mut self, worktree: Resource<Worktree>, path: String) -> HostResult<()> {
        Ok(self.cloned(&worktree)?.remove(&path).await?)
    }

    async fn drop(&mut self, worktree: Resource<Worktree>) -> TrapResult<()> {
        self.release(worktree)
    }
}
