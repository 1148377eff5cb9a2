//! Where what would otherwise be lost stays for a while: discarded branches, and files that no
//! commit can hold. Each name starts with the time at which it came.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use git2::Oid;
use jiff::Timestamp;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::scan::is_through_link;
use crate::Result;
use crate::audit::Trail;
use crate::disk::{duplicate, remove};
use crate::git::repo::{Location, OwnBranch, Repo, refs};

const MOST_NAMED: usize = 10;

pub struct Attic {
    pub folder: PathBuf,
    /// Hears where a person's files have gone.
    pub trail: OnceLock<Trail>,
}

impl Attic {
    pub fn new(location: &Location) -> Self {
        Self { folder: location.data_dir().join("attic"), trail: OnceLock::new() }
    }

    pub fn say(&self, text: &str) {
        self.trail.get().inspect(|trail| trail.say(text));
    }

    /// Keeps `tip` from git's garbage collection, on no branch.
    pub fn keep_discarded(&self, repo: &Repo, branch: &OwnBranch, tip: Oid) -> Result<()> {
        refs::keep_discarded(repo, &dated(branch.leaf()), tip)
    }

    /// Moves here what the worktree `name` has at and under `paths`, and leaves the folders.
    pub fn put(&self, name: &str, root: &Path, paths: &[PathBuf]) -> Result<()> {
        let reachable = paths.iter().filter(|path| !is_through_link(root, path));
        let walks = reachable.map(|path| WalkDir::new(root.join(path)).follow_root_links(false));
        let mut entries: Vec<_> = walks.flatten().flatten().collect();
        entries.sort_by(|a, b| a.path().cmp(b.path()));
        entries.dedup_by(|a, b| a.path() == b.path());
        if entries.is_empty() {
            return Ok(());
        }
        let place = self.new_folder(name)?.keep();
        for entry in entries {
            let kept = place.join(entry.path().strip_prefix(root).unwrap_or(entry.path()));
            fs::create_dir_all(kept.with_file_name(""))?;
            if entry.file_type().is_dir() {
                fs::create_dir_all(kept)?;
            } else if entry.file_type().is_file() || entry.path_is_symlink() {
                duplicate(entry.path(), &kept).and_then(|()| fs::remove_file(entry.path()))?;
            }
        }
        self.say_kept("", paths.iter().map(PathBuf::as_path), &place);
        Ok(())
    }

    pub fn say_kept<'a>(&self, what: &str, paths: impl Iterator<Item = &'a Path>, place: &Path) {
        let mut names: Vec<_> = paths.map(|path| format!("`{}`", path.display())).collect();
        if names.len() > MOST_NAMED {
            let more = names.split_off(MOST_NAMED).len();
            names.push(format!("and {more} more"));
        }
        let (names, place) = (names.join(", "), place.display());
        self.say(&format!("moved {what}{names} to {place}, until `deepwork gc` expires that"));
    }

    /// A new folder here.
    pub fn new_folder(&self, name: &str) -> Result<TempDir> {
        fs::create_dir_all(&self.folder)?;
        Ok(tempfile::Builder::new().prefix(&(dated(name) + "-")).tempdir_in(&self.folder)?)
    }

    /// Deletes what has been here for `age` or longer, unless it is a `dry_run`. Returns the names.
    pub fn expire(&self, repo: &Repo, age: Duration, dry_run: bool) -> Result<Vec<String>> {
        let is_old = |name: &str| {
            let came = name.split('-').next().and_then(|time| time.parse::<i64>().ok());
            came.is_some_and(|came| {
                i128::from(Timestamp::now().as_second() - came) >= age.as_secs().into()
            })
        };
        let mut expired = Vec::new();
        for name in refs::names_after(repo, refs::DISCARDED)? {
            if is_old(&name) {
                expired.push(format!("{}{name}", refs::DISCARDED));
                (!dry_run).then(|| refs::delete_discarded(repo, &name)).transpose()?;
            }
        }
        for entry in fs::read_dir(&self.folder).into_iter().flatten() {
            let entry = entry?;
            if is_old(&entry.file_name().to_string_lossy()) {
                expired.push(entry.path().display().to_string());
                (!dry_run).then(|| remove(&entry.path())).transpose()?;
            }
        }
        Ok(expired)
    }
}

fn dated(name: &str) -> String {
    format!("{}-{name}", Timestamp::now().as_second())
}
