//! The home in which set-up runs, and which of its files another worktree may have.
//!
//! Downloads are copied from worktree to worktree, and kept from run to run. All else may follow
//! from the sources or from the worktree's path, so set-up makes it again in each.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Result;
use crate::disk::{Image, Mirror, Renaming};

pub const HOME: &str = "home";

/// Where tools keep what does not depend on a project's sources. A tool that is not listed works
/// too, and downloads again for each check.
const DOWNLOADS: &[&str] = &[
    ".cache",
    "Library/Caches",
    ".local/state",
    ".bundle",
    ".config/configstore",
    ".config/go",
    ".config/yarn",
    ".gem",
    ".gradle",
    ".ivy2/cache",
    ".local/share/gem",
    ".m2",
    ".nuget",
    ".yarn",
    "go/pkg",
];

/// A folder that holds one of these is no download, wherever it lies. A Python environment is named
/// after its project's path and leads there, and `mvn install` stores the project itself.
const INSTALLED: &[&str] = &["pyvenv.cfg", "maven-metadata-local.xml"];

/// In the trusted caches, the folder of the downloads that last.
const STORE: &str = "downloads";
/// Stands for a layer's name in those. It is as long as one.
const STORE_NAME: &str = "deepwork-trusted";

/// A folder with a home in it, and the name by which paths in that home's files lead there.
pub struct HomeIn<'a> {
    pub folder: PathBuf,
    pub name: &'a str,
}

impl HomeIn<'_> {
    /// The downloads that last, and the file to lock while using them. Runs share them.
    pub fn store(trusted: &Path) -> io::Result<(Self, File)> {
        let folder = trusted.join(STORE);
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join("lock"))?;
        Ok((Self { folder, name: STORE_NAME }, lock))
    }

    /// Makes `copy` hold this home's downloads and nothing else.
    pub fn copy_downloads(&self, copy: &HomeIn, mirror: &mut Mirror) -> Result<()> {
        let home = self.folder.join(HOME);
        let image = Image::of_part(&self.folder, HOME.as_ref(), &|path, is_dir| {
            is_download(&home, path, is_dir)
        })?;
        mirror.restore([&image], &copy.folder, Renaming::new(self.name, copy.name).as_ref())?;
        Ok(fs::create_dir_all(copy.folder.join(HOME))?)
    }

    pub fn has_only_downloads(&self) -> bool {
        let home = self.folder.join(HOME);
        let mut entries = WalkDir::new(&home).into_iter();
        entries.all(|it| it.is_ok_and(|it| is_download(&home, it.path(), it.file_type().is_dir())))
    }
}

/// A folder on the way to downloads counts as one.
fn is_download(home: &Path, path: &Path, is_dir: bool) -> bool {
    let Ok(name) = path.strip_prefix(home) else { return false };
    let is_listed = |listed: &Path| name.starts_with(listed) || is_dir && listed.starts_with(name);
    DOWNLOADS.iter().map(Path::new).any(is_listed)
        && !(is_dir && INSTALLED.iter().any(|marker| path.join(marker).exists()))
}
