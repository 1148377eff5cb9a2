//! Keeps the secrets that processes may have read out of git's objects.
//!
//! A file is stored with a mark in the place of each, so no commit has one, not even of work that
//! is only kept. The gate `secret` then looks for the marks.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use git2::{Commit, FileMode, ObjectType, Oid, Tree};
use rustix::fs::{Mode, OFlags};

use super::diff::SIZE_LIMIT;
use super::open::Repo;
use super::paths::path_of;
use super::program::Program;
use super::trees::{self, Edit, Leaf, is_submodule};
use crate::Result;
use crate::secrets::{REMOVED, Secrets, env_files, in_files};

/// Of a larger file with a secret, nothing but the mark is kept.
const KEPT_LIMIT: u64 = 16 << 20;

/// Learns the secrets in these files of the checkout, and in its `.env` files. What a committed
/// file has too, such as `.env.example`, is none.
pub fn learn_secrets<'a>(
    repo: &Repo,
    secrets: &Secrets,
    files: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let top = &repo.location.top;
    let found = in_files(files.map(|path| top.join(path)).chain(env_files(top)));
    let private = match repo.head().and_then(|head| head.peel_to_tree()) {
        Ok(tree) => uncommitted(repo, found.clone(), &tree)?,
        Err(_) => found.clone(),
    };
    private.iter().for_each(|secret| secrets.add(secret));
    found.difference(&private).for_each(|value| secrets.add_public(value));
    Ok(())
}

/// Takes the `known` secrets out of the files under `root`, but for those that `base` has.
pub struct Redactor<'a> {
    pub repo: &'a Repo,
    pub known: &'a Secrets,
    pub root: &'a Path,
    pub base: &'a Tree<'a>,
}

impl Redactor<'_> {
    /// `edit` without the secrets that show only in what a filter or an encoding made of its file.
    pub fn without_converted_secrets(&self, edit: Edit) -> Result<Edit> {
        let Self { repo, known, root, .. } = *self;
        let (path, Some((id, mode))) = &edit else { return Ok(edit) };
        if known.is_empty() || is_blob(&root.join(path), *id) {
            return Ok(edit);
        }
        let Some(blob) = readable(repo, edit.1)? else { return Ok(edit) };
        let new = self.new_secrets(known.find(blob.content())?)?;
        if new.is_empty() {
            return Ok(edit);
        }
        Ok((path.clone(), Some((repo.blob(&new.remove(blob.content()))?, *mode))))
    }

    /// If the file at `path` has a secret that `base` has not, stores it without.
    pub fn store_without_secrets(&self, path: &Path) -> Result<Option<Edit>> {
        let Self { repo, known, root, .. } = *self;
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
        let new = self.new_secrets(found)?;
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
        let leaf = (repo.blob(&new.remove(&content))?, mode.into());
        Ok(Some((path_of(&new.remove(name)), Some(leaf))))
    }

    /// What must be removed from a file in which these were `found`.
    fn new_secrets(&self, found: Vec<(u64, String)>) -> Result<Secrets> {
        let values = found.into_iter().map(|(_, secret)| secret).collect();
        Ok(self.known.holding(&uncommitted(self.repo, values, self.base)?))
    }
}

/// Where `head` has a secret or the mark of one, and `base` has not: `path` or `path:line`.
pub fn find_secrets(
    repo: &Repo,
    secrets: &Secrets,
    base: &Commit,
    head: &Commit,
) -> Result<Vec<String>> {
    let (marks, tree, mut places) = (Secrets::from_iter([REMOVED]), base.tree()?, Vec::new());
    for changed in trees::differences(repo, base.tree_id(), head.tree_id())? {
        let (name, blob) = (changed.path.to_string_lossy(), readable(repo, changed.new)?);
        let content = blob.as_ref().map_or(&[][..], git2::Blob::content);
        let mut found = secrets.find(content)?;
        let new = uncommitted(repo, found.iter().map(|it| it.1.clone()).collect(), &tree)?;
        found.retain(|(_, secret)| new.contains(secret));
        let marked = marks.find(content)?;
        if !marked.is_empty() {
            let old = readable(repo, changed.old)?;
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

fn readable(repo: &Repo, leaf: Option<Leaf>) -> Result<Option<git2::Blob<'_>>> {
    let Some((id, _)) = leaf.filter(|&leaf| !is_submodule(leaf)) else {
        return Ok(None);
    };
    Ok((repo.size_of(id)? <= SIZE_LIMIT).then(|| repo.find_blob(id)).transpose()?)
}

/// Those of `values` that no file of `tree` holds.
fn uncommitted(repo: &Repo, mut values: BTreeSet<String>, tree: &Tree) -> Result<BTreeSet<String>> {
    if values.is_empty() || repo.is_bare() {
        return Ok(values);
    }
    let lines: String = values.iter().map(|value| format!("{value}\n")).collect();
    let git = Program::git(&repo.location).words("grep -F -a -o -h --no-color --no-textconv -f -");
    let found = git.args([tree.id().to_string()]).input(lines).wait_allowing(1)?;
    let found = String::from_utf8_lossy(&found);
    values.retain(|value| !found.contains(value));
    Ok(values)
}

/// Whether `file` has the very bytes of the blob `id`.
pub fn is_blob(file: &Path, id: Oid) -> bool {
    file.symlink_metadata().is_ok_and(|stat| stat.is_file())
        && Oid::hash_file_ext(ObjectType::Blob, file, id.object_format()).ok() == Some(id)
}
