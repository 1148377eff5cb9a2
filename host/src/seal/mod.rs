//! Sealed builds: one executable that holds the host, a policy and chosen components.

mod executable;
mod keys;
mod payload;

use std::path::Path;
use std::sync::OnceLock;

pub use executable::{Inspection, inspect, write};
pub use keys::{PublicKey, SigningKey};
pub use payload::{Sealed, SealedComponent};

use crate::config::ComponentFiles;
use crate::policy::{Confinement, Policy, Role};
use crate::runtime::{Chosen, ComponentSource, Components};
use crate::{Error, Result};

/// What this executable is sealed with, if anything. A damaged payload is an error.
pub fn current() -> Result<Option<&'static Sealed>> {
    static CURRENT: OnceLock<Result<Option<Sealed>, String>> = OnceLock::new();
    let current = CURRENT.get_or_init(|| executable::own().map_err(|error| error.to_string()));
    current.as_ref().map(Option::as_ref).map_err(|cause| Error::Invalid(cause.clone()))
}

/// The policy that `confinement` asks for. A sealed build accepts only one that narrows its own.
pub fn resolve(confinement: &Confinement) -> Result<Policy> {
    confinement.resolve(current()?.map(|sealed| &sealed.policy))
}

/// Denies `action`, such as "load another component", if this build is sealed.
pub fn forbid(action: &str) -> Result<()> {
    match current()? {
        Some(_) => Err(Error::Denied(format!(
            "this build is sealed, so it cannot {action}; use an unsealed deepwork"
        ))),
        None => Ok(()),
    }
}

impl Sealed {
    /// Reads the components in `files`, and refuses any that a run under `policy` would refuse.
    pub async fn gather(policy: Policy, files: &ComponentFiles) -> Result<Self> {
        let chosen = Chosen::read(files)?;
        Components::load(chosen.clone(), &policy).await?;
        let replacements = chosen.replacements.into_iter().map(|(role, s)| held(role, false, s));
        let checks = chosen.checks.into_iter().map(|source| held(Role::Verifier, true, source));
        Ok(Self { policy, components: replacements.chain(checks).collect() })
    }
}

fn held(role: Role, added_check: bool, source: ComponentSource) -> SealedComponent {
    // The folder that it came from means nothing on another machine.
    let name = Path::new(&source.name).file_name().unwrap_or_default().display().to_string();
    SealedComponent { role, added_check, name, settings: source.settings, wasm: source.wasm.into() }
}
