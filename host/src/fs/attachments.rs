//! Files that come with a phase's prompt, in a folder of their own outside every worktree.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::files::Files;
use crate::{Error, Result, sandbox};

/// The folder is removed when this is dropped.
pub struct Attachments {
    folder: TempDir,
    paths: Vec<PathBuf>,
}

impl Attachments {
    /// Writes each text under its name. What can be written here, a worker can also read.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, String)>) -> Result<Self> {
        let folder = sandbox::private_folder()?;
        let writer = Files::open(folder.path(), None)?;
        let mut paths = Vec::new();
        for (name, text) in files {
            if name.is_empty() || name.starts_with('.') || !name.chars().all(is_plain) {
                return Err(Error::Invalid(format!(
                    "`{name}` cannot name an attachment; use letters, digits, `-`, `_` and an \
                     extension"
                )));
            }
            writer.create(name, text.as_bytes())?;
            paths.push(folder.path().join(name));
        }
        Ok(Self { folder, paths })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Absolute, in the order in which the files were given.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_' | '.')
}
