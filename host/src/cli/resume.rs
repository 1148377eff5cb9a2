//! `deepwork resume`

use std::process::ExitCode;

use super::run::SettingsArgs;
use super::{Output, foreground};
use crate::{Key, Result};

/// Adopt a planned, parked, crashed or finished run
#[derive(clap::Args)]
pub struct Args {
    /// The run's ticket
    key: Key,
    /// The answer to the question that it waits on: an option, its number, or free text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    answer: Option<String>,
    #[command(flatten)]
    settings: SettingsArgs,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let answer = args.answer.as_deref();
    foreground::run(args.settings.request()?, output, |request| request.resume(args.key, answer))
}
