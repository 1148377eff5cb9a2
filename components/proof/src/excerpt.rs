//! Cleans up output, and shortens it for prompts and comments.

use std::collections::BTreeSet;

use deepwork_sdk::prompt::shorten;

/// What a failure's reason may hold of a command's output.
const OUTPUT_BYTES: usize = 6000;

/// Fewer lines than this say more than a note that they were left out.
const SHORTEST_REPEAT: usize = 4;

const FAILURE_MARKS: [&str; 8] =
    ["FAIL", "ERROR", "Error", "error", "panicked", "Traceback", "not ok", "✖"];

/// A command's output from just before its first failure, and its end.
pub fn around_failure(output: &str) -> String {
    let output = without_repeats(output.trim());
    if output.len() <= OUTPUT_BYTES {
        return output;
    }
    let failure = FAILURE_MARKS.iter().filter_map(|mark| output.find(mark)).min();
    let start = failure.unwrap_or(0).saturating_sub(200).min(output.len() - OUTPUT_BYTES);
    shorten(&output[output.floor_char_boundary(start)..], OUTPUT_BYTES)
}

/// Tests that fail alike print the same traceback, which is worth reading once.
fn without_repeats(output: &str) -> String {
    let mut seen = BTreeSet::new();
    let lines = Vec::from_iter(output.lines().map(|line| (!seen.insert(line), line)));
    let mut kept = String::new();
    for run in lines.chunk_by(|one, next| one.0 == next.0) {
        if run[0].0 && run.len() >= SHORTEST_REPEAT {
            kept += &format!("[… {} lines that stand above already …]\n", run.len());
        } else {
            kept.extend(run.iter().flat_map(|(_, line)| [line, "\n"]));
        }
    }
    kept.pop();
    kept
}

/// The first few of `names`, and how many more there are.
pub fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(10).map(|name| name.as_ref().into()).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `text` with the paths under `root` given from there.
pub(crate) fn relative(text: &str, root: &str) -> String {
    if root.is_empty() { text.to_owned() } else { text.replace(&format!("{root}/"), "") }
}

/// Output without its colour and cursor codes.
pub fn strip_ansi(output: &str) -> String {
    let mut parts = output.split("\x1b[");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        text + part.split_once(|c: char| c.is_ascii_alphabetic()).map_or(part, |(_, rest)| rest)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_traceback_is_shown_once_and_what_differs_every_time() {
        let failure = |n| format!("FAIL: test_{n}\nTraceback:\n  a\n  b\n  c\n{n} != 0\nend\n");
        let folded = "FAIL: test_2\n[… 4 lines that stand above already …]\n2 != 0\nend";
        assert_eq!(around_failure(&(failure(1) + &failure(2))), failure(1) + folded);
    }
}
