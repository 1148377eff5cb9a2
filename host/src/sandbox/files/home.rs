//! A process's home.
//!
//! Set-up runs in its worktree's home, which stays. Any other process has a private one, with a
//! link to each thing that set-up left. So it finds those, and its own files end with it.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use std::{env, io};

use anyhow::Context;
use cap_std::fs::Dir;

use crate::Result;
use crate::sandbox::caches::{HOME, folder_of};
use crate::sandbox::environment::Surroundings;
use crate::sandbox::program::search_path;
use crate::sandbox::view::Access;
use crate::sandbox::{Caches, Layer, Process, Purpose, Trust, Workspace};
use crate::sync::lock;

/// Folders in which each program has one of its own, and which a private home therefore keeps.
const SHARED_BY_PROGRAMS: &[&str] =
    &[".cache", ".config", ".local/share", ".local/state", "Library/Caches"];

/// Of each repository, the layer in which its last baseline's set-up has ended. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Baselines(Arc<Mutex<BTreeMap<PathBuf, Weak<Layer>>>>);

pub struct Home {
    /// What the process has for `HOME`.
    pub path: PathBuf,
    /// The worktree's. The host's own downloads do without.
    kept: Option<PathBuf>,
    /// Present if the process is a baseline's set-up.
    baseline: Option<Baseline>,
}

struct Baseline {
    all: Baselines,
    repository: PathBuf,
    caches: Caches,
}

/// Set-up's use of its worktree's home. Dropping it takes the user's settings out again.
pub struct HomeInUse {
    dir: Dir,
    settings: Vec<PathBuf>,
    /// Keeps another set-up from replacing those.
    lock: Option<File>,
    baseline: Option<Baseline>,
}

impl Home {
    /// Makes the worktree's home ready, and chooses that of `process`.
    pub async fn of(
        process: &Process,
        workspace: &Workspace,
        scratch: &Path,
        baselines: &Baselines,
    ) -> Result<Self> {
        let private = process.home.clone().unwrap_or_else(|| scratch.join(HOME));
        if process.trust == Trust::Fetch {
            return Ok(Self { path: private, kept: None, baseline: None });
        }
        let repository =
            folder_of(workspace.git.as_ref().map_or(&workspace.root, |git| &git.common_dir))?;
        let kept = kept_home(workspace, &repository, baselines).await?;
        if process.purpose != Purpose::SetUp {
            return Ok(Self { path: private, kept: Some(kept), baseline: None });
        }
        let caches = workspace.lease.as_ref().map(|lease| lease.caches());
        if process.has_tokens() {
            // Until it has ended, they may be in its home.
            lock(&baselines.0).remove(&repository);
        }
        let caches = caches.filter(|caches| !matches!(caches, Caches::Layer(_)));
        let baseline = caches.map(|caches| Baseline { all: baselines.clone(), repository, caches });
        Ok(Self { path: kept.clone(), kept: Some(kept), baseline })
    }

    fn is_kept(&self) -> bool {
        self.kept.as_ref() == Some(&self.path)
    }

    /// Where set-up may have put programs: wherever the user's own home has them.
    pub fn program_folders(&self) -> Vec<PathBuf> {
        let (Some(kept), users) = (&self.kept, env::home_dir().unwrap_or_default()) else {
            return Vec::new();
        };
        let path = search_path();
        let names = path.iter().filter_map(|folder| folder.strip_prefix(&users).ok());
        let names = names.filter(|name| name.is_relative()).chain([Path::new(".local/bin")]);
        let folders = names.map(|name| kept.join(name));
        folders.filter(|folder| self.is_kept() || folder.is_dir()).collect()
    }

    /// Puts the settings in it, and in a private one the links.
    pub async fn furnish(
        self,
        purpose: Purpose,
        Surroundings { scratch, view, env, .. }: &mut Surroundings<'_>,
    ) -> Result<Option<HomeInUse>> {
        // Other processes may write here, so no link of theirs must lead the host outside.
        let dir = Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())?;
        let (files, is_kept) = (env.take_home_files(), self.is_kept());
        let lock = match is_kept && !files.is_empty() {
            true => Some(wait_for_lock(&self.path.with_extension("lock")).await?),
            false => None,
        };
        for folder in self.program_folders().into_iter().flat_map(|it| env::join_paths([it])) {
            env.append("PATH", folder, ":");
        }
        self.kept.iter().for_each(|kept| view.grant_real(kept.clone(), Access::Write));
        for (name, text) in &files {
            place(&dir, name, text, scratch)
                .with_context(|| format!("cannot give a process your ~/{}", name.display()))?;
        }
        let settings: Vec<_> = files.into_keys().collect();
        if is_kept {
            return Ok(Some(HomeInUse { dir, settings, lock, baseline: self.baseline }));
        }
        if let Some(kept) = &self.kept {
            let links = Links { kept, private: &dir, settings: &settings, purpose };
            links.make(Path::new("")).context("cannot link what set-up left in its home")?;
        }
        Ok(None)
    }
}

