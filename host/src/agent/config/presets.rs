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
    program: &'static str,
    args: &'static [&'static str],
    package: &'static str,
    pub login_fix: &'static str,
    /// Variables that hold a key.
    keys: &'static [&'static str],
    /// Other variables of the user's that it gets.
    passed: &'static [&'static str],
    /// Variables that it gets unless the user has set them.
    pub defaults: &'static [(&'static str, &'static str)],
    /// Files with tokens that it may refresh.
    pub logins: &'static [HomeFile],
    pub settings: &'static [HomeFile],
    /// The session mode to ask for, in place of the user's usual one.
    pub mode: Option<&'static str>,
    /// Whether the tokens in a turn's result are those of all its requests.
    pub counts_whole_turns: bool,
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

const fn file(variable: &'static str, folder: &'static str, name: &'static str) -> HomeFile {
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

    pub fn text(&self) -> Option<String> {
        text::read_file(&self.user_path()?, "agent's settings", FILE_LIMIT).ok()
    }
}

const CLAUDE: Preset = Preset {
    name: "claude",
    program: "claude-agent-acp",
    args: &[],
    package: "@agentclientprotocol/claude-agent-acp",
    login_fix: "run `claude` and type /login, or set ANTHROPIC_API_KEY, then resume the run",
    keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    passed: &[
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_MODEL",
        "MAX_THINKING_TOKENS",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_TELEMETRY",
    ],
    // Its own retries hide a bad key for minutes, and a rate limit from the other tickets.
    defaults: &[("CLAUDE_CODE_MAX_RETRIES", "0"), ("DISABLE_AUTOUPDATER", "1")],
    logins: &[file("CLAUDE_CONFIG_DIR", ".claude", ".credentials.json")],
    settings: &[
        file("CLAUDE_CONFIG_DIR", "", ".claude.json"),
        file("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
        file("CLAUDE_CONFIG_DIR", ".claude", "CLAUDE.md"),
    ],
    // Its `auto` mode pays a model to judge each command, and `plan` writes nothing.
    mode: Some("acceptEdits"),
    counts_whole_turns: true,
    reports_cost: true,
    hosts: &["api.anthropic.com", "platform.claude.com"],
    has_many_providers: false,
    port_flag: None,
};

const CODEX: Preset = Preset {
    name: "codex",
    program: "codex-acp",
    args: &[],
    package: "@agentclientprotocol/codex-acp",
    login_fix: "run `codex login`, or set OPENAI_API_KEY, then resume the run",
    keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
    passed: &["CODEX_CONFIG"],
    defaults: &[
        // It is confined already, and its own sandbox cannot start inside another.
        ("INITIAL_AGENT_MODE", "agent-full-access"),
        ("DEFAULT_AUTH_REQUEST", r#"{"methodId":"api-key"}"#),
        ("NO_BROWSER", "1"),
    ],
    logins: &[file("CODEX_HOME", ".codex", "auth.json")],
    settings: &[
        file("CODEX_HOME", ".codex", "config.toml"),
        file("CODEX_HOME", ".codex", "AGENTS.md"),
    ],
    mode: None,
    counts_whole_turns: true,
    reports_cost: false,
    hosts: &["api.openai.com", "chatgpt.com", "auth.openai.com"],
    has_many_providers: false,
    port_flag: None,
};

const GEMINI: Preset = Preset {
    name: "gemini",
    program: "gemini",
    // Each worktree is a folder that it has never seen.
    args: &["--acp", "--skip-trust"],
    package: "@google/gemini-cli",
    login_fix: "run `gemini` and sign in, or set GEMINI_API_KEY, then resume the run",
    keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    passed: &[
        "GEMINI_MODEL",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
        "GOOGLE_GENAI_USE_VERTEXAI",
    ],
    defaults: &[("NO_BROWSER", "1")],
    logins: &[file("GEMINI_CLI_HOME", "", ".gemini/oauth_creds.json")],
    settings: &[
        file("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
        file("GEMINI_CLI_HOME", "", ".gemini/google_accounts.json"),
        file("GEMINI_CLI_HOME", "", ".gemini/GEMINI.md"),
    ],
    mode: None,
    counts_whole_turns: true,
    reports_cost: false,
    hosts: &[
        "generativelanguage.googleapis.com",
        "cloudcode-pa.googleapis.com",
        "aiplatform.googleapis.com",
        "oauth2.googleapis.com",
    ],
    has_many_providers: false,
    port_flag: None,
};

const OPENCODE: Preset = Preset {
    name: "opencode",
    program: "opencode",
    // Plugins would be fetched again for each phase's fresh home.
    args: &["acp", "--pure"],
    package: "opencode-ai",
    login_fix: "run `opencode auth login`, then resume the run",
    keys: &["OPENCODE_API_KEY"],
    passed: &[
        "OPENCODE_CONFIG_CONTENT",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    ],
    defaults: &[("OPENCODE_DISABLE_AUTOUPDATE", "1"), ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1")],
    logins: &[file("XDG_DATA_HOME", ".local/share", "opencode/auth.json")],
    settings: &[
        file("XDG_CONFIG_HOME", ".config", "opencode/opencode.json"),
        file("XDG_CONFIG_HOME", ".config", "opencode/opencode.jsonc"),
        file("XDG_CONFIG_HOME", ".config", "opencode/AGENTS.md"),
        // The model that was last picked.
        file("XDG_STATE_HOME", ".local/state", "opencode/model.json"),
    ],
    mode: None,
    counts_whole_turns: false,
    reports_cost: true,
    hosts: &["opencode.ai", "models.opencode.ai"],
    has_many_providers: true,
    port_flag: Some("--port"),
};

pub const OPENCODE_CATALOGUE: HomeFile = file("XDG_CACHE_HOME", ".cache", "opencode/models.json");

/// How Codex's and opencode's settings name the variable with a provider's key.
static NAMED_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"(?:env_key\s*=\s*["']|\{env:)(\w+)"#));

/// Whether the user's environment has a value for `variable`.
pub fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

impl Preset {
    /// In the order in which they are looked for.
    pub const ALL: &[Self] = &[CLAUDE, CODEX, GEMINI, OPENCODE];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    pub fn is_installed(&self) -> bool {
        which::which(self.program).is_ok()
    }

    pub fn has_login(&self) -> bool {
        self.logins.iter().any(|login| login.user_path().is_some())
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
