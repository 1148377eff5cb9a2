//! The user's registry settings: whole, and screened of their credentials.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::formats::WITHHELD;
use super::named::{NamedPath, paths_in};
use super::users::{Settings, starts_with_any};
use super::{cargo, project};
use crate::policy::HostPattern;
use crate::sandbox::environment::Surroundings;
use crate::sandbox::files::offer_path;
use crate::sandbox::program::search_path;
use crate::sandbox::{Process, Purpose};
use crate::secrets::{self, Secrets};

/// Registry settings for the whole machine, as container images have them.
const MACHINE_FILES: &[&str] =
    &["/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"];

/// What one sort of process gets.
struct Offer {
    settings: Settings,
    /// What those, and the settings that it finds by itself, name.
    paths: Vec<NamedPath>,
}

/// Read once, from the host's environment. It has no `Debug`, since it holds tokens.
pub struct Registries {
    whole: Offer,
    screened: Offer,
    offline: Offer,
    /// Where crates come from, without credentials. Every process has it.
    pub cargo_config: String,
    /// The machine's files that hold a token, and what is left of each without it.
    pub machine_files: Vec<(PathBuf, String)>,
    pub tokens: Vec<String>,
    pub has_url_tokens: bool,
    pub hosts: Vec<HostPattern>,
}

impl Registries {
    /// With `for_set_up`, the user's own settings too, which set-up is given.
    pub fn find(for_set_up: bool, project: Option<&Path>) -> Self {
        let whole = if for_set_up { Settings::of_user() } else { Settings::default() };
        let (cargo, machine) = (cargo::users_file("config.toml"), machine_files());
        let mut screened = whole.without_credentials();
        let mut cargo_config = cargo::crate_sources(cargo.clone()).to_string();
        let screen =
            |(file, text): &(PathBuf, String)| (file.clone(), secrets::without_credentials(text));
        let mut machine_files: Vec<_> = machine.iter().map(screen).collect();

        let texts = screened.texts_mut().chain(machine_files.iter_mut().map(|it| &mut it.1));
        let url_tokens = take_url_tokens(texts.chain([&mut cargo_config]).collect(), project);
        machine_files.retain(|screened| !machine.contains(screened));
        let has_url_tokens = !url_tokens.is_empty();
        let mut tokens: Vec<_> = url_tokens.into_iter().chain(whole.credentials()).collect();
        take_repeated_tokens(&mut screened, &tokens);

        let cargo = if for_set_up { cargo.to_string() } else { String::new() };
        let hosts = HostPattern::in_urls(&(screened.text() + &cargo));
        let others = machine.iter().fold(cargo_config.clone(), |all, it| all + "\n" + &it.1);
        let offline = Offer::new(screened.for_offline_use(), &cargo_config);
        let (whole, screened) = (Offer::new(whole, &others), Offer::new(screened, &others));
        tokens.extend(whole.paths.iter().flat_map(NamedPath::credentials));
        Self {
            whole,
            screened,
            offline,
            cargo_config,
            machine_files,
            tokens,
            has_url_tokens,
            hosts,
        }
    }

    /// Without `opens_paths`, a setting cannot make a path readable by naming it.
    pub fn offer(&self, process: &Process, opens_paths: bool, around: &mut Surroundings) {
        let Offer { settings, paths } = match process.purpose {
            _ if process.has_tokens() => &self.whole,
            Purpose::SetUp => &self.screened,
            _ => &self.offline,
        };
        settings.variables.iter().for_each(|(name, value)| around.env.set(name, value));
        settings.files.iter().for_each(|(name, text)| around.env.add_home_file(name, text));
        let is_open = |it: &&NamedPath| opens_paths && (process.has_tokens() || !it.is_credential);
        paths.iter().filter(is_open).for_each(|named| offer_path(&named.path, &mut around.view));
    }

    /// Whether a setting whose name has one of these `starts` holds a credential.
    pub fn withholds(&self, starts: &[&str]) -> bool {
        let (whole, screened) = (&self.whole.settings, &self.screened.settings);
        let pairs = [(&whole.variables, &screened.variables), (&whole.files, &screened.files)];
        pairs.into_iter().any(|(whole, screened)| {
            whole.iter().any(|(name, text)| {
                starts_with_any(name, starts) && screened.get(name) != Some(text)
            })
        })
    }
}

impl Offer {
    fn new(settings: Settings, other_settings: &str) -> Self {
        Self { paths: paths_in(&(settings.text() + other_settings)), settings }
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
        *text = tokens.iter().fold(text.clone(), |text, token| text.replace(token, WITHHELD));
    }
    tokens
}

/// A script or a comment may have a token again, in a form that gives no sign of one.
fn take_repeated_tokens(screened: &mut Settings, tokens: &[String]) {
    let tokens = Secrets::from_iter(tokens);
    screened.texts_mut().for_each(|text| *text = tokens.replace_text(text, WITHHELD));
}
