//! Sorts a worktree's untracked files: litter, set-up's output, and what git ignores.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use git2::Tree;

use super::dir::WorktreeDir;
use super::git_env::check_ignore;
use super::index_cache::index_at;
use super::scan::{Pathspec, Scan, find, is_git, is_storable, new_files, remove_beneath, shown};
use super::setup::SetupOutput;
use crate::Result;
use crate::fs::litter::{is_guessed_litter, is_litter};
use crate::git::repo::Repo;

/// The litter that counts as work in this worktree, ignored or not.
pub fn named_litter(repo: &Repo, dir: &WorktreeDir) -> Result<BTreeSet<PathBuf>> {
    let (mut files, included) = (dir.state.named.litter(&dir.root)?, dir.user.included(repo)?);
    files.retain(|path| !included.contains(path));
    Ok(files)
}

/// Removes the named litter that a commit would hold, since a reset spares where it lies.
pub fn clear_named_litter(repo: &Repo, dir: &mut WorktreeDir) -> Result<()> {
    let files = Vec::from_iter(named_litter(repo, dir)?);
    let ignored = check_ignore(repo, dir, &files)?;
    for file in files.iter().filter(|file| !ignored.contains(*file)) {
        remove_beneath(&dir.root, file)?;
        dir.state.prepared.take_if(|made| made.paths().any(|path| file.starts_with(path)));
    }
    Ok(())
}

/// The litter that git does not ignore, and the named files that it does. Sorted.
pub fn left_out(repo: &Repo, dir: &WorktreeDir, head: &Tree) -> Result<Vec<String>> {
    dir.restore_link()?;
    let index = index_at(repo, dir, head)?;
    let scan = dir.scan(repo, &index, Pathspec::ALL)?;
    let is_found = |path: &Path, stat: &Metadata| is_litter(&dir.root, path, stat.is_dir());
    let starts = scan.strays.iter().chain(&scan.targets);
    let litter = find(&dir.root, starts, is_found, |folder| !is_git(folder))?;
    let exact = dir.state.named.exact(&dir.root).filter(|path| index.get(path).is_none());

    let mut left = Vec::from_iter(check_ignore(repo, dir, &Vec::from_iter(exact.cloned()))?);
    left.extend(unignored(repo, dir, litter)?);
    let mut left: Vec<_> = left.iter().map(|path| shown(&dir.root, path)).collect();
    left.sort();
    Ok(left)
}

/// Those of `litter` that hold a file which is neither ignored nor named. Many caches
/// bring a `.gitignore` of their own.
fn unignored(repo: &Repo, dir: &WorktreeDir, litter: Vec<PathBuf>) -> Result<BTreeSet<PathBuf>> {
    let (ignored, named) = (check_ignore(repo, dir, &litter)?, named_litter(repo, dir)?);
    let litter: BTreeSet<_> = litter.into_iter().filter(|it| !ignored.contains(it)).collect();
    let mut files = find(&dir.root, &litter, |_, stat| is_storable(stat), |it| !is_git(it))?;
    files.retain(|file| !is_git(file) && !named.contains(file));
    let ignored = check_ignore(repo, dir, &files)?;
    let files = files.iter().filter(|file| !ignored.contains(*file));
    Ok(files.filter_map(|file| file.ancestors().find_map(|it| litter.get(it))).cloned().collect())
}

/// The ignored files and folders that are neither set-up's nor surely litter, and the included
/// files that differ from the user's. Sorted.
pub fn ignored_files(repo: &Repo, dir: &WorktreeDir) -> Result<Vec<PathBuf>> {
    if !dir.state.settled {
        return Ok(Vec::new());
    }
    let index = index_at(repo, dir, &dir.head(repo)?.tree()?)?;
    let strays = dir.scan(repo, &index, Pathspec::ALL)?.strays;
    let files = new_files(&dir.root, &strays)?;
    let ignored = check_ignore(repo, dir, &[&strays[..], &files].concat())?;
    let outermost = |file: &PathBuf| {
        file.ancestors().filter(|it| ignored.contains(*it)).last().map(Path::to_owned)
    };
    let included = dir.user.included(repo)?;
    let edited = included
        .paths()
        .filter(|path| dir.root.join(path).is_file() && included.is_stale(&dir.root, path));
    let mut paths: Vec<_> = files.iter().filter_map(outermost).chain(edited.cloned()).collect();
    paths.extend(strays.into_iter().filter(|path| is_guessed_litter(&dir.root, path)));
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// Takes every untracked file of the worktree for set-up's.
pub fn record_setup(repo: &Repo, dir: &mut WorktreeDir, stamp: String) -> Result<()> {
    let known = known_files(repo, dir)?;
    let included = dir.user.included(repo)?.paths().cloned().collect();
    let scan = Scan::of(&dir.root, &index_at(repo, dir, &known)?, &included, Pathspec::ALL)?;
    let ignored = check_ignore(repo, dir, &scan.strays)?;
    let mut prepared = SetupOutput::new(&dir.root, scan, &ignored, stamp)?;
    prepared.builds |= dir.layer.home_has_installations();
    dir.state.prepared = Some(prepared);
    dir.save()
}

/// Removes what set-up made, but for any file that a commit now has.
pub fn clear_setup(repo: &Repo, dir: &mut WorktreeDir) -> Result<()> {
    if let Some(prepared) = &dir.state.prepared {
        let known = known_files(repo, dir)?;
        for path in prepared.paths().filter(|path| known.get_path(path).is_err()) {
            remove_beneath(&dir.root, path)?;
        }
    }
    dir.layer.clear_home()?;
    dir.state.prepared = None;
    dir.save()
}

/// The files that are tracked or were seen to be work.
fn known_files<'a>(repo: &'a Repo, dir: &WorktreeDir) -> Result<git2::Tree<'a>> {
    Ok(match dir.snapshot {
        Some(tree) => repo.find_tree(tree)?,
        None => repo.lookup(&dir.state.commit)?.tree()?,
    })
}
