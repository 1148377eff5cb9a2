//! Everything that a command prints goes through here.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use serde::Serialize;

use crate::lifecycle::Report;
use crate::text::{inert, tail};
use crate::{Error, Result};

/// A parser quotes the line or value at fault, which may be the whole of a large file.
const ERROR_LINE_BYTES: usize = 1000;

/// Standard output, as text or as one JSON value.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` under `--json`, and otherwise its `text` with escapes made harmless.
    pub fn print(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.print_styled(value, || inert(&text()))
    }

    /// Like [`Self::print`], for text that has colours and has made its own parts inert.
    pub fn print_styled(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { print_json(value) } else { print_line(&text()) }
    }

    /// Prints a run's report and returns the exit status that it stands for.
    pub fn report(self, report: &Report) -> Result<ExitCode> {
        self.print(report, || report.text())?;
        Ok(ExitCode::from(report.exit_status()))
    }

    /// Reports a failure on stderr and, under `--json`, as `{"error": …}` on stdout.
    pub fn error(self, error: &Error) {
        let message = error.to_string().lines().map(clipped).collect::<Vec<_>>().join("\n");
        note(&format!("error: {message}"));
        if self.json {
            // There is nowhere left to report a failure to print.
            let _ = print_json(&serde_json::json!({ "error": message }));
        }
    }
}

/// Prints `value` as JSON, with or without `--json`.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_line(&serde_json::to_string_pretty(value)?)
}

fn print_line(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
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
