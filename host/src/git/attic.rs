//! Where what would otherwise be lost stays for a while: discarded branches, and files that no
//! commit can hold. Each name starts with the time at which it came.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use git2::Oid;
use jiff::Timestamp;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::refs::BranchName;
use super::scan::{Scan, Within, is_through_link};
use super::session::Session;
use super::slot::{Purpose, Slot};
use super::stage::new_files;
use crate::Result;
use crate::disk::remove;
use crate::fs::litter::is_guessed_litter;

/// In the board's folder.
pub(super) const FOLDER: &str = "attic";
const MOST_NAMED: usize = 10;
const REFS: &str = "refs/deepwork/discarded/";

impl Session<'_> {
    /// Keeps `tip` from git's garbage collection, on no branch.
    pub fn keep_discarded(&self, branch: &BranchName, tip: Oid) -> Result<()> {
        (self.shared.fence)()?;
        self.repo.reference(&format!("{REFS}{}", dated(branch.leaf())), tip, true, "deepwork")?;
        Ok(())
    }

    /// Before a worktree is reset or removed: moves here the files that git refused at the last
    /// look, and from the run's own, where people work too, all else that no commit can hold.
    pub fn keep_uncommittable(&self, slot: &Slot) -> Result<()> {
        self.keep_staged(slot)?;
        let mut paths = Vec::from_iter(slot.refused.take().into_keys());
        if slot.record.purpose == Purpose::Run {
            paths.extend(self.ignored_files(slot)?);
            let inner = self.inner_work(slot)?;
            paths.extend(inner.changed_submodules.into_iter().chain(inner.nested));
        }
        self.put_in_attic(slot, &paths)
    }

    /// Moves what is at and under `paths` here, and leaves the folders.
    pub fn put_in_attic(&self, slot: &Slot, paths: &[PathBuf]) -> Result<()> {
        let reachable = paths.iter().filter(|path| !is_through_link(&slot.root, path));
        let walks =
            reachable.map(|path| WalkDir::new(slot.root.join(path)).follow_root_links(false));
        let mut entries: Vec<_> = walks.flatten().flatten().collect();
        entries.sort_by(|a, b| a.path().cmp(b.path()));
        entries.dedup_by(|a, b| a.path() == b.path());
        if entries.is_empty() {
            return Ok(());
        }
        let place = self.attic_folder(&slot.name)?.keep();
        for entry in entries {
            let kept = place.join(entry.path().strip_prefix(&slot.root).unwrap_or(entry.path()));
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
        self.shared
            .say(&format!("moved {what}{names} to {place}, until `deepwork gc` expires that"));
    }

    /// A new folder here.
    pub fn attic_folder(&self, name: &str) -> Result<TempDir> {
        let attic = self.location().data_dir().join(FOLDER);
        fs::create_dir_all(&attic)?;
        Ok(tempfile::Builder::new().prefix(&(dated(name) + "-")).tempdir_in(attic)?)
    }

    /// The ignored files and folders that are neither set-up's nor surely litter, and the included
    /// files that differ from the user's. Sorted.
    pub fn ignored_files(&self, slot: &Slot) -> Result<Vec<PathBuf>> {
        if !slot.record.settled {
            return Ok(Vec::new());
        }
        let index = self.index_at(slot, &self.head(slot)?.tree()?)?;
        let strays = Scan::of(&slot.root, &index, &self.spared(slot)?, Within::ALL)?.strays;
        let files = new_files(&slot.root, &strays)?;
        let ignored = self.ignored(slot, &[&strays[..], &files].concat())?;
        let outermost = |file: &PathBuf| {
            file.ancestors().filter(|it| ignored.contains(*it)).last().map(Path::to_owned)
        };
        let included = self.included()?;
        let edited = included
            .paths()
            .filter(|path| slot.root.join(path).is_file() && included.is_stale(&slot.root, path));
        let mut paths: Vec<_> = files.iter().filter_map(outermost).chain(edited.cloned()).collect();
        paths.extend(strays.into_iter().filter(|path| is_guessed_litter(&slot.root, path)));
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Deletes what has been here for `age` or longer, unless it is a `dry_run`. Returns the names.
    pub fn expire(&self, age: Duration, dry_run: bool) -> Result<Vec<String>> {
        let is_old = |name: &str| {
            let came = name.split('-').next().and_then(|time| time.parse::<i64>().ok());
            came.is_some_and(|came| {
                i128::from(Timestamp::now().as_second() - came) >= age.as_secs().into()
            })
        };
        let mut expired = Vec::new();
        for reference in self.repo.references_glob(&format!("{REFS}*"))?.collect::<Vec<_>>() {
            let mut reference = reference?;
            let name = super::history::text(reference.name_bytes());
            if is_old(&name[REFS.len()..]) {
                expired.push(name);
                (!dry_run).then(|| reference.delete()).transpose()?;
            }
        }
        for entry in fs::read_dir(self.location().data_dir().join(FOLDER)).into_iter().flatten() {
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

/// A linked work tree may lie on another disk than its repository.
pub(super) fn duplicate(file: &Path, second: &Path) -> std::io::Result<()> {
    match fs::read_link(file) {
        Ok(target) => std::os::unix::fs::symlink(target, second),
        Err(_) => fs::hard_link(file, second).or_else(|_| fs::copy(file, second).map(drop)),
    }
}
