//! The folders around a worktree, which repeat those around the user's checkout.
//!
//! The worktree of `/home/me/app` is `<top>/home/me/app`, and an allowed `/home/me/lib` has a link
//! at `<top>/home/me/lib`. So a relative path leads from both to the same folder, whichever tool
//! or file names it. A link grants nothing: the view decides what may be done behind it.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::Workspace;

/// Marks the top of a shadow tree, and names the repository whose worktree is in it.
const OWNER: &str = "deepwork.repository";

/// What each link leads to, by the path that it stands for.
type Links = BTreeMap<PathBuf, PathBuf>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShadowTree {
    /// Stands for `/`.
    pub top: PathBuf,
    /// The folder that the worktree stands for.
    pub checkout: PathBuf,
}

impl ShadowTree {
    /// The one that holds the worktree at `root`.
    pub fn around(root: &Path) -> Option<Self> {
        let top = root.ancestors().skip(1).find(|top| Self::owner_file(top).is_file())?;
        Some(Self { top: top.to_owned(), checkout: original(top, root)? })
    }

    pub(super) fn of(workspace: &Workspace) -> Option<Self> {
        Self::around(&workspace.root).filter(|it| Some(&it.checkout) == workspace.checkout.as_ref())
    }

    pub fn owner_file(top: &Path) -> PathBuf {
        top.join(OWNER)
    }

    /// The worktree's folder.
    pub fn root(&self) -> PathBuf {
        self.shadow(&self.checkout)
    }

    /// Gives it links to the `allowed` paths, and to no others.
    pub fn link(&self, allowed: &[PathBuf]) -> io::Result<()> {
        let links = self.links_to(allowed);
        self.prune(Path::new("/"), &links)?;
        for (path, target) in &links {
            let link = self.shadow(path);
            if link.symlink_metadata().is_err() {
                fs::create_dir_all(link.with_file_name(""))?;
                symlink(target, link)?;
            }
        }
        Ok(())
    }

    /// What `path` would lead to from the user's checkout, if it leaves the worktree.
    pub(super) fn outside(&self, path: &Path) -> Option<PathBuf> {
        original(&self.top, &normalized(path)).filter(|real| !real.starts_with(&self.checkout))
    }

    /// Whether the `real` path leads to something for the user, and to nothing here.
    pub(super) fn lacks(&self, real: &Path) -> bool {
        real.exists() && !self.shadow(real).exists()
    }

    fn shadow(&self, real: &Path) -> PathBuf {
        self.top.join(real.strip_prefix("/").unwrap_or(real))
    }

    fn links_to(&self, allowed: &[PathBuf]) -> Links {
        let mut links = Links::new();
        for path in allowed {
            let Ok(real) = path.canonicalize() else { continue };
            // A project may know the folder by the name of a link of the user's.
            let alias = normalized(path);
            if alias.canonicalize().is_ok_and(|found| found == real) {
                links.insert(alias, real.clone());
            }
            // A folder on the way to the worktree cannot be a link, but its entries can.
            let way = self.checkout.ancestors().skip(1).filter(|way| way.starts_with(&real));
            let entries = way.flat_map(fs::read_dir).flatten().flatten();
            links.extend(entries.map(|entry| (entry.path(), entry.path())));
            links.insert(real.clone(), real);
        }
        let checkout = &self.checkout;
        links.retain(|path, _| !path.starts_with(checkout) && !checkout.starts_with(path));
        // What lies behind a link is the user's, and nothing may be made there.
        let is_outermost = |path: &Path| !path.ancestors().skip(1).any(|it| links.contains_key(it));
        links.clone().into_iter().filter(|(path, _)| is_outermost(path)).collect()
    }

    /// Removes the other links in the shadow of `folder`, and the folders that were their way.
    fn prune(&self, folder: &Path, links: &Links) -> io::Result<()> {
        for entry in fs::read_dir(self.shadow(folder))? {
            let entry = entry?;
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            if kind.is_symlink() && fs::read_link(entry.path()).ok().as_ref() != links.get(&path) {
                fs::remove_file(entry.path())?;
            } else if kind.is_dir() && path != self.checkout {
                self.prune(&path, links)?;
                // Fails, as it should, for one that still holds something.
                let _ = fs::remove_dir(entry.path());
            }
        }
        Ok(())
    }
}

fn original(top: &Path, shadow: &Path) -> Option<PathBuf> {
    Some(Path::new("/").join(shadow.strip_prefix(top).ok()?))
}

/// Resolves each `..` by the names alone, as package managers do.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_paths_lead_to_what_is_allowed_and_to_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let real = folder.path().canonicalize().unwrap();
        for name in ["src/app/data", "src/lib/inner", "src/private", "far/away"] {
            fs::create_dir_all(real.join(name)).unwrap();
        }
        symlink(real.join("far"), real.join("src/alias")).unwrap();
        let shadow = ShadowTree { top: real.join("top"), checkout: real.join("src/app") };
        fs::create_dir_all(shadow.root()).unwrap();
        let paths = ["data", "../lib/inner", "../private", "../alias/away", "../../far/away"];
        for (allowed, reached) in [
            (&["../lib/inner"][..], [false, true, false, false, false]),
            (&["../lib", "../lib/inner", "data"], [false, true, false, false, false]),
            (&["../alias/away"], [false, false, false, true, true]),
            (&[".."], [false, true, true, true, false]),
            (&[], [false; 5]),
        ] {
            let full: Vec<_> = allowed.iter().map(|path| shadow.checkout.join(path)).collect();
            shadow.link(&full).unwrap();
            assert_eq!(paths.map(|path| shadow.root().join(path).exists()), reached, "{allowed:?}");
        }
        assert!(real.join("src/lib/inner").is_dir());
    }
}
