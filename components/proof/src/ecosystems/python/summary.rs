//! unittest's summary, for a command that sets `PYTHONPATH` itself and so hides the reporter.

use crate::formats::errors::cause_of;
use crate::{ResultSource, Status, TestRun};

pub fn read(output: &str, run: &mut TestRun) {
    let lines: Vec<&str> = output.lines().collect();
    let mut summaries = lines.windows(3).filter_map(|lines| summary(lines[0], lines[2]));
    let Some(counted) = summaries.next() else { return };
    run.source = ResultSource::Counts;
    let counted = summaries.fold(counted, usize::saturating_add);

    let mut failed = Vec::new();
    for section in output.split(&format!("{}\n", "=".repeat(70))).skip(1) {
        let Some((name, place)) = heading(section) else { continue };
        if place.contains("_FailedTest") {
            let error = section.lines().rfind(|line| line.contains("Error")).unwrap_or_default();
            run.add_breakage(cause_of(error), name, error);
        } else {
            // Python 3.11 added the method to the place.
            failed.push(format!("{}.{name}", place.trim_end_matches(&format!(".{name}"))));
        }
    }
    // Each failing subtest has a section.
    failed.dedup();
    run.unnamed = counted.saturating_sub(failed.len() + run.broken.len());
    for name in failed {
        run.add(&name, "", Status::Failed);
    }
}

/// How many tests `Ran 3 tests in 0.1s` and `OK (skipped=1)` leave that were not skipped.
fn summary(ran: &str, verdict: &str) -> Option<usize> {
    let count: usize = ran.strip_prefix("Ran ")?.split_once(" test")?.0.parse().ok()?;
    ["OK", "FAILED", "NO TESTS RAN"].iter().find(|word| verdict.starts_with(*word))?;
    let skipped = verdict.split(['(', ',', ')']).filter_map(|part| {
        let (kind, count) = part.trim().split_once('=')?;
        count.parse::<usize>().ok().filter(|_| matches!(kind, "skipped" | "expected failures"))
    });
    Some(skipped.fold(count, usize::saturating_sub))
}

/// The two parts of `FAIL: test_slug (test_text.Test)`.
fn heading(section: &str) -> Option<(&str, &str)> {
    let line = section.lines().next()?;
    let rest = line.strip_prefix("FAIL: ").or_else(|| line.strip_prefix("ERROR: "))?;
    let (name, place) = rest.split_once(" (")?;
    Some((name, place.split_once(')')?.0))
}
