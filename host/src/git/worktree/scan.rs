//! Compares a folder with an index, without a process and without following a link.
//!
//! `git status` would do this too, but it enters nested repositories and obeys their config.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::index::{Entry, Index};
use crate::disk::{remove, unless_gone, unlock};
use crate::fs::litter::is_litter;
use crate::{Error, Result};

/// How many files and folders one walk may meet. Build output is not walked.
const ENTRY_LIMIT: usize = 2_000_000;

/// How a folder differs from an index. Paths are relative to the folder.
#[derive(Default)]
pub struct Scan {
    /// Tracked files that were touched. Their content may still be the same.
    pub touched: Vec<Entry>,
    /// Tracked files that are gone.
    pub missing: Vec<PathBuf>,
    /// Untracked files and folders, without what lies beneath them.
    pub strays: Vec<PathBuf>,
    /// What lies in a Cargo `target` folder without being Cargo's.
    pub strays_in_target: Vec<PathBuf>,
    /// Cargo's `target` folders.
    pub targets: Vec<PathBuf>,
}

/// The paths that are of interest. Each stands also for what lies beneath it.
#[derive(Clone, Copy)]
pub struct Pathspec<'a> {
    only: Option<&'a [PathBuf]>,
    except: &'a [PathBuf],
}

impl<'a> Pathspec<'a> {
    pub const ALL: Self = Self { only: None, except: &[] };

    pub fn only(paths: &'a [PathBuf]) -> Self {
        Self { only: Some(paths), except: &[] }
    }

    pub fn except(self, except: &'a [PathBuf]) -> Self {
        Self { except, ..self }
    }

    pub fn holds(self, path: &Path) -> bool {
        self.only.is_none_or(|only| is_under(path, only)) && !is_under(path, self.except)
    }

    /// Whether a walk must look at `path` to find them all.
    fn needs(self, path: &Path) -> bool {
        self.holds(path) || self.only.into_iter().flatten().any(|only| only.starts_with(path))
    }
}

impl Scan {
    /// `spared` names untracked files and folders to pass over.
    pub fn of(
        root: &Path,
        index: &Index,
        spared: &BTreeSet<PathBuf>,
        within: Pathspec,
    ) -> Result<Self> {
        let mut seen = vec![false; index.entries().len()];
        let above_spared = folders_of(spared.iter().map(|path| path.as_os_str().as_bytes()));
        let mut targets = HashSet::new();
        let mut scan = Self::default();
        walk(root, Path::new(""), &mut |path, stat| {
            let key = path.as_os_str().as_bytes();
            if !within.needs(path) {
                return false;
            } else if let Some(position) = index.position(path) {
                seen[position] = true;
                scan.compare(path, &index.entries()[position], stat);
            } else if stat.is_dir() && index.has_folder(path) {
                return true;
            } else if spared.contains(path) || key == b".git" {
                return false;
            } else if path.parent().is_some_and(|parent| targets.contains(parent)) {
                if !is_cargos(&root.join(path)) {
                    scan.strays_in_target.push(path.to_owned());
                }
            } else if stat.is_dir() && is_cargo_target(root, path) {
                return targets.insert(path.to_owned());
            } else if stat.is_dir() && above_spared.contains(key) {
                return true;
            } else {
                scan.strays.push(path.to_owned());
            }
            false
        })?;
        scan.targets.extend(targets);
        let unseen = index.entries().iter().zip(seen).filter(|(_, seen)| !seen);
        let files = unseen.map(|(entry, _)| entry).filter(|entry| !entry.is_submodule());
        scan.missing.extend(files.map(Entry::path));
        scan.missing.retain(|path| within.holds(path));
        scan.touched.retain(|entry| within.holds(&entry.path()));
        Ok(scan)
    }

    fn compare(&mut self, path: &Path, entry: &Entry, stat: &Metadata) {
        if entry.is_submodule() && stat.is_dir() {
            return;
        }
        if !is_storable(stat) {
            self.missing.push(path.to_owned());
            self.strays.push(path.to_owned());
        } else if !entry.is_untouched(stat) {
            self.touched.push(entry.clone());
        }
    }
}

/// Whether `path` is one of `starts` or lies beneath one.
pub fn is_under(path: &Path, starts: &[PathBuf]) -> bool {
    starts.iter().any(|start| path.starts_with(start))
}

/// Whether `path` is a `.git`, which no commit can hold.
pub fn is_git(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
}

/// Whether git can hold it as a blob.
pub fn is_storable(stat: &Metadata) -> bool {
    stat.is_file() || stat.is_symlink()
}

fn folders_of<'a>(paths: impl Iterator<Item = &'a [u8]>) -> HashSet<&'a [u8]> {
    let mut folders = HashSet::new();
    for mut path in paths {
        while let Some(slash) = path.iter().rposition(|&byte| byte == b'/') {
            path = &path[..slash];
            if !folders.insert(path) {
                break;
            }
        }
    }
    folders
}

