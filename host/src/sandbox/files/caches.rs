//! Which set of package caches a process gets, and the variables that lead its tools there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::sandbox::caches::{CARGO_HOME, GO_MODULES, Part, TRUSTED, WHEELS, folder_of, prepare};
use crate::sandbox::environment::Surroundings;
use crate::sandbox::view::{Access, View};
use crate::sandbox::{Caches, Workspace};
use crate::sync::lock;
use crate::{Error, Result};

/// The variable of each cache that cannot be in set-up's home, and its folder in [`Part::Shared`].
/// The host's downloads or later commands fill it too, or what set-up installs holds its path.
const CACHES: &[(&str, &str)] = &[
    ("npm_config_cache", "npm"),
    ("PNPM_HOME", "pnpm"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_PYTHON_INSTALL_DIR", "python"),
    ("PIP_CACHE_DIR", "pip"),
    ("PRE_COMMIT_HOME", "pre-commit"),
    ("GOCACHE", "go-build"),
];

/// The sets of caches that this process knows.
#[derive(Debug, Default)]
pub struct CacheSets {
    /// What each set's Cargo home says of registries.
    cargo_config: Arc<str>,
    prepared: Mutex<BTreeSet<PathBuf>>,
    /// Of each repository, the set that its last baseline wrote.
    bases: Mutex<BTreeMap<PathBuf, PathBuf>>,
}

/// The caches of one process. All paths are real.
pub enum SelectedCaches {
    /// A set that it writes itself: the trusted one, or that of the user's own folder.
    Direct(PathBuf),
    /// A copy of the set `base`, which is the trusted one or stands in for it.
    Layer { trusted: PathBuf, base: PathBuf, layer: PathBuf, has_sources: bool },
}

impl CacheSets {
    pub fn new(cargo_config: &str) -> Self {
        Self { cargo_config: cargo_config.into(), ..Self::default() }
    }

    /// Makes the caches ready for a process at `workspace`.
    pub async fn select(
        &self,
        workspace: &Workspace,
        fetches: bool,
        has_tokens: bool,
    ) -> Result<SelectedCaches> {
        let folder =
            folder_of(workspace.git.as_ref().map_or(&workspace.root, |git| &git.common_dir))?;
        let Some(lease) = workspace.lease.clone() else {
            return self.prepared(folder).map(SelectedCaches::Direct);
        };
        let trusted = self.prepared(folder.join(TRUSTED))?;
        let (layer, is_base) = match lease.caches() {
            Caches::Trusted(_) => {
                lock(&self.bases).remove(&folder);
                return Ok(SelectedCaches::Direct(trusted));
            }
            Caches::Base(layer) => (layer, true),
            Caches::Layer(layer) => (layer, false),
        };
        let base = lock(&self.bases).get(&folder).cloned();
        let base = base.filter(|base| base.is_dir() && !is_base && !has_tokens);
        let base = base.unwrap_or_else(|| trusted.clone());
        let parts: &[_] = if fetches || is_base { &Part::ALL } else { &[Part::Shared] };
        let (origin, config) = (base.clone(), Arc::clone(&self.cargo_config));
        // It runs to its end even if the caller is stopped, so it holds the lease.
        let filling =
            tokio::task::spawn_blocking(move || (layer.fill(&origin, parts, &config), lease));
        let (layer, parts) = filling.await?.0?;
        if is_base {
            lock(&self.bases).insert(folder, layer.clone());
        }
        let base = if is_base { layer.clone() } else { base };
        let has_sources = parts.contains(&Part::Sources);
        Ok(SelectedCaches::Layer { trusted, base, layer, has_sources })
    }

    fn prepared(&self, folder: PathBuf) -> Result<PathBuf> {
        let mut prepared = lock(&self.prepared);
        if !prepared.contains(&folder) {
            prepare(&folder, &self.cargo_config).map_err(|error| {
                Error::Unavailable(format!(
                    "cannot make the tool cache {}: {error}; set XDG_CACHE_HOME to a writable folder",
                    folder.display()
                ))
            })?;
            prepared.insert(folder.clone());
        }
        Ok(folder.canonicalize()?)
    }
}

impl SelectedCaches {
    /// The set that the process writes.
    pub fn written(&self) -> &Path {
        match self {
            Self::Direct(set) | Self::Layer { layer: set, .. } => set,
        }
    }

    pub fn offer(&self, Surroundings { backend, view, env, .. }: &mut Surroundings) {
        // The sets under whose paths the process finds each part.
        let (shared, sources) = match self {
            Self::Direct(set) => {
                grant_sources(set, view);
                (set, set)
            }
            Self::Layer { trusted, base, layer, has_sources } => {
                // The policy may allow a folder around them all.
                view.restrict(trusted.parent().unwrap_or(trusted).to_owned(), Access::Hidden);
                // What the base's set-up made may lead here, as a venv does to its Python.
                view.grant_real(trusted.clone(), Access::Read);
                view.grant_real(base.clone(), Access::Read);
                if !has_sources {
                    (layer, base)
                } else if backend.is_bubblewrap() && layer != base {
                    let sources = Part::Sources.folder();
                    view.substitute(base.join(sources), layer.join(sources));
                    (layer, base)
                } else {
                    grant_sources(layer, view);
                    (layer, layer)
                }
            }
        };
        let shared = shared.join(Part::Shared.folder());
        for (variable, name) in CACHES {
            env.set_default(variable, shared.join(name));
        }
        if let Some(wheels) = Some(shared.join("pip").join(WHEELS)).filter(|it| it.is_dir()) {
            env.append("PIP_FIND_LINKS", wheels, " ");
        }
        view.grant_real(shared, Access::Write);
        env.set("CARGO_HOME", sources.join(CARGO_HOME));
        env.set_default("GOMODCACHE", sources.join(Part::Sources.folder()).join(GO_MODULES));
        // With hard links, an edit in a worktree would change the cache.
        env.set_default("UV_LINK_MODE", "copy");
    }
}

fn grant_sources(set: &Path, view: &mut View) {
    view.grant_real(set.join(CARGO_HOME), Access::Read);
    view.grant_real(set.join(Part::Sources.folder()), Access::Write);
}
