//! Which components a run loads besides, or in place of, the built-in ones.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::folders::{FILE_LIMIT, user_folder};
use crate::policy::Role;
use crate::text::read_file;
use crate::{Error, Result};

/// A component's file, as a flag or a config file names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ComponentFile {
    /// Where it is.
    pub file: PathBuf,
    /// The digest that it must have.
    pub sha256: Option<String>,
    /// What its `task.settings` returns.
    #[serde(default)]
    pub settings: Map<String, Value>,
    /// Whether a repository named it, so that it replaces a built-in only once it is trusted.
    #[serde(default)]
    #[schemars(skip)]
    pub(crate) from_repository: bool,
}

impl ComponentFile {
    /// Any content, with no settings.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), sha256: None, settings: Map::new(), from_repository: false }
    }
}

/// The custom components of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ComponentFiles {
    /// Those that replace a built-in.
    pub replacements: BTreeMap<Role, ComponentFile>,
    /// Verifiers that run beside the built-in one.
    pub checks: Vec<ComponentFile>,
}

impl ComponentFiles {
    /// Adds `later`'s checks and lets its replacements win. A file that is named again is
    /// loaded once, and keeps its digest and settings unless `later` has its own.
    pub(crate) fn extend(&mut self, later: Self) {
        self.replacements.extend(later.replacements);
        for check in later.checks {
            let is_bare = check == ComponentFile::new(&check.file);
            if !(is_bare && self.checks.iter().any(|known| known.file == check.file)) {
                self.checks.retain(|known| known != &check);
                self.checks.push(check);
            }
        }
    }
}

/// The digests of the replacements that the user lets repositories name.
pub(crate) struct Trusted(PathBuf);

impl Trusted {
    pub fn of_user() -> Result<Self> {
        let folder = user_folder().ok_or_else(|| {
            Error::Unavailable("there is no config folder; set HOME or XDG_CONFIG_HOME".into())
        })?;
        Ok(Self(folder.join("trusted")))
    }

    pub fn contains(&self, digest: &str) -> Result<bool> {
        if !self.0.exists() {
            return Ok(false);
        }
        let list = read_file(&self.0, "list of trusted components", FILE_LIMIT)?;
        Ok(list.lines().any(|line| line.split_whitespace().next() == Some(digest)))
    }

    /// The file's name is kept only to remind the user what the digest was.
    pub fn add(&self, digest: &str, file: &Path) -> Result<()> {
        if self.contains(digest)? {
            return Ok(());
        }
        std::fs::create_dir_all(self.0.with_file_name(""))?;
        let mut list = std::fs::File::options().create(true).append(true).open(&self.0)?;
        Ok(writeln!(list, "{digest}  {}", crate::text::one_line(&file.to_string_lossy()))?)
    }
}
