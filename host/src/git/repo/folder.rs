//! Records a folder that deepwork does not manage, such as the user's own, as a commit.
//!
//! Only objects are written. Files are stored as they are: a filter would run unconfined, in a
//! folder where an agent may have changed its script.

use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use git2::{FileMode, Oid};

use super::commits::PendingCommit;
use super::location::Location;
use super::open::Repo;
use super::paths::{items, path_of};
use super::program::Program;
use super::trees::{self, Edit};
use crate::Result;
use crate::fs::read_regular;
use crate::secrets::Secrets;

/// No diff shows the content of a larger file.
const CONTENT_LIMIT: u64 = 64 << 20;

/// Commits `paths` of `root`, with no parent. What git ignores is left out, unless it was written
/// at `since_ms` or later.
pub fn snapshot(
    repo: &Repo,
    secrets: &Secrets,
    root: &Path,
    paths: BTreeSet<PathBuf>,
    since_ms: u64,
) -> Result<Oid> {
    let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
    let (ignored, mut edits) = (ignored_in_checkout(repo)?, Vec::new());
    for path in paths {
        // It may have gone since it was listed.
        let Ok(stat) = dir.symlink_metadata(&path) else { continue };
        let is_ignored = root.join(&path).ancestors().any(|part| ignored.contains(part));
        if !is_ignored || changed_ms(&stat) >= since_ms {
            edits.extend(store_file(repo, secrets, &dir, &path, &stat)?);
        }
    }
    let empty = repo.find_tree(repo.treebuilder(None)?.write()?)?;
    let tree = trees::overlay(repo, &empty, &edits)?;
    PendingCommit::new(tree, vec![], "Record the folder")?.write(repo)
}

/// The absolute paths of the untracked files and folders that git ignores.
fn ignored_in_checkout(repo: &Repo) -> Result<HashSet<PathBuf>> {
    if repo.is_bare() {
        return Ok(HashSet::new());
    }
    let words = "ls-files -z --others --ignored --exclude-standard --directory";
    let output = Program::git(&repo.location).words(words).wait()?;
    Ok(items(&output).map(|path| repo.location.top.join(path_of(path))).collect())
}

/// Stores a file or a link, under the name that a task can spell.
fn store_file(
    repo: &Repo,
    secrets: &Secrets,
    dir: &Dir,
    path: &Path,
    stat: &Metadata,
) -> Result<Option<Edit>> {
    let (content, mode) = if stat.is_symlink() {
        let target = dir.read_link_contents(path);
        (target.map(|target| target.into_os_string().into_vec()), FileMode::Link)
    } else if stat.is_file() {
        let is_program = stat.mode() & 0o100 != 0;
        let mode = if is_program { FileMode::BlobExecutable } else { FileMode::Blob };
        let fits = stat.len() <= CONTENT_LIMIT;
        (if fits { read_regular(dir, path, CONTENT_LIMIT) } else { Ok(stand_in(stat)) }, mode)
    } else {
        return Ok(None);
    };
    let content = match content {
        Ok(content) => content,
        Err(error) => match error.kind() {
            ErrorKind::NotFound => return Ok(None),
            ErrorKind::FileTooLarge | ErrorKind::PermissionDenied => stand_in(stat),
            _ => Err(error).with_context(|| format!("cannot read {}", path.display()))?,
        },
    };
    let name = path.to_string_lossy().into_owned();
    Ok(Some((name.into(), Some((repo.blob(&secrets.remove(&content))?, mode.into())))))
}

/// Binary content that changes with each write of the file.
fn stand_in(stat: &Metadata) -> Vec<u8> {
    format!("\0{} bytes, changed at {}", stat.len(), changed_ms(stat)).into_bytes()
}

/// By `ctime`, which no program can set back.
fn changed_ms(stat: &Metadata) -> u64 {
    (stat.ctime() * 1000 + stat.ctime_nsec() / 1_000_000).try_into().unwrap_or_default()
}

/// A bare repository in the `board`'s folder, for the snapshots of a folder that is in none.
pub fn private_repository(board: &Path) -> Result<Location> {
    let top = board.canonicalize()?.join("snapshots");
    if !top.exists() {
        create(&top).with_context(|| format!("cannot make {}", top.display()))?;
    }
    Ok(Location { git_dir: top.clone(), common_dir: top.clone(), top })
}

/// Made beside its place and renamed, since several tickets may start at once.
fn create(top: &Path) -> anyhow::Result<()> {
    let draft = tempfile::tempdir_in(top.with_file_name(""))?;
    let mut config = git2::Repository::init_bare(draft.path())?.config()?;
    config.set_str("user.name", "deepwork")?;
    config.set_str("user.email", "deepwork@localhost")?;
    match std::fs::rename(draft.path(), top) {
        Err(error) if !top.exists() => Err(error.into()),
        _ => Ok(()),
    }
}