fn is_cargo_target(root: &Path, path: &Path) -> bool {
    path.ends_with("target") && root.join(path).with_file_name("Cargo.toml").is_file()
}

/// Whether an entry of `target` is one of Cargo's notes, a profile, or a platform's profiles.
fn is_cargos(path: &Path) -> bool {
    let is_profile = |folder: &Path| folder.join(".cargo-lock").exists();
    let mut children = fs::read_dir(path).into_iter().flatten().flatten();
    !path.is_symlink()
        && (["CACHEDIR.TAG", ".rustc_info.json"].iter().any(|name| path.ends_with(name))
            || is_profile(path)
            || children.any(|child| is_profile(&child.path())))
}

/// Shows `visit` everything beneath `root/start`, and enters a folder if it returns true.
///
/// On its way it undoes what would stop the host: folders that their owner cannot use, and
/// pipes in the place of the files that git opens unasked.
fn walk(root: &Path, start: &Path, visit: &mut dyn FnMut(&Path, &Metadata) -> bool) -> Result<()> {
    let mut pending = vec![start.to_owned()];
    let (mut path, mut seen) = (PathBuf::new(), 0);
    while let Some(folder) = pending.pop() {
        // In a shared worktree, other tickets' files come and go.
        for entry in unless_gone(fs::read_dir(root.join(&folder)))?.into_iter().flatten() {
            let entry = entry?;
            let Some(stat) = unless_gone(entry.metadata())? else { continue };
            let name = entry.file_name();
            if stat.is_dir() {
                unlock(&entry.path(), &stat)?;
            } else if !is_storable(&stat) && is_read_by_git(&name) {
                fs::remove_file(entry.path())?;
                continue;
            }
            path.clone_from(&folder);
            path.push(name);
            if visit(&path, &stat) && stat.is_dir() {
                pending.push(path.clone());
            }
            seen += 1;
            if seen > ENTRY_LIMIT {
                let place = root.join(start);
                let message = format!("{} holds over {ENTRY_LIMIT} files", place.display());
                return Err(Error::Limit(message));
            }
        }
    }
    Ok(())
}

/// Like [`walk`], but `visit` also sees `start`, which may be a file.
pub fn walk_from(
    root: &Path,
    start: &Path,
    visit: &mut dyn FnMut(&Path, &Metadata) -> bool,
) -> Result<()> {
    match unless_gone(root.join(start).symlink_metadata())? {
        Some(stat) if visit(start, &stat) && stat.is_dir() => walk(root, start, visit),
        _ => Ok(()),
    }
}

/// The outermost paths at and under `starts` that are wanted, in the folders that it may enter.
pub fn find(
    root: &Path,
    starts: impl IntoIterator<Item = impl AsRef<Path>>,
    is_wanted: impl Fn(&Path, &Metadata) -> bool,
    may_enter: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for start in starts {
        walk_from(root, start.as_ref(), &mut |path, stat| {
            let is_found = is_wanted(path, stat);
            found.extend(is_found.then(|| path.to_owned()));
            !is_found && stat.is_dir() && may_enter(path)
        })?;
    }
    Ok(found)
}

fn is_read_by_git(name: &OsStr) -> bool {
    name == ".gitattributes" || name == ".gitignore" || name == ".gitmodules"
}

/// Like [`remove`], unless the way from `root` to it leads through a link.
pub fn remove_beneath(root: &Path, path: &Path) -> Result<()> {
    if is_through_link(root, path) { Ok(()) } else { Ok(remove(&root.join(path))?) }
}

/// Whether a link lies on the way from `root` to `path`.
pub fn is_through_link(root: &Path, path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| root.join(folder).is_symlink())
}

/// Whether `root` has a file that is new, or was touched since `index` was written.
pub fn has_written_files(root: &Path, index: &Index, spared: &BTreeSet<PathBuf>) -> Result<bool> {
    let scan = Scan::of(root, index, spared, Pathspec::ALL)?;
    Ok(!scan.touched.is_empty() || !new_files(root, &scan.strays)?.is_empty())
}

/// The files at and under `strays`, litter aside. A nested repository is an ordinary folder.
pub fn new_files(root: &Path, strays: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_work = |path: &Path, is_dir| !is_git(path) && !is_litter(root, path, is_dir);
    let is_new = |path: &Path, stat: &Metadata| is_storable(stat) && is_work(path, false);
    find(root, strays, is_new, |folder| is_work(folder, true))
}

/// `path` for people, with a slash if it is a folder.
pub fn shown(root: &Path, path: &Path) -> String {
    let is_folder = root.join(path).symlink_metadata().is_ok_and(|stat| stat.is_dir());
    format!("{}{}", path.display(), if is_folder { "/" } else { "" })
}
