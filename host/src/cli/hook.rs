//! `deepwork hook`

use std::process::ExitCode;

use serde_json::json;

use super::output::{Output, note};
use crate::Result;
use crate::des::hooks::{Decision, Hook, HookInput};
use crate::text::inert;

#[derive(clap::Args)]
pub struct Args {
    hook: Hook,
    /// Also block an unmarked `step NN-NN`, and a task that lacks nWave's nine headings
    #[arg(long)]
    strict: bool,
}

/// Claude Code fixes what a hook prints, so `--json` has no say.
pub fn run(args: &Args) -> Result<ExitCode> {
    let input = match HookInput::read(std::io::stdin()) {
        Ok(Some(input)) => input,
        Ok(None) => return Ok(ExitCode::SUCCESS),
        Err(error) => {
            // Not the usual 2 for bad input, which Claude Code would take for a block.
            note(&format!("error: {error}"));
            return Ok(ExitCode::FAILURE);
        }
    };
    let decision = args.hook.decide(&input, args.strict);
    if let Some(reason) = decision.reason() {
        let block = json!({ "decision": "block", "reason": inert(reason) });
        Output { json: false }.print(&block, || block.to_string())?;
    }
    if let Decision::RefuseTool(reason) = &decision {
        note(reason);
    }
    Ok(ExitCode::from(decision.exit_status()))
}
