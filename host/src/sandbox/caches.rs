//! Package caches that the host owns: set-up fills them, and offline tests use them.
//!
//! The user's own `~/.cargo` and `~/.npm` hold programs and settings, so writing there would be a
//! way out. Each repository has its own caches, so that one cannot plant code in another.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, io};

use sha2::{Digest, Sha256};

use super::Site;
use super::environment::Environment;
use super::view::{Access, View};
use crate::sync::lock;
use crate::{Error, Result};

/// Each tool's variable, and its folder under `shared`.
const CACHES: &[(&str, &str)] = &[
    ("npm_config_cache", "npm"),
    ("PNPM_HOME", "pnpm"),
    ("YARN_CACHE_FOLDER", "yarn"),
    ("COREPACK_HOME", "corepack"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_PYTHON_INSTALL_DIR", "python"),
    ("PIP_CACHE_DIR", "pip"),
    ("PRE_COMMIT_HOME", "pre-commit"),
    ("GOMODCACHE", "go-modules"),
    ("GOCACHE", "go-build"),
];

/// What Cargo writes in its home. Each is a link into `shared`, and the home itself is read-only:
/// a `config.toml` that an agent left there could replace the checker's test runner.
const CARGO_FOLDERS: &[&str] = &["registry", "git"];
const CARGO_FILES: &[&str] = &[".package-cache", ".package-cache-mutate", ".global-cache"];

/// The tables of the user's Cargo settings that say where crates come from.
const CARGO_SOURCE_TABLES: &[&str] = &["source", "registries", "registry", "net", "http"];

/// The caches that this process has prepared, by repository.
#[derive(Debug, Default)]
pub struct Caches(Mutex<BTreeMap<PathBuf, PathBuf>>);

impl Caches {
    pub fn offer(&self, site: &Site, view: &mut View, env: &mut Environment) -> Result<()> {
        let folder = self.folder(site.git.as_ref().map_or(&site.root, |git| &git.common_dir))?;
        let (cargo, shared) = (folder.join("cargo"), folder.join("shared"));
        env.set("CARGO_HOME", &cargo);
        for (variable, name) in CACHES {
            env.set_default(variable, shared.join(name));
        }
        // Hard links would let one worktree's edits show in every other.
        env.set_default("UV_LINK_MODE", "copy");
        view.grant_real(cargo, Access::Read);
        view.grant_real(shared, Access::Write);
        Ok(())
    }

    fn folder(&self, repository: &Path) -> Result<PathBuf> {
        let mut prepared = lock(&self.0);
        if let Some(folder) = prepared.get(repository) {
            return Ok(folder.clone());
        }
        let digest = Sha256::digest(repository.canonicalize()?.as_os_str().as_bytes());
        let folder = root()?.join(hex::encode(&digest[..8]));
        let folder = prepare(&folder).map_err(|error| {
            Error::Unavailable(format!(
                "cannot make the tool cache {}: {error}; set XDG_CACHE_HOME to a writable folder",
                folder.display()
            ))
        })?;
        prepared.insert(repository.to_owned(), folder.clone());
        Ok(folder)
    }
}

/// The folder of all repositories' caches.
pub fn root() -> Result<PathBuf> {
    let unknown = || Error::Unavailable("there is no home folder; set XDG_CACHE_HOME".into());
    Ok(crate::config::cache_folder().ok_or_else(unknown)?.join("tools"))
}

fn prepare(folder: &Path) -> io::Result<PathBuf> {
    let (cargo, shared) = (folder.join("cargo"), folder.join("shared"));
    fs::create_dir_all(&cargo)?;
    fs::create_dir_all(&shared)?;
    let unless_present = |made: io::Result<()>| match made {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    };
    for name in CARGO_FOLDERS {
        unless_present(fs::create_dir(shared.join(name)))?;
    }
    for name in CARGO_FOLDERS.iter().chain(CARGO_FILES) {
        let target = Path::new("../shared").join(name);
        unless_present(std::os::unix::fs::symlink(target, cargo.join(name)))?;
    }
    let mut settings = tempfile::NamedTempFile::new_in(&cargo)?;
    write!(settings, "{}", crate_sources(users_cargo_file("config.toml")))?;
    settings.persist(cargo.join("config.toml"))?;
    folder.canonicalize()
}

/// A file in the user's own Cargo home. Cargo reports a malformed one better than we could.
pub fn users_cargo_file(name: &str) -> toml::Table {
    let stated = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = stated.or_else(|| Some(env::home_dir()?.join(".cargo")));
    let text = home.and_then(|home| fs::read_to_string(home.join(name)).ok());
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Tests must look for crates where set-up got them, so both see these settings, without tokens.
fn crate_sources(mut settings: toml::Table) -> toml::Table {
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
