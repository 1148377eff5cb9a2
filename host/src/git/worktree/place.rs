//! Where a worktree's files are: outside the checkout, where none of the user's tools finds them.
//!
//! One folder, the store, holds a [`ShadowTree`] for each worktree of each of the user's
//! repositories. No link leads there from the checkout, since Vitest and `node --test` follow links.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use sha2::{Digest, Sha256};

use crate::config::{WORKTREES_VARIABLE, worktree_stores};
use crate::disk::{self, Image, Mirror, remove};
use crate::git::repo::{Location, WORKTREES, path_line, path_of};
use crate::sandbox::ShadowTree;
use crate::{Error, Result};

/// Starts the name of a worktree that has no branch. No slug holds a dot.
pub const POOLED: &str = "deepwork.pool.";

pub fn pooled_name() -> Result<String> {
    Ok(format!("{POOLED}{:08x}", getrandom::u32().map_err(anyhow::Error::new)?))
}

/// The first store that can take this repository's worktrees. It is made if need be.
pub fn store(location: &Location) -> Result<PathBuf> {
    // Unit tests share one process, and so the developer's home.
    let stores =
        if cfg!(test) { vec![location.top.with_file_name("worktrees")] } else { worktree_stores() };
    let mut faults = Vec::new();
    for store in stores {
        match open_store(&store, location) {
            Ok(real) => return Ok(real),
            Err(fault) => faults.push(format!("{}: {fault}", store.display())),
        }
    }
    Err(Error::Unavailable(format!(
        "there is no place for worktrees ({}); set {WORKTREES_VARIABLE} to a folder of your own \
         outside the repository",
        faults.join("; ")
    )))
}

