//! `deepwork gc`

use std::process::ExitCode;

use indicatif::HumanBytes;
use serde_json::json;

use super::output::Output;
use crate::git::{Fate, Location, Swept, collect_garbage};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Say what would be done, and do none of it
    #[arg(long, short = 'n')]
    dry_run: bool,
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let location = Location::discover(&std::env::current_dir()?)?.ok_or_else(|| {
        Error::NotFound("this is not a git repository; run `deepwork gc` inside one".into())
    })?;
    let swept = super::block_on(collect_garbage(location, args.dry_run))?;
    output.print(&json!({ "dry_run": args.dry_run, "worktrees": swept }), || {
        let lines: Vec<_> = swept.iter().map(|swept| describe(swept, args.dry_run)).collect();
        if lines.is_empty() { "nothing to remove".into() } else { lines.join("\n") }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe(Swept { worktree, fate }: &Swept, dry_run: bool) -> String {
    let (remove, keep) = if dry_run { ("would remove", "would keep") } else { ("removed", "kept") };
    match fate {
        Fate::Keep { reason } => format!("{keep} .worktrees/{worktree}: {reason}"),
        Fate::Remove { bytes, saved_on } => {
            let saved =
                saved_on.as_ref().map(|branch| format!(", with its changes saved on {branch}"));
            let (size, saved) = (HumanBytes(*bytes), saved.unwrap_or_default());
            format!("{remove} .worktrees/{worktree} ({size}){saved}")
        }
    }
}
