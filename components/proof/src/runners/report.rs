//! The file that the scripts in `reporters/` write: an event a line, with tabs between its fields.

use super::{cause_of, plain};
use crate::{Cause, Run, Source, Status, Test};

/// Returns whether Python loaded its reporter.
pub fn read(report: &str, run: &mut Run) -> bool {
    let mut armed = false;
    let mut unfinished = Vec::new();
    for line in report.lines() {
        match *line.split('\t').collect::<Vec<_>>() {
            ["armed", _] => armed = true,
            ["begin", unit] => {
                run.source = Source::Reporter;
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
                run.add_test(name, Test { status, file: file.into(), failed_parts });
            }
            ["skip", file, name] => run.add(name, file, Status::Skipped),
            ["deselected", file, name] => run.add(name, file, Status::Deselected),
            ["broken", file, message] => run.add_breakage(cause_of(message), file, &plain(message)),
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
