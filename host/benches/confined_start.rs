//! How long `true` takes from start to end, bare and in each back end.
//!
//! `cargo bench --features internals --bench confined_start`

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use deepwork::SandboxChoice;
use deepwork::internals::{GitDirs, Policy, Process, Sandbox, Workspace};

const PROGRAM: &str = "/usr/bin/true";
const STARTS: usize = 500;

fn main() -> anyhow::Result<()> {
    deepwork::run_if_helper();
    let folder = tempfile::tempdir()?;
    let workspace = worktree(folder.path())?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(compare(&workspace))
}

async fn compare(workspace: &Workspace) -> anyhow::Result<()> {
    println!("{:<36} {:>9} {:>9} {:>7}", "median of 500 starts", "confined", "bare", "ratio");
    for choice in [SandboxChoice::Landlock, SandboxChoice::Bubblewrap] {
        let mut policy = Policy::default();
        policy.process.sandbox = choice;
        let sandbox = match Sandbox::new(Arc::new(policy)) {
            Ok(sandbox) => sandbox,
            Err(error) => {
                println!("{error}");
                continue;
            }
        };
        // In turns, so that both meet the same load.
        let (mut bare, mut confined) = (Vec::new(), Vec::new());
        for _ in 0..STARTS {
            let start = Instant::now();
            ensure!(tokio::process::Command::new(PROGRAM).output().await?.status.success());
            bare.push(start.elapsed());
            let start = Instant::now();
            ensure!(sandbox.run(workspace, Process::new(PROGRAM)).await?.status.success());
            confined.push(start.elapsed());
        }
        let (name, bare, confined) =
            (sandbox.backend().to_string(), median(bare), median(confined));
        let ratio = confined.div_duration_f64(bare);
        println!("{name:<36} {confined:>9.2?} {bare:>9.2?} {ratio:>6.1}×");
    }
    Ok(())
}

/// A linked worktree inside a checkout that has a board, as a ticket's is.
fn worktree(checkout: &std::path::Path) -> anyhow::Result<Workspace> {
    for line in ["init -q", "commit -q --allow-empty -m Start", "worktree add -q .worktrees/one"] {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]);
        ensure!(git.args(line.split(' ')).current_dir(checkout).status()?.success());
    }
    let common_dir = checkout.join(".git");
    std::fs::create_dir(common_dir.join("deepwork"))?;
    Ok(Workspace {
        lease: None,
        root: checkout.join(".worktrees/one"),
        writable: true,
        git: Some(GitDirs { git_dir: common_dir.join("worktrees/one"), common_dir }),
        checkout: Some(checkout.to_owned()),
    })
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
