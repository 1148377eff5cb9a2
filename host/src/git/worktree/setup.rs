//! What set-up made in a worktree, and whether the next user of the worktree can trust it.

use std::collections::{BTreeSet, HashSet};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::scan::{Scan, find, walk_from};
use crate::Result;
use crate::fs::litter::{is_cmake_build, is_litter};

/// Caches that test runs write inside installed packages.
const CACHES: &[&str] = &["__pycache__", ".cache", ".vite", ".vite-temp", ".vitest"];

#[derive(Clone, Serialize, Deserialize)]
pub struct SetupOutput {
    pub stamp: String,
    paths: BTreeSet<PathBuf>,
    /// Of the name, size and time of every file at or under `paths`.
    digest: String,
    /// Whether set-up made more than packages, here or in its home. That may follow from the sources.
    #[serde(default)]
    pub builds: bool,
}

impl SetupOutput {
    /// Takes every untracked file that `scan` found under `root` for set-up's.
    pub fn new(root: &Path, scan: Scan, ignored: &HashSet<PathBuf>, stamp: String) -> Result<Self> {
        // An ordinary folder is listed by its files, since a ticket may add its own there.
        let is_whole = |path: &Path, stat: &Metadata| {
            !stat.is_dir() || ignored.contains(path) || is_litter(root, path, true)
        };
        let mut made = find(root, &scan.strays, is_whole, |_| true)?;
        made.retain(|path| !path.ends_with("__pycache__") && path.to_str().is_some());
        let paths: BTreeSet<_> = scan.strays_in_target.into_iter().chain(made).collect();
        let mut builds = !paths.iter().all(|path| is_packages(root, path));
        for target in &scan.targets {
            builds |= !artifacts(&root.join(target))?.is_empty();
        }
        Ok(Self { stamp, digest: digest(root, &paths)?, paths, builds })
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter()
    }

    /// Whether the files are still as set-up left them.
    pub fn is_intact(&self, root: &Path) -> Result<bool> {
        Ok(digest(root, &self.paths)? == self.digest)
    }

    /// Whether the files work under another path. A virtual environment and pnpm's scripts
    /// hold the absolute one, and any unknown file may.
    pub fn is_movable(&self, root: &Path) -> bool {
        self.paths().all(|path| is_movable(root, path))
    }
}

pub fn is_movable(root: &Path, path: &Path) -> bool {
    path.ends_with("node_modules") && !root.join(path).join(".pnpm").exists()
}

/// Whether `path` holds only what the manifests decide: installed packages, or a lock file.
fn is_packages(root: &Path, path: &Path) -> bool {
    let (place, name) = (root.join(path), path.file_name().unwrap_or_default().to_string_lossy());
    if !place.is_dir() {
        return name.contains(".lock") || name.contains("-lock.");
    }
    match place.join("pyvenv.cfg").exists() {
        true => !has_installed_copy(&place),
        false => name != "target" && !is_cmake_build(&place) && is_litter(root, path, true),
    }
}

/// Whether a package was copied into the environment from a folder, as by `pip install .`.
fn has_installed_copy(environment: &Path) -> bool {
    let files = WalkDir::new(environment.join("lib")).min_depth(4).max_depth(4).into_iter();
    let mut origins = files.flatten().filter(|file| file.file_name() == "direct_url.json");
    origins.any(|file| {
        let text = file.file_type().is_file().then(|| fs::read(file.path()).ok()).flatten();
        let origin: Value = serde_json::from_slice(&text.unwrap_or_default()).unwrap_or_default();
        origin["dir_info"].is_object() && origin["dir_info"]["editable"] != true
    })
}

/// Cargo's final artifacts in a `target` folder, such as `debug/app`.
pub fn artifacts(target: &Path) -> io::Result<Vec<PathBuf>> {
    let mut artifacts = Vec::new();
    for entry in WalkDir::new(target).min_depth(2).max_depth(3) {
        let entry = entry?;
        let is_final = !entry.file_type().is_dir() || entry.file_name() == "examples";
        if is_final
            && !entry.file_name().as_bytes().starts_with(b".")
            && entry.path().with_file_name(".cargo-lock").exists()
        {
            artifacts.push(entry.into_path());
        }
    }
    Ok(artifacts)
}

fn digest(root: &Path, paths: &BTreeSet<PathBuf>) -> Result<String> {
    let mut files = Vec::new();
    for start in paths {
        walk_from(root, start, &mut |path, stat| {
            if !stat.is_dir() {
                // Not the change time: it moves when a package manager links the file elsewhere.
                let state = (stat.size(), stat.mode(), stat.mtime(), stat.mtime_nsec());
                files.push((path.as_os_str().to_owned(), state));
            }
            path == start || !CACHES.iter().any(|cache| path.ends_with(cache))
        })?;
    }
    files.sort_unstable();
    let mut digest = Sha256::new();
    for (path, state) in files {
        digest.update(path.as_bytes());
        digest.update(format!("\0{state:?}"));
    }
    Ok(hex::encode(digest.finalize()))
}
