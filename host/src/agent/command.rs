//! Agents that are programs, and `cmd:`, which runs one per phase with the prompt on stdin.

use super::call::{Call, Outcome};
use super::document::{self, ResultFile};
use super::fault::Fault;
use super::patience::{Next, Patience, Trouble};
use super::spec::CommandLine;
use crate::policy::HostPattern;
use crate::sandbox::{Child, NetworkNeeds, Output, Process, Purpose, Status};
use crate::secrets::{self, Secrets};
use crate::{Error, Result};

/// The fix for a program whose way of logging in is not known.
pub const LOGIN_FIX: &str = "agents start with an empty home and environment, so name the \
    variable that holds its key under `agent_env` in your config, then resume the run";

/// An agent's program, with the variables that it alone gets.
pub struct Program {
    pub words: CommandLine,
    pub env: Vec<(String, String)>,
    needs: NetworkNeeds,
}

impl Program {
    pub fn new(words: CommandLine, passed: &[String], secrets: &Secrets) -> Result<Self> {
        if which::which(&words.program).is_err() {
            return Err(Error::Unavailable(format!(
                "the agent's program `{}` is missing or not executable; install it, or give its \
                 path",
                words.program
            )));
        }
        // The log names the command, which may have `--api-key KEY` in it.
        let apart =
            words.args.windows(2).map(|pair| (&*pair[0], &*pair[1])).filter(|it| {
                it.0.starts_with('-') && !it.0.contains('=') && !it.1.starts_with('-')
            });
        let joined = words.args.iter().filter_map(|word| word.split_once('='));
        for (_, value) in apart.chain(joined).filter(|(name, _)| secrets::names_token(name)) {
            secrets.add_named("key", value);
        }
        let needs = NetworkNeeds { public: true, ..NetworkNeeds::default() };
        Ok(Self { words, env: Vec::new(), needs }.passing(passed, secrets))
    }

    /// Also gives it those of the host's variables `names` that are set, and the hosts in them.
    pub fn passing(mut self, names: &[impl AsRef<str>], secrets: &Secrets) -> Self {
        for name in names.iter().map(AsRef::as_ref) {
            if let Ok(value) = std::env::var(name) {
                secrets.add_named(name, &value);
                self.needs.hosts.extend(hosts_in(name, &value));
                self.env.push((name.to_owned(), value));
            }
        }
        self
    }

    /// Gives it these hosts and the package registries, in place of every public address.
    pub fn confined_to(mut self, hosts: Vec<HostPattern>) -> Self {
        self.needs.hosts.extend(hosts);
        Self { needs: NetworkNeeds { public: false, users_registries: true, ..self.needs }, ..self }
    }

    /// Sets those of `variables` that it does not get from the host.
    pub fn with_defaults(mut self, variables: &[(&str, &str)]) -> Self {
        self.env.splice(..0, variables.iter().map(|&(name, value)| (name.into(), value.into())));
        self
    }

    /// The program as it starts for one phase.
    pub fn process(&self, call: &Call, result: &ResultFile) -> Process {
        let Call { phase, context, .. } = call;
        Process::new(&self.words.program)
            .args(&self.words.args)
            .purpose(Purpose::Agent)
            .needing(self.needs.clone())
            .envs(self.env.iter().cloned())
            .env("DEEPWORK_PHASE", phase.name.name())
            .env("DEEPWORK_TICKET", context.ticket.map(String::from).unwrap_or_default())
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

pub async fn run(program: &Program, call: &Call<'_>) -> Result<Outcome> {
    let journal = &call.journal;
    let mut patience = Patience::new(journal, LOGIN_FIX);
    loop {
        let result = ResultFile::new()?;
        let child = start(program, call, &result).await?;
        let ended = call.bounded(child.relay(journal, tokio::io::sink())).await;
        let document = result.read();
        journal.spend(document::usage(document.as_ref().ok().and_then(Option::as_ref), journal));
        let output = match ended {
            Ok(output) => output?,
            // Whatever it had written, it had not finished.
            Err(failure) => return Ok(Outcome::failed(failure)),
        };
        let failure = (!output.status.success()).then(|| describe_end(&output));
        if failure.is_some()
            && document == Ok(None)
            && let Some(trouble) = providers_refusal(&output.stdout)
            && let Next::Again = patience.endure(trouble).await?
        {
            continue;
        }
        return Ok(match document {
            Ok(document) => Outcome { document, failure },
            Err(fault) => Outcome::failed(failure.unwrap_or(fault)),
        });
    }
}

async fn start(program: &Program, call: &Call<'_>, result: &ResultFile) -> Result<Child> {
    let prompt = call.prompt(&format!(
        "Write your document as one JSON object to the file `{}` (also in `$DEEPWORK_RESULT`), \
         then exit. What you print is kept, but is not read as the document.",
        result.path().display()
    ))?;
    call.spawn(program.process(call, result).stdin(prompt).merge_output()).await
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

/// A provider's refusal in the last words of a program that failed. Earlier lines are about
/// its work, which may well be a rate limiter.
pub fn providers_refusal(printed: &str) -> Option<Trouble> {
    let mut last_lines = printed.lines().filter(|line| !line.trim().is_empty()).rev().take(2);
    last_lines.find_map(|line| match Fault::in_output(line)? {
        fault @ (Fault::Login | Fault::Quota | Fault::Busy) => {
            Some(Trouble::new(Some(fault), line))
        }
        Fault::ContextFull | Fault::Passing => None,
    })
}
