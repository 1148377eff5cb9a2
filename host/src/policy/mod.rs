//! What components and processes may do.

mod confinement;
mod document;
mod grant;
mod narrowing;
mod network;

pub use confinement::{Confinement, PolicySource, SandboxChoice};
pub use document::{Limits, Policy, ProcessPolicy};
pub use grant::{Grant, Right, Role};
pub use network::{HostPattern, Network};
