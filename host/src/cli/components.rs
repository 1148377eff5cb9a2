//! The flags that load custom components.

use std::path::PathBuf;

use crate::Result;
use crate::config::{ComponentFile, ComponentFiles};
use crate::policy::Role;

#[derive(clap::Args, Default)]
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
    Ok((role.parse().map_err(|error: crate::Error| error.to_string())?, file.into()))
}
