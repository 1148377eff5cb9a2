//! Finds a prompt in one of Claude Code's transcripts, a line at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value;

use crate::des::markers::Markers;
use crate::text::mend_json;

/// A longer line is passed over unread, which is what bounds memory.
const LINE_LIMIT: u64 = 16 << 20;

/// The markers of the first entry whose text mentions `DES-VALIDATION`.
pub fn task_markers(path: &Path) -> Option<Markers> {
    const SIGN: &str = "DES-VALIDATION";
    let entries = lines(path)?.filter(|line| line.contains(SIGN)).filter_map(|line| entry(&line));
    let text = entries.filter_map(|entry| text_of(&entry)).find(|text| text.contains(SIGN))?;
    Some(Markers::parse(&text))
}

/// The markers of the prompt that the agent was started with. Nothing later counts, since an
/// agent decides what it says and what it reads.
pub fn opening_markers(path: &Path) -> Option<Markers> {
    let is_given =
        |entry: &Value| entry["message"]["role"] != "assistant" && entry["isMeta"] != true;
    let mut given = lines(path)?.filter_map(|line| entry(&line)).filter(is_given);
    given.find_map(|entry| text_of(&entry)).map(|text| Markers::parse(&text))
}

/// The lines of a plain file. Opening a pipe or a device could wait for ever.
fn lines(path: &Path) -> Option<impl Iterator<Item = String>> {
    let mut reader = BufReader::new(path.is_file().then(|| File::open(path))?.ok()?);
    Some(std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length = reader.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut line).ok()?;
        if length as u64 == LINE_LIMIT && !line.ends_with(b"\n") {
            reader.skip_until(b'\n').ok()?;
            line.clear();
        }
        (length > 0).then(|| String::from_utf8_lossy(&line).into_owned())
    }))
}

fn entry(line: &str) -> Option<Value> {
    serde_json::from_str(&mend_json(line.trim_start_matches('\u{feff}'))).ok()
}

/// `message.content`, where that is a string or has text blocks.
fn text_of(entry: &Value) -> Option<String> {
    match &entry["message"]["content"] {
        Value::String(text) => Some(text.clone()),
        Value::Array(blocks) => {
            let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
            (!texts.is_empty()).then(|| texts.join("\n"))
        }
        _ => None,
    }
}
