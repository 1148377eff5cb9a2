//! Reading the JSON document with which an agent ends a phase.

use std::io::ErrorKind;
use std::path::PathBuf;

use cap_std::fs::Dir;
use serde_json::Value;
use tempfile::TempDir;

use crate::{Result, fs, sandbox};

/// The largest document.
pub const SIZE_LIMIT: usize = 4 << 20;

const FILE_NAME: &str = "result.json";

/// The file behind `DEEPWORK_RESULT`, in a folder of its own outside the worktree.
pub struct ResultFile {
    pub folder: TempDir,
    dir: Dir,
}

impl ResultFile {
    pub fn new() -> Result<Self> {
        let folder = sandbox::private_folder()?;
        Ok(Self { dir: Dir::open_ambient_dir(&folder, cap_std::ambient_authority())?, folder })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join(FILE_NAME)
    }

    /// Makes sure that an earlier try's document does not pass for the next one's.
    pub fn clear(&self) -> Result<()> {
        match self.dir.remove_file(FILE_NAME) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => Ok(removed?),
        }
    }

    /// The document if there is one, or what is wrong with it.
    pub fn read(&self) -> Result<Option<Value>, String> {
        if self.dir.symlink_metadata(FILE_NAME).is_ok_and(|entry| entry.is_symlink()) {
            return Err("the agent's result file is a link; it must be a regular file".into());
        }
        match fs::read_regular(&self.dir, FILE_NAME.as_ref(), SIZE_LIMIT as u64) {
            Ok(bytes) => parse(&String::from_utf8_lossy(&bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                Err(format!("the agent's document is over the limit of {} MB", SIZE_LIMIT >> 20))
            }
            Err(error) => Err(format!("cannot read the agent's result file: {error}")),
        }
    }
}

/// Reads text that should be one JSON object. Empty text and `null` are no document.
pub fn parse(text: &str) -> Result<Option<Value>, String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    // Models put JSON in a Markdown fence out of habit, even in a file.
    let text = text.trim_start_matches("```json").trim_matches('`');
    match serde_json::from_str(&crate::text::mend_json(if text.is_empty() { "null" } else { text }))
    {
        Ok(Value::Null) => Ok(None),
        Ok(object @ Value::Object(_)) => Ok(Some(object)),
        Ok(_) => Err("the agent's document is not a JSON object".into()),
        Err(error) => Err(format!("the agent's document is not JSON: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_document_is_read_however_it_was_saved() {
        for text in ["{\"a\":1}", "\u{feff}\r\n{\r\n\"a\": 1}\r\n", "```json\n{\"a\":1}\n```\n"] {
            assert_eq!(parse(text), Ok(Some(json!({ "a": 1 }))));
        }
        assert_eq!(parse(" \n"), Ok(None));
        assert!(parse("[1]").unwrap_err().contains("not a JSON object"));
        assert!(parse("{\"a\":").unwrap_err().contains("line 1 column 5"));
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        let nested = |depth| format!("{{\"a\":{}{}}}", "[".repeat(depth), "]".repeat(depth));
        assert!(parse(&nested(126)).is_ok());
        assert!(parse(&nested(100_000)).unwrap_err().contains("recursion limit"));
    }
}
