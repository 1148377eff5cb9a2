//! What the hooks would make of a prompt.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::hooks::{objection_to_prompt, objection_to_stop};
use super::log;
use super::markers::Markers;
use super::place::Place;

/// How a prompt resolves. Working it out writes nothing.
#[derive(Debug, Serialize)]
pub struct Explanation {
    markers: Markers,
    #[serde(flatten)]
    place: Place,
    execution_log_path: Option<PathBuf>,
    /// Why `pre-tool-use` would block.
    pub start_blocked: Option<String>,
    /// Why `subagent-stop` would block now.
    stop_blocked: Option<String>,
}

impl Explanation {
    pub fn of(prompt: &str, cwd: &Path, strict: bool) -> Self {
        let markers = Markers::parse(prompt);
        let place = Place::resolve(&markers, cwd);
        let task = markers.task().ok().flatten();
        Self {
            execution_log_path: task.and_then(|task| log::locate(&place.root, &task.project).ok()),
            start_blocked: objection_to_prompt(prompt, &markers, strict),
            stop_blocked: objection_to_stop(&markers, &place.root, false),
            markers,
            place,
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { markers, place, .. } = self;
        for (name, value) in [
            ("DES-VALIDATION", &markers.validation),
            ("DES-MODE", &markers.mode),
            ("DES-PROJECT-ID", &markers.project_id),
            ("DES-STEP-ID", &markers.step_id),
            ("DES-PROJECT-ROOT", &markers.project_root),
        ] {
            writeln!(out, "{name:<18}{}", value.as_deref().unwrap_or("(none)"))?;
        }
        let why = match place.fault {
            Some(fault) => format!("the working directory, because {fault}"),
            None if place.honoured => "from the marker".to_owned(),
            None => "the working directory".to_owned(),
        };
        writeln!(out, "\n{:<18}{} ({why})", "root", place.root.display())?;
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
