//! The git directory that hooks get. Hook managers stage and stash, so they need to write one.
//!
//! It has the user's refs, settings and hooks, since a hook that misses one often passes in silence.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use git2::{Oid, Tree};
use tempfile::TempDir;

use crate::Result;
use crate::disk::remove;
use crate::git::repo::{
    OwnBranch, PRE_COMMIT_HOME, Program, Repo, hooks, path_line, pre_commit_cache, text,
};
use crate::git::worktree::{WorktreeDir, copy_included, index_at, restore};
use crate::sandbox::{GitConfig, copy_files, git_setting, private_folder};

/// Those of git's own settings that decide what a hook finds.
const ALSO_FOR_HOOKS: &[&str] = &[
    "alias.",
    "core.autocrlf",
    "core.hookspath",
    "core.whitespace",
    "filter.lfs.",
    "init.defaultbranch",
];

/// A git directory at `head`, on `branch`, with `tree` staged. It borrows the repository's objects.
///
/// The worktree's `.git` becomes a link to it: lint-staged unsets `GIT_DIR`, and scripts name
/// `.git/hooks`.
pub fn create(
    repo: &Repo,
    dir: &WorktreeDir,
    branch: Option<OwnBranch>,
    head: Oid,
    tree: Oid,
) -> Result<TempDir> {
    let (private, common_dir) = (private_folder()?, &repo.location.common_dir);
    let at = |name: &str| private.path().join(name);
    for folder in ["info", "objects/info", "refs/heads/deepwork", PRE_COMMIT_HOME] {
        fs::create_dir_all(at(folder))?;
    }
    for name in ["info/attributes", "info/exclude", "shallow"] {
        if common_dir.join(name).is_file() {
            fs::copy(common_dir.join(name), at(name))?;
        }
    }
    copy_files(&common_dir.join("hooks"), &at("hooks"))?;
    write_refs(repo, private.path())?;
    if let Some((cache, stand_in)) = pre_commit_cache(private.path()) {
        // Its list of installed hooks must be writable. The hooks themselves need not.
        fs::copy(cache.join("db.db"), stand_in.join("db.db"))?;
    }
    fs::write(at("objects/info/alternates"), path_line(&common_dir.join("objects")))?;
    fs::write(at("HEAD"), format!("{head}\n"))?;
    if let Some(branch) = branch {
        fs::rename(at("HEAD"), at(&branch.reference()))?;
        fs::write(at("HEAD"), branch.as_head())?;
    }
    fs::write(at("config"), config(repo)?)?;
    fs::copy(dir.index_file(), at("index"))?;
    let mut index = git2::Index::open_ext(&at("index"), repo.object_format())?;
    index.read_tree(&repo.find_tree(tree)?)?;
    index.write()?;
    remove(&dir.root.join(".git"))?;
    std::os::unix::fs::symlink(private.path(), dir.root.join(".git"))?;
    Ok(private)
}

/// Makes `paths` what they are in `tree` or, where they are untracked, in the user's checkout.
pub fn restore_hook_files(
    repo: &Repo,
    dir: &WorktreeDir,
    tree: &Tree,
    paths: &[PathBuf],
) -> Result<()> {
    restore(repo, dir, tree, paths)?;
    copy_included(repo, dir, &index_at(repo, dir, tree)?)
}

/// All but the user's stash.
fn write_refs(repo: &Repo, private: &Path) -> Result<()> {
    let mut packed = String::new();
    for reference in repo.references()?.flatten() {
        let name = text(reference.name_bytes());
        if let Some(target) = reference.symbolic_target_bytes() {
            fs::create_dir_all(private.join(&name).with_file_name(""))?;
            fs::write(private.join(name), format!("ref: {}\n", text(target)))?;
        } else if let Some(id) = reference.target().filter(|_| name != "refs/stash") {
            packed += &format!("{id} {name}\n");
        }
    }
    Ok(fs::write(private.join("packed-refs"), packed)?)
}

/// The repository's settings and the user's for their hooks, without credentials, and the identity
/// that the private home lacks.
///
/// The user's settings of git itself stay out. They name files and programs that a hook cannot
/// reach, and `git diff` would then fail.
fn config(repo: &Repo) -> Result<String> {
    let known = text(&Program::git(&repo.location).words("help --config").wait()?);
    let section = |name: &str| name.split('.').next().unwrap_or_default().to_lowercase();
    let of_git: HashSet<_> = known.lines().map(section).collect();
    let is_for_hooks = |name: &str| {
        !of_git.contains(&section(name)) || ALSO_FOR_HOOKS.iter().any(|it| name.starts_with(it))
    };
    // Its refs are files, however the user's are kept.
    let own = GitConfig::read(&repo.location.common_dir.join("config"));
    let own = own.without("extensions.refstorage");
    let user = repo.config.committer()?;
    let mut config = vec![
        own.overlaid(&repo.config.all, is_for_hooks).text_for_elsewhere(),
        git_setting("core.fsmonitor", "false"),
        git_setting("user.name", &text(user.name_bytes())),
        git_setting("user.email", &text(user.email_bytes())),
    ];
    if repo.config.get("core.hookspath").is_some_and(|path| path.starts_with('~')) {
        config.push(git_setting("core.hooksPath", &hooks::folder(repo).to_string_lossy()));
    }
    Ok(config.concat())
}
