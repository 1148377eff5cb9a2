//! The four rules that a `DES-PROJECT-ROOT` must meet.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::git::Location;

/// The rule that a project root breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum RootFault {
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
pub fn check(root: &str, cwd: &Path) -> Result<PathBuf, RootFault> {
    let root = Path::new(root);
    if !root.is_absolute() {
        return Err(RootFault::NotAbsolute);
    }
    let root = root.canonicalize().ok().filter(|root| root.is_dir()).ok_or(RootFault::Missing)?;
    let locate = |folder| Location::discover(folder).ok().flatten();
    let theirs = locate(&root)
        .filter(|location| !root.starts_with(&location.git_dir))
        .ok_or(RootFault::NotAWorkTree)?;
    match locate(cwd) {
        Some(ours) if ours.common_dir == theirs.common_dir => Ok(theirs.top),
        _ => Err(RootFault::OtherRepository),
    }
}
