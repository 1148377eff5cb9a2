//! Moves the user's checkout to a commit, or leaves it as it was.
//!
//! Git stops where a filter fails or the disk fills, with some files written. So the old files get
//! second names first, which takes no room and needs no filter to undo.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::Oid;

use super::attic::Attic;
use crate::disk::{duplicate, remove, unless_gone};
use crate::git::repo::{Program, Repo, trees};
use crate::{Error, Result};

/// What stood at each path that git may write.
#[derive(Default)]
struct Backup {
    /// Each file or link, and its second name.
    files: Vec<(PathBuf, PathBuf)>,
    folders: BTreeSet<PathBuf>,
    absent: BTreeSet<PathBuf>,
}

pub fn fast_forward(repo: &Repo, attic: &Attic, head: Oid, to: Oid) -> Result<()> {
    let location = &repo.location;
    let [old, new] = [head, to].map(|id| repo.find_commit(id).map(|it| it.tree_id()));
    let changed = trees::differences(repo, old?, new?)?;
    let paths =
        changed.iter().flat_map(|it| it.path.ancestors()).filter(|it| it.parent().is_some());
    let mut paths: BTreeSet<_> = paths.map(|path| location.top.join(path)).collect();
    let index = location.git_dir.join("index");
    paths.extend([index.with_extension("lock"), index]);
    let spare = attic.new_folder("merge")?;
    let backup = Backup::record(paths, spare.path())?;

    repo.check_fence()?;
    let words = "merge --ff-only --quiet --no-autostash --no-overwrite-ignore";
    let Err(error) = repo.git().words(words).args([to.to_string()]).outliving()?.wait() else {
        return Ok(());
    };
    let now = Program::git(location).words("rev-parse HEAD").wait()?;
    if now.trim_ascii() != head.to_string().as_bytes() {
        // Git failed after it had moved the branch, or someone else has.
        return if now.trim_ascii() == to.to_string().as_bytes() { Ok(()) } else { Err(error) };
    }
    Err(Error::Conflict(match backup.restore() {
        Ok(()) => format!("{error}\nyour checkout is as it was"),
        Err(cause) => format!(
            "{error}\nyour checkout could not be put back ({cause}); `git status` shows what \
             differs, and the old files are in {}",
            spare.keep().display()
        ),
    }))
}

impl Backup {
    /// Each path comes after the folders on the way to it.
    fn record(paths: BTreeSet<PathBuf>, spare: &Path) -> io::Result<Self> {
        let mut backup = Self::default();
        for (number, path) in paths.into_iter().enumerate() {
            // What a link leads to is not the checkout's.
            let is_behind_file =
                backup.files.last().is_some_and(|(file, _)| path.starts_with(file));
            match unless_gone(path.symlink_metadata())?.filter(|_| !is_behind_file) {
                None => _ = backup.absent.insert(path),
                Some(stat) if stat.is_dir() => _ = backup.folders.insert(path),
                Some(_) => {
                    let second = spare.join(number.to_string());
                    duplicate(&path, &second)?;
                    backup.files.push((path, second));
                }
            }
        }
        Ok(backup)
    }

    fn restore(&self) -> io::Result<()> {
        let is_plain_way = |path: &Path| !path.ancestors().skip(1).any(Path::is_symlink);
        for path in self.absent.iter().rev().filter(|path| is_plain_way(path)) {
            // A folder that is not empty has something of the user's.
            if unless_gone(path.symlink_metadata())?.is_some_and(|stat| stat.is_dir()) {
                drop(fs::remove_dir(path));
            } else {
                remove(path)?;
            }
        }
        for folder in &self.folders {
            if !folder.symlink_metadata().is_ok_and(|stat| stat.is_dir()) {
                remove(folder).and_then(|()| fs::create_dir(folder))?;
            }
        }
        for (path, second) in &self.files {
            let inode = |path: &Path| path.symlink_metadata().ok().map(|it| (it.dev(), it.ino()));
            // Another git's lock, which has gone since, must not come back.
            if inode(path) != inode(second) && !path.ends_with("index.lock") {
                remove(path).and_then(|()| duplicate(second, path))?;
            }
        }
        Ok(())
    }
}
