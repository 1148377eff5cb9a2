//! A field's value: text, a list or a command.
//!
//! Each is written in the plainest form that reads back the same, and as JSON when none does.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::contract::words::{NO_BREAK, Words};

const RUNNERS: [&str; 16] = [
    "cargo", "ctest", "gradle", "gradlew", "jest", "mvn", "npm", "npx", "pnpm", "poetry", "pytest",
    "rspec", "tox", "uv", "vitest", "yarn",
];

/// `opens_field` is whether the text, on a line of its own, would read as another field.
pub fn write_text(text: &str, opens_field: bool) -> String {
    let plain = |line: &str| line == line.trim_end() && !line.contains(char::is_control);
    if !text.split('\n').all(|line| plain(&line.replace('\t', " "))) {
        return json(text);
    }
    if !text.contains('\n') && read_text([text]) == text && !opens_field {
        return text.to_owned();
    }
    // In a block quote, no line can be taken for a field.
    text.split('\n').map(|line| format!("\n> {line}").trim_end_matches(' ').to_owned()).collect()
}

pub fn read_text<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let lines: Vec<_> = lines.into_iter().map(str::trim_end).collect();
    let joined = lines.join("\n");
    let text = joined.trim();
    let unquote = |line: &'_ str| {
        let rest = line.trim_start().strip_prefix('>')?;
        Some(rest.strip_prefix(' ').unwrap_or(rest).to_owned())
    };
    match text.lines().map(unquote).collect::<Option<Vec<_>>>() {
        Some(quoted) => quoted.join("\n"),
        None => serde_json::from_str(text).unwrap_or_else(|_| text.to_owned()),
    }
}

pub fn write_list(items: &[String]) -> String {
    let write = |item: &String| {
        let plain = item.chars().all(|c| c.is_alphanumeric() || "./_-*?[]:@".contains(c))
            && item.ends_with(|c: char| c.is_alphanumeric() || "/*".contains(c))
            && keys(item) == [item]
            && !means_nothing(item);
        if plain { item.clone() } else { json(item) }
    };
    items.iter().map(write).collect::<Vec<_>>().join(", ")
}

/// The items between the commas of a line. `split` divides one that is not in quotes further.
pub fn read_list(line: &str, split: fn(&str) -> Vec<&str>) -> Result<Vec<String>, String> {
    let mut items = Vec::new();
    let mut rest = line;
    while !rest.is_empty() {
        if let Some((item, after)) = quoted(rest)? {
            items.push(item);
            rest = past_remark(after);
        } else if let Some((inner, after)) = bold(rest) {
            items.extend(read_list(inner, split)?);
            rest = past_remark(after);
        } else {
            let (item, after) = rest.split_at(end_of_item(rest));
            let parts = split(item.trim()).into_iter().filter(|part| !means_nothing(part));
            items.extend(parts.map(str::to_owned));
            rest = after;
        }
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
    }
    Ok(items)
}

/// The text in bold that `text` starts with, and what follows it. `**/a/**` is a glob.
fn bold(text: &str) -> Option<(&str, &str)> {
    let (inner, after) = text.strip_prefix("**")?.split_once("**")?;
    let is_glob =
        inner.is_empty() || inner.starts_with(['/', ',', ' ']) || inner.ends_with(['/', ' ']);
    (!is_glob).then_some((inner, after))
}

/// The next item, past a remark on the last one such as "(new)".
fn past_remark(text: &str) -> &str {
    text.strip_prefix(" and ").unwrap_or_else(|| {
        let end = end_of_item(text);
        &text[text[..end].find(['"', '`', '*']).unwrap_or(end)..]
    })
}

/// The first comma that is not within a remark in brackets.
fn end_of_item(text: &str) -> usize {
    let mut from = 0;
    while let Some(comma) = text[from..].find(',').map(|at| from + at) {
        let opened = text[from..comma].rsplit_once(" (").filter(|(_, open)| !open.contains(')'));
        match opened.and_then(|_| text[comma..].find(')')) {
            Some(close) => from = comma + close,
            None => return comma,
        }
    }
    text.len()
}

fn means_nothing(item: &str) -> bool {
    ["", "-", "none", "n/a"].iter().any(|word| word.eq_ignore_ascii_case(item))
}

pub fn keys(text: &str) -> Vec<&str> {
    let outside_remarks = text.split(')').filter_map(|part| part.split('(').next());
    let words = outside_remarks.flat_map(str::split_whitespace);
    let words = words.map(|word| word.trim_matches(['*', '.', ';', '#', '&']));
    words.filter(|word| !word.eq_ignore_ascii_case("and")).collect()
}

