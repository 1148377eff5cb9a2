//! Everything that a command prints goes through here.

use std::io::{ErrorKind, Write};

use serde::Serialize;

use crate::text::{inert, tail};
use crate::{Error, Result};

/// A parser quotes the line or value at fault, which may be the whole of a large file.
const ERROR_LINE_BYTES: usize = 1000;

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
        let message = error.to_string().lines().map(clipped).collect::<Vec<_>>().join("\n");
        note(&format!("error: {message}"));
        if self.json {
            // There is nowhere left to report a failure to print.
            let _ = self.print(&serde_json::json!({ "error": message }), String::new);
        }
    }
}

fn clipped(line: &str) -> String {
    if line.len() <= ERROR_LINE_BYTES {
        return line.to_owned();
    }
    let half = ERROR_LINE_BYTES / 2;
    format!("{} … {}", &line[..line.floor_char_boundary(half)], tail(line, half))
}

/// Prints a line on stderr. A closed stderr is no reason to stop.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", inert(line));
}
