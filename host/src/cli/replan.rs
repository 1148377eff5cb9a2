//! `deepwork replan`

use std::process::ExitCode;

use super::{Output, open_board};
use crate::lifecycle::control;
use crate::{Key, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The run's ticket
    key: Key,
    /// What should change
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn run(Args { key, text }: Args, output: Output) -> Result<ExitCode> {
    let board = open_board()?;
    control::replan(&board, key, &text)?;
    let status = control::status(&board, key)?;
    output.print(&status, || match status.live {
        true => format!("{key} will replan its queued tickets"),
        false => format!("{key} will replan once you run `deepwork resume {key}`"),
    })?;
    Ok(ExitCode::SUCCESS)
}
