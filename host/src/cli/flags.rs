//! The flags that several subcommands share: how processes are confined, and which components load.

use std::path::{Path, PathBuf};

use super::output::note;
use crate::config::{ComponentFile, ComponentFiles, Config};
use crate::policy::{Confinement, HostPattern, Policy, PolicySource, Role, SandboxChoice};
use crate::{Error, Result, seal};

#[derive(clap::Args)]
#[command(next_help_heading = "Confinement")]
pub struct ConfineArgs {
    /// A policy file, or a profile: default, offline or review
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// How processes are confined [default: auto]
    #[arg(long, value_name = "BACKEND")]
    sandbox: Option<SandboxChoice>,
    /// Let every process read this path (repeats)
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    /// Let every process read and write this path (repeats)
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<PathBuf>,
    /// Let agents and set-up reach this host (repeats)
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<HostPattern>,
}

impl ConfineArgs {
    /// What the flags ask for.
    pub fn confinement(&self) -> Result<Confinement> {
        let here = std::env::current_dir()?;
        let all = |paths: &[PathBuf], flag| -> Result<Vec<PathBuf>> {
            paths.iter().map(|path| existing(path, flag)).collect()
        };
        Ok(Confinement {
            policy: self.policy.as_deref().map(|word| PolicySource::new(word, &here)),
            sandbox: self.sandbox,
            allow_read: all(&self.allow_read, "--allow-read")?,
            allow_write: all(&self.allow_write, "--allow-write")?,
            allow_host: self.allow_host.clone(),
        })
    }

    /// What the config files say, with these flags laid over them.
    pub fn over_config(&self) -> Result<Config> {
        let config = Config::load(&super::project_root()?)?;
        config.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
        Ok(Config { confinement: self.confinement()?.or(config.confinement), ..config })
    }

    /// The policy in force for a command that belongs to no run.
    pub fn policy(&self) -> Result<Policy> {
        seal::resolve(&self.over_config()?.confinement)
    }
}

fn existing(path: &Path, flag: &str) -> Result<PathBuf> {
    path.metadata().and_then(|_| std::path::absolute(path)).map_err(|error| {
        Error::NotFound(format!("{flag} {}: {error}; name a path that exists", path.display()))
    })
}

#[derive(clap::Args)]
#[command(next_help_heading = "Components")]
pub struct ComponentArgs {
    /// Replace a built-in: orchestrator, planner, lead, verifier or worker (repeats)
    #[arg(long, value_name = "ROLE=FILE", value_parser = role_and_file)]
    component: Vec<(Role, PathBuf)>,
    /// Add a verifier beside the built-in one (repeats)
    #[arg(long, value_name = "FILE")]
    check: Vec<PathBuf>,
}

impl ComponentArgs {
    /// The files, by paths that a resume from another folder still finds.
    pub fn files(&self) -> Result<ComponentFiles> {
        let file = |path: &PathBuf| Ok(ComponentFile::new(std::path::absolute(path)?));
        let replacements = self.component.iter().map(|(role, path)| Ok((*role, file(path)?)));
        Ok(ComponentFiles {
            replacements: replacements.collect::<Result<_>>()?,
            checks: self.check.iter().map(file).collect::<Result<_>>()?,
        })
    }
}

fn role_and_file(text: &str) -> Result<(Role, PathBuf), String> {
    let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
    let (role, file) = parts.ok_or("write ROLE=FILE, as in planner=my.wasm")?;
    Ok((role.parse().map_err(|error: Error| error.to_string())?, file.into()))
}
