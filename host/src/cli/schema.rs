//! `deepwork schema`

use std::process::ExitCode;

use super::output::Output;
use crate::Result;
use crate::schema::FileFormat;

#[derive(clap::Args)]
pub struct Args {
    /// The kind of file
    #[arg(ignore_case = true)]
    file: FileFormat,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    Output::new(true).print(&args.file.schema(), String::new)?;
    Ok(ExitCode::SUCCESS)
}
