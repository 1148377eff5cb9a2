//! `deepwork exec`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use super::flags::ConfineArgs;
use super::output::{note, print_json};
use super::{Output, block_on};
use crate::Result;
use crate::git::Location;
use crate::sandbox::{GitDirs, Process, Purpose, Sandbox, Status, Trust, Workspace};

/// The status that `timeout` gives.
const TIMED_OUT: u8 = 124;

#[derive(clap::Args)]
pub struct Args {
    /// Run it as set-up, which by default has the network and your registry settings
    #[arg(long)]
    set_up: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    confine: ConfineArgs,
}

pub fn run(args: &Args, output: Output) -> Result<ExitCode> {
    let mut policy = args.confine.policy()?;
    // A sealed policy's `hosts` are for set-up and agents, and no flag may widen that.
    if !args.set_up && !policy.sealed {
        policy.process.open_hosts_to_commands();
    }
    let workspace = workspace(std::env::current_dir()?)?;
    let sandbox =
        Sandbox::for_project(Arc::new(policy), Some(&workspace.root), Default::default())?;
    let mut words = args.command.iter();
    let process = Process::new(words.next().cloned().unwrap_or_default())
        .args(words)
        .trust(Trust::Users)
        .purpose(if args.set_up { Purpose::SetUp } else { Purpose::Command });
    let ended = block_on(async {
        let child = sandbox.spawn(&workspace, process).await?;
        if output.json {
            child.output().await
        } else {
            child.relay(tokio::io::stdout(), tokio::io::stderr()).await
        }
    })?;

    ended.denials.iter().for_each(|denial| note(&format!("deepwork: {denial}")));
    let violent_end = ended.status.violent_end();
    violent_end.iter().for_each(|how| note(&format!("deepwork: the command {how}")));
    if output.json {
        let summary = serde_json::json!({
            "exit_code": ended.status.code(),
            "timed_out": ended.status.timed_out(),
            "ended_by": violent_end,
            "stdout": ended.stdout,
            "stderr": ended.stderr,
            "truncated": ended.truncated,
            "denials": ended.denials,
        });
        print_json(&summary)?;
    }
    Ok(ExitCode::from(match ended.status {
        Status::Exited(code) => code as u8,
        Status::Signalled(signal) => 128 + signal as u8,
        Status::Exceeded(_) => 128 + libc::SIGKILL as u8,
        Status::TimedOut => {
            let seconds = sandbox.policy().process.timeout_seconds;
            note(&format!(
                "deepwork: ended after {seconds} s; to allow longer, raise `timeout_seconds` \
                 under [process] in the policy"
            ));
            TIMED_OUT
        }
    }))
}

fn workspace(root: PathBuf) -> Result<Workspace> {
    let found = Location::discover(&root)?;
    let checkout = found.as_ref().map(|Location { top, common_dir, .. }| {
        // From a linked worktree, it is the main one that must be hidden.
        common_dir.parent().filter(|_| common_dir.ends_with(".git")).unwrap_or(top).to_owned()
    });
    let git = found.map(|Location { git_dir, common_dir, .. }| GitDirs { git_dir, common_dir });
    Ok(Workspace { root, writable: true, git, checkout, lease: None })
}
