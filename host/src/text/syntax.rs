//! Reads the JSON and TOML that people write, and says why a text is neither.
//!
//! A parser says what it expected, which seldom tells a person what to change. So the cause is
//! taken from what stands where the parser stopped. Nothing is repaired.

use serde::de::{DeserializeOwned, IgnoredAny};
use toml::de::DeTable;

use super::line_at;

/// Reads one JSON document. The error is its fault, with the place and the fix.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut parser = serde_json::Deserializer::from_str(text);
    match serde_path_to_error::deserialize(&mut parser) {
        Ok(value) => parser.end().map(|()| value).map_err(|error| explain_json(text, &error)),
        Err(error) if error.inner().is_syntax() || error.inner().is_eof() => {
            Err(explain_json(text, error.inner()))
        }
        // Prose that starts with a number or a quote reads as a value of the wrong type.
        Err(error) => match serde_json::from_str::<IgnoredAny>(text) {
            Ok(_) => Err(error.to_string()),
            Err(syntax) => Err(explain_json(text, &syntax)),
        },
    }
}

/// Reads a TOML document. The error shows the faulty line, and the cause where one is known.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let shown = error.to_string().trim_end().to_owned();
        toml_cause(text).map(|cause| format!("{shown}\n{cause}")).unwrap_or(shown)
    })
}

/// Why `text` is not TOML, where the parser's words would not tell.
pub fn toml_cause(text: &str) -> Option<&'static str> {
    let stop = DeTable::parse(text).err()?.span()?.start;
    let number = line_at(text, stop);
    // This parser stops at the end of a key that it cannot use, so the whole line counts.
    let line = text.lines().nth(number - 1)?;
    let rest = text.get(stop..)?;
    if is_fenced(text, number) {
        Some(FENCE)
    } else if [line, rest].into_iter().any(|text| starts_with(text, &["//", "/*"])) {
        Some("a comment in TOML starts with `#`; write that in place of `//` or `/*`")
    } else {
        line.chars().find_map(look_alike)
    }
}

const FENCE: &str = "it has a Markdown fence; keep only what is between the fence's two lines";

fn explain_json(text: &str, error: &serde_json::Error) -> String {
    if text.trim().is_empty() {
        return "it is empty; save the JSON in it, or check the command that wrote it".into();
    }
    json_cause(text, error).map_or_else(|| error.to_string(), |cause| format!("{cause} ({error})"))
}

fn json_cause(text: &str, error: &serde_json::Error) -> Option<&'static str> {
    if error.is_eof() {
        return Some("it is cut off; copy all of it, or close its last quote or bracket");
    }
    let line: usize =
        text.split_inclusive('\n').take(error.line().checked_sub(1)?).map(str::len).sum();
    let (read, rest) =
        text.split_at(text.floor_char_boundary((line + error.column()).checked_sub(1)?));
    let is_whole = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
    Some(match rest.chars().next()? {
        // The syntax is right, and the parser has no room for a value, such as 1e999.
        _ if is_whole(text) => return None,
        _ if ends_in_string(read) => {
            "a string is not closed, or holds a raw `\\`, tab or line break; close it, or write \
             those as `\\\\`, `\\t` and `\\n`"
        }
        _ if is_fenced(text, error.line()) => FENCE,
        _ if starts_with(rest, &["//", "/*", "#"]) => "JSON allows no comment; remove it",
        found if let Some(cause) = look_alike(found) => cause,
        _ if !starts_with(read, &["{", "["]) => {
            "it does not start as JSON does; remove what stands before its `{`"
        }
        _ if is_whole(read) => {
            "more follows the end of the document; keep one document, and check its brackets"
        }
        '}' | ']' if read.trim_end().ends_with(',') => {
            "JSON allows no trailing comma; remove the comma before the closing bracket"
        }
        '\'' => "JSON allows no single quotes; use double quotes",
        _ => return None,
    })
}

