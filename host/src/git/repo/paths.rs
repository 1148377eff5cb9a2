//! Paths and text as git spells them, and which paths a tree can hold.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::{Error, Result};

/// No file system checks out a longer path.
const PATH_LIMIT: usize = 4096;

/// A task's path, as a tree can hold it.
pub fn tree_path(path: &str) -> Result<PathBuf> {
    if path.len() > PATH_LIMIT {
        return Err(Error::Limit(format!("a path holds at most {PATH_LIMIT} bytes")));
    }
    let parts = Path::new(path).components().filter(|&part| part != Component::CurDir);
    let plain: PathBuf = parts.collect();
    if !is_tree_path(&plain) || path.contains('\0') {
        return Err(Error::Invalid(format!(
            "`{path}` is not a path in the repository; give it from the top, without `..` or `.git`"
        )));
    }
    Ok(plain)
}

pub fn tree_paths(paths: &[String]) -> Result<Vec<PathBuf>> {
    paths.iter().map(|path| tree_path(path)).collect()
}

/// Whether `path` leads to a place in a worktree, and not to a `.git`.
pub fn is_tree_path(path: &Path) -> bool {
    let mut names = path.as_os_str().as_bytes().split(|&byte| byte == b'/');
    !names.any(|name| matches!(name, b"" | b"." | b"..") || name.eq_ignore_ascii_case(b".git"))
}

/// A path as git spells it.
pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The items of `-z` output.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}

/// The content of a file that holds one path.
pub fn path_line(path: &Path) -> Vec<u8> {
    [path.as_os_str().as_bytes(), b"\n"].concat()
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
