use std::time::Duration;

use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, wit::state};
use crate::state::Scope;

impl state::Host for Host {}

impl state::HostScope for Host {
    fn child(&mut self, scope: Resource<Scope>, name: String) -> HostResult<Resource<Scope>> {
        let child = self.table.get(&scope)?.child(&name)?;
        Ok(self.push(child)?)
    }

    fn get(&mut self, scope: Resource<Scope>, key: String) -> HostResult<Option<state::Document>> {
        let found = self.table.get(&scope)?.get(&key)?;
        Ok(found.map(|found| state::Document { value: found.value, version: found.version }))
    }

    fn keys(&mut self, scope: Resource<Scope>, prefix: String) -> HostResult<Vec<String>> {
        Ok(self.table.get(&scope)?.keys(&prefix)?)
    }

    fn put(&mut self, scope: Resource<Scope>, key: String, value: String) -> HostResult<()> {
        Ok(self.grow(&scope, value.len())?.put(&key, value)?)
    }

    fn compare_and_set(
        &mut self,
        scope: Resource<Scope>,
        key: String,
        expected: u64,
        value: String,
    ) -> HostResult<u64> {
        Ok(self.grow(&scope, value.len())?.compare_and_set(&key, expected, value)?)
    }

    fn delete(&mut self, scope: Resource<Scope>, key: String) -> HostResult<()> {
        Ok(self.table.get(&scope)?.delete(&key)?)
    }

    async fn barrier(
        &mut self,
        scope: Resource<Scope>,
        keys: Vec<String>,
        timeout_ms: u64,
    ) -> HostResult<Vec<String>> {
        let timeout = crate::clock::expiry(Duration::from_millis(timeout_ms), || Duration::ZERO);
        let give_up = self.task.stop.clone().run_until_cancelled_owned(timeout);
        let scope = self.table.get(&scope)?.clone();
        Ok(scope.barrier(keys, async { give_up.await.unwrap_or_default() }).await?)
    }

    fn drop(&mut self, scope: Resource<Scope>) -> TrapResult<()> {
        self.release(scope)
    }
}
