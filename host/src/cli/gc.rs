//! `deepwork gc`

use std::time::Duration;

use indicatif::HumanBytes;
use serde_json::json;

use super::{Output, block_on, open_board};
use crate::git::{Fate, Garbage, Location, Swept, collect_garbage};
use crate::lifecycle::control;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Say what would be done, and do none of it
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Delete discarded branches and set-aside files after this many days
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    expire: u16,
}

pub fn run(args: &Args, output: Output) -> Result<()> {
    let location = Location::discover(&std::env::current_dir()?)?.ok_or_else(|| {
        Error::NotFound("this is not a git repository; run `deepwork gc` inside one".into())
    })?;
    let (secrets, expiry) =
        (control::secrets(&open_board()?)?, Duration::from_hours(24) * args.expire.into());
    let Garbage { worktrees, expired, orphaned } =
        block_on(collect_garbage(location, secrets, expiry, args.dry_run))?;
    let delete = if args.dry_run { "would delete" } else { "deleted" };
    let mut lines: Vec<_> = worktrees.iter().map(|swept| describe(swept, args.dry_run)).collect();
    lines.extend(expired.iter().map(|name| format!("{delete} {name}, which has expired")));
    lines.extend(orphaned.iter().map(|folder| {
        format!(
            "no repository lists {folder}; it expires unless you resume its run where the \
             repository is now"
        )
    }));
    let text = || if lines.is_empty() { "nothing to remove".into() } else { lines.join("\n") };
    let summary = json!({ "dry_run": args.dry_run, "worktrees": worktrees, "expired": expired, "orphaned": orphaned });
    output.print(&summary, text)
}

fn describe(Swept { worktree, fate }: &Swept, dry_run: bool) -> String {
    let (remove, keep) = if dry_run { ("would remove", "would keep") } else { ("removed", "kept") };
    match fate {
        Fate::Keep { reason } => format!("{keep} {worktree}: {reason}"),
        Fate::Remove { bytes, saved_on, ignored } => {
            let saved =
                saved_on.as_ref().map(|branch| format!(", with its changes saved on {branch}"));
            let (size, saved) = (HumanBytes(*bytes), saved.unwrap_or_default());
            let ignored: String =
                ignored.iter().map(|path| format!("\n  and the ignored {path}")).collect();
            format!("{remove} {worktree} ({size}){saved}{ignored}")
        }
    }
}
