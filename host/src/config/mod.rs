//! Options, and the two files that set them: the user's own and the repository's.

mod components;
mod file;
mod goal;
mod options;

use std::path::{Path, PathBuf};

use crate::Result;
use crate::contract::plan::Commands;
use crate::policy::Confinement;
pub(crate) use components::Trusted;
pub use components::{ComponentFile, ComponentFiles};
use file::{ConfigFile, Owner};
pub(crate) use goal::Goal;
pub use options::Options;

const FILE_LIMIT: u64 = 1 << 20;

/// What the config files say together.
#[derive(Debug, Default)]
pub(crate) struct Config {
    pub options: Options,
    pub commands: Commands,
    pub components: ComponentFiles,
    pub confinement: Confinement,
    /// The keys that `agent::Settings` reads, and the file that they came from.
    pub agents: (toml::Table, PathBuf),
    /// What was ignored, and why.
    pub warnings: Vec<String>,
}

impl Config {
    pub const FILE_NAME: &str = "deepwork.toml";

    /// The user's config, and over it that of the project whose top is `project`.
    pub fn load(project: &Path) -> Result<Self> {
        Self::of_user()?.under(project.join(Self::FILE_NAME), Owner::Repository)
    }

    /// The user's config, and over it the project's as `commit` has it, if it has one.
    pub fn at_commit(commit: &str, content: Option<Vec<u8>>) -> Result<Self> {
        let mut config = Self::of_user()?;
        if let Some(content) = content {
            let name = format!("{commit}:{}", Self::FILE_NAME);
            ConfigFile::from_blob(name, &content)?.apply_to(&mut config)?;
        }
        Ok(config)
    }

    /// The user's config alone.
    pub fn of_user() -> Result<Self> {
        let mut files = user_folder()
            .into_iter()
            .flat_map(|folder| [Self::FILE_NAME, "config.toml"].map(|name| folder.join(name)));
        files.try_fold(Self::default(), |config, file| config.under(file, Owner::User))
    }

    fn under(mut self, file: PathBuf, owner: Owner) -> Result<Self> {
        if file.exists() {
            ConfigFile::read(file, owner)?.apply_to(&mut self)?;
        }
        Ok(self)
    }
}

/// A typed path: from the home folder if it starts with `~`, else from `folder`.
pub(crate) fn path_from(folder: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

/// Where the user's own config is.
pub(crate) fn user_folder() -> Option<PathBuf> {
    xdg_folder("XDG_CONFIG_HOME", ".config")
}

/// Where compiled components and tool caches are.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    xdg_folder("XDG_CACHE_HOME", ".cache")
}

fn xdg_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let stated = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(stated.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("deepwork"))
}
