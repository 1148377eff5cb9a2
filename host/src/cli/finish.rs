//! `deepwork finish`

use std::process::ExitCode;

use super::run::SettingsArgs;
use super::{Output, block_on, foreground, open_board, report};
use crate::lifecycle::control;
use crate::user::FINISH_CHOICES;
use crate::{Error, Key, Result};

/// Merge, publish, keep or discard a run's branch
#[derive(clap::Args)]
pub struct Args {
    /// The run's ticket
    key: Key,
    /// What becomes of its branch
    #[arg(value_parser = FINISH_CHOICES)]
    choice: String,
    #[command(flatten)]
    settings: SettingsArgs,
}

pub fn run(Args { key, choice, settings }: Args, output: Output) -> Result<ExitCode> {
    let board = open_board()?;
    let status = control::status(&board, key)?;
    let report = if !status.live {
        foreground::follow(settings.request()?, |request| request.finish(key, &choice))?
    } else if status.question.is_some_and(|question| !question.free_text) {
        // Its owner is asking just this, in another terminal.
        block_on(control::finish_live(&board, key, &choice))?
    } else {
        return Err(Error::Conflict(format!(
            "{key} is still running; wait for it, or `deepwork stop {key}` first"
        )));
    };
    report::print(&report, output)
}
