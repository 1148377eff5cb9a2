//! `deepwork report`

use std::process::ExitCode;

use super::{Output, open_board};
use crate::lifecycle::{Report, control};
use crate::{Key, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The run's ticket
    key: Key,
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    print(&control::report(&open_board()?, args.key)?, output)
}

/// Prints a report and returns the exit status that it stands for.
pub fn print(report: &Report, output: Output) -> Result<ExitCode> {
    output.print(report, || report.text())?;
    Ok(ExitCode::from(report.exit_status()))
}