fn open_store(store: &Path, location: &Location) -> io::Result<PathBuf> {
    let nearest = store.ancestors().find(|folder| folder.exists()).filter(|_| store.is_absolute());
    let nearest = nearest.ok_or_else(|| io::Error::other("it is not an absolute path"))?;
    let is_inside = nearest.canonicalize()?.starts_with(&location.top);
    if is_inside || location.checkout_with(nearest).is_some() {
        return Err(io::Error::other("it is inside the repository"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(store)?;
    // Where anyone can make folders, another user may have made this one.
    let is_public = store.join("..").metadata()?.mode() & 0o002 != 0;
    let owner = store.symlink_metadata()?.uid();
    if is_public && ![0, rustix::process::geteuid().as_raw()].contains(&owner) {
        return Err(io::Error::other("it belongs to another user"));
    }
    rustix::fs::access(store, Access::WRITE_OK | Access::EXEC_OK)?;
    store.canonicalize()
}

/// Where the worktree `name` of this checkout belongs.
pub fn home(location: &Location, name: &str) -> Result<ShadowTree> {
    let top = store(location)?.join(format!("{name}.{}", key(&location.top)));
    Ok(ShadowTree { top, checkout: location.top.clone() })
}

/// Keeps apart the worktrees of a repository and of its copy, which have the same names.
fn key(checkout: &Path) -> String {
    hex::encode(&Sha256::digest(checkout.as_os_str().as_bytes())[..4])
}

/// The shadow tree that was made for the worktree at `root`, and not one that merely holds it.
pub fn shadow_of(root: &Path) -> Option<ShadowTree> {
    ShadowTree::around(root).filter(|it| it.top.extension() == Some(key(&it.checkout).as_ref()))
}

/// The folder that a worktree's git directory names.
pub fn recorded(git_dir: &Path) -> io::Result<PathBuf> {
    Ok(read_path(&git_dir.join("gitdir"))?.parent().map(Path::to_owned).unwrap_or_default())
}

/// Where the files of the worktree `name` are, which need not be its [`home`]: the repository may
/// have moved, or the first release may have put them in the checkout.
///
/// The record alone will not do: in a copy of a repository it leads to the original's.
pub fn find(location: &Location, name: &str, git_dir: &Path) -> Option<PathBuf> {
    let recorded = recorded(git_dir).ok().filter(|root| root.is_dir());
    let is_stored = |root: &PathBuf| {
        let owner = shadow_of(root).and_then(|it| Some((owner(&it.top)?, it.top)));
        owner.is_some_and(|(owner, top)| owner == location.common_dir || !registers(&owner, &top))
    };
    let is_in_a_checkout = |root: &PathBuf| location.checkout_with(&root.join("..")).is_some();
    let stored = recorded.clone().filter(is_stored);
    stored.or_else(|| in_checkout(location, name)).or_else(|| recorded.filter(is_in_a_checkout))
}

/// The files of the worktree `name`, if they have outlived its git directory.
pub fn find_unregistered(location: &Location, name: &str) -> Option<PathBuf> {
    let stored = home(location, name).ok().map(|home| home.root());
    let has_files = |root: &PathBuf| fs::read_dir(root).is_ok_and(|mut it| it.next().is_some());
    stored.into_iter().chain(in_checkout(location, name)).find(has_files)
}

fn in_checkout(location: &Location, name: &str) -> Option<PathBuf> {
    let root = location.top.join(WORKTREES).canonicalize().ok()?.join(name);
    root.symlink_metadata().is_ok_and(|stat| stat.is_dir()).then_some(root)
}

/// The common git directory that last claimed the shadow tree at `top`.
pub fn owner(top: &Path) -> Option<PathBuf> {
    read_path(&ShadowTree::owner_file(top)).ok()
}

/// Whether the repository at `common_dir` has a worktree in the shadow tree at `top`. One that
/// cannot be read may have.
pub fn registers(common_dir: &Path, top: &Path) -> bool {
    let git_dir = common_dir.join("worktrees").join(top.file_stem().unwrap_or_default());
    let root = disk::unless_gone(recorded(&git_dir));
    root.ok().is_none_or(|root| root.is_some_and(|root| root.starts_with(top)))
}

/// Makes the way to the worktree's folder, and marks it as this repository's.
pub fn claim(shadow: &ShadowTree, location: &Location) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(shadow.root().with_file_name(""))?;
    if owner(&shadow.top).as_ref() == Some(&location.common_dir) {
        return Ok(());
    }
    let file = ShadowTree::owner_file(&shadow.top);
    disk::replace(&file, &file.with_extension("new"), &path_line(&location.common_dir))
}

/// Keeps the store from being swept while a folder in it is not where its record says.
pub fn hold(shadow: &ShadowTree) -> io::Result<File> {
    let store = File::open(shadow.top.with_file_name(""))?;
    store.lock_shared().map(|()| store)
}

/// Frees the place of `shadow`. What was there may be someone's work, so it stays until it expires.
pub fn vacate(shadow: &ShadowTree) -> Result<()> {
    let aside = format!("old-{:08x}", getrandom::u32().map_err(anyhow::Error::new)?);
    disk::unless_gone(fs::rename(&shadow.top, shadow.top.with_extension(aside)))?;
    Ok(())
}

/// Moves a folder, also to another file system. It is whole at `from` until it is whole at `to`.
pub fn transfer(from: &Path, to: &Path) -> Result<()> {
    match disk::unless_gone(fs::rename(from, to)) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            Mirror::default().restore([&Image::of(from, Path::new(""))?], to, None)?;
            let spent = from.with_file_name(pooled_name()?);
            fs::rename(from, &spent)?;
            Ok(remove(&spent)?)
        }
        other => Ok(other.map(drop)?),
    }
}

/// Removes the worktree at `root`, and what was made to hold it.
pub fn clear(root: &Path, shadow: Option<&ShadowTree>) -> io::Result<()> {
    // First, so that what a kill leaves still names its owner.
    remove(root)?;
    if let Some(folder) = root.parent().filter(|it| shadow.is_none() && it.ends_with(WORKTREES)) {
        // Fails, as it should, while it holds another.
        let _ = fs::remove_dir(folder);
    }
    shadow.map_or(Ok(()), |shadow| remove(&shadow.top))
}

fn read_path(file: &Path) -> io::Result<PathBuf> {
    let line = fs::read(file)?;
    Ok(file.with_file_name(path_of(line.strip_suffix(b"\n").unwrap_or(&line))))
}
