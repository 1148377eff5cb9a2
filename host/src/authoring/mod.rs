//! What the author of a custom component needs: a scaffold, its build, a description, and tests
//! on the real host with no model.

mod describe;
mod language;
mod scaffold;
mod toolchain;
mod trial;

use std::path::{Path, PathBuf};

pub use describe::{Description, Listed, check, list, trust};
pub use language::Language;
pub use scaffold::scaffold;
pub use toolchain::{RUST_TARGETS, build, generate_bindings};
pub use trial::{Bench, Case, Outcome};

/// What a project builds, in its own folder.
const COMPONENT_FILE: &str = "component.wasm";

/// The component that `path` means: the file itself, or what the project in that folder built.
pub fn component_in(path: &Path) -> crate::Result<PathBuf> {
    let built = path.join(COMPONENT_FILE);
    match (path.is_dir(), built.exists()) {
        (false, _) => Ok(path.to_owned()),
        (true, true) => Ok(built),
        (true, false) => Err(crate::Error::NotFound(format!(
            "there is no {}; make it with `deepwork component build {}`",
            built.display(),
            path.display()
        ))),
    }
}
