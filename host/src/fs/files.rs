//! Reads and writes beneath one folder, which no path can leave.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use sha2::{Digest, Sha256};

use super::litter;
use crate::{Error, Result};

/// The largest file that a component can read or write.
const SIZE_LIMIT: u64 = 16 << 20;

/// deepwork's own folders at the top of the user's: the board, and the first release's worktrees.
const OWN_FOLDERS: [&str; 2] = [".deepwork", ".worktrees"];

/// A file's content.
#[derive(Debug)]
pub struct File {
    /// Its bytes.
    pub content: Vec<u8>,
    /// Names this content.
    pub revision: String,
}

pub(super) struct Files<'a> {
    root: &'a Path,
    dir: Dir,
    /// The git directory, where it lies inside the folder. It need not be named `.git`.
    git_dir: Option<&'a Path>,
}

impl<'a> Files<'a> {
    pub fn open(root: &'a Path, common_dir: Option<&'a Path>) -> Result<Self> {
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())
            .map_err(|error| explain(&root.display().to_string(), error))?;
        let git_dir = common_dir.and_then(|path| path.strip_prefix(root).ok());
        Ok(Self { root, dir, git_dir })
    }

    pub fn read(&self, path: &str) -> Result<File> {
        let content = self.content(&self.resolve(path)?).map_err(|error| explain(path, error))?;
        Ok(File { revision: revision_of(&content), content })
    }

    pub fn entries(&self, path: &str) -> Result<Vec<String>> {
        let folder = self.resolve(path)?;
        let mut names = Vec::new();
        for entry in self.dir.read_dir(&folder).map_err(|error| explain(path, error))? {
            let entry = entry?;
            if !self.is_reserved(&folder.join(entry.file_name())) {
                let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
                names.push(format!("{}{slash}", entry.file_name().display()));
            }
        }
        names.sort();
        Ok(names)
    }

    pub fn create(&self, path: &str, content: &[u8]) -> Result<String> {
        let place = self.resolve(path)?;
        let folder = place.parent().unwrap_or(Path::new(""));
        check_size(content.len())
            .and_then(|()| self.dir.create_dir_all(folder))
            .and_then(|()| self.write_new(&place, content))
            .map_err(|error| explain(path, error))?;
        Ok(revision_of(content))
    }

    pub fn edit(&self, path: &str, revision: &str, content: &[u8]) -> Result<String> {
        if self.read(path)?.revision != revision {
            return Err(Error::Conflict(format!("`{path}` has changed; read it again")));
        }
        self.replace(&self.resolve(path)?, content).map_err(|error| explain(path, error))?;
        Ok(revision_of(content))
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        // Only the folder is resolved, so that a link goes and its target stays.
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let place = self.resolve(folder)?.join(name);
        if self.is_reserved(&place) || leaves(Path::new(path)) {
            return Err(denial(path));
        }
        self.dir.remove_file(place).map_err(|error| explain(path, error))
    }

    /// `path` with its links followed as far as it exists.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let given = Path::new(path);
        if leaves(given) || self.is_reserved(given) {
            return Err(denial(path));
        }
        let mut resolved = PathBuf::new();
        for part in given.components().filter(|&part| part != Component::CurDir) {
            resolved.push(part);
            match self.dir.canonicalize(&resolved) {
                Ok(real) => resolved = real,
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(explain(path, error)),
            }
        }
        if self.is_reserved(&resolved) {
            return Err(denial(path));
        }
        Ok(if resolved.as_os_str().is_empty() { ".".into() } else { resolved })
    }

    /// Shows `visit` the files and links beneath a folder, litter aside, in no order. Unreadable
    /// folders are skipped.
    pub fn walk(&self, start: &Path, mut visit: impl FnMut(PathBuf, &std::fs::DirEntry)) {
        let mut pending = vec![start.strip_prefix(".").unwrap_or(start).to_owned()];
        while let Some(folder) = pending.pop() {
            for entry in std::fs::read_dir(self.root.join(&folder)).into_iter().flatten().flatten()
            {
                let path = folder.join(entry.file_name());
                let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if self.is_reserved(&path) || litter::is_litter(self.root, &path, is_dir) {
                    continue;
                }
                if is_dir { pending.push(path) } else { visit(path, &entry) }
            }
        }
    }

    /// What [`Self::walk`] finds from the top, and at or beneath each of `named` that exists.
    pub fn all(&self, named: &[String]) -> BTreeSet<PathBuf> {
        let named = named.iter().filter_map(|path| self.resolve(path).ok());
        let mut paths = BTreeSet::new();
        for start in BTreeSet::from_iter(named.chain([".".into()])) {
            if self.dir.is_file(&start) {
                paths.insert(start);
            } else {
                self.walk(&start, |path, _| paths.extend([path]));
            }
        }
        paths
    }

    pub fn content(&self, place: &Path) -> io::Result<Vec<u8>> {
        read_regular(&self.dir, place, SIZE_LIMIT)
    }

    fn write_new(&self, place: &Path, content: &[u8]) -> io::Result<cap_std::fs::File> {
        let mut file =
            self.dir.open_with(place, OpenOptions::new().write(true).create_new(true))?;
        file.write_all(content).map(|()| file)
    }

    /// Writes beside the file and renames, so that a full disk cannot cut it short.
    fn replace(&self, place: &Path, content: &[u8]) -> io::Result<()> {
        check_size(content.len())?;
        let name = format!(".deepwork-{:x}", getrandom::u64().map_err(io::Error::other)?);
        let draft = place.with_file_name(name);
        let written = self.write_new(&draft, content).and_then(|file| {
            file.set_permissions(self.dir.metadata(place)?.permissions())?;
            self.dir.rename(&draft, &self.dir, place)
        });
        // The failed write is the error to report, whether or not its draft can be removed.
        written.inspect_err(|_| drop(self.dir.remove_file(&draft)))
    }

    fn is_reserved(&self, path: &Path) -> bool {
        let path = path.strip_prefix(".").unwrap_or(path);
        let is_own = |name: &OsStr| OWN_FOLDERS.iter().any(|own| name.eq_ignore_ascii_case(own));
        path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
            || path.iter().next().is_some_and(is_own)
            || self.git_dir.is_some_and(|git_dir| path.starts_with(git_dir))
    }
}

