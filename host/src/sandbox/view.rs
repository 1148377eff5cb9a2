//! Which files a process sees, in terms that every back end can enforce.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{GitDirs, Process, Site};
use crate::policy::ProcessPolicy;

/// What a process may do with a path and all below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// The policy's paths, each with where it led at the start. A process that can write the folder
/// around one may put a link in its place, and what that leads to was never allowed.
#[derive(Debug, Default)]
pub struct Allowed {
    paths: Vec<(PathBuf, PathBuf, Access)>,
    read_only: bool,
}

impl Allowed {
    pub fn new(policy: &ProcessPolicy) -> Self {
        let read = policy.read.iter().map(|path| (path, Access::Read));
        let write = policy.write.iter().map(|path| (path, Access::Write));
        let resolve =
            |(path, access): (&PathBuf, _)| Some((path.clone(), path.canonicalize().ok()?, access));
        Self { paths: read.chain(write).filter_map(resolve).collect(), read_only: policy.read_only }
    }
}

/// Rules by real path. The deepest rule above a file decides, and with none it is hidden.
#[derive(Clone, Debug, Default)]
pub struct View {
    rules: BTreeMap<PathBuf, Access>,
    /// The names under which paths were granted, where links lead from those to the real ones.
    aliases: BTreeMap<PathBuf, PathBuf>,
    /// Folders that are shown in the place of others. Only bubblewrap can.
    stand_ins: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    /// Parents come before their children.
    pub fn rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.rules.iter().map(|(path, &access)| (path.as_path(), access))
    }

    pub fn aliases(&self) -> &BTreeMap<PathBuf, PathBuf> {
        &self.aliases
    }

    /// What the process finds at `path`, which a rule names.
    pub fn source<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.stand_ins.get(path).map_or(path, PathBuf::as_path)
    }

    /// Lets the process write `stand_in` under the name of the folder `place`.
    pub fn substitute(&mut self, place: PathBuf, stand_in: PathBuf) {
        self.rules.insert(place.clone(), Access::Write);
        self.stand_ins.insert(place, stand_in);
    }

    pub fn access(&self, real: &Path) -> Access {
        real.ancestors().find_map(|path| self.rules.get(path)).copied().unwrap_or(Access::Hidden)
    }

    /// Allows at least `access` to what `path` leads to, if that exists.
    pub fn grant(&mut self, path: &Path, access: Access) {
        let Ok(real) = path.canonicalize() else { return };
        if real != path && !path.components().any(|part| part.as_os_str() == "..") {
            self.aliases.insert(path.components().collect(), real.clone());
        }
        self.grant_real(real, access);
    }

    /// Like [`Self::grant`], for a path that is known to exist and to hold no link.
    pub fn grant_real(&mut self, real: PathBuf, access: Access) {
        if self.access(&real) < access {
            self.rules.retain(|path, held| {
                *held == Access::Hidden || *held > access || !path.starts_with(&real)
            });
            self.rules.insert(real, access);
        }
    }

    /// Allows at most `access`. A link is left alone: a confined process may have made it.
    pub fn restrict(&mut self, real: PathBuf, access: Access) {
        if self.access(&real) > access && real.symlink_metadata().is_ok_and(|m| !m.is_symlink()) {
            self.rules.insert(real, access);
        }
    }

    /// Adds the site and what was asked for, on top of the system and the toolchains.
    pub fn add_site(&mut self, site: &Site, allowed: &Allowed, process: &Process) {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let root = real(&site.root);
        // The checkout may be on `PATH`, and both may lie in a system folder, as /usr/src/app does.
        if let Some(checkout) = site.checkout.as_deref().map(real) {
            self.rules.remove(&checkout);
            self.restrict(checkout, Access::Hidden);
        }
        let home = std::env::home_dir().as_deref().map(real);
        if let Some(home) = home.filter(|home| !self.rules.contains_key(home)) {
            self.restrict(home, Access::Hidden);
        }
        for (path, target, access) in &allowed.paths {
            if real(path) == *target {
                self.rules.retain(|below, held| *held > *access || !below.starts_with(target));
                self.grant(path, *access);
            }
        }

        let writable = site.writable && !allowed.read_only;
        self.grant(&site.root, if writable { Access::Write } else { Access::Read });
        self.restrict(root.join(".git"), Access::Read);
        self.restrict(root.join(".deepwork"), Access::Hidden);
        self.restrict(root.join(".worktrees"), Access::Hidden);
        if let Some(GitDirs { git_dir, common_dir }) = &site.git {
            // `exec` finds these through a `.git` file that an earlier command may have rewritten.
            let own =
                [common_dir, git_dir].into_iter().filter(|folder| folder.join("HEAD").exists());
            for folder in own.chain(&alternates(common_dir)) {
                self.grant(folder, Access::Read);
                self.restrict(real(folder), Access::Read);
            }
            self.restrict(real(common_dir).join("deepwork"), Access::Hidden);
        }

        process.read.iter().for_each(|path| self.grant(path, Access::Read));
        process.write.iter().chain(&process.home).for_each(|path| self.grant(path, Access::Write));
    }
}

/// The object stores that a clone made with `--shared` or `--reference` borrows from.
fn alternates(common_dir: &Path) -> Vec<PathBuf> {
    let objects = common_dir.join("objects");
    let list = std::fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
    let stores = list.lines().map(|line| objects.join(line));
    stores.filter(|store| store.ends_with("objects") && store.join("pack").is_dir()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkout_in_a_readable_folder_is_still_hidden() {
        let folder = tempfile::tempdir().unwrap();
        let system = folder.path().canonicalize().unwrap();
        let checkout = system.join("app");
        for name in [".git/deepwork", ".worktrees/one", ".worktrees/two", ".venv"] {
            std::fs::create_dir_all(checkout.join(name)).unwrap();
        }
        std::fs::write(checkout.join(".git/HEAD"), "").unwrap();
        let git = GitDirs { git_dir: checkout.join(".git"), common_dir: checkout.join(".git") };
        let root = checkout.join(".worktrees/one");
        std::os::unix::fs::symlink("../two", root.join(".git")).unwrap();
        let site = Site {
            root,
            writable: true,
            git: Some(git),
            checkout: Some(checkout.clone()),
            lease: None,
        };

        let mut view = View::default();
        view.grant(&system, Access::Read);
        view.add_site(&site, &Allowed::default(), &Process::new("true"));
        for (name, access) in [
            ("secret", Access::Hidden),
            (".git/HEAD", Access::Read),
            (".git/deepwork/board", Access::Hidden),
            (".worktrees/one/file", Access::Write),
            (".worktrees/two/file", Access::Hidden),
        ] {
            assert_eq!(view.access(&checkout.join(name)), access, "{name}");
        }
    }

    #[test]
    fn an_allowed_path_that_becomes_a_link_grants_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let [root, data, private] = ["root", "root/data", "private"].map(|name| {
            std::fs::create_dir(folder.path().join(name)).unwrap();
            folder.path().join(name).canonicalize().unwrap()
        });
        let mut policy = ProcessPolicy::default();
        policy.read.push(data.clone());
        let allowed = Allowed::new(&policy);
        std::fs::remove_dir(&data).unwrap();
        std::os::unix::fs::symlink(&private, data).unwrap();

        let mut view = View::default();
        let site = Site { root, writable: true, git: None, checkout: None, lease: None };
        view.add_site(&site, &allowed, &Process::new("true"));
        assert_eq!(view.access(&private), Access::Hidden);
    }
}
