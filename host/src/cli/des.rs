//! `deepwork des`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::{Output, open_board, project_root};
use crate::des::log::{self, StepEvent};
use crate::des::{Explanation, Export, ProjectId, StepId, settings};
use crate::{Key, Result, text};

const PROMPT_LIMIT: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: DesCommand,
}

#[derive(clap::Subcommand)]
enum DesCommand {
    /// Add the three hooks to Claude Code's settings
    Install {
        #[command(flatten)]
        file: SettingsFile,
        /// Run pre-tool-use with --strict
        #[arg(long)]
        strict: bool,
    },
    /// Remove the three hooks from Claude Code's settings
    Uninstall(SettingsFile),
    /// Append one event to an execution log
    LogPhase(LogPhase),
    /// Write a run's roadmap and execution log in nWave's formats
    Export {
        /// The run's ticket
        key: Key,
        /// The folder to write to [default: docs/feature/<the run's slug>/deliver]
        #[arg(long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
    /// Show how a prompt's markers resolve; exits 1 if pre-tool-use would block it
    Explain {
        /// The file that holds the prompt [default: stdin]
        file: Option<PathBuf>,
        /// Judge it as `hook pre-tool-use --strict` would
        #[arg(long)]
        strict: bool,
    },
}

#[derive(clap::Args)]
struct SettingsFile {
    /// The file to change [default: .claude/settings.json at the top of the work tree]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

#[derive(clap::Args)]
struct LogPhase {
    /// The project, whose log is started if it has none
    #[arg(long, value_name = "ID", required_unless_present = "project_dir")]
    project_id: Option<ProjectId>,
    /// The folder that holds the log, from the top of the work tree
    #[arg(long, value_name = "DIR")]
    project_dir: Option<PathBuf>,
    /// The step, such as 01-02
    #[arg(long, value_name = "STEP")]
    step_id: StepId,
    /// RED, GREEN or COMMIT
    #[arg(long)]
    phase: String,
    /// EXECUTED or SKIPPED
    #[arg(long)]
    status: String,
    /// PASS, FAIL, or the reason for skipping, such as "NOT_APPLICABLE: docs only"
    #[arg(long, allow_hyphen_values = true)]
    data: String,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    match args.command {
        DesCommand::Install { file, strict } => {
            let path = file.path()?;
            let changed = settings::install(&path, &program()?, strict)?;
            let news = if changed { "Added the hooks to" } else { "The hooks are already in" };
            report(&path, changed, news, output)?;
        }
        DesCommand::Uninstall(file) => {
            let path = file.path()?;
            let changed = settings::uninstall(&path, &program()?)?;
            let news = if changed { "Removed the hooks from" } else { "The hooks are not in" };
            report(&path, changed, news, output)?;
        }
        DesCommand::LogPhase(entry) => entry.append(output)?,
        DesCommand::Export { key, output: folder } => export(key, folder, output)?,
        DesCommand::Explain { file, strict } => return explain(file.as_deref(), strict, output),
    }
    Ok(ExitCode::SUCCESS)
}

impl SettingsFile {
    fn path(self) -> Result<PathBuf> {
        self.settings.map_or_else(|| Ok(project_root()?.join(".claude/settings.json")), Ok)
    }
}

impl LogPhase {
    fn append(&self, output: Output) -> Result<()> {
        let event = StepEvent::new(&self.step_id, &self.phase, &self.status, &self.data)?;
        let path = match (&self.project_dir, &self.project_id) {
            (None, Some(project)) => log::locate(&std::env::current_dir()?, project)?,
            (folder, _) => {
                project_root()?.join(folder.clone().unwrap_or_default()).join(log::FILE_NAME)
            }
        };
        log::append(&path, self.project_id.as_ref(), &event)?;
        output.print(&event, || {
            format!("Logged {} {} {} in {}", event.step, event.phase, event.status, path.display())
        })
    }
}

fn export(run: Key, folder: Option<PathBuf>, output: Output) -> Result<()> {
    let export = Export::of(&open_board()?, run)?;
    let folder = folder.unwrap_or(export.usual_folder(&project_root()?));
    let [roadmap, log] = export.write(&folder)?;
    output.print(&export, || format!("Wrote {}\nWrote {}", roadmap.display(), log.display()))
}

fn explain(file: Option<&Path>, strict: bool, output: Output) -> Result<ExitCode> {
    let prompt = match file {
        Some(path) => text::read_file(path, "prompt", PROMPT_LIMIT)?,
        None => text::read(std::io::stdin(), "the prompt", PROMPT_LIMIT)?,
    };
    let explanation = Explanation::of(&prompt, &std::env::current_dir()?, strict);
    output.print(&explanation, || explanation.to_string())?;
    Ok(ExitCode::from(u8::from(explanation.start_blocked.is_some())))
}

fn report(path: &Path, changed: bool, news: &str, output: Output) -> Result<()> {
    let path = path.to_string_lossy();
    output.print(&json!({ "settings": path, "changed": changed }), || format!("{news} {path}"))
}

/// How a shell starts this executable. The bare name suits a file that a team shares.
fn program() -> Result<String> {
    let this = std::env::current_exe()?.canonicalize()?;
    let on_path = which::which("deepwork").ok().and_then(|found| found.canonicalize().ok());
    Ok(if on_path.as_ref() == Some(&this) { "deepwork".into() } else { this.display().to_string() })
}