async fn kept_home(
    workspace: &Workspace,
    repository: &Path,
    baselines: &Baselines,
) -> Result<PathBuf> {
    let Some(lease) = workspace.lease.clone() else {
        fs::create_dir_all(repository.join(HOME))?;
        return Ok(repository.join(HOME).canonicalize()?);
    };
    let caches = lease.caches();
    let baseline = lock(&baselines.0).get(repository).and_then(Weak::upgrade);
    // That baseline may have run an agent's commands.
    let baseline = baseline.filter(|_| !matches!(caches, Caches::Trusted(_)));
    // It runs to its end even if the caller is stopped, so it holds the lease.
    let fill = move || (caches.own_layer().fill_home(baseline.as_deref()), lease);
    tokio::task::spawn_blocking(fill).await?.0
}

async fn wait_for_lock(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(50)).await,
            other => return Ok(other.map(|()| file)?),
        }
    }
}

/// The text itself lies in the process's private folder, so a token is never in a home that stays.
fn place(home: &Dir, name: &Path, text: &str, scratch: &Path) -> io::Result<()> {
    let file = scratch.join("settings").join(name);
    fs::create_dir_all(file.with_file_name(""))?;
    fs::write(&file, text)?;
    let mut way = PathBuf::new();
    for part in name {
        way.push(part);
        if home.symlink_metadata(&way).is_ok_and(|found| !found.is_dir()) {
            home.remove_file(&way)?;
        }
    }
    home.create_dir_all(Path::new(".").join(name).with_file_name(""))?;
    home.symlink_contents(file, name)
}

/// From a private home to the worktree's.
struct Links<'a> {
    kept: &'a Path,
    private: &'a Dir,
    settings: &'a [PathBuf],
    purpose: Purpose,
}

impl Links<'_> {
    /// What the private home has already, such as the folder of an agent's login, is left alone.
    fn make(&self, folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(self.kept.join(folder)).into_iter().flatten().flatten() {
            let (name, is_dir) = (folder.join(entry.file_name()), entry.file_type()?.is_dir());
            let found = self.private.symlink_metadata(&name).ok();
            if is_dir && self.is_shared(&name) && found.as_ref().is_none_or(|it| it.is_dir()) {
                self.private.create_dir_all(&name)?;
                self.make(&name)?;
            } else if found.is_none() && !self.could_steer_agent(&name, is_dir) {
                self.private.symlink_contents(entry.path(), name)?;
            }
        }
        Ok(())
    }

    fn is_shared(&self, folder: &Path) -> bool {
        let settings = self.settings.iter().filter_map(|file| file.parent());
        SHARED_BY_PROGRAMS.iter().map(Path::new).chain(settings).any(|it| it.starts_with(folder))
    }

    /// As `.bashrc` and `.claude.json` could.
    fn could_steer_agent(&self, name: &Path, is_dir: bool) -> bool {
        let is_dotfile = name.iter().count() == 1 && name.to_string_lossy().starts_with('.');
        self.purpose == Purpose::Agent && is_dotfile && !is_dir
    }
}

impl HomeInUse {
    /// Once set-up has succeeded and no token is left, lets other worktrees have its downloads.
    pub fn share_downloads(mut self) -> Result<()> {
        self.remove_settings();
        let Some(Baseline { all, repository, caches }) = self.baseline.take() else {
            return Ok(());
        };
        lock(&all.0).insert(repository, Arc::downgrade(caches.own_layer()));
        match caches {
            Caches::Trusted(layer) => layer.store_downloads(),
            _ => Ok(()),
        }
    }

    /// Set-up may have removed one itself, or put more in its folder.
    fn remove_settings(&mut self) {
        for name in self.settings.drain(..) {
            let _ = self.dir.remove_file(&name);
            name.ancestors().skip(1).for_each(|folder| drop(self.dir.remove_dir(folder)));
        }
    }
}

impl Drop for HomeInUse {
    fn drop(&mut self) {
        self.remove_settings();
        // Closing would not release it while a child that is being started shares the descriptor.
        self.lock.iter().for_each(|file| drop(file.unlock()));
    }
}
