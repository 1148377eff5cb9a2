//! Keeps back the credentials of the repositories inside the user's own folder.
//!
//! Only the files that hold one are withheld. The rest stays writable, since builds and tests
//! make and remove repositories of their own.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use git2::{ObjectFormat, Oid};
use walkdir::{DirEntry, WalkDir};

use crate::sandbox::environment::Surroundings;
use crate::sandbox::git_config::GitConfig;
use crate::sandbox::git_data::{git_dirs, is_history, notes_credential};
use crate::sandbox::reftable::{self, Table};
use crate::sandbox::view::{Access, View};
use crate::sync::lock;

/// What is withheld in each folder. It is searched once, before its first process, so that none
/// of them has a say in what is mounted for the next.
#[derive(Debug, Default)]
pub struct NestedRepositories(Mutex<BTreeMap<PathBuf, Arc<[PathBuf]>>>);

impl NestedRepositories {
    pub fn withhold(&self, around: &mut Surroundings) -> io::Result<()> {
        let Surroundings { workspace, backend, scratch, view, .. } = around;
        if workspace.lease.is_some() || backend.is_off() {
            return Ok(());
        }
        let root = workspace.root.canonicalize()?;
        let found =
            lock(&self.0).entry(root.clone()).or_insert_with(|| search(&root, view)).clone();
        for path in found.iter().filter(|it| it.canonicalize().is_ok_and(|real| real == **it)) {
            view.withhold(&root, path);
            if path.is_file() && backend.is_bubblewrap() {
                view.show_instead(path.clone(), screened(path), scratch)?;
            }
        }
        Ok(())
    }
}

/// What is neither a reftable's nor a config reads as empty.
fn screened(file: &Path) -> Vec<u8> {
    Table::read(file)
        .map_or_else(|_| GitConfig::read(file).text().into(), |it| it.without_reflogs())
}

fn search(root: &Path, view: &View) -> Arc<[PathBuf]> {
    let withheld = |found: walkdir::Result<PathBuf>| match found {
        Ok(git_dir) => {
            let format = GitConfig::read(&git_dir.join("config")).object_format();
            records(&git_dir).filter(|file| holds_credential(file, format)).collect()
        }
        Err(error) => Vec::from_iter(closed_folder(&error)),
    };
    git_dirs(root, |path| view.access(path) != Access::Hidden).flat_map(withheld).collect()
}

/// The files in which git and its tools note settings and addresses.
fn records(git_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(git_dir).min_depth(1).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        match entry.file_type().is_dir() {
            true => entry.depth() > 1 || ["logs", "worktrees", reftable::FOLDER].contains(&&*name),
            false => name == "HEAD" || !(is_history(&name) || name == reftable::LIST),
        }
    });
    walk.flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

fn holds_credential(file: &Path, format: ObjectFormat) -> bool {
    if let Ok(table) = Table::read(file) {
        return table.logged_urls().map_or(true, |urls| notes_credential(&urls));
    }
    let Ok(bytes) = fs::read(file) else { return true };
    let text = String::from_utf8_lossy(&bytes);
    let is_commit_id = Oid::from_str_ext(text.trim(), format).is_ok();
    (!is_commit_id && notes_credential(&text))
        || file.file_name().is_some_and(|name| name.to_string_lossy().contains("cookie"))
}

/// A folder that the search could not enter, and that a process could open, being its owner.
fn closed_folder(error: &walkdir::Error) -> Option<PathBuf> {
    error.io_error().filter(|cause| cause.kind() == ErrorKind::PermissionDenied)?;
    let mut above = error.path()?.ancestors();
    let (folder, stat) = above.find_map(|path| Some((path, path.symlink_metadata().ok()?)))?;
    (stat.uid() == rustix::process::geteuid().as_raw()).then(|| folder.to_owned())
}
