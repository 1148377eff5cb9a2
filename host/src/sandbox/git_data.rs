//! What a process sees of a repository: its history, and its settings without credentials.
//!
//! Git and its tools keep tokens in config files, reflogs, `FETCH_HEAD` and stores of their own.
//! So a git directory is hidden, but for what reading history takes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::environment::Surroundings;
use super::git_config::{GitConfig, Rest};
use super::reftable;
use super::view::{Access, View};
use super::{Backend, GitDirs, Purpose};
use crate::disk;
use crate::secrets::{in_settings, without_url_credentials};

/// In a worktree's git directory, the one that its processes are led to where no file can be
/// shown in the place of another.
pub const STAND_IN: &str = "confined";

const SHARED: &[&str] = &["objects", "refs", "packed-refs", "shallow", "info"];
const OWN: &[&str] = &["HEAD", "index", "commondir", "ORIG_HEAD", "MERGE_HEAD"];

/// What stands before the host in a URL and is longer than this is more than a user's name.
const LONGEST_USER: usize = 16;

impl Surroundings<'_> {
    /// Shows the workspace's repository to a process that runs for `purpose`.
    pub fn offer_git_data(&mut self, purpose: Purpose) -> io::Result<()> {
        // `exec` finds these through a `.git` file that an earlier command may have rewritten.
        let found = self.workspace.git.as_ref().filter(|git| git.common_dir.join("HEAD").exists());
        let Some(git @ GitDirs { git_dir, common_dir }) = found else { return Ok(()) };
        let is_managed = self.workspace.lease.is_some();
        self.show_repository(common_dir)?;
        if is_managed {
            // The host's own record, whose index it replaces while processes run.
            self.view.grant(git_dir, Access::Read);
        } else if git_dir != common_dir && git_dir.join("HEAD").exists() {
            self.show_repository(git_dir)?;
        }
        // Without its submodules, `git status` fails in a checkout.
        for module in git_dirs(&git_dir.join("modules"), |_| !is_managed).flatten() {
            self.show_repository(&module)?;
            self.show_config(&module, &GitConfig::of(&module, &module))?;
        }

        let config = GitConfig::of(common_dir, git_dir);
        let is_shown = self.show_config(common_dir, &config)?;
        if !is_managed && !is_shown {
            let stand_in = self.scratch.join("git");
            furnish(&stand_in, git, &config)?;
            self.env.set("GIT_COMMON_DIR", stand_in);
        }
        if common_dir.join("lfs").is_dir() && purpose != Purpose::Hook {
            self.offer_lfs();
        }
        // A hook has a git directory of its own.
        let is_led = is_managed && (!is_shown || git_dir.join(STAND_IN).exists());
        if is_led && purpose != Purpose::Hook {
            // Not by a variable, which would misdirect tests that make repositories of their own.
            furnish_linked(&git_dir.join(STAND_IN), git, &config)?;
            lead_to(&self.workspace.root, &git_dir.join(STAND_IN))?;
        }
        Ok(())
    }

    fn show_repository(&mut self, git_dir: &Path) -> io::Result<()> {
        show_history(git_dir, &mut self.view)?;
        let tables = git_dir.canonicalize()?.join(reftable::FOLDER);
        let has_tables = tables.symlink_metadata().is_ok_and(|stat| stat.is_dir());
        match self.backend {
            _ if !has_tables => Ok(()),
            Backend::Off => Ok(()),
            Backend::Bubblewrap { .. } => self.show_without_reflogs(&tables),
            _ => refuse_logged_credentials(&tables)
                .map(|()| self.view.grant_real(tables, Access::Read)),
        }
    }

    fn show_without_reflogs(&mut self, folder: &Path) -> io::Result<()> {
        let mut list = String::new();
        for (name, table) in reftable::tables(folder)? {
            self.view.show_instead(folder.join(&name), table.without_reflogs(), self.scratch)?;
            list += &format!("{name}\n");
        }
        self.view.show_instead(folder.join(reftable::LIST), list, self.scratch)
    }

    /// To compare a file, Git LFS needs its filter, which is mostly set in the user's home, and a
    /// store that it can write.
    fn offer_lfs(&mut self) {
        self.env.set("GIT_CONFIG_COUNT", "2");
        self.env.set("GIT_CONFIG_KEY_0", "filter.lfs.process");
        self.env.set("GIT_CONFIG_VALUE_0", "git-lfs filter-process");
        self.env.set("GIT_CONFIG_KEY_1", "lfs.storage");
        self.env.set("GIT_CONFIG_VALUE_1", self.scratch.join("tmp/lfs"));
    }

    /// Returns whether git will find a config in `folder` that it can read.
    fn show_config(&mut self, folder: &Path, config: &GitConfig) -> io::Result<bool> {
        let file = folder.canonicalize()?.join("config");
        // In the user's own folder only a variable can lead git to a copy, and that misdirects
        // commands that make repositories of their own.
        let tolerated = if self.workspace.lease.is_some() { Rest::Nothing } else { Rest::Harmless };
        match self.backend {
            Backend::Off => {}
            Backend::Bubblewrap { .. } => {
                self.view.show_instead(file, config.text(), self.scratch)?
            }
            _ if config.rest <= tolerated => self.view.grant_real(file, Access::Read),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Whether reading history takes the entry of a git directory that has this name.
pub fn is_history(name: &str) -> bool {
    SHARED.contains(&name) || OWN.contains(&name) || name.starts_with("sharedindex.")
}

/// Links are passed over, since a process may have made the whole folder.
fn show_history(folder: &Path, view: &mut View) -> io::Result<()> {
    let real = folder.canonicalize()?;
    view.note_alias(folder, &real);
    view.restrict(real.clone(), Access::Hidden);
    for entry in fs::read_dir(&real)?.flatten() {
        let is_needed = is_history(&entry.file_name().to_string_lossy());
        if is_needed && entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            view.grant_real(entry.path(), Access::Read);
        }
    }
    alternates(&real).iter().for_each(|store| view.grant(store, Access::Read));
    Ok(())
}

/// Where no file can be shown in the place of another, a reftable's reflogs come with its refs.
fn refuse_logged_credentials(folder: &Path) -> io::Result<()> {
    for (_, table) in reftable::tables(folder)? {
        if notes_credential(&table.logged_urls()?) {
            return Err(io::Error::other(format!(
                "a reflog in {} has a URL with a credential, which this sandbox cannot hide; use \
                 bubblewrap, or clear the reflogs with `git reflog expire --expire=now --all && \
                 git pack-refs`",
                folder.display()
            )));
        }
    }
    Ok(())
}

/// Whether what git or one of its tools has noted holds a credential.
pub fn notes_credential(text: &str) -> bool {
    let has_token_for_user =
        |line: &str| line.len() - without_url_credentials(line).len() > LONGEST_USER;
    !in_settings(text).is_empty()
        || text.lines().any(has_token_for_user)
        || text.to_lowercase().contains("extraheader")
}

/// The object stores that a clone made with `--shared` or `--reference` borrows from.
fn alternates(git_dir: &Path) -> Vec<PathBuf> {
    let objects = git_dir.join("objects");
    let list = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
    let stores = list.lines().map(|line| objects.join(line));
    stores.filter(|store| store.ends_with("objects") && store.join("pack").is_dir()).collect()
}

pub fn is_git_dir(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir() && path.join("refs").is_dir()
}

/// The git directories in the `open` folders below `top`, damaged ones and submodules' too.
pub fn git_dirs(
    top: &Path,
    open: impl Fn(&Path) -> bool,
) -> impl Iterator<Item = walkdir::Result<PathBuf>> {
    let walk = WalkDir::new(top).follow_root_links(false).into_iter();
    let folders = walk.filter_entry(move |entry| {
        let is_data = ["objects", "refs", "logs", "lfs"].iter().any(|it| entry.file_name() == *it)
            && entry.path().parent().is_some_and(is_git_dir);
        entry.file_type().is_dir() && open(entry.path()) && !is_data
    });
    let is_wanted = |path: &Path| path.ends_with(".git") || is_git_dir(path);
    let paths = folders.map(|entry| entry.map(walkdir::DirEntry::into_path));
    paths.filter(move |path| path.as_deref().map_or(true, is_wanted))
}

/// Makes `folder` a git directory that has `config`, and links to all else. Other processes may
/// be reading it.
fn furnish(folder: &Path, git: &GitDirs, config: &GitConfig) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    put(folder, "config", config.text_for_elsewhere().as_bytes())?;
    for name in SHARED.iter().chain([&reftable::FOLDER]) {
        link(folder, name, &git.common_dir)?;
    }
    furnish_own(folder, git)
}

