//! Options, and the two files that set them: the user's own and the repository's.

mod components;
mod file;
mod goal;
mod options;
mod words;

use std::path::{Path, PathBuf};

use crate::Result;
use crate::policy::Confinement;
pub(crate) use components::Trusted;
pub use components::{ComponentFile, ComponentFiles};
use file::{ConfigFile, Owner};
pub(crate) use goal::Goal;
pub use options::Options;
pub use words::{Commands, Words};

const FILE_NAME: &str = "deepwork.toml";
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
    /// The user's config, and over it that of the project whose top is `project`.
    pub fn load(project: &Path) -> Result<Self> {
        let users = user_folder()
            .into_iter()
            .flat_map(|folder| [FILE_NAME, "config.toml"].map(|name| folder.join(name)));
        let files = users.map(|path| (path, Owner::User));
        let mut config = Self::default();
        for (path, owner) in files.chain([(project.join(FILE_NAME), Owner::Repository)]) {
            if path.exists() {
                ConfigFile::read(path, owner)?.apply_to(&mut config)?;
            }
        }
        Ok(config)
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
