//! What Claude Code sends a hook, and what the hook tells it.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::transcript;
use crate::des::files::JsonObject;
use crate::des::markers::Markers;
use crate::text::{mend_json, parse_json};
use crate::{Error, Result};

/// The input of a `Write` holds the whole file.
const INPUT_LIMIT: u64 = 64 << 20;

/// A field of an unexpected type counts as absent.
pub struct HookInput(Value);

impl HookInput {
    /// Reads the input; `None` if it is empty.
    pub fn read(source: impl Read) -> Result<Option<Self>> {
        let text = crate::text::read(source, "the hook's input", INPUT_LIMIT)?;
        if text.trim().is_empty() {
            return Ok(None);
        }
        let object: JsonObject = parse_json(&mend_json(&text)).map_err(|fault| {
            Error::Invalid(format!("the hook's input is not a JSON object: {fault}"))
        })?;
        Ok(Some(Self(object.into())))
    }

    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.0.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn cwd(&self) -> PathBuf {
        let cwd = self.text("/cwd").unwrap_or(".");
        std::path::absolute(cwd).unwrap_or_else(|_| cwd.into())
    }

    /// A path, which may start with `~`.
    pub fn path(&self, pointer: &str) -> Option<PathBuf> {
        let path = Path::new(self.text(pointer)?);
        match path.strip_prefix("~") {
            Ok(rest) => Some(std::env::home_dir()?.join(rest)),
            Err(_) => Some(self.cwd().join(path)),
        }
    }

    /// The markers of the subagent that is stopping.
    pub fn subagent_markers(&self) -> Markers {
        let path = self.path("/agent_transcript_path");
        path.and_then(|path| transcript::task_markers(&path)).unwrap_or_default()
    }

    /// Whether the subagent has been sent back to work before.
    pub fn was_sent_back(&self) -> bool {
        self.0["stop_hook_active"] == true
    }
}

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
}
