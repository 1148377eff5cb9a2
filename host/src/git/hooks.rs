//! Runs the repository's commit hooks, confined, against a git directory of their own.
//!
//! Hook managers stage and stash, so they need to write one. The host reads nothing back from
//! it but the message: what a hook changed is staged again from the files.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use git2::{Index, Oid};
use tempfile::TempDir;

use super::Repository;
use super::commits::{Draft, MESSAGE_LIMIT};
use super::history::text;
use super::scan::Within;
use super::session::Session;
use super::slot::{Slot, line};
use crate::Result;
use crate::fs::{Worktree, read_regular};
use crate::policy::Right;
use crate::sandbox::{Output, Process, Purpose, private_folder};

/// In the order in which git runs them.
const NAMES: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
const MESSAGE_FILE: &str = "COMMIT_EDITMSG";
/// In the private git directory, for the pre-commit tool.
const PRE_COMMIT_HOME: &str = "pre-commit";

#[derive(Clone)]
pub(super) struct Hook {
    name: &'static str,
    /// The user's file.
    file: PathBuf,
    /// Its path from the top, if it is one of the checkout's own files.
    in_checkout: Option<PathBuf>,
}

/// The hooks of one commit.
struct Hooks<'a> {
    repository: &'a Repository,
    worktree: &'a Worktree,
    hooks: Vec<Hook>,
    parent: String,
    /// The hooks' own files in the worktree. They run as the parent commit has them.
    guarded: Vec<PathBuf>,
}

/// The hooks that a commit in the user's checkout would run. A worktree has no say in it.
pub(super) fn find(session: &Session) -> Vec<Hook> {
    let folder = folder(session);
    let hook = |name| {
        let file = folder.join(name);
        file.metadata().ok().filter(|stat| stat.is_file() && stat.mode() & 0o111 != 0)?;
        let in_checkout = from_top(session, &file);
        Some(Hook { name, file, in_checkout })
    };
    NAMES.into_iter().filter_map(hook).collect()
}

/// The folder of the checkout that holds the hooks, if one does.
pub(super) fn folder_in_checkout(session: &Session) -> Option<PathBuf> {
    let folder = folder(session);
    // husky keeps its stubs in `.husky/_` and the user's scripts beside that.
    from_top(session, if folder.ends_with("_") { folder.parent()? } else { &folder })
}

fn folder(session: &Session) -> PathBuf {
    let location = session.location();
    match session.settings.get("core.hookspath") {
        None => location.common_dir.join("hooks"),
        Some(path) => match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((path, home)) => home.join(path),
            None => location.top.join(path),
        },
    }
}

fn from_top(session: &Session, path: &Path) -> Option<PathBuf> {
    let location = session.location();
    let real = path.canonicalize().ok().filter(|real| !real.starts_with(&location.common_dir))?;
    Some(real.strip_prefix(&location.top).ok().filter(|path| path.parent().is_some())?.to_owned())
}

/// Lets the hooks amend `draft`, which holds `paths`. If one refuses it, returns its output.
pub(super) async fn run(
    repository: &Repository,
    worktree: &Worktree,
    paths: &[PathBuf],
    draft: &mut Draft,
) -> Result<Option<String>> {
    let lookup = |session: &Session| Ok((find(session), folder_in_checkout(session)));
    let (hooks, folder) = repository.with(Right::GitCommit, lookup).await?;
    let (false, [parent]) = (hooks.is_empty(), &draft.parents[..]) else { return Ok(None) };
    let guarded = hooks.iter().filter_map(|hook| hook.in_checkout.clone()).chain(folder).collect();
    let hooks = Hooks { repository, worktree, hooks, parent: parent.to_string(), guarded };

    let edited = hooks.swap_own_files(None).await?;
    let outcome = hooks.try_twice(paths, draft).await;
    hooks.swap_own_files(Some(edited)).await?;
    outcome
}

impl Hooks<'_> {
    async fn try_twice(&self, paths: &[PathBuf], draft: &mut Draft) -> Result<Option<String>> {
        let tree = draft.tree;
        match self.try_once(paths, draft).await? {
            // A formatter fails in order to say that it has rewritten files.
            Some(_) if draft.tree != tree => self.try_once(paths, draft).await,
            outcome => Ok(outcome),
        }
    }

    async fn try_once(&self, paths: &[PathBuf], draft: &mut Draft) -> Result<Option<String>> {
        let (tree, message) = (draft.tree, draft.message.clone());
        let prepare =
            self.repository.change(self.worktree, &self.parent, move |session, slot, at| {
                private_git_dir(session, slot, at.id(), tree, &message)
            });
        let private = prepare.await?;
        let mut refusal = None;
        for hook in &self.hooks {
            let process = hook.process(self.worktree.root(), private.path());
            let output = self.repository.sandbox.run(&self.worktree.site(), process).await?;
            if !output.status.success() {
                refusal = Some(hook.refusal(&output));
                break;
            }
        }
        draft.tree = self.restage(paths, tree).await?;
        if refusal.is_none() {
            let dir = Dir::open_ambient_dir(private.path(), cap_std::ambient_authority())?;
            let message = text(&read_regular(&dir, MESSAGE_FILE.as_ref(), MESSAGE_LIMIT as u64)?);
            *draft = Draft::new(draft.tree, draft.parents.clone(), &message)?;
        }
        Ok(refusal)
    }

    async fn restage(&self, paths: &[PathBuf], tree: Oid) -> Result<Oid> {
        let (paths, guarded) = (paths.to_vec(), self.guarded.clone());
        let restage = move |session: &Session, slot: &mut Slot, _: git2::Commit| {
            let within = Within::only(&paths).except(&guarded);
            session.stage(slot, &session.repo.find_tree(tree)?, within)
        };
        self.repository.change(self.worktree, &self.parent, restage).await
    }

    /// Makes the hooks' own files those of `tree`, by default the parent's, and returns a tree
    /// that has them as they were.
    async fn swap_own_files(&self, tree: Option<Oid>) -> Result<Oid> {
        let guarded = self.guarded.clone();
        let swap = move |session: &Session, slot: &mut Slot, parent: git2::Commit| {
            if guarded.is_empty() {
                return slot.restore_link().map(|()| parent.tree_id());
            }
            let before = session.stage(slot, &parent.tree()?, Within::only(&guarded))?;
            let tree = session.repo.find_tree(tree.unwrap_or(parent.tree_id()))?;
            session.restore(slot, &tree, &guarded)?;
            session.included()?.copy_to(&slot.root, &session.index_at(slot, &tree)?)?;
            Ok(before)
        };
        self.repository.change(self.worktree, &self.parent, swap).await
    }
}

