//! Cargo runs nothing while it fetches, unless its settings name a wrapper or a toolchain.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::fetcher::{Fetcher, Files};

/// The tables of the user's Cargo settings that say where crates come from.
const CARGO_SOURCE_TABLES: &[&str] = &["source", "registries", "registry", "net", "http"];
const PATH_KEYS: &[&str] = &["cainfo", "directory", "local-registry"];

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
    for file in ["config.toml", "credentials.toml"].map(users_file) {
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

/// A file in the user's own Cargo home. Cargo reports a malformed one better than we could.
pub fn users_file(name: &str) -> toml::Table {
    let stated = env::var_os("CARGO_HOME").map(PathBuf::from);
    let Some(home) = stated.or_else(|| Some(env::home_dir()?.join(".cargo"))) else {
        return toml::Table::new();
    };
    let text = fs::read_to_string(home.join(name)).unwrap_or_default();
    let mut settings = text.parse().unwrap_or_default();
    make_absolute(&mut settings, home.parent().unwrap_or(&home));
    settings
}

/// Cargo takes a path from the folder above its home, which in the sandbox is another.
fn make_absolute(table: &mut toml::Table, base: &Path) {
    for (key, value) in table {
        match value {
            toml::Value::Table(inner) => make_absolute(inner, base),
            toml::Value::String(path) if PATH_KEYS.contains(&key.as_str()) => {
                *path = base.join(&path).to_string_lossy().into_owned();
            }
            _ => {}
        }
    }
}

/// Tests must look for crates where set-up got them, so both see these settings, without tokens.
pub fn crate_sources(mut settings: toml::Table) -> toml::Table {
    fn drop_secrets(table: &mut toml::Table) {
        table.retain(|key, _| !matches!(key, "token" | "secret-key" | "proxy"));
        table.iter_mut().filter_map(|(_, value)| value.as_table_mut()).for_each(drop_secrets);
    }
    settings.retain(|key, _| CARGO_SOURCE_TABLES.contains(&key));
    drop_secrets(&mut settings);
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cargo_keeps_its_registries_and_loses_tokens_and_build_settings() {
        let users = "build.target-dir = '/t'\nregistries.work = { index = 'i', token = 's' }";
        let kept: toml::Table = "registries.work.index = 'i'".parse().unwrap();
        assert_eq!(crate_sources(users.parse().unwrap()), kept);
    }
}