/// `a.py b.py` is two paths, and `my notes.md` is one.
pub fn paths(text: &str) -> Vec<&str> {
    let remarked = text.strip_suffix(')').and_then(|text| text.rsplit_once(" ("));
    let text = remarked.map_or(text, |(path, _remark)| path.trim_end());
    let whole = |word: &str| word.contains(['.', '*']) || word.ends_with('/');
    if text.split_whitespace().all(whole) { text.split_whitespace().collect() } else { vec![text] }
}

pub fn write_command(words: &Words) -> String {
    let line = words.to_string();
    if words.is_empty() || line.contains(|c: char| c == '`' || c == NO_BREAK || c.is_control()) {
        return json(words);
    }
    format!("`{line}`")
}

pub fn read_command(text: &str) -> Result<Words, String> {
    marked_command(text)?.map_or_else(|| split_command(text), |(words, _remark)| Ok(words))
}

pub fn is_marked(text: &str) -> bool {
    !matches!(marked_command(text), Ok(None))
}

/// The command in backticks or the JSON list that `text` starts with, and what follows it.
pub fn marked_command(text: &str) -> Result<Option<(Words, &str)>, String> {
    if text.starts_with('`') {
        let span = quoted(text)?;
        return span.map(|(line, rest)| Ok((split_command(&line)?, rest))).transpose();
    }
    Ok(leading_json(text).map(|(words, rest)| (Words(words), rest)))
}

pub fn split_command(line: &str) -> Result<Words, String> {
    line.parse().map_err(|_| "a quote in the command is not closed; close it".into())
}

/// The command in a sentence such as "run `pytest -q` and expect an import error": the code span
/// after the word "run" or "command", or else the first that reads as a program with arguments.
pub fn command_in_prose(prose: &str) -> Words {
    let pieces: Vec<_> = prose.split('`').collect();
    let spans = || pieces.chunks_exact(2).map(|pair| (pair[0], pair[1]));
    let announced = spans().find(|(before, _)| {
        let before = before.trim_end_matches([' ', ':']).to_ascii_lowercase();
        ["run", "run with", "command"].iter().any(|cue| before.ends_with(cue))
    });
    let has_arguments = |span: &str| span.trim().contains(' ') && !span.contains(['(', '=']);
    let span = announced.or_else(|| spans().find(|(_, span)| has_arguments(span)));
    let command = span.map(|(_, span)| span).or_else(|| unmarked_command(prose));
    command.and_then(|line| split_command(line).ok()).unwrap_or_default()
}

/// The clause of a sentence that starts with a known runner, as in "a() is 1; pytest -q; it fails".
fn unmarked_command(prose: &str) -> Option<&str> {
    let clauses = prose.split([';', ',', '\n']).flat_map(|clause| clause.split(": "));
    let mut commands = clauses.map(|clause| {
        let clause = clause.trim_start_matches(['-', '*', ' ']).trim_end();
        let clause =
            ["run ", "Run "].iter().find_map(|cue| clause.strip_prefix(cue)).unwrap_or(clause);
        // A full stop goes, and the dots of `./...` stay.
        clause
            .strip_suffix('.')
            .filter(|rest| rest.ends_with(char::is_alphanumeric))
            .unwrap_or(clause)
    });
    commands.find(|clause| {
        let (program, arguments) = clause.split_once(' ').unwrap_or((clause, ""));
        match program.rsplit('/').next().unwrap_or(program) {
            // These are also ordinary words.
            "go" | "make" | "node" => {
                ["test", "check", "-"].iter().any(|word| arguments.starts_with(word))
            }
            name => RUNNERS.contains(&name) || name.starts_with("python"),
        }
    })
}

/// The text in the double quotes or backticks that `text` starts with, and what follows it.
pub fn quoted(text: &str) -> Result<Option<(String, &str)>, String> {
    if let Some(string) = leading_json(text) {
        return Ok(Some(string));
    }
    let marks = [('`', '`'), ('"', '"'), ('“', '”')];
    let opened = marks.iter().find_map(|(open, close)| Some((text.strip_prefix(*open)?, *close)));
    let Some((rest, close)) = opened else { return Ok(None) };
    match rest.split_once(close) {
        Some((inner, rest)) => Ok(Some((inner.to_owned(), rest))),
        None => Err(format!("the closing {close} is missing; add it")),
    }
}

pub fn json(text_or_words: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(text_or_words).unwrap_or_default()
}

fn leading_json<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}
