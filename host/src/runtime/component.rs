//! Loading one component: every refusal happens here, before anything is spent.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wasmtime::component::{ComponentExportIndex, InstancePre};

use super::engine::Engine;
use super::host::Host;
use super::signature::Signature;
use crate::policy::{Grant, Role};
use crate::{Error, Result};

/// The most bytes in a component. One with a whole Python interpreter has about 20 million.
pub const SIZE_LIMIT: u64 = 128 << 20;

/// A component's bytes, not yet checked.
#[derive(Clone)]
pub struct ComponentSource {
    /// How messages name it.
    pub name: String,
    pub wasm: std::borrow::Cow<'static, [u8]>,
    pub settings: Value,
}

impl ComponentSource {
    pub fn built_in(role: Role) -> Self {
        let wasm: &[u8] = match role {
            Role::Orchestrator => include_bytes!("../../components/orchestrator.wasm"),
            Role::Planner => include_bytes!("../../components/planner.wasm"),
            Role::Lead => include_bytes!("../../components/lead.wasm"),
            Role::Verifier => include_bytes!("../../components/verifier.wasm"),
            Role::Worker => include_bytes!("../../components/worker.wasm"),
        };
        Self { name: format!("built-in {role}"), wasm: wasm.into(), settings: json!({}) }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let wasm = std::fs::File::open(path)
            .and_then(|file| crate::text::read_at_most(file, SIZE_LIMIT))
            .map_err(|why| Error::NotFound(format!("cannot read the component {name}: {why}")))?;
        let Some(wasm) = wasm else {
            return Err(Error::Limit(format!(
                "{name} is too large: a component has at most {} MB; build it in release mode",
                SIZE_LIMIT >> 20
            )));
        };
        Ok(Self { name, wasm: wasm.into(), settings: json!({}) })
    }

    /// Its SHA-256 in hexadecimal.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(&self.wasm))
    }
}

/// A compiled component, ready to be instantiated once per task.
#[derive(Clone)]
pub struct Component {
    pub name: String,
    pub(super) settings: String,
    pub(super) instance: InstancePre<Host>,
    pub(super) entry: ComponentExportIndex,
    pub(super) engine: Arc<Engine>,
}

impl Component {
    /// Compiles a custom component, if it fits the role and rights of `grant`.
    pub async fn load(source: ComponentSource, grant: &Grant) -> Result<Arc<Self>> {
        Signature::of(&source)?.check_fit(&source.name, grant)?;
        Self::compile(source, grant.role()).await
    }

    /// The same code with other settings.
    pub fn with_settings(&self, settings: &Value) -> Self {
        Self { settings: settings.to_string(), ..self.clone() }
    }

    /// A built-in skips the check of imports: under a narrow policy it runs, and gets a denial
    /// for each call that it may not make.
    pub(super) async fn compile(source: ComponentSource, role: Role) -> Result<Arc<Self>> {
        tokio::task::spawn_blocking(move || {
            let ComponentSource { name, wasm, settings } = source;
            let engine = Engine::shared()?;
            let unfit = |error: wasmtime::Error| {
                Error::Invalid(format!("{name} does not fit the world `{role}`: {error:#}"))
            };
            let compiled =
                wasmtime::component::Component::new(&engine.wasmtime, wasm).map_err(unfit)?;
            let instance = engine.linker.instantiate_pre(&compiled).map_err(unfit)?;
            let entry = compiled.get_export_index(None, super::signature::entry_point(role));
            let entry =
                entry.ok_or_else(|| unfit(wasmtime::Error::msg("it has no entry point")))?;
            Ok(Arc::new(Self { name, settings: settings.to_string(), instance, entry, engine }))
        })
        .await?
    }
}
