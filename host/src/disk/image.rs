//! How trusted files looked at one moment. Their content stays on disk.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files::{unless_gone, unlock};

/// Gets a whole path, and whether it is a folder's.
type Filter<'a> = &'a dyn Fn(&Path, bool) -> bool;

/// The listing of a file, a link or a whole folder.
pub struct Image {
    pub(super) root: PathBuf,
    path: PathBuf,
    /// Absent if nothing was there.
    pub(super) node: Option<Node>,
}

pub(super) struct Node {
    pub stat: Metadata,
    pub children: HashMap<OsString, Node>,
}

impl Image {
    /// Lists `root/path`. Pipes and sockets cannot be copied, and are left out.
    pub fn of(root: &Path, path: &Path) -> io::Result<Self> {
        Self::of_part(root, path, &|_, _| true)
    }

    /// Like [`Self::of`], with only the files and folders that `keeps` takes.
    pub fn of_part(root: &Path, path: &Path, keeps: Filter) -> io::Result<Self> {
        let place = root.join(path);
        let node = Node::of(&place, place.symlink_metadata(), keeps)?;
        Ok(Self { root: root.to_owned(), path: path.to_owned(), node })
    }

    /// Its place under the root, which is also a copy's.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Node {
    fn of(path: &Path, stat: io::Result<Metadata>, keeps: Filter) -> io::Result<Option<Self>> {
        let stat = unless_gone(stat)?.filter(|stat| keeps(path, stat.is_dir()));
        let Some(stat) = stat else { return Ok(None) };
        let mut children = HashMap::new();
        if stat.is_dir() {
            unless_gone(unlock(path, &stat))?;
            for entry in unless_gone(fs::read_dir(path))?.into_iter().flatten() {
                let entry = entry?;
                let child = Self::of(&entry.path(), entry.metadata(), keeps)?;
                children.extend(child.map(|child| (entry.file_name(), child)));
            }
        } else if !stat.is_file() && !stat.is_symlink() {
            return Ok(None);
        }
        Ok(Some(Self { stat, children }))
    }
}

/// Tells one state of a file from any other: a process can forge a modification time, but not
/// a change time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub changed: (i64, i64),
    inode: u64,
    size: u64,
}

impl From<&Metadata> for Stamp {
    fn from(stat: &Metadata) -> Self {
        Self { changed: (stat.ctime(), stat.ctime_nsec()), inode: stat.ino(), size: stat.size() }
    }
}
