//! Everything that a command prints goes through here.

use std::io::{ErrorKind, Write};

use serde::Serialize;

use crate::text::inert;
use crate::{Error, Result};

/// Standard output, as text or as one JSON value.
#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints `value` under `--json`, and otherwise its `text` with escapes made harmless.
    pub fn print(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.print_styled(value, || inert(&text()))
    }

    /// Like [`Self::print`], for text that has colours and has made its own parts inert.
    pub fn print_styled(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let text = if self.json { serde_json::to_string_pretty(value)? } else { text() };
        match writeln!(std::io::stdout(), "{}", text.trim_end()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Reports a failure on stderr and, under `--json`, as `{"error": …}` on stdout.
    pub fn error(self, error: &Error) {
        let message = error.to_string();
        note(&format!("error: {message}"));
        if self.json {
            // There is nowhere left to report a failure to print.
            let _ = self.print(&serde_json::json!({ "error": message }), String::new);
        }
    }
}

/// Prints a line on stderr. A closed stderr is no reason to stop.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", inert(line));
}
