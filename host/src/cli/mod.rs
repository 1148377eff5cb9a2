//! The command line. This file parses it and calls the subcommand's own file.
//!
//! `output`, `progress` and `foreground` show what happens, and `confine` and `components` hold
//! the flags that several subcommands share.

mod board;
mod completions;
mod component;
mod components;
mod confine;
mod context;
mod demo;
mod des;
mod doctor;
mod exec;
mod finish;
mod foreground;
mod gc;
mod hook;
mod log;
#[cfg(feature = "mcp")]
mod mcp;
mod output;
mod policy;
mod progress;
mod prove;
mod replan;
mod report;
mod resume;
mod run;
mod schema;
mod seal;
#[cfg(feature = "web")]
mod serve;
mod status;
mod stop;
mod ticket;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::Error;
use context::{block_on, open_board, project_root};
use output::Output;

/// Plans tickets, has coding agents work them in parallel, and lands only what it has proved.
#[derive(Parser)]
#[command(name = "deepwork", version)]
struct Cli {
    /// Print one JSON value on stdout, and nothing else there
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a hook does not pay for building every other command.
// The doc comment of a flattened struct then replaces the help, unless `Args` repeats it.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Watch a whole run on a sample project, with no model, key or network
    Demo(demo::Args),
    /// Plan a goal, or take a ready plan, and land the tickets that are proved
    Run(run::Args),
    /// Adopt a planned, parked, crashed or finished run
    Resume(resume::Args),
    /// Show the progress of a run, or list the runs
    Status(status::Args),
    /// Print a run's report
    Report(report::Args),
    /// Print the audit trail and transcripts of a run or a ticket
    Log(log::Args),
    /// Stop a run, park its tickets and keep their work
    Stop(stop::Args),
    /// Have a run rewrite its design and its queued tickets
    Replan(replan::Args),
    /// Merge, publish, keep or discard a run's branch
    Finish(finish::Args),
    /// Repeat the gates on landed commits, from git alone
    Prove(prove::Args),
    /// Make, build, test and inspect custom components
    Component(component::Args),
    /// Run one command confined, with this folder as its worktree
    Exec(exec::Args),
    /// Show or check a policy
    Policy(policy::Args),
    /// Print the JSON Schema of a plan, config or policy file, for an editor
    Schema(schema::Args),
    /// Write one executable that holds a policy and components, and cannot be widened
    Seal(seal::Args),
    /// Check this machine, and list which of the sandbox's promises hold on it
    Doctor(doctor::Args),
    /// Add, list, show and change tickets
    Ticket(ticket::Args),
    /// Draw the board as columns, or export or import it
    Board(board::Args),
    /// Serve the board as a live web page, and print its address
    #[cfg(feature = "web")]
    Serve(serve::Args),
    /// Serve the board to an MCP client over stdio
    #[cfg(feature = "mcp")]
    Mcp,
    /// Run one of Claude Code's hooks for DES markers, on the JSON on stdin
    Hook(hook::Args),
    /// Install the DES hooks, log a phase, export a run's log, or explain a prompt
    Des(des::Args),
    /// Remove the worktrees that no run is using, once their work is on a branch
    Gc(gc::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    crate::run_if_helper();
    if let Err(damage) = crate::seal::current() {
        Output::new(asks_for_json()).error(&damage);
        return ExitCode::from(REFUSED);
    }
    let cli = Cli::try_parse().unwrap_or_else(|error| refuse_usage(&error));
    trace_if_asked();
    let output = Output::new(cli.json);
    let result = match cli.command {
        Command::Demo(args) => demo::run(args, output),
        Command::Run(args) => run::run(args, output),
        Command::Resume(args) => resume::run(args, output),
        Command::Status(args) => status::run(&args, output),
        Command::Report(args) => report::run(&args, output),
        Command::Log(args) => log::run(&args, output),
        Command::Stop(args) => stop::run(args, output),
        Command::Replan(args) => replan::run(args, output),
        Command::Finish(args) => finish::run(args, output),
        Command::Prove(args) => prove::run(&args, output),
        Command::Component(args) => component::run(args, output),
        Command::Policy(args) => policy::run(&args, output),
        Command::Schema(args) => schema::run(&args),
        Command::Seal(args) => seal::run(&args, output),
        Command::Doctor(args) => doctor::run(&args, output),
        Command::Exec(args) => exec::run(&args, output, cli.json),
        Command::Ticket(args) => ticket::run(args, output),
        Command::Board(args) => board::run(args, output),
        #[cfg(feature = "web")]
        Command::Serve(args) => serve::run(&args, output),
        #[cfg(feature = "mcp")]
        Command::Mcp => mcp::run(),
        Command::Hook(args) => hook::run(&args),
        Command::Des(args) => des::run(args, output),
        Command::Gc(args) => gc::run(&args, output),
        Command::Completions(args) => completions::run(&args, Cli::command(), output),
    };
    result.unwrap_or_else(|error| {
        output.error(&error);
        match error {
            Error::Other(_) | Error::Stopped(_) => ExitCode::FAILURE,
            _ => ExitCode::from(REFUSED),
        }
    })
}

/// Exits as clap does, with the error as JSON too if that was asked for.
fn refuse_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && asks_for_json() {
        let message = error.render().to_string();
        let message = message.trim_start_matches("error: ").trim_end();
        Output::new(true).error(&Error::Invalid(message.into()));
        std::process::exit(REFUSED.into());
    }
    error.exit()
}

/// For a refusal that comes before the command line is understood.
fn asks_for_json() -> bool {
    std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json")
}

/// `DEEPWORK_LOG=debug` prints the host's own diagnostics on stderr.
fn trace_if_asked() {
    if let Some(level) =
        std::env::var("DEEPWORK_LOG").ok().and_then(|level| level.parse::<tracing::Level>().ok())
    {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
}

/// The exit status for bad usage, input, policy or repository.
const REFUSED: u8 = 2;
