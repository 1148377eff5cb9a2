//! The process's one wasmtime engine, with its linker and its clock.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use wasmtime::component::Linker;
use wasmtime::{Cache, CacheConfig, Config};

use super::bindings;
use super::host::Host;
use crate::Result;
use crate::sync::lock;

/// Running wasm yields to the scheduler this often, which is also when it can be stopped.
const TICK: Duration = Duration::from_millis(10);

pub struct Engine {
    pub wasmtime: wasmtime::Engine,
    pub linker: Linker<Host>,
}

impl Engine {
    /// The engine, which lives for as long as any component that it compiled.
    pub fn shared() -> Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Engine>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        if let Some(engine) = shared.upgrade() {
            return Ok(engine);
        }
        let engine = Arc::new(Self::new().map_err(anyhow::Error::from)?);
        *shared = Arc::downgrade(&engine);
        Ok(engine)
    }

    fn new() -> wasmtime::Result<Self> {
        let wasmtime =
            wasmtime::Engine::new(Config::new().epoch_interruption(true).cache(cache()))?;
        let mut linker = Linker::new(&wasmtime);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        bindings::add_to_linker(&mut linker)?;

        // A thread, since a tokio timer would not fire while guests occupy every worker.
        let clock = wasmtime.weak();
        std::thread::Builder::new().name("epoch".into()).spawn(move || {
            while clock.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TICK);
            }
        })?;
        Ok(Self { wasmtime, linker })
    }
}

/// Compiled code, in a folder that no confined process can write. Without one, each start
/// compiles again.
fn cache() -> Option<Cache> {
    let mut config = CacheConfig::new();
    config.with_directory(crate::config::cache_folder()?.join("compiled"));
    Cache::new(config).inspect_err(|error| tracing::warn!("no compile cache: {error:#}")).ok()
}
