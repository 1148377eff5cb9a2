//! Single steps on files and folders.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

/// The rights that the host needs to a folder.
pub(super) const OWNERS_RIGHTS: u32 = 0o700;

/// Gives a folder's owner the rights to it back.
pub fn unlock(folder: &Path, stat: &Metadata) -> io::Result<()> {
    if stat.mode() & OWNERS_RIGHTS == OWNERS_RIGHTS {
        return Ok(());
    }
    fs::set_permissions(folder, Permissions::from_mode(stat.mode() | OWNERS_RIGHTS))
}

/// Removes a file, a link or a folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    let Some(stat) = unless_gone(path.symlink_metadata())? else { return Ok(()) };
    if !stat.is_dir() {
        unless_gone(fs::remove_file(path))?;
    } else if fs::remove_dir_all(path).is_err() {
        // Tools such as Go leave read-only folders.
        unlock_all(path)?;
        unless_gone(fs::remove_dir_all(path))?;
    }
    Ok(())
}

fn unlock_all(folder: &Path) -> io::Result<()> {
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        let Some(stat) = unless_gone(path.symlink_metadata())?.filter(Metadata::is_dir) else {
            continue;
        };
        unless_gone(unlock(&path, &stat))?;
        for entry in unless_gone(fs::read_dir(path))?.into_iter().flatten() {
            pending.push(entry?.path());
        }
    }
    Ok(())
}

/// The space that everything at and under `path` takes.
pub fn usage(path: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|stat| stat.blocks() * 512).sum()
}

/// Whether the disk that holds `path` has next to no room left, in bytes or in files.
pub fn is_full(path: &Path) -> bool {
    rustix::fs::statvfs(path).is_ok_and(|disk| {
        let free = if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
        (disk.f_blocks > 0 && free.saturating_mul(disk.f_frsize) < 1 << 20)
            || (disk.f_files > 0 && disk.f_favail < 16)
    })
}

/// Turns the error for a file that is not there into `None`.
pub fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Replaces a file in one step, by way of `draft`.
pub fn replace(path: &Path, draft: &Path, content: &[u8]) -> io::Result<()> {
    fs::write(draft, content).and_then(|()| fs::rename(draft, path))
}

/// Gives a file or a link a second name or, on another disk, a copy.
pub fn duplicate(file: &Path, second: &Path) -> io::Result<()> {
    match fs::read_link(file) {
        Ok(target) => symlink(target, second),
        Err(_) => fs::hard_link(file, second).or_else(|_| fs::copy(file, second).map(drop)),
    }
}
