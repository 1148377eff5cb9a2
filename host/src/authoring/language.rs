//! The languages that a component can be scaffolded and built in.

use std::path::Path;

use serde::Serialize;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[value(alias = "rs")]
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    #[strum(to_string = "JavaScript")]
    Js,
}

impl Language {
    /// The file by which a project's language is known.
    pub(super) const SIGNS: [(&str, Self); 3] =
        [("Cargo.toml", Self::Rust), ("app.py", Self::Python), ("app.js", Self::Js)];

    /// The language of the project in `folder`.
    pub fn of(folder: &Path) -> Result<Self> {
        let found = Self::SIGNS.into_iter().find(|(file, _)| folder.join(file).is_file());
        found.map(|(_, language)| language).ok_or_else(|| {
            Error::NotFound(format!(
                "{} holds no Cargo.toml, app.py or app.js; name a component's folder, or make one \
                 with `deepwork component new`",
                folder.display()
            ))
        })
    }

    /// The file that holds the entry point.
    pub fn main_file(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "app.py",
            Self::Js => "app.js",
        }
    }
}
