//! The user's registry settings: whole, and screened of their credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

use super::{cargo, project};
use crate::Result;
use crate::policy::HostPattern;
use crate::sandbox::environment::Environment;
use crate::sandbox::program::search_path;
use crate::secrets;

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

/// Registry settings for the whole machine, as container images have them.
const MACHINE_FILES: &[&str] =
    &["/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"];

/// Variables, and files of the home, by their names.
#[derive(Clone, Default)]
struct Settings {
    variables: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
}

/// Read once, from the host's environment. It has no `Debug`, since it holds tokens.
pub struct Registries {
    whole: Settings,
    screened: Settings,
    /// Where crates come from, without credentials. Every process has it.
    pub cargo_config: String,
    /// The machine's files that hold a token, and what is left of each without it.
    pub machine_files: Vec<(PathBuf, String)>,
    pub tokens: Vec<String>,
    pub has_url_tokens: bool,
    pub hosts: Vec<HostPattern>,
}

impl Registries {
    /// With `for_set_up`, the user's own settings too, which only set-up is given.
    pub fn find(for_set_up: bool, project: Option<&Path>) -> Self {
        let whole = if for_set_up { Settings::of_user() } else { Settings::default() };
        let (cargo, machine) = (cargo::users_file("config.toml"), machine_files());
        let mut screened = whole.without_credentials();
        let mut cargo_config = cargo::crate_sources(cargo.clone()).to_string();
        let screen =
            |(file, text): &(PathBuf, String)| (file.clone(), secrets::without_credentials(text));
        let mut machine_files: Vec<_> = machine.iter().map(screen).collect();

        let texts = screened.variables.values_mut().chain(screened.files.values_mut());
        let texts = texts.chain(machine_files.iter_mut().map(|it| &mut it.1));
        let url_tokens = take_url_tokens(texts.chain([&mut cargo_config]).collect(), project);
        machine_files.retain(|screened| !machine.contains(screened));
        let has_url_tokens = !url_tokens.is_empty();
        let tokens = url_tokens.into_iter().chain(whole.credentials()).collect();

        let cargo = for_set_up.then(|| cargo.to_string());
        let texts = screened.variables.values().chain(screened.files.values()).chain(&cargo);
        let hosts = texts.flat_map(|text| HostPattern::in_urls(text)).collect();
        Self { whole, screened, cargo_config, machine_files, tokens, has_url_tokens, hosts }
    }

    pub fn offer(&self, with_tokens: bool, env: &mut Environment) -> Result<()> {
        let Settings { variables, files } = if with_tokens { &self.whole } else { &self.screened };
        variables.iter().for_each(|(name, value)| env.set(name, value));
        files.iter().try_for_each(|(name, text)| env.write_in_home(name, text))
    }

    /// Whether a setting whose name has one of these `starts` holds a credential.
    pub fn withholds(&self, starts: &[&str]) -> bool {
        let (whole, screened) = (&self.whole, &self.screened);
        let pairs = [(&whole.variables, &screened.variables), (&whole.files, &screened.files)];
        pairs.into_iter().any(|(whole, screened)| {
            whole.iter().any(|(name, text)| {
                starts_with_any(name, starts) && screened.get(name) != Some(text)
            })
        })
    }
}

impl Settings {
    fn of_user() -> Self {
        let mut variables = cargo::tokens();
        let all = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        variables.extend(all.filter(|(name, _)| starts_with_any(name, PREFIXES)));
        let read = |name: &&str| {
            let text = fs::read(env::home_dir()?.join(name)).ok()?;
            Some((name.to_string(), expanded(&String::from_utf8_lossy(&text))))
        };
        Self { variables, files: FILES.iter().filter_map(read).collect() }
    }

    fn credentials(&self) -> impl Iterator<Item = String> {
        let variables = self.variables.iter().flat_map(|it| secrets::in_variable(it.0, it.1));
        variables.chain(self.files.values().flat_map(|text| secrets::in_settings(text)))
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
}

/// The machine's own files of settings, by their real paths.
fn machine_files() -> Vec<(PathBuf, String)> {
    let beside_node = search_path().into_iter().map(|bin| bin.join("../etc/npmrc"));
    let files = MACHINE_FILES.iter().map(PathBuf::from).chain(beside_node);
    files.filter_map(|file| file.canonicalize().ok().zip(fs::read_to_string(file).ok())).collect()
}

/// Takes out of `texts` the tokens that are part of a registry's URL, and returns them.
///
/// Lock files often repeat such a URL. Once `project` has committed it, every process can read it,
/// and most tools would find nothing in their caches under another.
fn take_url_tokens(texts: Vec<&mut String>, project: Option<&Path>) -> BTreeSet<String> {
    let mut tokens = BTreeSet::from_iter(texts.iter().flat_map(|it| secrets::in_registry_urls(it)));
    let committed = project.filter(|_| !tokens.is_empty()).map(project::committed_files);
    if let Some(Ok(committed)) = committed {
        tokens.retain(|token| !committed.0.values().any(|text| text.contains(token)));
    }
    for text in texts {
        *text = tokens.iter().fold(text.clone(), |text, token| text.replace(token, "withheld"));
    }
    tokens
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
