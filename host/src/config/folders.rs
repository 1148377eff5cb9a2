//! Where the user's own files are.

use std::path::{Path, PathBuf};

/// The most bytes in a config file, and in the list of trusted components.
pub(super) const FILE_LIMIT: u64 = 1 << 20;

/// Names the folder for worktrees.
pub(crate) const WORKTREES_VARIABLE: &str = "DEEPWORK_WORKTREES";

/// A typed path: from the home folder if it starts with `~`, else from `folder`.
pub(crate) fn path_from(folder: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

/// Where the user's own config is.
pub(crate) fn user_folder() -> Option<PathBuf> {
    xdg_folder("XDG_CONFIG_HOME", ".config")
}

/// Where compiled components and tool caches are.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    xdg_folder("XDG_CACHE_HOME", ".cache")
}

/// The folders that may hold worktrees, the best first.
///
/// Not the cache, since people edit in a run's worktree. Nor any other hidden folder: Express's
/// `sendFile`, for one, refuses every path that has a name with a leading dot.
pub(crate) fn worktree_stores() -> Vec<PathBuf> {
    if let Some(stated) = std::env::var_os(WORKTREES_VARIABLE).filter(|it| !it.is_empty()) {
        return vec![stated.into()];
    }
    let home = std::env::home_dir().filter(|home| home.is_dir());
    let lasting = format!("/var/tmp/deepwork-worktrees-{}", rustix::process::geteuid().as_raw());
    home.map(|home| home.join("deepwork-worktrees")).into_iter().chain([lasting.into()]).collect()
}

fn xdg_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let stated = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(stated.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("deepwork"))
}
