//! `deepwork stop`

use std::process::ExitCode;

use super::{Output, block_on, open_board, status};
use crate::lifecycle::control;
use crate::{Key, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The run's ticket
    key: Key,
}

pub fn run(Args { key }: Args, output: Output) -> Result<ExitCode> {
    let board = open_board()?;
    if !control::request_stop(&board, key)? {
        super::output::note(&format!("{key} is not running"));
    }
    let status = block_on(async {
        control::ended(&board, key).await;
        control::status(&board, key)
    })?;
    output.print(&status, || status::describe(&status))?;
    Ok(ExitCode::SUCCESS)
}
