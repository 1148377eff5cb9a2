//! Python packages that are installed from the user's checkout with `pip install -e`.
//!
//! The checkout is hidden, so importing them would fail. Their folders in the worktree go on
//! `PYTHONPATH` instead, and the ticket's tree is what gets tested. `editable.py` goes there too,
//! for what a search path cannot say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Result;
use crate::sandbox::environment::Surroundings;

/// What the Pythons on `PATH` import from outside themselves.
#[derive(Debug, Default)]
pub struct Editables(Vec<Install>);

#[derive(Debug)]
struct Install {
    /// A package's or module's dotted name. It is empty for a folder that holds any.
    name: String,
    /// As Python's files spell it.
    place: String,
}

impl Editables {
    pub fn find(path: &[PathBuf]) -> Self {
        let mut prefixes = Vec::from_iter(path.iter().filter_map(|bin| Some(bin.parent()?.into())));
        // pyenv's Pythons lie beside its shims.
        let shims = path.iter().filter(|folder| folder.ends_with("shims"));
        prefixes.extend(shims.flat_map(|folder| entries(&folder.with_file_name("versions"))));
        prefixes.extend(env::home_dir().map(|home| home.join(".local")));
        let pythons = prefixes.iter().flat_map(|prefix: &PathBuf| entries(&prefix.join("lib")));
        let files = pythons
            .filter(|folder| {
                folder.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"py"))
            })
            .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
            .flat_map(|packages| entries(&packages));
        Self(files.flat_map(|file| installs(&file)).collect())
    }

    pub fn offer(
        &self,
        Surroundings { workspace, scratch, env, .. }: &mut Surroundings,
    ) -> Result<()> {
        let is_worktree = workspace.git.as_ref().is_some_and(|git| git.git_dir != git.common_dir);
        let Some(checkout) = workspace.checkout.as_ref().filter(|_| is_worktree) else {
            return Ok(());
        };
        let own = scratch.join("python");
        let (mut folders, mut moves) = (vec![own.clone()], BTreeMap::new());
        for install in &self.0 {
            let Some(inside) = install.inside(checkout) else { continue };
            let moved: PathBuf = workspace.root.join(inside).components().collect();
            folders
                .extend(install.import_folder(&moved).filter(|it| it.starts_with(&workspace.root)));
            moves.insert(&install.place, moved.to_string_lossy().into_owned());
        }
        if let Some(list) = env::join_paths(folders).ok().filter(|_| !moves.is_empty()) {
            fs::create_dir_all(&own)?;
            fs::write(own.join("sitecustomize.py"), include_str!("editable.py"))?;
            fs::write(own.join("moves.json"), serde_json::json!(moves).to_string())?;
            env.set("PYTHONPATH", list);
        }
        Ok(())
    }
}

impl Install {
    /// Its path from the top of `checkout`, unless it is part of an environment there.
    fn inside(&self, checkout: &Path) -> Option<PathBuf> {
        let place = Path::new(&self.place);
        // A module's place lacks its `.py`, so the place itself may not exist.
        let real = place
            .ancestors()
            .find_map(|it| Some(it.canonicalize().ok()?.join(place.strip_prefix(it).ok()?)))?;
        let inside = real.strip_prefix(checkout).ok()?;
        let is_installed =
            inside.ancestors().any(|it| checkout.join(it).join("pyvenv.cfg").exists());
        (!is_installed).then(|| inside.to_owned())
    }

    /// From where its name leads to `place`. A package's folder may also have another name.
    fn import_folder(&self, place: &Path) -> Option<PathBuf> {
        let mut parts = self.name.rsplit('.').filter(|part| !part.is_empty());
        let folder = parts.try_fold(place, |it, part| it.parent().filter(|_| it.ends_with(part)));
        folder.map(Path::to_owned)
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Most build back ends list folders in a `.pth` file. Setuptools may write a finder instead,
/// which maps each package to its own folder.
fn installs(file: &Path) -> Vec<Install> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let text = || fs::read_to_string(file).unwrap_or_default();
    if name.ends_with(".pth") {
        let install = |line: &str| Install { name: String::new(), place: line.trim_end().into() };
        text().lines().filter(|line| line.starts_with('/')).map(install).collect()
    } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
        let is_table = |line: &&str| line.starts_with("MAPPING") || line.starts_with("NAMESPACES");
        text().lines().filter(is_table).flat_map(mapped).collect()
    } else {
        Vec::new()
    }
}

/// The entries of a dictionary such as `{'app': '/a/app'}` or `{'ns': ['/a/ns']}`.
fn mapped(line: &str) -> Vec<Install> {
    let (mut found, mut name, mut rest) = (Vec::new(), "", line);
    while let Some(start) = rest.find(['\'', '"'])
        && let Some((text, after)) = rest[start + 1..].split_once(&rest[start..=start])
    {
        match text.starts_with('/') {
            true => found.push(Install { name: name.into(), place: text.into() }),
            false => name = text,
        }
        rest = after;
    }
    found
}