/// Whether `json`, which is right so far, ends between a string's quotes.
fn ends_in_string(json: &str) -> bool {
    let (mut bytes, mut inside) = (json.bytes(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => inside = !inside,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    inside
}

/// Whether the parser stopped at a fence on line `stop`, or in the prose above one.
fn is_fenced(text: &str, stop: usize) -> bool {
    let is_fence = |line: &str| starts_with(line, &["```", "~~~"]);
    // A fence in one of TOML's multi-line strings is that string's text.
    let mut plain =
        text.lines().take_while(|line| !line.contains(r#"""""#) && !line.contains("'''"));
    text.lines().nth(stop - 1).is_some_and(is_fence) || plain.any(is_fence)
}

/// What word processors and web pages put in place of the characters that a format needs.
fn look_alike(character: char) -> Option<&'static str> {
    match character {
        '‘'..='‟' => Some("the line holds curly quotes; type straight ones"),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
            Some("the line holds an invisible character; type the line again")
        }
        _ if character.is_whitespace() && !character.is_ascii() => {
            Some("the line holds a no-break space or the like; type its spaces again")
        }
        _ => None,
    }
}

fn starts_with(text: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| text.trim_start().starts_with(mark))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::proptest;

    use super::*;

    type Document = BTreeMap<String, serde_json::Value>;

    #[test]
    fn a_fault_in_json_is_named() {
        for (text, cause) in [
            ("", "it is empty"),
            (" \r\n\t", "it is empty"),
            ("// A note\n{}", "no comment"),
            ("# A note\n{}", "no comment"),
            ("{\"é\": 1, /* A note */ \"b\": 2}", "no comment"),
            ("{\r\n\"a\": \"\\\"\" // A note\r\n}", "no comment"),
            ("{} // A note", "no comment"),
            ("```json\n{}\n```", "Markdown fence"),
            ("```json {} ```", "Markdown fence"),
            ("{}\n```", "Markdown fence"),
            ("# Plan\n\nHere it is:\n\n  ~~~\n{}\n  ~~~\nEnjoy!", "Markdown fence"),
            ("1. Save this:\n```\n{}\n```", "Markdown fence"),
            ("the plan: {}", "before its `{`"),
            ("json\n{}", "before its `{`"),
            ("{\"a\": [1,\n]}", "no trailing comma"),
            ("{\"a\": 1,}", "no trailing comma"),
            ("{'a': 1}", "single quotes"),
            ("{“a”: 1}", "curly quotes"),
            ("{\"a\":\u{a0}1}", "no-break space"),
            ("{\u{200b}}", "invisible"),
            ("{\"a\": [1", "cut off"),
            ("{\"a\": \"b", "cut off"),
            ("{}\n{}", "keep one document"),
            ("{\"a\": 1}}", "check its brackets"),
            ("{\"a\": \"one #\n```\n\"}", "line break"),
            (r#"{"a": "it\'s"}"#, r"raw `\`"),
        ] {
            let fault = parse_json::<Document>(text).unwrap_err();
            assert!(fault.contains(cause), "{text:?}: {fault}");
        }
    }

    #[test]
    fn a_fault_in_toml_is_named() {
        for (text, cause) in [
            ("```toml\na = '''b'''\n```", "Markdown fence"),
            ("Here it is:\n\n```\na = 1\n```", "Markdown fence"),
            ("a = '''b'''\n```", "Markdown fence"),
            ("// A note\na = 1", "starts with `#`"),
            ("a = 'b' // A note", "starts with `#`"),
            ("a = “b c”", "curly quotes"),
            ("a =\u{a0}'b'", "no-break space"),
        ] {
            let fault = parse_toml::<Document>(text).unwrap_err();
            assert!(fault.contains(cause), "{text:?}: {fault}");
        }
    }

    #[test]
    fn what_a_string_holds_is_not_blamed() {
        for text in [r#"{"a": "“b” // ```" "c": 1}"#, r#"{"a": "\ud83d#"}"#] {
            let words = serde_json::from_str::<Document>(text).unwrap_err().to_string();
            assert_eq!(parse_json::<Document>(text), Err(words));
        }
        assert_eq!(toml_cause("a = b\nc = '''\n```\n'''"), None);
        assert_eq!(toml_cause("a = '“b”'"), None);
    }

    #[test]
    fn a_value_of_the_wrong_type_is_named_by_its_path() {
        let fault = parse_json::<BTreeMap<String, Vec<u8>>>(r#"{"a": [1, "b"]}"#).unwrap_err();
        assert!(fault.starts_with("a[1]: invalid type"), "{fault}");
    }

    proptest! {
        #[test]
        fn only_the_parser_decides_what_is_read(text in r#"[\[\]{}"'`:=,/#\\\n\r a1é“]{0,12}"#) {
            assert_eq!(parse_json::<Document>(&text).ok(), serde_json::from_str(&text).ok());
            assert_eq!(parse_toml::<Document>(&text).ok(), toml::from_str(&text).ok());
        }
    }
}
