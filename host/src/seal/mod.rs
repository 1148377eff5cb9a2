//! Sealed builds: one executable that holds the host, a policy and chosen components.
//!
//! `payload` encodes those, `keys` signs them, and `executable` appends them to the host and finds
//! them there.

mod executable;
mod keys;
mod payload;

use std::path::Path;

pub use executable::{Inspection, current, forbid, inspect, write};
pub use keys::{PublicKey, SigningKey};
pub use payload::{Sealed, SealedComponent};

use crate::Result;
use crate::config::ComponentFiles;
use crate::policy::{Confinement, Policy, Role};
use crate::runtime::{ComponentSource, Components, CustomComponents};

/// The policy that `confinement` asks for. A sealed build accepts only one that narrows its own.
pub fn resolve(confinement: &Confinement) -> Result<Policy> {
    confinement.resolve(current()?.map(|sealed| &sealed.policy))
}

impl Sealed {
    /// Reads the components in `files`, and refuses any that a run under `policy` would refuse.
    pub async fn gather(policy: Policy, files: &ComponentFiles) -> Result<Self> {
        let chosen = CustomComponents::read(files)?;
        Components::load(chosen.clone(), &policy).await?;
        let replacements =
            chosen.replacements.into_iter().map(|(role, s)| to_sealed(role, false, s));
        let checks =
            chosen.checks.into_iter().map(|source| to_sealed(Role::Verifier, true, source));
        Ok(Self { policy, components: replacements.chain(checks).collect() })
    }
}

fn to_sealed(role: Role, added_check: bool, source: ComponentSource) -> SealedComponent {
    // The folder that it came from means nothing on another machine.
    let name = Path::new(&source.name).file_name().unwrap_or_default().display().to_string();
    SealedComponent { role, added_check, name, settings: source.settings, wasm: source.wasm.into() }
}
