use std::time::Duration;

use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::state};
use crate::state::Scope;

type This = Resource<Scope>;

impl state::Host for Host {}

impl state::HostScope for Host {
    fn child(&mut self, this: This, name: String) -> HostResult<This> {
        let child = self.table.get(&this)?.child(&name)?;
        Ok(self.push(child)?)
    }

    fn get(&mut self, this: This, key: String) -> HostResult<Option<state::Document>> {
        let found = self.table.get(&this)?.get(&key)?;
        Ok(found.map(|found| state::Document { value: found.value, version: found.version }))
    }

    fn keys(&mut self, this: This, prefix: String) -> HostResult<Vec<String>> {
        Ok(self.table.get(&this)?.keys(&prefix)?)
    }

    fn put(&mut self, this: This, key: String, value: String) -> HostResult<()> {
        Ok(self.grow(&this, value.len())?.put(&key, value)?)
    }

    fn compare_and_set(
        &mut self,
        this: This,
        key: String,
        expected: u64,
        value: String,
    ) -> HostResult<u64> {
        Ok(self.grow(&this, value.len())?.compare_and_set(&key, expected, value)?)
    }

    fn delete(&mut self, this: This, key: String) -> HostResult<()> {
        Ok(self.table.get(&this)?.delete(&key)?)
    }

    async fn barrier(
        &mut self,
        this: This,
        keys: Vec<String>,
        timeout_ms: u64,
    ) -> HostResult<Vec<String>> {
        let timeout = crate::clock::expiry(Duration::from_millis(timeout_ms), || Duration::ZERO);
        let give_up = self.task.stop.clone().run_until_cancelled_owned(timeout);
        let this = self.table.get(&this)?.clone();
        Ok(this.barrier(keys, async { give_up.await.unwrap_or_default() }).await?)
    }

    on_drop!(This);
}
