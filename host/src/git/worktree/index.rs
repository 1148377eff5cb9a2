//! An index in memory: what a worktree should hold, and how each file looked when git wrote it.
//!
//! libgit2's index cannot move between threads, and parsing and writing one for every call cost
//! more than the scans that it serves. So libgit2 only reads those that others have written.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{IndexEntry, IndexTime, ObjectFormat, Oid};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::disk::{self, Stamp, remove};
use crate::git::repo::{Edit, is_submodule, is_tree_path, path_of};
use crate::{Error, Result};

/// Its entries are sorted by the bytes of their paths, as git's are.
#[derive(Clone)]
pub struct Index(Vec<Entry>);

/// What a worktree's index file held when the host last read or wrote it.
pub struct CachedIndex {
    pub index: Index,
    pub tree: Oid,
    /// Git replaces the file whenever it writes it, as for a person who stages something.
    pub file: Stamp,
}

#[derive(Clone)]
pub struct Entry {
    /// Shared, since most calls work on a copy of the index.
    name: Arc<[u8]>,
    pub id: Oid,
    pub mode: u32,
    stat: Stat,
}

/// The low 32 bits of each number. The default matches no file, so that git reads it again.
#[derive(Clone, Copy, Default)]
struct Stat {
    changed: [u32; 2],
    modified: [u32; 2],
    device: u32,
    inode: u32,
    user: u32,
    group: u32,
    size: u32,
}

impl Index {
    /// One that was found is only a cache, so it is started afresh if it cannot be read.
    pub fn open_found(file: &Path, format: ObjectFormat) -> Result<git2::Index> {
        git2::Index::open_ext(file, format).or_else(|_| {
            remove(file)?;
            Ok(git2::Index::open_ext(file, format)?)
        })
    }

    /// What git has just written.
    pub fn read(file: &Path, format: ObjectFormat) -> Result<Self> {
        let index = git2::Index::open_ext(file, format).map_err(|error| {
            Error::Invalid(format!(
                "cannot list the worktree's files ({}); rename any that Windows would take for \
                 `.git`, such as `git~1`",
                error.message()
            ))
        })?;
        Ok(Self::from(&index))
    }

    /// Replaces `file` in one step. Every git reads version 2 of the format.
    pub fn write(&self, file: &Path, format: ObjectFormat) -> Result<()> {
        let mut bytes = b"DIRC".to_vec();
        bytes.extend([2, self.0.len() as u32].map(u32::to_be_bytes).as_flattened());
        self.0.iter().for_each(|entry| entry.encode(&mut bytes));
        match format {
            ObjectFormat::Sha1 => bytes.extend(Sha1::digest(&bytes)),
            ObjectFormat::Sha256 => bytes.extend(Sha256::digest(&bytes)),
            _ => return Err(Error::Unavailable(format!("{format} ids are not supported"))),
        }
        // Under git's name for it, a draft also takes the place of a lock that was left behind.
        let draft = file.with_extension("lock");
        remove(&draft)?;
        Ok(disk::replace(file, &draft, &bytes)?)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    pub fn position(&self, path: &Path) -> Option<usize> {
        self.0.binary_search_by(|entry| (*entry.name).cmp(path.as_os_str().as_bytes())).ok()
    }

    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.position(path).map(|position| &self.0[position])
    }

    /// Whether it lists anything beneath `path`.
    pub fn has_folder(&self, path: &Path) -> bool {
        let start = [path.as_os_str().as_bytes(), b"/"].concat();
        let first = self.0.partition_point(|entry| *entry.name < *start);
        self.0.get(first).is_some_and(|entry| entry.name.starts_with(&start))
    }

    /// The path and commit of each submodule.
    pub fn submodules(&self) -> Vec<(PathBuf, Oid)> {
        let entries = self.0.iter().filter(|entry| entry.is_submodule());
        entries.map(|entry| (entry.path(), entry.id)).collect()
    }

    pub fn apply(&mut self, edits: &[Edit]) -> Result<()> {
        // A commit from elsewhere may name any path, and files are removed by these.
        if let Some((path, _)) = edits.iter().find(|(path, _)| !is_tree_path(path)) {
            let path = path.display();
            return Err(Error::Invalid(format!("git checks out no commit with the path `{path}`")));
        }
        let edited: BTreeSet<_> =
            edits.iter().filter_map(|(path, _)| self.position(path)).collect();
        let mut positions = 0..;
        self.0.retain(|_| positions.next().is_none_or(|at| !edited.contains(&at)));
        let leaves = edits.iter().filter_map(|(path, leaf)| Some((path, (*leaf)?)));
        self.0.extend(leaves.map(|(path, (id, mode))| bare_entry(path, id, mode).into()));
        self.sort();
        Ok(())
    }

    /// Takes over how the files of `written` look.
    pub fn learn(&mut self, written: Self) {
        for entry in written.0 {
            if let Some(position) = self.position(&entry.path()) {
                self.0[position] = entry;
            }
        }
    }

    /// From now on no file counts as untouched.
    pub fn forget_files(&mut self) {
        self.0.iter_mut().for_each(|entry| entry.stat = Stat::default());
    }

    fn sort(&mut self) {
        self.0.sort_by(|one, other| one.name.cmp(&other.name));
        // A conflict lists a path up to three times.
        self.0.dedup_by(|one, other| one.name == other.name);
    }
}

impl From<&git2::Index> for Index {
    fn from(theirs: &git2::Index) -> Self {
        let mut index = Self(theirs.iter().map(Entry::from).collect());
        index.sort();
        index
    }
}

impl Entry {
    pub fn path(&self) -> PathBuf {
        path_of(&self.name)
    }

    pub fn ends_with(&self, ending: &str) -> bool {
        self.name.ends_with(ending.as_bytes())
    }

    pub fn is_submodule(&self) -> bool {
        is_submodule((self.id, self.mode))
    }

    /// A process can forge a file's modification time, but not its change time.
    pub fn is_untouched(&self, now: &Metadata) -> bool {
        let Stat { changed, inode, size, .. } = self.stat;
        (changed, inode, size)
            == ([now.ctime() as u32, now.ctime_nsec() as u32], now.ino() as u32, now.size() as u32)
    }

    fn encode(&self, bytes: &mut Vec<u8>) {
        const LONGEST_STATED: usize = 0xfff;
        let start = bytes.len();
        let Stat { changed, modified, device, inode, user, group, size } = self.stat;
        let numbers = [changed, modified, [device, inode], [self.mode, user], [group, size]];
        for pair in numbers {
            bytes.extend(pair.map(u32::to_be_bytes).as_flattened());
        }
        bytes.extend(self.id.as_bytes());
        bytes.extend((self.name.len().min(LONGEST_STATED) as u16).to_be_bytes());
        bytes.extend(&*self.name);
        bytes.extend(&[0; 8][(bytes.len() - start) % 8..]);
    }
}

impl From<IndexEntry> for Entry {
    fn from(entry: IndexEntry) -> Self {
        let time = |time: IndexTime| [time.seconds().cast_unsigned(), time.nanoseconds()];
        let stat = Stat {
            changed: time(entry.ctime),
            modified: time(entry.mtime),
            device: entry.dev,
            inode: entry.ino,
            user: entry.uid,
            group: entry.gid,
            size: entry.file_size,
        };
        Self { name: entry.path.into(), id: entry.id, mode: entry.mode, stat }
    }
}

/// For libgit2, an entry that matches no file on disk.
pub fn bare_entry(path: &Path, id: Oid, mode: u32) -> IndexEntry {
    IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode,
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path: path.as_os_str().as_bytes().to_vec(),
    }
}
