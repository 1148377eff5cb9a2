//! What tools leave behind. It is never work, whether or not git is told to ignore it.

use std::path::Path;

const FOLDERS: &[&str] = &[
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".nox",
    ".nyc_output",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
];
const FILES: &[&str] = &[".DS_Store", ".coverage", ".eslintcache"];
const FILE_ENDINGS: &[&str] = &[".pyc", ".tsbuildinfo"];
/// A folder of any name that holds one of these is a cache or a virtual environment.
const MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

/// Whether `path`, which is relative to `root`, is litter.
pub fn is_litter(root: &Path, path: &Path, is_dir: bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !is_dir {
        return FILES.contains(&&*name) || FILE_ENDINGS.iter().any(|end| name.ends_with(end));
    }
    FOLDERS.contains(&&*name)
        || name.ends_with(".egg-info")
        || (name == "target" && is_build_target(root, path))
        || MARKERS.iter().any(|marker| root.join(path).join(marker).exists())
}

/// `target` is also a good name for a module, so only its place tells.
fn is_build_target(root: &Path, path: &Path) -> bool {
    let folder = root.join(path);
    let has_manifest =
        ["Cargo.toml", "pom.xml"].iter().any(|name| folder.with_file_name(name).exists());
    has_manifest || (path == Path::new("target") && !folder.join("__init__.py").exists())
}
