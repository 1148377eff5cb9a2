//! Where the user's own files are.

use std::path::{Path, PathBuf};

/// The most bytes in a config file, and in the list of trusted components.
pub(super) const FILE_LIMIT: u64 = 1 << 20;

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

fn xdg_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let stated = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(stated.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("deepwork"))
}
