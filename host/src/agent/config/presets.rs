//! The agents that go by name: how each starts, and what of the user's it needs.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::contract::words::Words;
use crate::secrets::{self, Secrets};
use crate::{Error, Result, text};

/// The largest login or settings file. Claude's grows with its list of projects.
pub const FILE_LIMIT: u64 = 64 << 20;

#[derive(Debug)]
pub struct Preset {
    pub name: &'static str,
    /// What speaks ACP: the agent itself, or an adapter.
    pub(super) program: &'static str,
    pub(super) args: &'static [&'static str],
    pub(super) package: &'static str,
    pub login_fix: &'static str,
    /// Variables that hold a key.
    pub(super) keys: &'static [&'static str],
    /// Other variables of the user's that it gets.
    pub(super) passed: &'static [&'static str],
    /// Variables that it gets unless the user has set them.
    pub defaults: &'static [(&'static str, &'static str)],
    /// Files with tokens that it may refresh.
    pub logins: &'static [HomeFile],
    pub settings: &'static [HomeFile],
    /// The session mode to ask for, in place of the user's usual one.
    pub mode: Option<&'static str>,
    /// Whether the tokens in a turn's result are those of all its requests.
    pub counts_whole_turns: bool,
    /// Whether a turn's total leaves out the tokens of its thoughts.
    pub counts_thoughts_apart: bool,
    /// Whether a fault of its provider's always ends the turn with an error.
    pub faults_are_errors: bool,
    /// Whether it says what a turn cost, for a model whose price it knows.
    pub reports_cost: bool,
    /// What it calls with a key or a login, and to refresh that. From its own source.
    pub hosts: &'static [&'static str],
    /// Whether its settings choose among many providers.
    pub has_many_providers: bool,
    /// Sets the port of the server through which it talks to itself.
    pub port_flag: Option<&'static str>,
}

/// A file `name` in a `folder` of the home, which a `variable` may move elsewhere.
#[derive(Debug)]
pub struct HomeFile {
    variable: &'static str,
    folder: &'static str,
    name: &'static str,
}

pub(super) const fn file(
    variable: &'static str,
    folder: &'static str,
    name: &'static str,
) -> HomeFile {
    HomeFile { variable, folder, name }
}

impl HomeFile {
    /// Its place in a private home.
    pub fn relative(&self) -> PathBuf {
        [self.folder, self.name].iter().collect()
    }

    /// The user's own, if they have one.
    pub fn user_path(&self) -> Option<PathBuf> {
        let moved = std::env::var_os(self.variable).filter(|folder| !folder.is_empty());
        let folder =
            moved.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(self.folder)));
        folder?.join(self.name).canonicalize().ok()
    }

    /// Whether it holds instructions, whose addresses are no settings.
    pub fn is_prose(&self) -> bool {
        self.name.ends_with(".md")
    }

    fn sets_variables(&self) -> bool {
        self.name.ends_with(".env")
    }

    fn is_for_keys(&self) -> bool {
        self.sets_variables() || self.name.ends_with("credentials.json")
    }

    pub fn text(&self) -> Option<String> {
        text::read_file(&self.user_path()?, "agent's settings", FILE_LIMIT).ok()
    }
}

pub const OPENCODE_CATALOGUE: HomeFile = file("XDG_CACHE_HOME", ".cache", "opencode/models.json");

/// How Codex's and opencode's settings name the variable with a provider's key.
static NAMED_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"(?:env_key\s*=\s*["']|\{env:)(\w+)"#));

/// A line of a `.env` file.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"(?m)^\s*(?:export )?(\w+) *= *["']?([^\s"']+)"#));

/// Whether the user's environment has a value for `variable`.
pub fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

impl Preset {
    pub fn is_installed(&self) -> bool {
        which::which(self.program).is_ok()
    }

    pub fn has_login(&self) -> bool {
        let keys = self.settings.iter().filter(|file| file.is_for_keys());
        self.logins.iter().chain(keys).any(|login| login.user_path().is_some())
            || self.keys.iter().copied().any(is_set)
    }

    /// The command that installs it.
    pub fn install_hint(&self) -> String {
        let lacks_adapter = self.program != self.name && which::which(self.name).is_ok();
        let remark =
            if lacks_adapter { ", which is installed and lacks only this adapter" } else { "" };
        format!("npm install -g {}  # {}{remark}", self.package, self.name)
    }

    pub fn command_line(&self, more: Words) -> Result<Words> {
        if !self.is_installed() {
            let (program, hint) = (self.program, self.install_hint());
            return Err(Error::Unavailable(format!(
                "`{program}` is not on PATH; get it with\n  {hint}"
            )));
        }
        let own = [self.program].into_iter().chain(self.args.iter().copied());
        Ok(own.map(String::from).chain(more.0).collect())
    }

    /// Adds the keys and tokens of its variables, settings and logins to `secrets`.
    pub fn register_secrets(&self, secrets: &Secrets) {
        for name in self.variables() {
            secrets.add_named(&name, &std::env::var(&name).unwrap_or_default());
        }
        let files = self.settings.iter().chain(self.logins).filter(|file| !file.is_prose());
        for text in files.filter_map(HomeFile::text) {
            match serde_json::from_str(&text) {
                Ok(json) => secrets.add_json(&json),
                Err(_) => secrets::in_settings(&text).iter().for_each(|secret| secrets.add(secret)),
            }
        }
    }

    /// The value that its `.env` file gives a variable. Gemini reads only the first such file above
    /// its folder, which may be the project's, or the user's own that the sandbox denies it.
    pub fn stored_value(&self, variable: &str) -> Option<String> {
        let text = self.settings.iter().find(|file| file.sets_variables())?.text()?;
        let last = ASSIGNMENT.captures_iter(&text).filter(|set| set[1] == *variable).last()?;
        Some(last[2].to_owned())
    }

    /// The user's variables that it gets, with those that its own settings refer to.
    pub fn variables(&self) -> Vec<String> {
        let defaults = self.defaults.iter().map(|(name, _)| name);
        let fixed = self.keys.iter().chain(self.passed).chain(defaults);
        let mut names: Vec<String> = fixed.map(|&name| name.to_owned()).collect();
        let inline = self.passed.iter().filter_map(|name| std::env::var(name).ok());
        for settings in self.settings.iter().filter_map(HomeFile::text).chain(inline) {
            names.extend(NAMED_VARIABLE.captures_iter(&settings).map(|found| found[1].to_owned()));
        }
        names
    }
}
