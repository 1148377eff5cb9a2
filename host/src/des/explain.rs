//! What the hooks would make of a prompt.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::hooks::{why_start_is_blocked, why_stop_is_blocked};
use super::log;
use super::markers::Markers;
use super::root::ResolvedRoot;

/// How a prompt resolves. Working it out writes nothing.
#[derive(Debug, Serialize)]
pub struct Explanation {
    markers: Markers,
    #[serde(flatten)]
    resolved: ResolvedRoot,
    execution_log_path: Option<PathBuf>,
    /// Why `pre-tool-use` would block.
    pub start_blocked: Option<String>,
    /// Why `subagent-stop` would block now.
    stop_blocked: Option<String>,
}

impl Explanation {
    pub fn of(prompt: &str, cwd: &Path, strict: bool) -> Self {
        let markers = Markers::parse(prompt);
        let resolved = ResolvedRoot::resolve(&markers, cwd);
        Self {
            execution_log_path: log::of_prompt(&resolved.root, &markers),
            start_blocked: why_start_is_blocked(prompt, &markers, strict),
            stop_blocked: why_stop_is_blocked(&markers, &resolved.root, false),
            markers,
            resolved,
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { markers, resolved, .. } = self;
        for (name, value) in [
            ("DES-VALIDATION", &markers.validation),
            ("DES-MODE", &markers.mode),
            ("DES-PROJECT-ID", &markers.project_id),
            ("DES-STEP-ID", &markers.step_id),
            ("DES-PROJECT-ROOT", &markers.project_root),
        ] {
            writeln!(out, "{name:<18}{}", value.as_deref().unwrap_or("(none)"))?;
        }
        let why = match resolved.error {
            Some(error) => format!("the working directory, because {error}"),
            None if resolved.honoured => "from the marker".to_owned(),
            None => "the working directory".to_owned(),
        };
        writeln!(out, "\n{:<18}{} ({why})", "root", resolved.root.display())?;
        if let Some(path) = &self.execution_log_path {
            writeln!(out, "{:<18}{}", "execution log", path.display())?;
        }
        for (hook, blocked) in
            [("pre-tool-use", &self.start_blocked), ("subagent-stop", &self.stop_blocked)]
        {
            match blocked {
                Some(reason) => writeln!(out, "{hook:<18}blocks: {reason}")?,
                None if markers.is_required() => writeln!(out, "{hook:<18}allows")?,
                None => writeln!(out, "{hook:<18}allows: this is not a DES task")?,
            }
        }
        Ok(())
    }
}
