//! Sealed builds: one executable that holds the host, a policy and chosen components.

mod executable;
mod keys;
mod payload;

use std::sync::OnceLock;

pub use executable::{Inspection, inspect, write};
pub use keys::{PublicKey, SigningKey};
pub use payload::{Sealed, SealedComponent};

use crate::policy::{Confinement, Policy};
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
