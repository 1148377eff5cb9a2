//! The refs that each work tree has to itself, such as `HEAD` and `CHERRY_PICK_HEAD`.
//!
//! They are files in its git directory or, where the repository uses a reftable, in one of its own.

use std::fs;
use std::path::Path;

use git2::{Config, Repository, RepositoryOpenFlags};

use super::location::Location;
use super::open::parse_id;
use super::paths::text;
use super::ref_store::{HEAD_STUB, REFTABLE_LOCK, uses_reftable};
use crate::Result;
use crate::disk::{remove, replace};

pub struct WorktreeRefs<'a> {
    git_dir: &'a Path,
    /// Its `HEAD` file.
    head: Option<String>,
    table: Option<Repository>,
}

impl<'a> WorktreeRefs<'a> {
    pub fn of(git_dir: &'a Path) -> Self {
        let head = fs::read_to_string(git_dir.join("HEAD")).ok();
        let is_stub = head.as_deref() == Some(HEAD_STUB);
        let table = is_stub.then(|| open(git_dir).ok()).flatten();
        Self { git_dir, head: head.filter(|_| !is_stub), table }
    }

    /// `HEAD` as a file would have it.
    pub fn head(&self) -> Option<String> {
        let Some(table) = &self.table else { return self.head.clone() };
        let head = table.find_reference("HEAD").ok()?;
        match head.symbolic_target_bytes() {
            Some(branch) => Some(format!("ref: {}\n", text(branch))),
            None => Some(format!("{}\n", head.target()?)),
        }
    }

    /// Whether it has a ref, a file or a folder of this name. `MERGE_HEAD` is always a file.
    pub fn has(&self, name: &str) -> bool {
        self.git_dir.join(name).exists()
            || self.table.as_ref().is_some_and(|table| table.find_reference(name).is_ok())
    }

    /// Makes `head`, in the form of [`Self::head`], that of a worktree of deepwork's.
    pub fn set_head(&self, location: &Location, head: &str) -> Result<()> {
        if self.head().as_deref() == Some(head) {
            Ok(())
        } else if uses_reftable(&location.common_dir) {
            self.set_head_in_table(head)
        } else {
            self.write_head_file(head)
        }
    }

    /// Removes the reflogs and the entries of these `names`.
    pub fn clear(&self, names: impl Iterator<Item = &'static str>) -> Result<()> {
        names.chain(["logs"]).try_for_each(|name| remove(&self.git_dir.join(name)))?;
        let Some(head) = self.table.as_ref().and_then(|_| self.head()) else { return Ok(()) };
        remove(&self.git_dir.join("reftable"))?;
        self.set_head_in_table(&head)
    }

    fn set_head_in_table(&self, head: &str) -> Result<()> {
        fs::create_dir_all(self.git_dir.join("reftable"))?;
        // A host that was killed may have left it.
        remove(&self.git_dir.join(REFTABLE_LOCK))?;
        if self.table.is_none() {
            self.write_head_file(HEAD_STUB)?;
        }
        let (table, head) = (open(self.git_dir)?, head.trim_end());
        if !table.is_worktree() {
            // libgit2 would write the user's `HEAD` in its place.
            return Err(anyhow::anyhow!("{} is no worktree's", self.git_dir.display()).into());
        }
        // As with a file, the host's own moves leave no reflog.
        table.set_config(&Config::create_from_str("[core]\nlogAllRefUpdates = false")?)?;
        match parse_id(head) {
            Some(commit) => table.reference("HEAD", commit, true, "deepwork")?,
            None => {
                let branch = head.trim_start_matches("ref: ");
                table.reference_symbolic("HEAD", branch, true, "deepwork")?
            }
        };
        Ok(())
    }

    /// In one step, since git may be reading it.
    fn write_head_file(&self, text: &str) -> Result<()> {
        let file = self.git_dir.join("HEAD");
        Ok(replace(&file, &file.with_extension("new"), text.as_bytes())?)
    }
}

/// Without its work tree, whose files are an agent's.
fn open(git_dir: &Path) -> Result<Repository> {
    let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE;
    Ok(Repository::open_ext(git_dir, flags, None::<&Path>)?)
}
