//! Where a task's files are, and the four rules that a `DES-PROJECT-ROOT` must meet.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::markers::Markers;
use crate::git::Location;

/// The folder that a prompt resolves to, under the names that the audit log gives its parts.
#[derive(Clone, Debug, Serialize)]
pub struct ResolvedRoot {
    /// The top of the marker's work tree if it is honoured, else the hook's working directory.
    #[serde(rename = "project_root")]
    pub root: PathBuf,
    #[serde(rename = "des_project_root_marker")]
    pub marker: Option<String>,
    #[serde(rename = "des_project_root_honoured")]
    pub honoured: bool,
    #[serde(rename = "des_project_root_fault")]
    pub error: Option<RootError>,
}

impl ResolvedRoot {
    pub fn resolve(markers: &Markers, cwd: &Path) -> Self {
        let marker = markers.project_root.clone();
        let (top, error) = match marker.as_deref().map(|root| check(root, cwd)).transpose() {
            Ok(top) => (top, None),
            Err(error) => (None, Some(error)),
        };
        Self { honoured: top.is_some(), root: top.unwrap_or_else(|| cwd.to_owned()), marker, error }
    }
}

/// The rule that a project root breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum RootError {
    #[error("the project root is not an absolute path")]
    NotAbsolute,
    #[error("the project root is not a folder that exists")]
    Missing,
    #[error("the project root is not in a git work tree")]
    NotAWorkTree,
    #[error("the project root does not share a git common directory with the working directory")]
    OtherRepository,
}

/// The top of the work tree that `root` names, if that belongs to the repository around `cwd`.
pub fn check(root: &str, cwd: &Path) -> Result<PathBuf, RootError> {
    let root = Path::new(root);
    if !root.is_absolute() {
        return Err(RootError::NotAbsolute);
    }
    let root = root.canonicalize().ok().filter(|root| root.is_dir()).ok_or(RootError::Missing)?;
    let locate = |folder| Location::discover(folder).ok().flatten();
    let theirs = locate(&root)
        .filter(|location| !root.starts_with(&location.git_dir))
        .ok_or(RootError::NotAWorkTree)?;
    match locate(cwd) {
        Some(ours) if ours.common_dir == theirs.common_dir => Ok(theirs.top),
        _ => Err(RootError::OtherRepository),
    }
}
