//! `deepwork run`, `resume` and `finish`, which own a run until it ends or parks.

use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{ComponentArgs, ConfineArgs};
use super::foreground::follow;
use super::{Output, block_on, open_board};
use crate::config::Options;
use crate::lifecycle::{Request, Settings, control};
use crate::plan::CheckedPlan;
use crate::user::FINISH_CHOICES;
use crate::{Error, Key, Result};

/// Plan a goal, or take a ready plan, and land the tickets that are proved
#[derive(clap::Args)]
pub struct RunArgs {
    /// What you want, in your own words. A line `args: NAME=VALUE …` sets options
    goal: Option<String>,
    /// A ready plan, in TOML or JSON
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsArgs,
}

/// Adopt a planned, parked, crashed or finished run
#[derive(clap::Args)]
pub struct ResumeArgs {
    /// The run's ticket
    key: Key,
    /// The answer to the question that it waits on: an option, its number, or free text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    answer: Option<String>,
    #[command(flatten)]
    settings: SettingsArgs,
}

/// Merge, publish, keep or discard a run's branch
#[derive(clap::Args)]
pub struct FinishArgs {
    /// The run's ticket
    key: Key,
    /// What becomes of its branch
    #[arg(value_parser = FINISH_CHOICES)]
    choice: String,
    #[command(flatten)]
    settings: SettingsArgs,
}

/// The flags that `run` and `resume` share.
#[derive(clap::Args)]
struct SettingsArgs {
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
    fn request(self) -> Result<Request> {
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

pub fn run(args: RunArgs, output: Output) -> Result<ExitCode> {
    let plan = args.plan.as_deref().map(CheckedPlan::read).transpose()?;
    let goal = args.goal.unwrap_or_default();
    output.report(&follow(args.settings.request()?, |request| request.start(&goal, plan))?)
}

pub fn resume(args: ResumeArgs, output: Output) -> Result<ExitCode> {
    let answer = args.answer.as_deref();
    output.report(&follow(args.settings.request()?, |request| request.resume(args.key, answer))?)
}

pub fn finish(args: FinishArgs, output: Output) -> Result<ExitCode> {
    let FinishArgs { key, choice, settings } = args;
    let board = open_board()?;
    let status = control::status(&board, key)?;
    let report = if !status.live {
        follow(settings.request()?, |request| request.finish(key, &choice))?
    } else if status.question.is_some_and(|question| !question.free_text) {
        // Its owner is asking just this, in another terminal.
        block_on(control::finish_live(&board, key, &choice))?
    } else {
        return Err(Error::Conflict(format!(
            "{key} is still running; wait for it, or `deepwork stop {key}` first"
        )));
    };
    output.report(&report)
}
