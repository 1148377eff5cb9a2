//! Finds lines by regular expression.

use super::files::Files;
use crate::{Error, Result};

const HIT_LIMIT: u32 = 10_000;
/// Characters of a line that a hit shows. Minified files have lines of megabytes.
const LINE_LIMIT: usize = 400;

/// A line that a search found.
#[derive(Debug, PartialEq, Eq)]
pub struct Hit {
    /// Its file.
    pub path: String,
    /// Its number, from 1.
    pub line: u32,
    /// Its text, shortened if it is very long.
    pub text: String,
}

pub(super) fn run(files: &Files, pattern: &str, start: &str, limit: u32) -> Result<Vec<Hit>> {
    let regex = regex::Regex::new(pattern)
        .map_err(|error| Error::Invalid(format!("the pattern is not valid: {error}")))?;
    let limit = limit.min(HIT_LIMIT) as usize;
    let start = files.resolve(start)?;
    // It may name a file, and as a folder it has no content.
    let mut paths = vec![start.clone()];
    files.walk(&start, |path, entry| {
        paths.extend(entry.file_type().is_ok_and(|kind| kind.is_file()).then_some(path));
    });
    paths.sort();
    let mut hits = Vec::new();
    for path in paths {
        if hits.len() == limit {
            break;
        }
        let Some(content) = files.content(&path).ok().filter(|bytes| !bytes.contains(&0)) else {
            continue;
        };
        let content = String::from_utf8_lossy(&content);
        let lines = (1..).zip(content.trim_start_matches('\u{feff}').lines());
        let found = lines.filter(|(_, text)| regex.is_match(text)).map(|(line, text)| Hit {
            path: path.display().to_string(),
            line,
            text: text.chars().take(LINE_LIMIT).collect(),
        });
        hits.extend(found.take(limit - hits.len()));
    }
    Ok(hits)
}
