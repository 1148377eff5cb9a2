//! `deepwork run`

use std::path::PathBuf;
use std::process::ExitCode;

use super::components::ComponentArgs;
use super::confine::ConfineArgs;
use super::{Output, foreground};
use crate::Result;
use crate::config::Options;
use crate::lifecycle::{Request, Settings};
use crate::plan::CheckedPlan;

/// Plan a goal, or take a ready plan, and land the tickets that are proved
#[derive(clap::Args)]
pub struct Args {
    /// What you want, in your own words. A line `args: NAME=VALUE …` sets options
    goal: Option<String>,
    /// A ready plan, in TOML or JSON
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsArgs,
}

/// The flags that `run` and `resume` share.
#[derive(clap::Args)]
pub struct SettingsArgs {
    /// claude, codex, gemini, opencode, acp:COMMAND, model:PROVIDER/NAME, cmd:COMMAND or
    /// replay:DIR [default: the one that is installed]
    #[arg(long, value_name = "SPEC")]
    agent: Option<String>,
    /// The server of a `model:` agent
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    components: ComponentArgs,
    #[command(flatten)]
    confinement: ConfineArgs,
}

impl SettingsArgs {
    /// A request for the working directory.
    pub fn request(self) -> Result<Request> {
        let settings = Settings {
            options: self.options,
            agent: self.agent,
            base_url: self.base_url,
            confinement: self.confinement.confinement()?,
            components: self.components.files()?,
        };
        Ok(Request { settings, ..Request::new(std::env::current_dir()?) })
    }
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let plan = args.plan.as_deref().map(CheckedPlan::read).transpose()?;
    let goal = args.goal.unwrap_or_default();
    foreground::run(args.settings.request()?, output, |request| request.start(&goal, plan))
}
