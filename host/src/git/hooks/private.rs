//! The git directory that hooks get. Hook managers stage and stash, so they need to write one.
//!
//! It has the user's refs, settings and hooks, since a hook that misses one often passes in silence.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use git2::{Index, Oid};
use tempfile::TempDir;

use super::find;
use crate::Result;
use crate::disk::remove;
use crate::git::history::text;
use crate::git::program::Program;
use crate::git::refs::BranchName;
use crate::git::session::Session;
use crate::git::slot::{Slot, line};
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

/// In the private git directory, for the pre-commit tool.
const PRE_COMMIT_HOME: &str = "pre-commit";

/// Where the pre-commit tool has installed the hooks that it fetched, and what stands in for that
/// in the git directory `private`.
pub fn pre_commit_cache(private: &Path) -> Option<(PathBuf, PathBuf)> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let caches = variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let folder = variable("PRE_COMMIT_HOME").or_else(|| Some(caches?.join("pre-commit")))?;
    folder.join("db.db").is_file().then(|| (folder, private.join(PRE_COMMIT_HOME)))
}

/// A git directory at `head`, on `branch`, with `tree` staged. It borrows the repository's objects.
///
/// The worktree's `.git` becomes a link to it: lint-staged unsets `GIT_DIR`, and scripts name
/// `.git/hooks`.
pub fn git_dir(
    session: &Session,
    slot: &Slot,
    branch: Option<BranchName>,
    head: Oid,
    tree: Oid,
) -> Result<TempDir> {
    let (private, common_dir) = (private_folder()?, &session.location().common_dir);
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
    write_refs(session, private.path())?;
    if let Some((cache, stand_in)) = pre_commit_cache(private.path()) {
        // Its list of installed hooks must be writable. The hooks themselves need not.
        fs::copy(cache.join("db.db"), stand_in.join("db.db"))?;
    }
    fs::write(at("objects/info/alternates"), line("", &common_dir.join("objects")))?;
    fs::write(at("HEAD"), format!("{head}\n"))?;
    if let Some(branch) = branch {
        fs::rename(at("HEAD"), at(&branch.reference()))?;
        fs::write(at("HEAD"), branch.as_head())?;
    }
    fs::write(at("config"), config(session)?)?;
    fs::copy(slot.index_file(), at("index"))?;
    let mut index = Index::open(&at("index"))?;
    index.read_tree(&session.repo.find_tree(tree)?)?;
    index.write()?;
    remove(&slot.root.join(".git"))?;
    std::os::unix::fs::symlink(private.path(), slot.root.join(".git"))?;
    Ok(private)
}

/// All but the user's stash.
fn write_refs(session: &Session, private: &Path) -> Result<()> {
    let mut packed = String::new();
    for reference in session.repo.references()?.flatten() {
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
fn config(session: &Session) -> Result<String> {
    let known = text(&Program::git(session.location()).words("help --config").wait()?);
    let section = |name: &str| name.split('.').next().unwrap_or_default().to_lowercase();
    let of_git: HashSet<_> = known.lines().map(section).collect();
    let is_for_hooks = |name: &str| {
        !of_git.contains(&section(name)) || ALSO_FOR_HOOKS.iter().any(|it| name.starts_with(it))
    };
    let own = GitConfig::read(&session.location().common_dir.join("config"));
    let user = session.settings.committer()?;
    let mut config = vec![
        own.overlaid(&session.settings.all, is_for_hooks).text_for_elsewhere(),
        git_setting("core.fsmonitor", "false"),
        git_setting("user.name", &text(user.name_bytes())),
        git_setting("user.email", &text(user.email_bytes())),
    ];
    if session.settings.get("core.hookspath").is_some_and(|path| path.starts_with('~')) {
        config.push(git_setting("core.hooksPath", &find::folder(session).to_string_lossy()));
    }
    Ok(config.concat())
}
