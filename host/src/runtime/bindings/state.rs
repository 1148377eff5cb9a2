use std::time::Duration;

use wasmtime::component::Resource;

use super::{Answer, Host, Sure, wit::state};
use crate::state::Scope;

impl state::Host for Host {}

impl state::HostScope for Host {
    fn child(&mut self, scope: Resource<Scope>, name: String) -> Answer<Resource<Scope>> {
        let child = self.table.get(&scope)?.child(&name)?;
        Ok(self.push(child)?)
    }

    fn get(&mut self, scope: Resource<Scope>, key: String) -> Answer<Option<state::Document>> {
        let found = self.table.get(&scope)?.get(&key)?;
        Ok(found.map(|found| state::Document { value: found.value, version: found.version }))
    }

    fn keys(&mut self, scope: Resource<Scope>, prefix: String) -> Answer<Vec<String>> {
        Ok(self.table.get(&scope)?.keys(&prefix)?)
    }

    fn put(&mut self, scope: Resource<Scope>, key: String, value: String) -> Answer<()> {
        Ok(self.grow(&scope, value.len())?.put(&key, value)?)
    }

    fn compare_and_set(
        &mut self,
        scope: Resource<Scope>,
        key: String,
        expected: u64,
        value: String,
    ) -> Answer<u64> {
        Ok(self.grow(&scope, value.len())?.compare_and_set(&key, expected, value)?)
    }

    fn delete(&mut self, scope: Resource<Scope>, key: String) -> Answer<()> {
        Ok(self.table.get(&scope)?.delete(&key)?)
    }

    async fn barrier(
        &mut self,
        scope: Resource<Scope>,
        keys: Vec<String>,
        timeout_ms: u64,
    ) -> Answer<Vec<String>> {
        let timeout = crate::clock::expiry(Duration::from_millis(timeout_ms), || Duration::ZERO);
        let give_up = self.task.stop.clone().run_until_cancelled_owned(timeout);
        let scope = self.table.get(&scope)?.clone();
        Ok(scope.barrier(keys, async { give_up.await.unwrap_or_default() }).await?)
    }

    fn drop(&mut self, scope: Resource<Scope>) -> Sure<()> {
        self.release(scope)
    }
}
