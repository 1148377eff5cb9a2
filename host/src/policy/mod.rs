//! What components and processes may do.
//!
//! A right is checked by [`Grant::require`], in `rights`, which each capability calls before it
//! acts. What a process may do is enforced by `sandbox`.
//!
//! `document` is the policy file, with values from `rights` and `network`.
//! `confinement` lays the user's flags over it, and `narrowing` holds it to a sealed build's.

mod confinement;
mod document;
mod narrowing;
mod network;
mod rights;

pub use confinement::{Confinement, PolicySource};
pub use document::{Limits, Policy, ProcessPolicy, SandboxChoice};
pub use network::{HostPattern, Network};
pub use rights::{Grant, Right, Role};
