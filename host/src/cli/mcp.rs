//! `deepwork mcp`

use std::process::ExitCode;

use crate::{Result, kanban};

pub fn run() -> Result<ExitCode> {
    let store = kanban::locate(&std::env::current_dir()?)?;
    super::block_on(crate::mcp::serve_stdio(store))?;
    Ok(ExitCode::SUCCESS)
}
