//! Which of the user's variables and files say where packages come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

use super::formats::{
    Format, WITHHELD, in_login, is_bundler_login, is_for_bundler, replace_literals,
};
use super::{cargo, named};
use crate::secrets;

/// How the variables begin, in any case, that lead set-up to a private registry.
const PREFIXES: &[&str] = &[
    "CARGO_REGISTRIES_",
    "NPM_CONFIG_REGISTRY",
    "NPM_CONFIG_CAFILE",
    // What a project's own `.npmrc` usually names.
    "NPM_TOKEN",
    "NODE_AUTH_TOKEN",
    "COREPACK_NPM_",
    "PLAYWRIGHT_DOWNLOAD_HOST",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS",
    "PIP_NO_INDEX",
    "POETRY_CERTIFICATES_",
    "POETRY_HTTP_BASIC_",
    "POETRY_REPOSITORIES_",
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_NATIVE_TLS",
    "GOPROXY",
    "GOPRIVATE",
    GRADLE_PROPERTY,
];
const GRADLE_PROPERTY: &str = "ORG_GRADLE_PROJECT_";

/// The files and folders in the user's home that do the same.
const FILES: &[&str] = &[
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".pip/pip.conf",
    ".config/pip/pip.conf",
    ".config/pypoetry/auth.toml",
    ".config/pypoetry/config.toml",
    ".config/uv/uv.toml",
    ".m2/settings.xml",
    ".m2/settings-security.xml",
    ".m2/toolchains.xml",
    ".gradle/gradle.properties",
    ".gradle/init.d",
    ".gradle/init.gradle",
    ".gradle/init.gradle.kts",
    ".gemrc",
    ".bundle/config",
];
/// It opens the passwords in Maven's settings.
const MASTER_PASSWORD: &str = ".m2/settings-security.xml";

/// The variables by which a user keeps some of those elsewhere.
const MOVED: &[(&str, &str)] = &[
    (".config", "XDG_CONFIG_HOME"),
    (".gradle", "GRADLE_USER_HOME"),
    (".npmrc", "NPM_CONFIG_USERCONFIG"),
];

/// Maven and Gradle use a download offline only if they still know where it came from.
const NEEDED_OFFLINE: &[&str] = &[".m2/", ".gradle/", GRADLE_PROPERTY];

/// Variables, and files of the home, by their names.
#[derive(Clone, Default)]
pub struct Settings {
    pub variables: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
}

impl Settings {
    pub fn of_user() -> Self {
        let mut variables = cargo::tokens();
        let all = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        variables
            .extend(all.filter(|it| starts_with_any(&it.0, PREFIXES) || is_for_bundler(&it.0)));
        let home = env::home_dir();
        let files = home.iter().flat_map(|home| FILES.iter().flat_map(|name| read(name, home)));
        let mut settings = Self { variables, files: files.collect() };
        settings.move_tokens_out_of_scripts();
        settings
    }

    /// Gradle would keep them in the compiled script, where no scrubbing can safely reach.
    fn move_tokens_out_of_scripts(&mut self) {
        let mut names = (1..).map(|number| format!("{GRADLE_PROPERTY}deepworkToken{number}"));
        let mut look_up = |literal: &str| {
            let is_plain = !literal.contains('\\')
                && (literal.starts_with('\'')
                    || literal.starts_with('"') && !literal.contains('$'));
            let Some(name) = is_plain.then(|| names.next()).flatten() else {
                return literal.into();
            };
            self.variables.insert(name.clone(), literal[1..literal.len() - 1].into());
            format!("System.getenv(\"{name}\")")
        };
        for (_, text) in self.files.iter_mut().filter(|it| Format::of(it.0) == Format::Script) {
            *text = replace_literals(text, &mut look_up);
        }
    }

    pub fn credentials(&self) -> impl Iterator<Item = String> {
        let variables = self.variables.iter().flat_map(|(name, value)| {
            if is_bundler_login(name) { in_login(value) } else { secrets::in_variable(name, value) }
        });
        variables
            .chain(self.files.iter().flat_map(|(name, text)| Format::of(name).credentials(text)))
    }

    pub fn without_credentials(&self) -> Self {
        let screen_variable = |(name, value): (&String, &String)| {
            let is_credential = secrets::is_credential(name, value) || is_bundler_login(name);
            let value = match is_credential {
                true if name.starts_with(GRADLE_PROPERTY) => WITHHELD.into(),
                // Half of a login is worse than none.
                _ if is_credential || name.ends_with("_USERNAME") => return None,
                _ => secrets::without_url_credentials(value).into_owned(),
            };
            Some((name.clone(), value))
        };
        let files = self.files.iter().filter(|(name, _)| *name != MASTER_PASSWORD);
        Self {
            variables: self.variables.iter().filter_map(screen_variable).collect(),
            files: files
                .map(|(name, text)| (name.clone(), Format::of(name).screen(text)))
                .collect(),
        }
    }

    /// Those that every process needs.
    pub fn for_offline_use(&self) -> Self {
        let Self { mut variables, mut files } = self.clone();
        variables.retain(|name, _| starts_with_any(name, NEEDED_OFFLINE));
        files.retain(|name, _| starts_with_any(name, NEEDED_OFFLINE));
        Self { variables, files }
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.variables.values_mut().chain(self.files.values_mut())
    }

    /// All of them as one text.
    pub fn text(&self) -> String {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={value}\n"));
        variables.chain(self.files.values().map(|text| format!("{text}\n"))).collect()
    }
}

/// The user's file `name`, or each one in their folder of that name.
fn read(name: &str, home: &Path) -> Vec<(String, String)> {
    let moved = MOVED.iter().find_map(|(usual, variable)| {
        let mut place = PathBuf::from(env::var_os(variable).filter(|it| !it.is_empty())?);
        place.extend(Path::new(name).strip_prefix(usual).ok()?);
        Some(place)
    });
    let read = |entry: walkdir::DirEntry| {
        let name = match entry.depth() {
            0 => name.to_owned(),
            // Gradle runs only its scripts.
            _ => Some(format!("{name}/{}", entry.file_name().to_str()?))
                .filter(|name| Format::of(name) == Format::Script)?,
        };
        let bytes = entry.file_type().is_file().then(|| fs::read(entry.path()).ok())??;
        // In UTF-16, no credential would be recognised.
        let bytes = Some(bytes).filter(|bytes| !bytes.contains(&0))?;
        let text = Format::of(&name).adapt(&String::from_utf8_lossy(&bytes));
        Some((name, named::with_home(&text, home)))
    };
    let entries = WalkDir::new(moved.unwrap_or_else(|| home.join(name))).follow_links(true);
    entries.max_depth(1).into_iter().flatten().filter_map(read).collect()
}

pub fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.to_uppercase().starts_with(&start.to_uppercase()))
}
