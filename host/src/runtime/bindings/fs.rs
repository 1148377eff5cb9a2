use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::fs};
use crate::fs::{File, Hit, Worktree};

type This = Resource<Worktree>;

impl fs::Host for Host {}

impl fs::HostWorktree for Host {
    async fn read_only(&mut self, this: This) -> TrapResult<This> {
        let narrower = self.get(&this)?.read_only();
        self.push(narrower)
    }

    async fn is_read_only(&mut self, this: This) -> TrapResult<bool> {
        Ok(self.get(&this)?.is_read_only())
    }

    async fn path(&mut self, this: This) -> TrapResult<String> {
        Ok(self.get(&this)?.root().display().to_string())
    }

    async fn read(&mut self, this: This, path: String) -> HostResult<fs::File> {
        let File { content, revision } = self.cloned(&this)?.read(&path).await?;
        Ok(fs::File { content, revision })
    }

    async fn entries(&mut self, this: This, path: String) -> HostResult<Vec<String>> {
        Ok(self.cloned(&this)?.entries(&path).await?)
    }

    async fn search(
        &mut self,
        this: This,
        pattern: String,
        path: String,
        limit: u32,
    ) -> HostResult<Vec<fs::Hit>> {
        let hits = self.cloned(&this)?.search(&pattern, &path, limit).await?;
        Ok(hits.into_iter().map(|Hit { path, line, text }| fs::Hit { path, line, text }).collect())
    }

    async fn create(&mut self, this: This, path: String, content: Vec<u8>) -> HostResult<String> {
        self.quota.store(content.len())?;
        Ok(self.cloned(&this)?.create(&path, content).await?)
    }

    async fn edit(
        &mut self,
        this: This,
        path: String,
        revision: String,
        content: Vec<u8>,
    ) -> HostResult<String> {
        self.quota.store(content.len())?;
        Ok(self.cloned(&this)?.edit(&path, &revision, content).await?)
    }

    async fn remove(&mut self, this: This, path: String) -> HostResult<()> {
        Ok(self.cloned(&this)?.remove(&path).await?)
    }

    async fn drop(&mut self, this: This) -> TrapResult<()> {
        self.release(this)
    }
}
