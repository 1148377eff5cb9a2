//! Turns a worktree's files into a tree, as `git add` would. Its index stays as it is, so several
//! tasks can.
//!
//! Neither a secret nor a file that git refuses stops the others from being stored, so that one
//! ticket's file is nobody else's trouble.

use std::path::{Path, PathBuf};

use git2::{Oid, Tree};

use super::dir::WorktreeDir;
use super::git_env::{Direction, GitEnv, check_ignore};
use super::index::{Entry, Index};
use super::index_cache::index_at;
use super::scan::{Pathspec, is_storable, new_files};
use super::untracked::named_litter;
use crate::git::repo::{Edit, Redactor, Repo, is_blob, trees};
use crate::text::{one_line, tail};
use crate::{Error, Result, disk};

/// The largest file that can be committed.
const FILE_LIMIT: u64 = 2 << 30;
/// Past this many, the files that fail together are no longer told apart.
const MOST_REFUSALS: usize = 50;

/// Has git work out a file's id, and store nothing.
const ID_ONLY: &[&str] = &["--info-only"];

/// The files that may differ from a tree's.
struct Suspects {
    missing: Vec<PathBuf>,
    touched: Vec<Entry>,
    added: Vec<PathBuf>,
}

/// `base` with the worktree's files in place of its own.
pub fn stage(repo: &Repo, dir: &WorktreeDir, base: &Tree, within: Pathspec) -> Result<Oid> {
    let Suspects { missing, touched, added } = suspects(repo, dir, base, within)?;
    let mut edits: Vec<Edit> = missing.into_iter().map(|path| (path, None)).collect();
    edits.extend(store_files(repo, dir, base, within, &touched, added)?);
    trees::overlay(repo, base, &edits)
}

/// The paths at which the worktree differs from `base`. Nothing is stored, since every agent can
/// read git's objects, and a check's files are not for them.
pub fn differing(repo: &Repo, dir: &WorktreeDir, base: &Tree) -> Result<Vec<PathBuf>> {
    let Suspects { missing, touched, added } = suspects(repo, dir, base, Pathspec::ALL)?;
    let mut paths = Vec::from_iter(touched.iter().map(Entry::path));
    if !paths.is_empty()
        && let Ok(edits) = update_index(repo, dir, &touched, &paths, ID_ONLY)?
    {
        let changed = edits
            .into_iter()
            .zip(&touched)
            .filter(|((_, new), old)| *new != Some((old.id, old.mode)));
        paths = changed.map(|((path, _), _)| path).collect();
    }
    Ok([paths, missing, added].concat())
}

fn suspects(repo: &Repo, dir: &WorktreeDir, base: &Tree, within: Pathspec) -> Result<Suspects> {
    if !dir.state.settled {
        let place = dir.root.display();
        return Err(Error::Conflict(format!("{place} is half checked out; reset it first")));
    }
    dir.restore_link()?;
    let index = index_at(repo, dir, base)?;
    let mut scan = dir.scan(repo, &index, within)?;
    scan.touched.retain(|entry| !entry.is_submodule());

    let mut added = new_files(&dir.root, &scan.strays)?;
    // No entry of the index, be it a submodule, may lie on the way to a new file.
    let is_new = |path: &PathBuf| path.ancestors().all(|part| index.get(part).is_none());
    added.extend(named_litter(repo, dir)?.into_iter().filter(is_new));
    added.retain(|path| within.holds(path));
    added.sort();
    added.dedup();
    let ignored = check_ignore(repo, dir, &added)?;
    added.retain(|path| !ignored.contains(path));
    Ok(Suspects { missing: scan.missing, touched: scan.touched, added })
}

/// The edits that put these files in `base`. What git refuses is noted in `dir` instead.
fn store_files(
    repo: &Repo,
    dir: &WorktreeDir,
    base: &Tree,
    within: Pathspec,
    touched: &[Entry],
    added: Vec<PathBuf>,
) -> Result<Vec<Edit>> {
    let redactor = Redactor { repo, known: &dir.user.secrets, root: &dir.root, base };
    let (mut edits, mut plain, mut refused) = (Vec::new(), Vec::new(), Vec::new());
    for path in touched.iter().map(Entry::path).chain(added) {
        if is_withheld(repo, dir, &path)? {
            refused.push((path, "it is withheld".into()));
        } else if dir.root.join(&path).symlink_metadata().is_ok_and(|stat| stat.len() > FILE_LIMIT)
        {
            refused.push((path, format!("it is over the limit of {} GB", FILE_LIMIT >> 30)));
        } else if let Some(edit) = redactor.store_without_secrets(&path)? {
            edits.push(edit);
        } else {
            plain.push(path);
        }
    }
    let mut pending = Vec::from_iter((!plain.is_empty()).then_some(&plain[..]));
    while let Some(paths) = pending.pop() {
        match update_index(repo, dir, touched, paths, &[])? {
            Ok(stored) => {
                for edit in stored {
                    edits.push(redactor.without_converted_secrets(edit)?);
                }
            }
            Err(_) if paths.len() > 1 && refused.len() < MOST_REFUSALS => {
                pending.extend(paths.chunks(paths.len().div_ceil(2)));
            }
            Err(cause) => refused.extend(paths.iter().map(|path| (path.clone(), cause.clone()))),
        }
    }
    refused.retain(|(path, _)| !is_as_in(base, &dir.root, path));
    let mut known = dir.refused.borrow_mut();
    known.retain(|path, _| !within.holds(path));
    known.extend(refused);
    Ok(edits)
}

fn is_withheld(repo: &Repo, dir: &WorktreeDir, path: &Path) -> Result<bool> {
    let Some(listed) = &dir.state.withheld else { return Ok(false) };
    Ok(listed.iter().any(|it| it == path)
        || (!dir.state.named.cover(path) && dir.head(repo)?.tree()?.get_path(path).is_err()))
}

/// Through an index that lists only the touched files. The inner error is git's refusal.
fn update_index(
    repo: &Repo,
    dir: &WorktreeDir,
    touched: &[Entry],
    paths: &[PathBuf],
    flags: &[&str],
) -> Result<Result<Vec<Edit>, String>> {
    let env = GitEnv::scratch(repo, dir, touched)?;
    let git = env.git(repo, Direction::Staging).words("update-index --add --remove --replace");
    match git.args(flags).words("-z --stdin").paths(paths).wait() {
        Ok(_) => {}
        Err(Error::Other(said)) if !disk::is_full(&repo.location.common_dir) => {
            return Ok(Err(one_line(tail(&said.to_string(), 600))));
        }
        Err(error) => return Err(error),
    }
    let index = Index::read(&env.index_file, repo.object_format())?;
    // Git passes over a name that would be unsafe on another system, and reports no failure.
    let is_there =
        |path: &Path| dir.root.join(path).symlink_metadata().is_ok_and(|it| is_storable(&it));
    if paths.iter().any(|path| index.get(path).is_none() && is_there(path)) {
        return Ok(Err("it stores nothing under that name".into()));
    }
    let edit = |path: &PathBuf| (path.clone(), index.get(path).map(|it| (it.id, it.mode)));
    Ok(Ok(paths.iter().map(edit).collect()))
}

/// The user may have committed a file that their git would now refuse.
fn is_as_in(base: &Tree, root: &Path, path: &Path) -> bool {
    base.get_path(path).is_ok_and(|entry| is_blob(&root.join(path), entry.id()))
}