/// Reads a regular file of at most `limit` bytes that someone untrusted may have put in `dir`.
pub(crate) fn read_regular(dir: &Dir, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    // Without `O_NONBLOCK`, opening a named pipe waits for a writer.
    let file = dir.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    crate::text::read_at_most(file, limit)?.ok_or(ErrorKind::FileTooLarge.into())
}

fn check_size(size: usize) -> io::Result<()> {
    if size as u64 > SIZE_LIMIT { Err(ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}

fn leaves(path: &Path) -> bool {
    path.components().any(|part| !matches!(part, Component::Normal(_) | Component::CurDir))
}

fn revision_of(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..8])
}

fn denial(path: &str) -> Error {
    Error::Denied(format!(
        "`{path}` is outside the worktree's own files; use a relative path without `..` or `.git`"
    ))
}

fn explain(path: &str, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => Error::NotFound(format!("`{path}` does not exist")),
        ErrorKind::AlreadyExists => Error::Conflict(format!("`{path}` exists already")),
        ErrorKind::PermissionDenied => Error::Denied(format!("cannot use `{path}`: {error}")),
        ErrorKind::FileTooLarge => {
            Error::Limit(format!("`{path}` is over the limit of {} MB", SIZE_LIMIT >> 20))
        }
        ErrorKind::InvalidInput
        | ErrorKind::InvalidFilename
        | ErrorKind::IsADirectory
        | ErrorKind::NotADirectory => Error::Invalid(format!("cannot use `{path}`: {error}")),
        _ => anyhow::Error::new(error).context(format!("cannot use `{path}`")).into(),
    }
}
