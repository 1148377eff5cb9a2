//! Python packages that are installed from the user's checkout with `pip install -e`.
//!
//! The checkout is hidden, so importing them would fail. Their folders in the worktree go on
//! `PYTHONPATH` instead, and the ticket's tree is what gets tested.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::sandbox::Workspace;
use crate::sandbox::environment::Environment;

/// The folders from which the Python environments on `PATH` import such packages.
#[derive(Debug, Default)]
pub struct Editables(Vec<PathBuf>);

impl Editables {
    pub fn find(path: &[PathBuf]) -> Self {
        let prefixes = path.iter().filter_map(|bin| bin.parent());
        let files = prefixes
            .filter(|prefix| {
                prefix.join("pyvenv.cfg").exists() || prefix.join("conda-meta").exists()
            })
            .flat_map(|prefix| entries(&prefix.join("lib")))
            .flat_map(|python| entries(&python.join("site-packages")));
        Self(files.flat_map(|file| import_folders(&file)).collect())
    }

    pub fn offer(&self, workspace: &Workspace, env: &mut Environment) {
        let is_worktree = workspace.git.as_ref().is_some_and(|git| git.git_dir != git.common_dir);
        let Some(checkout) = workspace.checkout.as_ref().filter(|_| is_worktree) else { return };
        let inside = self.0.iter().filter_map(|folder| folder.strip_prefix(checkout).ok());
        let moved = env::join_paths(inside.map(|folder| workspace.root.join(folder)));
        if let Some(moved) = moved.ok().filter(|moved| !moved.is_empty()) {
            env.set("PYTHONPATH", moved);
        }
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Most build back ends list folders in a `.pth` file. Setuptools may write a finder instead,
/// which maps each package to its own folder.
fn import_folders(file: &Path) -> Vec<PathBuf> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let text = || fs::read_to_string(file).unwrap_or_default();
    if name.ends_with(".pth") {
        text().lines().filter(|line| line.starts_with('/')).map(PathBuf::from).collect()
    } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
        let text = text();
        let mapping = text.lines().find(|line| line.starts_with("MAPPING")).unwrap_or_default();
        let packages = mapping.split('\'').filter(|word| word.starts_with('/'));
        packages.filter_map(|package| Path::new(package).parent()).map(Path::to_owned).collect()
    } else {
        Vec::new()
    }
}
