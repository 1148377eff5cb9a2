//! The user's package registries, and who gets their tokens.
//!
//! Only set-up that the user chose, on their own commit, has the tokens. Any other runs what an
//! agent may have written. So the host first has the package manager download with the tokens, in
//! a folder that holds nothing to run, and that set-up then finds the packages in its caches.

mod cargo;
mod npm;
mod pip;
mod project;
mod scrub;
mod set_up;
mod uv;

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::caches::users_cargo_file;
use super::environment::Environment;
use crate::Result;
use crate::policy::HostPattern;
use crate::secrets::{self, Secrets};
use project::Files;
pub use set_up::{Aftermath, Users};

/// How the variables begin, in any case, that lead set-up to a private registry.
const PREFIXES: &[&str] = &[
    "CARGO_REGISTRIES_",
    "NPM_CONFIG_REGISTRY",
    // What a project's own `.npmrc` usually names.
    "NPM_TOKEN",
    "NODE_AUTH_TOKEN",
    "COREPACK_NPM_",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_NATIVE_TLS",
    "GOPROXY",
    "GOPRIVATE",
];

/// The files in the user's home that do the same.
const FILES: &[&str] =
    &[".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pip/pip.conf", ".config/uv/uv.toml"];

/// A package manager that can download without running anything of a project or a package.
struct Fetcher {
    name: &'static str,
    /// How the names of its variables and of its files in the home begin.
    settings: &'static [&'static str],
    manifest: &'static str,
    /// A folder below the top that has one of these is a project of its own.
    locks: &'static [&'static str],
    /// What it gets to see of a worktree's files. Its settings come from the user's own commit.
    stage: fn(worktree: &Files, users: &Files) -> Files,
    command: fn(folder: &Path, users: &Files) -> Vec<String>,
    /// Fetches what the user's own commit names, if their set-up would leave none of it in a cache.
    for_baseline: Option<fn() -> Vec<String>>,
    /// Has it use what is in its cache without asking the registry.
    from_cache: (&'static str, &'static str),
}

const FETCHERS: &[Fetcher] = &[cargo::FETCHER, npm::FETCHER, pip::FETCHER, uv::FETCHER];

/// Variables, and files of the home, by their names.
#[derive(Clone, Default)]
struct Settings {
    variables: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
}

/// Read once, from the host's environment.
#[derive(Default)]
pub struct Registries {
    whole: Settings,
    screened: Settings,
    tokens: Vec<String>,
    hosts: Vec<HostPattern>,
}

impl Registries {
    pub fn find() -> Self {
        let whole = Settings::of_user();
        let mut screened = whole.without_credentials();
        let cargo = users_cargo_file("config.toml").to_string();
        let mut tokens = screened.take_path_tokens(&cargo);
        let variables = whole.variables.iter();
        tokens.extend(variables.flat_map(|(name, value)| secrets::in_variable(name, value)));
        tokens.extend(whole.files.values().flat_map(|text| secrets::in_settings(text)));
        let texts = screened.variables.values().chain(screened.files.values()).chain([&cargo]);
        let hosts = texts.flat_map(|text| HostPattern::in_urls(text)).collect();
        Self { whole, screened, tokens, hosts }
    }

    /// So that none shows in what set-up prints.
    pub fn tell(&self, secrets: &Secrets) {
        self.tokens.iter().for_each(|token| secrets.add(token));
    }

    pub fn offer(&self, with_tokens: bool, env: &mut Environment) -> Result<()> {
        let Settings { variables, files } = if with_tokens { &self.whole } else { &self.screened };
        variables.iter().for_each(|(name, value)| env.set(name, value));
        files.iter().try_for_each(|(name, text)| env.write_in_home(name, text))
    }

    /// Whether a setting whose name has one of these `starts` holds a credential.
    fn withholds(&self, starts: &[&str]) -> bool {
        let (whole, screened) = (&self.whole, &self.screened);
        let pairs = [(&whole.variables, &screened.variables), (&whole.files, &screened.files)];
        pairs.into_iter().any(|(whole, screened)| {
            whole.iter().any(|(name, text)| {
                starts_with_any(name, starts) && screened.get(name) != Some(text)
            })
        })
    }
}

impl std::fmt::Debug for Registries {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Registries").field("hosts", &self.hosts).finish_non_exhaustive()
    }
}

impl Settings {
    fn of_user() -> Self {
        let mut variables = cargo::tokens();
        let all = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        variables.extend(all.filter(|(name, _)| starts_with_any(name, PREFIXES)));
        let read = |name: &&str| {
            let text = std::fs::read(env::home_dir()?.join(name)).ok()?;
            Some((name.to_string(), expanded(&String::from_utf8_lossy(&text))))
        };
        Self { variables, files: FILES.iter().filter_map(read).collect() }
    }

    fn without_credentials(&self) -> Self {
        let Self { mut variables, mut files } = self.clone();
        // Half of a login is worse than none.
        variables.retain(|name, value| {
            !secrets::is_credential(name, value) && !name.ends_with("_USERNAME")
        });
        for value in variables.values_mut() {
            *value = secrets::without_url_credentials(value).into_owned();
        }
        files.values_mut().for_each(|text| *text = secrets::without_credentials(text));
        Self { variables, files }
    }

    /// Some registries take their token in the URL's path. Only pip can do without that: the other
    /// tools name a package by its URL, in their caches and in the project's lock files.
    fn take_path_tokens(&mut self, cargo: &str) -> Vec<String> {
        let (mut of_pip, others): (Vec<_>, Vec<_>) = (self.variables.iter_mut())
            .chain(&mut self.files)
            .partition(|(name, _)| starts_with_any(name, pip::FETCHER.settings));
        let mut tokens: Vec<_> =
            of_pip.iter().flat_map(|(_, text)| secrets::in_url_paths(text)).collect();
        tokens
            .retain(|it| !cargo.contains(it) && !others.iter().any(|(_, text)| text.contains(it)));
        for (_, text) in &mut of_pip {
            **text = tokens.iter().fold(text.clone(), |text, it| text.replace(it, "withheld"));
        }
        tokens
    }
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.to_uppercase().starts_with(&start.to_uppercase()))
}

/// Fills in `${NPM_TOKEN}` and the like, as npm and Yarn would from the user's environment.
fn expanded(text: &str) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| crate::text::pattern(r"\$\{(\w+)\}"));
    let value = |found: &regex::Captures| {
        let is_credential = |value: &String| secrets::is_credential(&found[1], value);
        env::var(&found[1]).ok().filter(is_credential).unwrap_or_else(|| found[0].to_owned())
    };
    VARIABLE.replace_all(text, value).into_owned()
}
