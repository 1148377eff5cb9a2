//! What a process sees beyond its workspace. Each part adds to its view and its variables.
//!
//! `toolchains`, `editable`, `caches` and `home` let it read or write more. `system` and `nested`
//! take back the credentials that lie among those files.

mod caches;
mod editable;
mod home;
mod nested;
mod system;
mod toolchains;

pub use caches::CacheSets;
pub use home::{Baselines, Home, HomeInUse};
pub use nested::NestedRepositories;
pub use system::SystemSecrets;
pub use toolchains::{Toolchains, offer_path, offer_program};
