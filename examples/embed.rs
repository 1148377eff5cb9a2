//! A program with deepwork inside: it runs a plan, follows its progress and reads the report.
//!
//! `cargo run --example embed -- REPOSITORY PLAN AGENT [CHECK.wasm…]`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use deepwork::{ComponentFile, Notice, Plan, Request, inert};

#[derive(Parser)]
struct Args {
    repository: PathBuf,
    plan: PathBuf,
    /// As `deepwork run --agent` takes it
    agent: String,
    checks: Vec<PathBuf>,
}

fn main() -> deepwork::Result<ExitCode> {
    // The sandbox starts this executable again to confine a process, so this comes first.
    deepwork::run_if_helper();
    let args = Args::parse();

    let mut request = Request::new(args.repository);
    request.settings.agent = Some(args.agent);
    request.settings.options.approve = Some(false);
    request.settings.components.checks = args.checks.into_iter().map(ComponentFile::new).collect();
    request.observer = Arc::new(|ticket, notice| {
        if let (Some(key), Notice::Progress(phase)) = (ticket, notice) {
            println!("{key} is at {}", inert(phase));
        }
    });

    let plan = Plan::read(&args.plan)?;
    let report = tokio::runtime::Runtime::new()?.block_on(request.start("", Some(plan)))?;
    for ticket in report.json()["tickets"].as_array().into_iter().flatten() {
        println!("{}: {}", ticket["title"], ticket["outcome"]);
    }
    Ok(ExitCode::from(report.exit_status()))
}
