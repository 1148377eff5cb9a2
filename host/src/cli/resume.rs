//! `deepwork resume`

use std::process::ExitCode;

use super::run::SettingsArgs;
use super::{Output, attend};
use crate::Result;
use crate::store::Key;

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
    attend::run(args.settings.request()?, output, |request| request.resume(args.key, answer))
}