/// Like [`furnish`], for a linked worktree. Git reads the reftable of such a one, which has its
/// `HEAD`, only beside a common directory.
fn furnish_linked(folder: &Path, git: &GitDirs, config: &GitConfig) -> io::Result<()> {
    if !git.git_dir.join(reftable::FOLDER).is_dir() {
        return furnish(folder, git, config);
    }
    furnish(&folder.join("common"), git, config)?;
    put(folder, "commondir", b"common\n")?;
    link(folder, reftable::FOLDER, &git.git_dir)?;
    furnish_own(folder, git)
}

fn furnish_own(folder: &Path, git: &GitDirs) -> io::Result<()> {
    put(folder, "HEAD", &fs::read(git.git_dir.join("HEAD"))?)?;
    link(folder, "index", &git.git_dir)
}

fn put(folder: &Path, name: &str, content: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    draft.persist(folder.join(name))?;
    Ok(())
}

/// Has `name` in `folder` lead to the same name in `original`.
fn link(folder: &Path, name: &str, original: &Path) -> io::Result<()> {
    let (place, target) = (folder.join(name), original.join(name));
    if fs::read_link(&place).ok().as_ref() != Some(&target) {
        let link = |draft: &Path| std::os::unix::fs::symlink(&target, draft);
        tempfile::Builder::new().make_in(folder, link)?.persist(place)?;
    }
    Ok(())
}

/// Points a worktree's `.git` file at `git_dir`, whatever has taken its place.
pub fn lead_to(root: &Path, git_dir: &Path) -> io::Result<()> {
    if !leads_to(root, git_dir) {
        disk::remove(&root.join(".git"))?;
        File::create_new(root.join(".git"))?.write_all(&pointer(git_dir))?;
    }
    Ok(())
}

pub fn leads_to(root: &Path, git_dir: &Path) -> bool {
    let (link, content) = (root.join(".git"), pointer(git_dir));
    link.symlink_metadata().is_ok_and(|stat| stat.is_file() && stat.len() == content.len() as u64)
        && fs::read(&link).is_ok_and(|found| found == content)
}

fn pointer(git_dir: &Path) -> Vec<u8> {
    [b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat()
}
