//! `deepwork mcp`

use std::process::ExitCode;

use crate::Result;

pub fn run() -> Result<ExitCode> {
    super::block_on(crate::mcp::serve_stdio(super::open_board()?.store().clone()))?;
    Ok(ExitCode::SUCCESS)
}
