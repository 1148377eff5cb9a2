//! The file that the scripts in `reporters/` write: an event a line, with tabs between its fields.

use super::errors::cause_of;
use crate::excerpt::strip_ansi;
use crate::{Cause, ResultSource, Status, TestResult, TestRun};

/// Returns the ecosystems whose reporters were loaded.
pub fn read<'a>(report: &'a str, run: &mut TestRun) -> Vec<&'a str> {
    let mut armed = Vec::new();
    let mut unfinished = Vec::new();
    for line in report.lines() {
        match *line.split('\t').collect::<Vec<_>>() {
            ["armed", ecosystem] => armed.push(ecosystem),
            ["begin", unit] => {
                run.source = ResultSource::Reporter;
                unfinished.push(unit);
            }
            // The reporter has only the runner's output to go by.
            ["printing", unit] => {
                run.source = run.source.max(ResultSource::Output);
                unfinished.push(unit);
            }
            ["end", unit] => {
                if let Some(index) = unfinished.iter().rposition(|&begun| begun == unit) {
                    unfinished.swap_remove(index);
                }
            }
            ["pass", file, name] => run.add(name, file, Status::Passed),
            ["fail", file, name] => run.add(name, file, Status::Failed),
            ["fail", file, name, parts] => {
                let (status, failed_parts) = (Status::Failed, parts.parse().unwrap_or_default());
                run.add_test(name, TestResult { status, file: file.into(), failed_parts });
            }
            ["skip", file, name] => run.add(name, file, Status::Skipped),
            ["deselected", file, name] => run.add(name, file, Status::Deselected),
            ["broken", file, message] => {
                run.add_breakage(cause_of(message), file, &strip_ansi(message))
            }
            ["missing", file, name] => run.add_missing(file, name),
            ["tampered", function] => {
                run.add_breakage(Cause::Tampered, function, "it was replaced while the tests ran");
            }
            _ => {}
        }
    }
    for unit in unfinished {
        if !run.broken.iter().any(|breakage| breakage.place == unit) {
            run.cut_short(unit);
        }
    }
    armed
}
