//! `deepwork completions`

use std::process::ExitCode;

use super::Output;
use crate::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut cli: clap::Command, output: Output) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "deepwork", &mut script);
    let script = String::from_utf8_lossy(&script);
    output.print(&script, || script.to_string())?;
    Ok(ExitCode::SUCCESS)
}
