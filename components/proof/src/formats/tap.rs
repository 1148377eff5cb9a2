//! The Test Anything Protocol. Indented subtests count through their parent's line.

use crate::{ResultSource, Status, TestRun};

pub fn read(output: &str, run: &mut TestRun) {
    let plans: Vec<usize> = output.lines().filter_map(plan).collect();
    let points: Vec<(&str, Status)> = output.lines().filter_map(point).collect();
    let versioned = output.lines().any(|line| line.starts_with("TAP version "));
    if plans.is_empty() && !versioned {
        return;
    }
    run.source = ResultSource::Output;
    // Counted among themselves, so that a new point with a name renames none of them.
    let (nameless, named): (Vec<_>, Vec<_>) = points.iter().partition(|(name, _)| name.is_empty());
    named.into_iter().for_each(|&(name, status)| run.add(name, "", status));
    for (index, &(_, status)) in nameless.into_iter().enumerate() {
        run.add(&format!("test {}", index + 1), "", status);
    }
    let planned = plans.iter().fold(0_usize, |sum, &count| sum.saturating_add(count));
    let bailed = output.lines().any(|line| line.starts_with("Bail out!"));
    if plans.is_empty() || planned != points.len() || bailed {
        run.cut_short("TAP");
    }
}

/// The number in `1..3`.
fn plan(line: &str) -> Option<usize> {
    line.strip_prefix("1..")?.split('#').next()?.trim().parse().ok()
}

/// The name and status of `not ok 2 - name # TODO`.
fn point(line: &str) -> Option<(&str, Status)> {
    let (rest, status) = match line.strip_prefix("not ok") {
        Some(rest) => (rest, Status::Failed),
        None => (line.strip_prefix("ok")?, Status::Passed),
    };
    if !rest.is_empty() && !rest.starts_with(' ') {
        return None;
    }
    let (name, directive) = rest.split_once(" #").unwrap_or((rest, ""));
    let name = name.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    let directive = directive.trim_start().to_ascii_lowercase();
    let skipped = directive.starts_with("skip") || directive.starts_with("todo");
    let status = if skipped { Status::Skipped } else { status };
    Some((name.trim_start_matches([' ', '-']).trim_end(), status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_without_a_name_keeps_its_number_when_others_come_before_it() {
        let mut run = TestRun::default();
        read("ok 1 new\nnot ok 2\n1..2\n", &mut run);
        assert_eq!(run.failures(), ["test 1"]);
    }
}
