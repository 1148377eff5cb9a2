//! Records a folder that deepwork does not manage, such as the user's own, as a commit.
//!
//! Only objects are written. Files are stored as they are: a filter would run unconfined, in a
//! folder where an agent may have changed its script.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use git2::FileMode;

use super::commits::Draft;
use super::program::{Program, items, path_of};
use super::session::Session;
use super::trees::Edit;
use super::{Location, Repository};
use crate::Result;
use crate::fs::{Worktree, read_regular};
use crate::policy::{Grant, Right};
use crate::sandbox::Sandbox;

/// No diff shows the content of a larger file.
const CONTENT_LIMIT: u64 = 64 << 20;

impl Repository {
    /// A bare repository in the `board`'s folder, for the snapshots of a folder that is in none.
    pub fn private(board: &Path, sandbox: Sandbox, grant: Grant) -> Result<Self> {
        let top = board.canonicalize()?.join("snapshots");
        if !top.exists() {
            create(&top).with_context(|| format!("cannot make {}", top.display()))?;
        }
        let location = Location { git_dir: top.clone(), common_dir: top.clone(), top };
        // It has no branch to fence.
        Ok(Self::open(location, sandbox, grant, Arc::new(|| Ok(()))))
    }

    /// The worktree's files as a commit with no parent. It leaves out litter that is not `named`,
    /// and what git ignores unless that was written at `since_ms` or later.
    pub async fn snapshot_folder(
        &self,
        worktree: &Worktree,
        named: Vec<String>,
        since_ms: u64,
    ) -> Result<String> {
        let (root, paths) = (worktree.root().to_owned(), worktree.files(named).await?);
        self.with(Right::GitCheckout, move |session| {
            let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
            let ignored = session.ignored_in_checkout()?;
            let mut edits = Vec::new();
            for path in paths {
                // It may have gone since it was listed.
                let Ok(stat) = dir.symlink_metadata(&path) else { continue };
                let is_ignored = root.join(&path).ancestors().any(|part| ignored.contains(part));
                if !is_ignored || changed_ms(&stat) >= since_ms {
                    edits.extend(session.store(&dir, &path, &stat)?);
                }
            }
            let empty = session.repo.find_tree(session.repo.treebuilder(None)?.write()?)?;
            let draft = Draft::new(session.overlay(&empty, &edits)?, vec![], "Record the folder")?;
            Ok(session.write(&draft)?.to_string())
        })
        .await
    }
}

impl Session<'_> {
    /// The absolute paths of the untracked files and folders that git ignores.
    fn ignored_in_checkout(&self) -> Result<HashSet<PathBuf>> {
        if self.repo.is_bare() {
            return Ok(HashSet::new());
        }
        let words = "ls-files -z --others --ignored --exclude-standard --directory";
        let output = Program::git(self.location()).words(words).wait()?;
        Ok(items(&output).map(|path| self.location().top.join(path_of(path))).collect())
    }

    /// Stores a file or a link, under the name that a task can spell.
    fn store(&self, dir: &Dir, path: &Path, stat: &Metadata) -> Result<Option<Edit>> {
        let (content, mode) = if stat.is_symlink() {
            let target = dir.read_link_contents(path);
            (target.map(|target| target.into_os_string().into_vec()), FileMode::Link)
        } else if stat.is_file() {
            let is_program = stat.mode() & 0o100 != 0;
            let mode = if is_program { FileMode::BlobExecutable } else { FileMode::Blob };
            (content(dir, path, stat), mode)
        } else {
            return Ok(None);
        };
        let content = match content {
            Ok(content) => content,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if is_out_of_reach(&error) => stand_in(stat),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display()))?,
        };
        let name = path.to_string_lossy().into_owned();
        Ok(Some((
            name.into(),
            Some((self.repo.blob(&self.shared.secrets.remove(&content))?, mode.into())),
        )))
    }
}

fn content(dir: &Dir, path: &Path, stat: &Metadata) -> io::Result<Vec<u8>> {
    if stat.len() > CONTENT_LIMIT {
        return Err(ErrorKind::FileTooLarge.into());
    }
    read_regular(dir, path, CONTENT_LIMIT)
}

fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::FileTooLarge | ErrorKind::PermissionDenied)
}

/// Binary content that changes with each write of the file.
fn stand_in(stat: &Metadata) -> Vec<u8> {
    format!("\0{} bytes, changed at {}", stat.len(), changed_ms(stat)).into_bytes()
}

/// By `ctime`, which no program can set back.
fn changed_ms(stat: &Metadata) -> u64 {
    (stat.ctime() * 1000 + stat.ctime_nsec() / 1_000_000).try_into().unwrap_or_default()
}

/// Made beside its place and renamed, since several tickets may start at once.
fn create(top: &Path) -> anyhow::Result<()> {
    let draft = tempfile::tempdir_in(top.with_file_name(""))?;
    let mut config = git2::Repository::init_bare(draft.path())?.config()?;
    config.set_str("user.name", "deepwork")?;
    config.set_str("user.email", "deepwork@localhost")?;
    match std::fs::rename(draft.path(), top) {
        Err(error) if !top.exists() => Err(error.into()),
        _ => Ok(()),
    }
}
