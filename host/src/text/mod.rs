//! Text that comes from people and agents.
//!
//! This file reads it within limits and makes it safe to show. `syntax` reads it as JSON or TOML.

mod syntax;

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{Error, Result};
pub use syntax::{parse_json, parse_toml, toml_cause};

/// A regular expression that is part of the program.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed, and tested")
}

/// Reads a UTF-8 file of at most `limit` bytes, without its byte order mark.
/// `what` names it in messages, such as "plan".
pub fn read_file(path: &Path, what: &str, limit: u64) -> Result<String> {
    let name = format!("the {what} {}", path.display());
    let file = File::open(path)
        .map_err(|error| Error::NotFound(format!("cannot read {name}: {error}")))?;
    // Known to be too large, it is refused before it takes any memory.
    if file.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        return Err(too_large(&name, limit));
    }
    read(file, &name, limit)
}

/// Like [`read_file`], for any source. `name` is its whole name, such as "the hook's input".
pub fn read(source: impl Read, name: &str, limit: u64) -> Result<String> {
    let bytes = read_at_most(source, limit)
        .map_err(|error| Error::NotFound(format!("cannot read {name}: {error}")))?
        .ok_or_else(|| too_large(name, limit))?;
    let text = String::from_utf8(bytes).map_err(|error| {
        Error::Invalid(format!("{name} is not UTF-8 ({error}); save it as UTF-8"))
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// All of `source`, or `None` if it has more than `limit` bytes.
pub fn read_at_most(source: impl Read, limit: u64) -> std::io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    Ok((source.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit).then_some(bytes))
}

fn too_large(name: &str, limit: u64) -> Error {
    Error::Limit(format!("{name} is over the limit of {} MB", limit.div_ceil(1 << 20)))
}

/// `json` with U+FFFD for each half of a surrogate pair that stands alone. JavaScript writes one
/// wherever it cuts an emoji in two, and no Rust string can hold it.
pub fn mend_json(json: &str) -> Cow<'_, str> {
    // The group takes escaped backslashes and whole pairs, which stay.
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u[dD][89a-fA-F].."));
    if !json.contains(r"\u") {
        return json.into();
    }
    ESCAPE.replace_all(json, |found: &Captures| {
        found.get(1).map_or(r"\ufffd", |whole| whole.as_str()).to_owned()
    })
}

/// `text` with each run of white space, line breaks included, as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The last `bytes` of `text` at most, cut between characters.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The line, from 1, that the byte at `offset` is on.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// `text` with its control characters made visible, so that it cannot drive a terminal.
/// Line breaks and tabs stay.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_become_visible() {
        assert_eq!(inert("a\x1b[2J\rb\r\n\té"), "a\\u{1b}[2J\\rb\n\té");
    }

    #[test]
    fn half_an_emoji_does_not_spoil_a_document() {
        let json = mend_json(r#"["a\ud83d", "\ude00\ud83d\ude00", "\\ud83d"]"#);
        let texts: Vec<String> = serde_json::from_str(&json).unwrap();
        assert_eq!(texts, ["a\u{fffd}", "\u{fffd}😀", r"\ud83d"]);
        assert_eq!(mend_json(r"\uD83D \ud83d\uDE00 \uDE00"), r"\ufffd \ud83d\uDE00 \ufffd");
    }

    #[test]
    fn files_lose_their_mark_and_name_their_fault() {
        let folder = tempfile::tempdir().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(folder.path().join("f"), bytes).unwrap();
            read_file(&folder.path().join("f"), "plan", 8)
        };
        assert_eq!(read(b"\xef\xbb\xbfgoal").unwrap(), "goal");
        assert!(read(b"\xff\xfeg\0").unwrap_err().to_string().contains("save it as UTF-8"));
        assert!(matches!(read(b"123456789"), Err(Error::Limit(_))));
    }
}
