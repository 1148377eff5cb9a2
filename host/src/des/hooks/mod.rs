//! Claude Code's hooks. They start no engine and open no board, since one runs before every
//! subagent and every edit.

mod dispatch;
mod progress;
mod stop;

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::files::Object;
use super::markers::Markers;
use super::place::Place;
use super::trail::Trail;
use crate::text::mend_json;
use crate::{Error, Result};

pub use dispatch::{objection_to_prompt, pre_tool_use};
pub use progress::deliver_progress;
pub use stop::{objection_to_stop, subagent_stop};

/// The input of a `Write` holds the whole file.
const INPUT_LIMIT: u64 = 64 << 20;

/// What a hook tells Claude Code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    /// The tool is not run. Claude Code reads the reason from stderr.
    RefuseTool(String),
    /// The subagent has to go on. Claude Code reads the reason from stdout.
    RefuseStop(String),
}

impl Decision {
    /// Why it blocks, if it does.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Allow => None,
            Self::RefuseTool(reason) | Self::RefuseStop(reason) => Some(reason),
        }
    }

    /// Claude Code parses stdout only after exit status 0, and blocks a tool on 2.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Allow | Self::RefuseStop(_) => 0,
            Self::RefuseTool(_) => 2,
        }
    }

    fn recorded(self, trail: Trail) -> Self {
        trail.complete(self.exit_status(), self.reason());
        self
    }
}

/// What Claude Code sends a hook. A field of an unexpected type counts as absent.
pub struct Input(Value);

impl Input {
    /// Reads the input; `None` if it is empty.
    pub fn read(source: impl Read) -> Result<Option<Self>> {
        let text = crate::text::read(source, "the hook's input", INPUT_LIMIT)?;
        if text.trim().is_empty() {
            return Ok(None);
        }
        let object: Object = serde_json::from_str(&mend_json(&text)).map_err(|error| {
            Error::Invalid(format!("the hook's input is not a JSON object: {error}"))
        })?;
        Ok(Some(Self(object.into())))
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.0.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    fn cwd(&self) -> PathBuf {
        let cwd = self.text("/cwd").unwrap_or(".");
        std::path::absolute(cwd).unwrap_or_else(|_| cwd.into())
    }

    /// A path, which may start with `~`.
    fn path(&self, pointer: &str) -> Option<PathBuf> {
        let path = Path::new(self.text(pointer)?);
        match path.strip_prefix("~") {
            Ok(rest) => Some(std::env::home_dir()?.join(rest)),
            Err(_) => Some(self.cwd().join(path)),
        }
    }

    /// The markers of the subagent that is stopping.
    fn subagent_markers(&self) -> Markers {
        let transcript = self.path("/agent_transcript_path");
        transcript.and_then(|path| super::transcript::task_markers(&path)).unwrap_or_default()
    }

    fn begin(&self, handler: &'static str) -> Trail {
        let summary = json!({
            "tool_name": self.text("/tool_name"),
            "agent_id": self.text("/agent_id"),
            "agent_type": self.text("/agent_type"),
            "subagent_type": self.text("/tool_input/subagent_type"),
        });
        Trail::begin(&self.cwd(), handler, summary)
    }
}

/// Resolves the root of a DES task, and records the result with the log that it leads to.
fn resolve(markers: &Markers, cwd: &Path, trail: &Trail) -> Place {
    let place = Place::resolve(markers, cwd);
    let task = markers.task().ok().flatten();
    let log = task.and_then(|task| super::log::locate(&place.root, &task.project).ok());
    // A path that is not UTF-8 has no JSON form, and the audit log must not fail the hook.
    if let Ok(mut summary) = serde_json::to_value(&place) {
        summary["execution_log_path"] = json!(log.as_deref().map(Path::to_string_lossy));
        summary["project_id"] = json!(markers.project_id);
        summary["step_id"] = json!(markers.step_id);
        trail.resolved(summary);
    }
    place
}
