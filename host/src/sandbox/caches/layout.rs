//! Where a set of caches lies, and what it starts with.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub const TRUSTED: &str = "trusted";
pub const CARGO_HOME: &str = "cargo";
/// In pip's cache, the wheels that the host has fetched from a private index.
pub const WHEELS: &str = "fetched";
pub const GO_MODULES: &str = "go-modules";

/// What Cargo writes in its home. Each is a link into [`Part::Sources`], and the home itself is
/// read-only: a `config.toml` that set-up left there could replace the test runner.
const CARGO_FOLDERS: &[&str] = &["registry", "git"];
const CARGO_FILES: &[&str] = &[".package-cache", ".package-cache-mutate", ".global-cache"];

/// Half of a set of caches.
#[derive(Clone, Copy, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// What any command may write.
    Shared,
    /// The dependencies that Cargo and Go compile where they lie. Under another path they are all
    /// compiled again, so a worktree reads the trusted ones until it has to add to them.
    Sources,
}

impl Part {
    pub const ALL: [Self; 2] = [Self::Shared, Self::Sources];

    pub fn folder(&self) -> &Path {
        Path::new(self.as_ref())
    }
}

/// The folder of one repository's caches.
pub fn folder_of(repository: &Path) -> Result<PathBuf> {
    let digest = Sha256::digest(repository.canonicalize()?.as_os_str().as_bytes());
    Ok(root()?.join(hex::encode(&digest[..8])))
}

/// The folder of all repositories' caches.
pub fn root() -> Result<PathBuf> {
    let unknown = || Error::Unavailable("there is no home folder; set XDG_CACHE_HOME".into());
    Ok(crate::config::cache_folder().ok_or_else(unknown)?.join("tools"))
}

/// Makes what a set of caches lacks, and brings its Cargo home up to the user's settings.
pub fn prepare(folder: &Path, cargo_config: &str) -> io::Result<()> {
    let (cargo, sources) = (folder.join(CARGO_HOME), folder.join(Part::Sources.folder()));
    fs::create_dir_all(&cargo)?;
    fs::create_dir_all(&sources)?;
    fs::create_dir_all(folder.join(Part::Shared.folder()))?;
    let unless_present = |made: io::Result<()>| match made {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    };
    for name in CARGO_FOLDERS.iter().chain([&GO_MODULES]) {
        unless_present(fs::create_dir(sources.join(name)))?;
    }
    for name in CARGO_FOLDERS.iter().chain(CARGO_FILES) {
        let target = Path::new("..").join(Part::Sources.folder()).join(name);
        unless_present(std::os::unix::fs::symlink(target, cargo.join(name)))?;
    }
    let mut settings = tempfile::NamedTempFile::new_in(&cargo)?;
    settings.write_all(cargo_config.as_bytes())?;
    settings.persist(cargo.join("config.toml"))?;
    Ok(())
}
