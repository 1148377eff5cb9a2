//! Keeps the secrets that processes may have read out of git's objects.
//!
//! A file is stored with a mark in the place of each, so no commit has one, not even of work that
//! is only kept. The gate `secret` then looks for the marks.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use git2::{Commit, FileMode, Tree};
use rustix::fs::{Mode, OFlags};

use super::Repository;
use super::history::SIZE_LIMIT;
use super::program::{Program, path_of};
use super::session::Session;
use super::slot::{self, Purpose, Slot};
use super::stage::has_written_files;
use super::storing::is_blob;
use super::trees::{Edit, Leaf, is_submodule};
use crate::policy::Right;
use crate::secrets::{self, REMOVED, Secrets};
use crate::{Error, Result, disk};

/// Of a larger file with a secret, nothing but the mark is kept.
const KEPT_LIMIT: u64 = 16 << 20;

impl Repository {
    /// Where `head` has a secret or the mark of one, and `base` has not: `path` or `path:line`.
    pub async fn find_secrets(&self, base: &str, head: &str) -> Result<Vec<String>> {
        self.compare(base, head, |session, base, head| session.find_secrets(&base, &head)).await
    }

    /// Learns the secrets in the user's untracked settings, before any process can read them.
    pub async fn learn_secrets(&self) -> Result<()> {
        self.with(Right::GitRead, |session| session.included().map(drop)).await
    }
}

