//! The four programs, as their own sources and docs describe them.

use super::presets::{Preset, file};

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
    counts_thoughts_apart: false,
    faults_are_errors: true,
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
    counts_thoughts_apart: false,
    faults_are_errors: false,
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
        file("GEMINI_CLI_HOME", "", ".gemini/.env"),
        // Encrypted, so a refresh cannot be told from a loss, and it never goes back.
        file("GEMINI_CLI_HOME", "", ".gemini/gemini-credentials.json"),
    ],
    mode: None,
    counts_whole_turns: true,
    counts_thoughts_apart: true,
    faults_are_errors: true,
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
    counts_thoughts_apart: false,
    faults_are_errors: true,
    reports_cost: true,
    hosts: &["opencode.ai", "models.opencode.ai"],
    has_many_providers: true,
    port_flag: Some("--port"),
};

impl Preset {
    /// In the order in which they are looked for.
    pub const ALL: &[Self] = &[CLAUDE, CODEX, GEMINI, OPENCODE];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }
}
