//! Which files a process sees, in terms that every back end can enforce.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::{Process, ShadowTree, Workspace};
use crate::config::worktree_stores;
use crate::policy::ProcessPolicy;

/// What a process may do with a path and all below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// The policy's paths, each with where it led at the start. A process that can write the folder
/// around one may put a link in its place, and what that leads to was never allowed.
#[derive(Debug, Default)]
pub struct PolicyPaths {
    paths: Vec<(PathBuf, PathBuf, Access)>,
    read_only: bool,
}

impl PolicyPaths {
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
    /// What is shown in the place of something else. Only bubblewrap can.
    stand_ins: BTreeMap<PathBuf, PathBuf>,
    /// The user's own folders that have git's data or the board somewhere below them.
    guarded: BTreeSet<PathBuf>,
    /// What is hidden in those for the credentials that it may hold.
    withheld: Vec<PathBuf>,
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

    /// Lets the process read `text` under the name of the file `place`.
    pub fn show_instead(
        &mut self,
        place: PathBuf,
        text: impl AsRef<[u8]>,
        scratch: &Path,
    ) -> io::Result<()> {
        let stand_in = scratch.join(format!("stand-in-{}", self.stand_ins.len()));
        std::fs::write(&stand_in, text)?;
        self.rules.insert(place.clone(), Access::Read);
        self.stand_ins.insert(place, stand_in);
        Ok(())
    }

    pub fn guarded(&self) -> &BTreeSet<PathBuf> {
        &self.guarded
    }

    pub fn withheld(&self) -> &[PathBuf] {
        &self.withheld
    }

    /// Hides `real` and guards the folders from `root` down to it. Each of those gets a rule of
    /// its own, so that under bubblewrap it cannot be renamed to take `real` out of hiding.
    pub fn withhold(&mut self, root: &Path, real: &Path) {
        for folder in real.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
            self.rules.insert(folder.to_owned(), self.access(folder));
            self.guarded.insert(folder.to_owned());
        }
        self.rules.insert(real.to_owned(), Access::Hidden);
        self.withheld.push(real.to_owned());
    }

    pub fn access(&self, real: &Path) -> Access {
        real.ancestors().find_map(|path| self.rules.get(path)).copied().unwrap_or(Access::Hidden)
    }

    /// Allows at least `access` to what `path` leads to, if that exists.
    pub fn grant(&mut self, path: &Path, access: Access) {
        let Ok(real) = path.canonicalize() else { return };
        self.note_alias(path, &real);
        self.grant_real(real, access);
    }

    /// Has `path` lead to `real` for the process too.
    pub fn note_alias(&mut self, path: &Path, real: &Path) {
        if real != path && !path.components().any(|part| part.as_os_str() == "..") {
            self.aliases.insert(path.components().collect(), real.to_owned());
        }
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

    /// Adds the workspace and what was asked for, on top of the system and the toolchains.
    pub fn add_workspace(&mut self, workspace: &Workspace, allowed: &PolicyPaths) {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let root = real(&workspace.root);
        // The checkout may be on `PATH`, and both may lie in a system folder, as /usr/src/app does.
        if let Some(checkout) = workspace.checkout.as_deref().map(real) {
            self.rules.remove(&checkout);
            self.restrict(checkout, Access::Hidden);
        }
        let home = std::env::home_dir().as_deref().map(real);
        if let Some(home) = home.filter(|home| !self.rules.contains_key(home)) {
            self.restrict(home, Access::Hidden);
        }
        worktree_stores().iter().for_each(|store| self.restrict(real(store), Access::Hidden));
        for (path, target, access) in &allowed.paths {
            if real(path) == *target {
                self.rules.retain(|below, held| *held > *access || !below.starts_with(target));
                self.grant(path, *access);
            }
        }

        if let Some(shadow) = ShadowTree::of(workspace) {
            self.grant_real(shadow.top, Access::Read);
        }
        let writable = workspace.writable && !allowed.read_only;
        self.grant(&workspace.root, if writable { Access::Write } else { Access::Read });
        self.restrict(root.join(".git"), Access::Read);
        self.restrict(root.join(".deepwork"), Access::Hidden);
        self.restrict(root.join(".worktrees"), Access::Hidden);
        let holds = |name| root.join(name).symlink_metadata().is_ok();
        if workspace.lease.is_none() && (holds(".git") || holds(".deepwork")) {
            self.guarded.insert(root);
        }
    }

    /// Adds what the host has given this one process.
    pub fn add_process(&mut self, process: &Process) {
        process.read.iter().for_each(|path| self.grant(path, Access::Read));
        process.write.iter().chain(&process.home).for_each(|path| self.grant(path, Access::Write));
    }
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
        let root = checkout.join(".worktrees/one");
        std::os::unix::fs::symlink("../two", root.join(".git")).unwrap();
        let workspace = Workspace {
            root,
            writable: true,
            git: None,
            checkout: Some(checkout.clone()),
            lease: None,
        };

        let mut view = View::default();
        view.grant(&system, Access::Read);
        view.add_workspace(&workspace, &PolicyPaths::default());
        for (name, access) in [
            ("secret", Access::Hidden),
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
        let allowed = PolicyPaths::new(&policy);
        std::fs::remove_dir(&data).unwrap();
        std::os::unix::fs::symlink(&private, data).unwrap();

        let mut view = View::default();
        let workspace = Workspace { root, writable: true, git: None, checkout: None, lease: None };
        view.add_workspace(&workspace, &allowed);
        assert_eq!(view.access(&private), Access::Hidden);
    }
}