impl Session<'_> {
    /// Learns the secrets in these files of the checkout, and in its `.env` files. What a committed
    /// file has too, such as `.env.example`, is none.
    pub fn learn_secrets<'a>(&self, files: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let top = &self.location().top;
        let found =
            secrets::in_files(files.map(|path| top.join(path)).chain(secrets::env_files(top)));
        let private = match self.repo.head().and_then(|head| head.peel_to_tree()) {
            Ok(tree) => self.untracked(found.clone(), &tree)?,
            Err(_) => found.clone(),
        };
        private.iter().for_each(|secret| self.shared.secrets.add(secret));
        found.difference(&private).for_each(|value| self.shared.secrets.add_public(value));
        Ok(())
    }

    /// Notes what processes in this worktree may read. If the run is killed, whoever saves their
    /// work may have another key or another `.env`.
    pub fn note_secrets(&self, slot: &Slot) -> Result<()> {
        if slot.record.purpose == Purpose::Pooled || self.shared.secrets.is_empty() {
            return Ok(disk::remove(&slot.fingerprints)?);
        }
        let folder = slot.fingerprints.with_file_name("");
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        slot::replace(&slot.fingerprints, &serde_json::to_vec(&self.shared.secrets.fingerprints())?)
    }

    /// Recalls what an earlier process has noted. The run's worktree outlasts its work, so there
    /// it takes changed files: otherwise no value could cease to be a secret.
    pub fn recall_secrets(&self, slot: &Slot) -> Result<()> {
        let Ok(noted) = fs::read(&slot.fingerprints) else { return Ok(()) };
        let has_changes = || -> Result<bool> {
            let index = self.index_at(slot, &self.commit(&slot.record.commit)?.tree()?)?;
            has_written_files(&slot.root, &index, &self.spared(slot)?)
        };
        if slot.record.settled && (slot.record.purpose == Purpose::Ticket || has_changes()?) {
            let noted = serde_json::from_slice(&noted).map_err(|cause| {
                Error::Invalid(format!(
                    "{} is damaged ({cause}); see that {} holds no key that you have since \
                     replaced, and delete that file",
                    slot.fingerprints.display(),
                    slot.root.display()
                ))
            })?;
            // This tells which values the user has committed since.
            self.included()?;
            self.shared.secrets.recall(&noted);
        }
        Ok(())
    }

    /// `edit` without the secrets that show only in what a filter or an encoding made of its file.
    pub fn without_converted_secrets(&self, root: &Path, edit: Edit, base: &Tree) -> Result<Edit> {
        let known = &self.shared.secrets;
        let (path, Some((id, mode))) = &edit else { return Ok(edit) };
        if known.is_empty() || is_blob(&root.join(path), *id) {
            return Ok(edit);
        }
        let Some(blob) = self.readable(edit.1)? else { return Ok(edit) };
        let new = self.new_secrets(known.find(blob.content())?, base)?;
        if new.is_empty() {
            return Ok(edit);
        }
        Ok((path.clone(), Some((self.repo.blob(&new.remove(blob.content()))?, *mode))))
    }

    /// If the file at `path` has a secret that `base` has not, stores it without.
    pub fn store_without_secrets(
        &self,
        root: &Path,
        path: &Path,
        base: &Tree,
    ) -> Result<Option<Edit>> {
        let known = &self.shared.secrets;
        if known.is_empty() {
            return Ok(None);
        }
        let (name, place) = (path.as_os_str().as_bytes(), root.join(path));
        let target = fs::read_link(&place).ok().map(|target| target.into_os_string().into_vec());
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = rustix::fs::open(&place, flags, Mode::empty()).ok().map(File::from);
        let file = file.filter(|file| file.metadata().is_ok_and(|stat| stat.is_file()));

        let mut found = known.find(name)?;
        found.extend(known.find(target.as_deref().unwrap_or_default())?);
        found.extend(file.as_ref().map(|file| known.find(file)).transpose()?.unwrap_or_default());
        let new = self.new_secrets(found, base)?;
        if new.is_empty() {
            return Ok(None);
        }
        let (content, mode) = match (target, file) {
            (Some(target), _) => (target, FileMode::Link),
            (_, Some(mut file)) if file.metadata()?.len() <= KEPT_LIMIT => {
                let (mut content, is_program) = (Vec::new(), file.metadata()?.mode() & 0o100 != 0);
                file.rewind().and_then(|()| file.read_to_end(&mut content))?;
                (content, if is_program { FileMode::BlobExecutable } else { FileMode::Blob })
            }
            _ => (REMOVED.into(), FileMode::Blob),
        };
        Ok(Some((
            path_of(&new.remove(name)),
            Some((self.repo.blob(&new.remove(&content))?, mode.into())),
        )))
    }

    /// What must be removed from a file in which these were `found`.
    fn new_secrets(&self, found: Vec<(u64, String)>, base: &Tree) -> Result<Secrets> {
        let values = found.into_iter().map(|(_, secret)| secret).collect();
        Ok(self.shared.secrets.holding(&self.untracked(values, base)?))
    }

    fn find_secrets(&self, base: &Commit, head: &Commit) -> Result<Vec<String>> {
        let (marks, tree, mut places) = (Secrets::from_iter([REMOVED]), base.tree()?, Vec::new());
        for changed in self.differences(base.tree_id(), head.tree_id())? {
            let (name, blob) = (changed.path.to_string_lossy(), self.readable(changed.new)?);
            let content = blob.as_ref().map_or(&[][..], git2::Blob::content);
            let mut found = self.shared.secrets.find(content)?;
            let new = self.untracked(found.iter().map(|it| it.1.clone()).collect(), &tree)?;
            found.retain(|(_, secret)| new.contains(secret));
            let marked = marks.find(content)?;
            if !marked.is_empty() {
                let old = self.readable(changed.old)?;
                let before = marks.find(old.as_ref().map_or(&[][..], git2::Blob::content))?.len();
                found.extend(marked.into_iter().skip(before));
            }
            if let Some(first) = found.iter().map(|(place, _)| *place as usize).min() {
                let line = 1 + content[..first].iter().filter(|&&byte| byte == b'\n').count();
                places.push(format!("{name}:{line}"));
            } else if changed.old.is_none() && name.contains(REMOVED) {
                places.push(name.into_owned());
            }
        }
        Ok(places)
    }

    fn readable(&self, leaf: Option<Leaf>) -> Result<Option<git2::Blob<'_>>> {
        let Some((id, _)) = leaf.filter(|&leaf| !is_submodule(leaf)) else {
            return Ok(None);
        };
        Ok((self.size_of(id)? <= SIZE_LIMIT).then(|| self.repo.find_blob(id)).transpose()?)
    }

    /// Those of `values` that no file of `tree` holds.
    fn untracked(&self, mut values: BTreeSet<String>, tree: &Tree) -> Result<BTreeSet<String>> {
        if values.is_empty() || self.repo.is_bare() {
            return Ok(values);
        }
        let lines: String = values.iter().map(|value| format!("{value}\n")).collect();
        let git =
            Program::git(self.location()).words("grep -F -a -o -h --no-color --no-textconv -f -");
        let found = git.args([tree.id().to_string()]).input(lines).wait_allowing(1)?;
        let found = String::from_utf8_lossy(&found);
        values.retain(|value| !found.contains(value));
        Ok(values)
    }
}
