//! What the author of a custom component needs.
//!
//! `scaffold` writes a new project in a `language`, and `toolchain` builds it. `describe` says what
//! the built component is and whether a run would load it. `testing` runs it on test cases.

mod describe;
mod language;
mod scaffold;
mod testing;
mod toolchain;

pub use describe::{Description, ListedComponent, check, list, trust};
pub use language::Language;
pub use scaffold::scaffold;
pub use testing::{Case, CaseResult, ComponentUnderTest};
pub use toolchain::{RUST_TARGETS, build, component_in, generate_bindings};
