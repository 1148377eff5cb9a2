//! The command line. This file parses it and calls the subcommand's own file.
//!
//! `output`, `progress` and `foreground` show what happens, `flags` holds the flags that several
//! subcommands share, and `context` what they take from their surroundings.

mod board;
mod component;
mod context;
mod control;
mod demo;
mod des;
mod doctor;
mod exec;
mod flags;
mod foreground;
mod gc;
mod hook;
mod log;
mod output;
mod policy;
mod progress;
mod prove;
mod run;
mod seal;
#[cfg(feature = "web")]
mod serve;
mod ticket;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::schema::FileFormat;
use crate::{Error, Key, Result};
use context::{block_on, open_board, project_root};
use output::{Output, print_json};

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
// The doc comment of a flattened struct then replaces the help, unless its parent repeats it.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Watch a whole run on a sample project, with no model, key or network
    Demo {
        /// A new or empty folder for the sample project [default: a temporary one, which is kept]
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Plan a goal, or take a ready plan, and land the tickets that are proved
    Run(run::RunArgs),
    /// Adopt a planned, parked, crashed or finished run
    Resume(run::ResumeArgs),
    /// Show the progress of a run, or list the runs
    Status {
        /// A run's ticket [default: a line for every run]
        key: Option<Key>,
    },
    /// Print a run's report
    Report {
        /// The run's ticket
        key: Key,
    },
    /// Print the audit trail and transcripts of a run or a ticket
    Log(log::Args),
    /// Stop a run, park its tickets and keep their work
    Stop {
        /// The run's ticket
        key: Key,
    },
    /// Have a run rewrite its design and its queued tickets
    Replan {
        /// The run's ticket
        key: Key,
        /// What should change
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Merge, publish, keep or discard a run's branch
    Finish(run::FinishArgs),
    /// Repeat the gates on landed commits, from git alone
    Prove(prove::Args),
    /// Make, build, test and inspect custom components
    Component(component::Args),
    /// Run one command confined, with this folder as its worktree
    Exec(exec::Args),
    /// Show or check a policy
    Policy(policy::Args),
    /// Print the JSON Schema of a plan, config or policy file, for an editor
    Schema {
        /// The kind of file
        #[arg(ignore_case = true)]
        file: FileFormat,
    },
    /// Write one executable that holds a policy and components, and cannot be widened
    Seal(seal::Args),
    /// Check this machine, and list which of the sandbox's promises hold on it
    Doctor(flags::ConfineArgs),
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
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    crate::run_if_helper();
    if let Err(damage) = crate::seal::current() {
        Output { json: asks_for_json() }.error(&damage);
        return ExitCode::from(REFUSED);
    }
    let cli = Cli::try_parse().unwrap_or_else(|error| refuse_usage(&error));
    trace_if_asked();
    let output = Output { json: cli.json };
    dispatch(cli.command, output).unwrap_or_else(|error| {
        output.error(&error);
        match error {
            Error::Other(_) | Error::Stopped(_) => ExitCode::FAILURE,
            _ => ExitCode::from(REFUSED),
        }
    })
}

fn dispatch(command: Command, output: Output) -> Result<ExitCode> {
    match command {
        // These choose their own exit status.
        Command::Demo { dir } => return demo::run(dir, output),
        Command::Run(args) => return run::run(args, output),
        Command::Resume(args) => return run::resume(args, output),
        Command::Finish(args) => return run::finish(args, output),
        Command::Report { key } => return control::report(key, output),
        Command::Prove(args) => return prove::run(&args, output),
        Command::Component(args) => return component::run(args, output),
        Command::Doctor(confine) => return doctor::run(&confine, output),
        Command::Exec(args) => return exec::run(&args, output),
        Command::Hook(args) => return hook::run(&args),
        Command::Des(args) => return des::run(args, output),

        Command::Status { key } => control::status(key, output)?,
        Command::Stop { key } => control::stop(key, output)?,
        Command::Replan { key, text } => control::replan(key, &text, output)?,
        Command::Log(args) => log::run(&args, output)?,
        Command::Policy(args) => policy::run(&args, output)?,
        Command::Schema { file } => print_json(&file.schema())?,
        Command::Seal(args) => seal::run(&args, output)?,
        Command::Ticket(args) => ticket::run(args, output)?,
        Command::Board(args) => board::run(args, output)?,
        #[cfg(feature = "web")]
        Command::Serve(args) => serve::run(&args, output)?,
        #[cfg(feature = "mcp")]
        Command::Mcp => block_on(crate::mcp::serve_stdio(open_board()?.store().clone()))?,
        Command::Gc(args) => gc::run(&args, output)?,
        Command::Completions { shell } => print_completions(shell, output)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell, output: Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "deepwork", &mut script);
    let script = String::from_utf8_lossy(&script);
    output.print(&script, || script.to_string())
}

/// Exits as clap does, with the error as JSON too if that was asked for.
fn refuse_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && asks_for_json() {
        let message = error.render().to_string();
        let message = message.trim_start_matches("error: ").trim_end();
        Output { json: true }.error(&Error::Invalid(message.into()));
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
    if let Ok(level) = std::env::var("DEEPWORK_LOG").unwrap_or_default().parse::<tracing::Level>() {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
}

/// The exit status for bad usage, input, policy or repository.
const REFUSED: u8 = 2;
