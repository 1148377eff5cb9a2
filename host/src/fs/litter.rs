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
        || (name == "target" && is_beside_manifest(&root.join(path)))
        || is_guessed_litter(root, path)
        || is_cmake_build(&root.join(path))
        || MARKERS.iter().any(|marker| root.join(path).join(marker).exists())
}

/// Whether nothing but its name says that `path` is litter. Such a folder may be a person's.
pub fn is_guessed_litter(root: &Path, path: &Path) -> bool {
    let folder = root.join(path);
    path == Path::new("target")
        && folder.is_dir()
        && !is_beside_manifest(&folder)
        && !MARKERS.iter().chain(&["__init__.py"]).any(|name| folder.join(name).exists())
}

/// A build among the sources leaves its cache beside files that are work.
pub fn is_cmake_build(folder: &Path) -> bool {
    folder.join("CMakeCache.txt").exists() && !folder.join("CMakeLists.txt").exists()
}

/// `target` is also a good name for a module, so only its place tells.
fn is_beside_manifest(folder: &Path) -> bool {
    ["Cargo.toml", "pom.xml"].iter().any(|name| folder.with_file_name(name).exists())
}
