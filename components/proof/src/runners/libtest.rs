//! The output of `cargo test`: doctests, and all tests where the reporter is not in use.

use crate::{ResultSource, Status, TestRun};

pub fn read(output: &str, run: &mut TestRun) {
    let reported = run.source == ResultSource::Reporter;
    let (mut announced, mut seen) = (0_usize, 0);
    let (mut starts, mut summaries) = (0, 0);
    for line in output.lines() {
        if let Some(count) = announcement(line) {
            announced = announced.saturating_add(count);
            starts += 1;
        } else if line.starts_with("test result: ") {
            summaries += 1;
        } else if let Some((name, status)) = result(line).filter(|_| starts > 0) {
            seen += 1;
            match doctest(name) {
                Some((file, name)) => run.add(name, file, status),
                None if reported => {}
                None => run.add(name, "", status),
            }
        }
    }
    if starts > 0 && !reported && (seen > 0 || announced == 0) {
        run.source = ResultSource::Output;
        if seen != announced || summaries != starts {
            run.cut_short("cargo test");
        }
    }
}

/// The number in `running 3 tests`.
fn announcement(line: &str) -> Option<usize> {
    let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| matches!(noun, "test" | "tests"))
}

fn result(line: &str) -> Option<(&str, Status)> {
    let (name, outcome) = line.strip_prefix("test ")?.split_once(" ... ")?;
    let status = match outcome.split([' ', ',']).next()? {
        "ok" => Status::Passed,
        "FAILED" => Status::Failed,
        "ignored" => Status::Skipped,
        _ => return None,
    };
    Some((name.trim_end_matches(" - should panic"), status))
}

/// The file and the name of `src/lib.rs - slug (line 3)`, without the line, which edits move.
fn doctest(name: &str) -> Option<(&str, &str)> {
    let (name, _) = name.split_once("(line ")?;
    Some((name.split_once(" - ")?.0, name.trim_end()))
}