impl Hook {
    fn process(&self, root: &Path, private: &Path) -> Process {
        // Through a shell, as git does for a script without `#!`.
        let shell = Process::new("/bin/sh").args(["-c", r#"exec "$0" "$@""#]);
        let own = self.in_checkout.as_ref().map(|path| root.join(path)).filter(|own| own.is_file());
        let mut process = match own {
            Some(own) => shell.arg(own),
            None if self.in_checkout.is_some() => shell.arg(&self.file).read(&self.file),
            None => shell.arg(&self.file).read(&self.file).read(self.file.with_file_name("")),
        };
        process = match self.name {
            "prepare-commit-msg" => process.arg(private.join(MESSAGE_FILE)).arg("message"),
            "commit-msg" => process.arg(private.join(MESSAGE_FILE)),
            _ => process,
        };
        if let Some(cache) = pre_commit_cache() {
            process = process.env("PRE_COMMIT_HOME", private.join(PRE_COMMIT_HOME)).read(cache);
        }
        process.purpose(Purpose::Hook).write(private).env("GIT_EDITOR", ":").merge_output()
    }

    fn refusal(&self, output: &Output) -> String {
        let how = if output.status.timed_out() { "passed its time limit" } else { "failed" };
        let said =
            [output.stdout.trim()].into_iter().chain(output.denials.iter().map(String::as_str));
        format!("the {} hook {how}:\n{}", self.name, said.collect::<Vec<_>>().join("\n"))
    }
}

/// Where the pre-commit tool has installed the hooks that it fetched.
fn pre_commit_cache() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let caches = variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let folder = variable("PRE_COMMIT_HOME").or_else(|| Some(caches?.join("pre-commit")))?;
    folder.join("db.db").is_file().then_some(folder)
}

/// A git directory at `parent` with `tree` staged, which borrows the repository's objects.
///
/// The worktree's `.git` file leads to it, because lint-staged unsets `GIT_DIR`.
fn private_git_dir(
    session: &Session,
    slot: &Slot,
    parent: Oid,
    tree: Oid,
    message: &str,
) -> Result<TempDir> {
    let (private, common_dir) = (private_folder()?, &session.location().common_dir);
    let at = |name: &str| private.path().join(name);
    for folder in ["info", "objects/info", "refs/heads/deepwork", PRE_COMMIT_HOME] {
        fs::create_dir_all(at(folder))?;
    }
    for name in ["info/attributes", "info/exclude", "packed-refs", "shallow"] {
        if common_dir.join(name).is_file() {
            fs::copy(common_dir.join(name), at(name))?;
        }
    }
    if let Some(cache) = pre_commit_cache() {
        // Its list of installed hooks must be writable. The hooks themselves need not.
        fs::copy(cache.join("db.db"), at(PRE_COMMIT_HOME).join("db.db"))?;
    }
    fs::write(at("objects/info/alternates"), line("", &common_dir.join("objects")))?;
    fs::write(at(MESSAGE_FILE), message)?;
    fs::write(at("HEAD"), format!("{parent}\n"))?;
    if let Some(branch) = slot.branch() {
        fs::rename(at("HEAD"), at(&branch.reference()))?;
        fs::write(at("HEAD"), branch.as_head())?;
    }
    fs::write(at("config"), config(session)?)?;

    fs::copy(slot.index_file(), at("index"))?;
    let mut index = Index::open(&at("index"))?;
    index.read_tree(&session.repo.find_tree(tree)?)?;
    index.write()?;
    slot.link_to(private.path())?;
    Ok(private)
}

/// The repository's own settings, and the identity that the private home lacks.
fn config(session: &Session) -> Result<String> {
    let quoted =
        |value: &[u8]| format!("\"{}\"", text(value).replace('\\', r"\\").replace('"', "\\\""));
    let theirs = quoted(session.location().common_dir.join("config").as_os_str().as_bytes());
    let user = session.settings.committer()?;
    let (name, email) = (quoted(user.name_bytes()), quoted(user.email_bytes()));
    Ok(format!(
        "[include]\npath = {theirs}\n[core]\nbare = false\nfsmonitor = false\n\
         [user]\nname = {name}\nemail = {email}\n"
    ))
}
