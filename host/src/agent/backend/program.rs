//! An agent that is a program: what it starts with, and what its end means.

use super::hosts;
use crate::agent::call::{ApiError, ApiErrorKind, Call};
use crate::agent::config::Preset;
use crate::agent::phase::ResultFile;
use crate::contract::words::Words;
use crate::policy::HostPattern;
use crate::sandbox::{NetworkNeeds, Output, Process, Purpose, Status};
use crate::secrets::{self, Secrets};
use crate::{Error, Result};

/// The fix for a program whose way of logging in is not known.
const LOGIN_FIX: &str = "agents start with an empty home and environment, so name the \
    variable that holds its key under `agent_env` in your config, then resume the run";

/// An agent's program, with the variables that it alone gets.
pub struct AgentProgram {
    name: String,
    args: Vec<String>,
    env: Vec<(String, String)>,
    needs: NetworkNeeds,
    pub preset: Option<&'static Preset>,
}

impl AgentProgram {
    pub fn new(words: Words, passed: &[String], secrets: &Secrets) -> Result<Self> {
        let mut words = words.0.into_iter();
        let (name, args) = (words.next().unwrap_or_default(), Vec::from_iter(words));
        if which::which(&name).is_err() {
            return Err(Error::Unavailable(format!(
                "the agent's program `{name}` is missing or not executable; install it, or give \
                 its path"
            )));
        }
        // The log names the command, which may have `--api-key KEY` in it.
        let is_option = |name: &str, value: &str| {
            name.starts_with('-') && !name.contains('=') && !value.starts_with('-')
        };
        let apart = args.windows(2).map(|it| (&*it[0], &*it[1])).filter(|it| is_option(it.0, it.1));
        let joined = args.iter().filter_map(|word| word.split_once('='));
        for (_, value) in apart.chain(joined).filter(|(name, _)| secrets::names_token(name)) {
            secrets.add_named("key", value);
        }
        let needs = NetworkNeeds { public: true, ..NetworkNeeds::default() };
        Ok(Self { name, args, env: Vec::new(), needs, preset: None }.passing(passed, secrets))
    }

    /// Also gives it those of the host's variables `names` that are set, and the hosts in them.
    fn passing(mut self, names: &[String], secrets: &Secrets) -> Self {
        for name in names {
            if let Some(value) =
                std::env::var(name).ok().or_else(|| self.preset?.stored_value(name))
            {
                secrets.add_named(name, &value);
                self.needs.hosts.extend(hosts_in(name, &value));
                self.env.push((name.to_owned(), value));
            }
        }
        self
    }

    /// Gives it the variables of `preset`, and its hosts and the package registries in place of
    /// every public address.
    pub fn with_preset(mut self, preset: &'static Preset, secrets: &Secrets) -> Self {
        preset.register_secrets(secrets);
        self.preset = Some(preset);
        self = self.passing(&preset.variables(), secrets);
        // They come first, so that what it gets from the host wins.
        let defaults = preset.defaults.iter().map(|&(name, value)| (name.into(), value.into()));
        self.env.splice(..0, defaults);
        self.needs.hosts.extend(hosts::of(preset, &self.env, &self.args));
        let needs = NetworkNeeds { public: false, users_registries: true, ..self.needs };
        Self { needs, ..self }
    }

    pub fn login_fix(&self) -> &'static str {
        self.preset.map_or(LOGIN_FIX, |preset| preset.login_fix)
    }

    /// The program as it starts for one phase.
    pub fn process(&self, call: &Call, result: &ResultFile) -> Process {
        let Call { phase, context, .. } = call;
        Process::new(&self.name)
            .args(&self.args)
            .purpose(Purpose::Agent)
            .needing(self.needs.clone())
            .envs(self.env.iter().cloned())
            .env("DEEPWORK_PHASE", phase.name.name())
            .env("DEEPWORK_TICKET", context.ticket.unwrap_or(context.run).to_string())
            .env("DEEPWORK_ITEM", context.item)
            .env("DEEPWORK_ROUND", phase.round.to_string())
            .env("DEEPWORK_ATTEMPT", phase.attempt.to_string())
            .env("DEEPWORK_RESULT", result.path())
            .write(result.folder.path())
    }
}

/// The addresses in a variable: URLs, or as in `OLLAMA_HOST=gpu.lan:11434`.
fn hosts_in(name: &str, value: &str) -> Vec<HostPattern> {
    let names_host = ["HOST", "ADDR", "ADDRESS", "SERVER", "ENDPOINT", "URL"]
        .iter()
        .any(|end| name.ends_with(end));
    let bare = value.trim().parse().ok().filter(|_| names_host);
    HostPattern::in_urls(value).into_iter().chain(bare).collect()
}

/// How an agent's process ended, with what the sandbox seems to have denied it.
pub fn describe_end(output: &Output) -> String {
    let end = match (output.status.violent_end(), output.status) {
        (Some(how), _) => format!("the agent {how}"),
        (None, Status::Exited(code)) => format!("the agent exited with status {code}"),
        (None, _) => "the agent ran out of time".to_owned(),
    };
    output.denials.iter().fold(end, |text, denial| format!("{text}; {denial}"))
}

/// A provider's error in the last words of a program that failed. Earlier lines are about
/// its work, which may well be a rate limiter.
pub fn api_error_in(printed: &str) -> Option<ApiError> {
    let mut last_lines = printed.lines().filter(|line| !line.trim().is_empty()).rev().take(2);
    last_lines.find_map(|line| match ApiErrorKind::in_output(line)? {
        ApiErrorKind::ContextFull | ApiErrorKind::Transient => None,
        kind => Some(ApiError::new(Some(kind), line)),
    })
}
