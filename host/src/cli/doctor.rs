//! `deepwork doctor`

use std::process::{Command, ExitCode};
use std::sync::Arc;

use serde::Serialize;

use super::flags::ConfineArgs;
use super::{Output, block_on, project_root};
use crate::config::Config;
use crate::contract::plan::{Commands, Purpose};
use crate::policy::{Policy, SandboxChoice};
use crate::sandbox::{self, Backend, Process, Promise, Sandbox, Workspace};
use crate::{Error, Result, prove, seal};

#[derive(Serialize)]
struct Findings {
    /// Whether a run can start.
    ready: bool,
    sealed: bool,
    checks: Vec<Check>,
    promises: Vec<Promise>,
    /// What a run would use here. Unknown until the sandbox works.
    commands: Option<Commands>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
}

impl Check {
    fn new(name: &'static str, result: Result<String>) -> Self {
        Self { name, ok: result.is_ok(), detail: result.unwrap_or_else(|error| error.to_string()) }
    }
}

pub fn run(confine: &ConfineArgs, output: Output) -> Result<ExitCode> {
    let policy = confine.policy()?;
    let working = working_back_end(policy.clone());
    let backend = working.as_ref().map_or(Backend::Off, Backend::clone);
    let mut checks = vec![
        Check::new("git", git_version()),
        Check::new("sandbox", working.map(|backend| backend.to_string())),
        Check::new("tool caches", sandbox::cache_folder().map(|path| path.display().to_string())),
    ];
    let ready = checks.iter().all(|check| check.ok);
    let commands = ready.then(|| project_commands(policy.clone())).transpose()?;
    if matches!(backend, Backend::Landlock { .. }) {
        let mut wanted = policy;
        wanted.process.sandbox = SandboxChoice::Bubblewrap;
        let usable = working_back_end(wanted).map(|_| "works, but is not the one chosen".into());
        checks.push(Check::new("bubblewrap", usable));
    }
    let sealed = seal::current()?.is_some();
    let findings = Findings { ready, sealed, checks, promises: backend.promises(), commands };
    output.print(&findings, || findings.text())?;
    Ok(if ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn project_commands(policy: Policy) -> Result<Commands> {
    let top = project_root()?;
    Ok(Config::load(&top)?.commands.or(block_on(prove::detect(&top, policy))?))
}

fn git_version() -> Result<String> {
    let answer = Command::new("git").arg("--version").output().map_err(|error| {
        Error::Unavailable(format!("cannot start git: {error}; install it, or put it on PATH"))
    })?;
    Ok(String::from_utf8_lossy(&answer.stdout).trim().to_owned())
}

/// The policy's back end, once a command has really run in it.
fn working_back_end(policy: Policy) -> Result<Backend> {
    let sandbox = Sandbox::new(Arc::new(policy))?;
    let root = std::env::current_dir()?;
    let workspace = Workspace { root, writable: false, git: None, checkout: None, lease: None };
    // As a hook, so that the policy need not list the shell.
    let trial =
        Process::new("/bin/sh").args(["-c", ":"]).purpose(sandbox::Purpose::Hook).merge_output();
    let ended = block_on(sandbox.run(&workspace, trial))?;
    let backend = sandbox.backend();
    if !ended.status.success() {
        return Err(Error::Unavailable(format!("{backend} fails: {}", ended.stdout.trim())));
    }
    Ok(backend.clone())
}

impl Findings {
    fn text(&self) -> String {
        let mark = |good| if good { "yes" } else { "NO " };
        let mut text = String::from(if self.sealed { "This build is sealed.\n\n" } else { "" });
        for Check { name, ok, detail } in &self.checks {
            text += &format!("{}  {name:<12} {detail}\n", mark(*ok));
        }
        if let Some(commands) = &self.commands {
            text += "\nThis project's commands (to override one, set it in deepwork.toml or the plan):\n";
            for purpose in Purpose::known() {
                let each = commands.each(purpose).into_iter();
                let mut lines: Vec<_> =
                    each.map(|(folder, words)| words.in_folder(&folder)).collect();
                lines.extend(lines.is_empty().then(|| "none".into()));
                text.extend(
                    lines.iter().map(|line| format!("     {:<12} {line}\n", purpose.name())),
                );
            }
        }
        text += "\nFor every process:\n";
        for Promise { promise, holds, fix, .. } in &self.promises {
            let fix = fix.map(|fix| format!(" ({fix})")).unwrap_or_default();
            text += &format!("{}  {promise}{fix}\n", mark(*holds));
        }
        text
    }
}
