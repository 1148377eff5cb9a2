//! Cleans up output, and shortens it for prompts and comments.

use deepwork_sdk::prompt::shorten;

/// What a failure's reason may hold of a command's output.
const OUTPUT_BYTES: usize = 6000;

const FAILURE_MARKS: [&str; 8] =
    ["FAIL", "ERROR", "Error", "error", "panicked", "Traceback", "not ok", "✖"];

/// A command's output from just before its first failure, and its end.
pub fn around_failure(output: &str) -> String {
    let output = output.trim();
    if output.len() <= OUTPUT_BYTES {
        return output.to_owned();
    }
    let failure = FAILURE_MARKS.iter().filter_map(|mark| output.find(mark)).min();
    let start = failure.unwrap_or(0).saturating_sub(200).min(output.len() - OUTPUT_BYTES);
    shorten(&output[output.floor_char_boundary(start)..], OUTPUT_BYTES)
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
