//! Where the built-in components are kept, and the digest that shows them to be current.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// The built-in components, and the two that the tests of the component wall load.
pub const COMPONENTS: [&str; 7] =
    ["orchestrator", "planner", "lead", "verifier", "worker", "rogue-lead", "rogue-orchestrator"];

/// They are checked in and embedded, so each stays under this many bytes.
pub const SIZE_LIMIT: usize = 1_500_000;

/// The top of the repository.
pub fn workspace() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.ancestors().nth(2).unwrap_or(manifest)
}

/// A role's checked-in `wasm`, or the digest of its `sources`.
pub fn built_file(role: &str, extension: &str) -> PathBuf {
    let folder = if is_for_tests(role) { "tests/components" } else { "host/components" };
    workspace().join(format!("{folder}/{role}.{extension}"))
}

fn crate_folder(name: &str) -> PathBuf {
    workspace().join(if is_for_tests(name) { "tests/components" } else { "components" }).join(name)
}

fn is_for_tests(name: &str) -> bool {
    name.starts_with("rogue-")
}

/// A digest of every file of this repository that goes into a role's component.
pub fn source_digest(role: &str) -> Result<String> {
    let manifest = std::fs::read_to_string(crate_folder(role).join("Cargo.toml"))?;
    let libraries =
        ["sdk", "proof"].into_iter().filter(|name| manifest.contains(&format!("deepwork-{name}")));
    let mut hasher = Sha256::new();
    // Following links takes in `wit/` through the SDK's link to it.
    for name in libraries.chain([role]) {
        let folder = crate_folder(name);
        let files = WalkDir::new(&folder).follow_links(true).sort_by_file_name().into_iter();
        for entry in files.filter_entry(|entry| !is_outside_the_build(entry)) {
            let entry = entry?;
            if entry.file_type().is_file() {
                hasher.update(entry.path().strip_prefix(&folder)?.as_os_str().as_encoded_bytes());
                hasher.update(Sha256::digest(std::fs::read(entry.path())?));
            }
        }
    }
    Ok(hex::encode(hasher.finalize()) + "\n")
}

/// A folder named `tests` under `src` is a module like any other.
fn is_outside_the_build(entry: &walkdir::DirEntry) -> bool {
    let name = entry.file_name();
    name.as_encoded_bytes().starts_with(b".")
        || ["tests.rs", "proptest-regressions"].iter().any(|skipped| name == *skipped)
        || (name == "tests" && entry.depth() == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_components_are_as_new_as_their_sources() {
        for role in COMPONENTS {
            let recorded = std::fs::read_to_string(built_file(role, "sources")).unwrap();
            assert_eq!(
                recorded,
                source_digest(role).unwrap(),
                "{role} is stale; run `cargo components`"
            );
            let size = std::fs::metadata(built_file(role, "wasm")).unwrap().len();
            assert!(size < SIZE_LIMIT as u64, "{role} has {size} bytes");
        }
    }
}
