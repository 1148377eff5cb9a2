//! Cargo runs nothing while it fetches, unless its settings name a wrapper or a toolchain.

use std::collections::BTreeMap;

use super::{Fetcher, Files};
use crate::sandbox::caches::users_cargo_file;

pub const FETCHER: Fetcher = Fetcher {
    name: "cargo",
    settings: &["CARGO_REGISTRIES_"],
    manifest: "Cargo.toml",
    locks: &["Cargo.lock"],
    stage,
    command: |_, _| vec!["cargo".into(), "fetch".into()],
    for_baseline: None,
    from_cache: ("CARGO_NET_OFFLINE", "true"),
};

fn stage(worktree: &Files, users: &Files) -> Files {
    let settings = [".cargo/config", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"];
    // A package needs a target to exist.
    let sources = worktree.0.keys().filter(|path| path.extension().is_some_and(|it| it == "rs"));
    let sources = sources.map(|path| (path.clone(), String::new()));
    let manifests = worktree.named(&["Cargo.toml", "Cargo.lock"]);
    Files(manifests.chain(sources).chain(users.named(&settings)).collect())
}

/// The user's tokens, as variables. Not that of `[registry]`, which serves only to publish.
pub fn tokens() -> BTreeMap<String, String> {
    let mut tokens = BTreeMap::new();
    for file in ["config.toml", "credentials.toml"].map(users_cargo_file) {
        let registries = file.get("registries").and_then(toml::Value::as_table);
        for (name, registry) in registries.into_iter().flatten() {
            if let Some(token) = registry.get("token").and_then(toml::Value::as_str) {
                let name = name.to_uppercase().replace('-', "_");
                tokens.insert(format!("CARGO_REGISTRIES_{name}_TOKEN"), token.to_owned());
            }
        }
    }
    tokens
}
