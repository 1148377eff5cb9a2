//! Where a file's tests lie in its text, so that one version's can stand in another's.

use std::ops::Range;

use super::rust::RustFile;
use crate::patch::lines;

/// A stretch of text that other versions of the file know by the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region<'a> {
    pub name: &'a str,
    /// How many regions of that name come before it.
    pub nth: usize,
    pub text: &'a str,
}

impl Region<'_> {
    pub fn twin<'r, 't>(&self, others: &'r [Region<'t>]) -> Option<&'r Region<'t>> {
        others.iter().find(|other| other.name == self.name && other.nth == self.nth)
    }
}

fn numbered<'a>(found: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<Region<'a>> {
    let mut seen = std::collections::BTreeMap::new();
    let region = |(name, text)| {
        let nth = *seen.entry(name).and_modify(|count| *count += 1).or_insert(0);
        Region { name, nth, text }
    };
    found.into_iter().map(region).collect()
}

/// Where `part`, which is a slice of `text`, lies in it.
fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// `text` from the first of its `tokens` to the last.
fn spanned<'a>(text: &'a str, tokens: &[&'a str]) -> &'a str {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => &text[range_in(text, first).start..range_in(text, last).end],
        _ => "",
    }
}

/// `text` with each of its `regions` replaced. One that starts inside another is left alone.
pub fn splice(text: &str, regions: &[Region], with: impl Fn(&Region) -> String) -> String {
    let (mut spliced, mut done) = (String::new(), 0);
    for region in regions {
        let Range { start, end } = range_in(text, region.text);
        if start >= done {
            spliced.extend([&text[done..start], &with(region)]);
            done = end;
        }
    }
    spliced + &text[done..]
}

/// Each test of the file. The `declared` names are slices of its text.
pub fn tests<'a>(path: &str, text: &'a str, declared: Vec<&'a str>) -> Vec<Region<'a>> {
    if path.ends_with(".rs") {
        let items = RustFile::of(text).tests;
        let tests = items.iter().filter(|item| item.is_test());
        let found = tests.filter_map(|item| Some((item.name()?, spanned(text, &item.tokens))));
        return numbered(found);
    }
    let lines = lines(text);
    numbered(declared.into_iter().map(|name| {
        let at = range_in(text, name).start;
        let index = lines.partition_point(|line| range_in(text, line).end <= at);
        (name, spanned(text, &lines[block(&lines, index)]))
    }))
}

/// The line at `index`, its decorators, what is indented below it, and the bracket that closes it.
fn block(lines: &[&str], index: usize) -> Range<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let depth = indent(lines[index]);
    let is_inside = |line: &&&str| {
        let closes = indent(line) == depth && line.trim_start().starts_with([')', '}']);
        line.trim().is_empty() || indent(line) > depth || closes
    };
    let below = &lines[index + 1..];
    let below = &below[..below.iter().take_while(is_inside).count()];
    let blanks = below.iter().rev().take_while(|line| line.trim().is_empty()).count();
    let above = lines[..index].iter().rev().take_while(|line| line.trim_start().starts_with('@'));
    index - above.count()..index + 1 + below.len() - blanks
}

/// A Rust file's test modules and other test items. Those in no module are `top`.
pub fn test_items(text: &str, top: bool) -> Vec<Region<'_>> {
    let items = RustFile::of(text).outermost;
    let items = items.iter().filter(|item| item.module.is_empty() == top);
    numbered(items.map(|item| (item.name().unwrap_or_default(), spanned(text, &item.tokens))))
}

/// Whether this line of a Rust file, from 1, belongs to one of its test items.
pub fn is_in_test_item(text: &str, line: usize) -> bool {
    let line_of = |at: usize| text[..at].matches('\n').count() + 1;
    RustFile::of(text).outermost.iter().any(|item| {
        let range = range_in(text, spanned(text, &item.tokens));
        (line_of(range.start)..=line_of(range.end)).contains(&line)
    })
}

/// The documentation that holds doctests, by the name of the item that it documents.
pub fn doctests<'a>(path: &str, text: &'a str) -> Vec<Region<'a>> {
    let lines = lines(text);
    match path.rsplit('.').next() {
        Some("rs") => numbered(rust_examples(text, &lines)),
        Some("py") => numbered(python_examples(text, &lines)),
        _ => Vec::new(),
    }
}

fn defined<'a>(line: &'a str, keywords: &[&str]) -> Option<&'a str> {
    let mut words =
        line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty());
    words.find(|word| keywords.contains(word))?;
    words.find(|word| !keywords.contains(word))
}

fn rust_examples<'a>(text: &'a str, lines: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    const KEYWORDS: [&str; 9] =
        ["fn", "struct", "enum", "trait", "type", "const", "static", "mod", "macro_rules"];
    let mark = |line: &str| ["///", "//!"].into_iter().find(|m| line.trim_start().starts_with(m));
    let chunks: Vec<&[&str]> = lines.chunk_by(|one, next| mark(one) == mark(next)).collect();
    let example = |(index, chunk): (usize, &&[&'a str])| {
        let below = chunks.get(index + 1).filter(|_| mark(chunk[0]) == Some("///"));
        let name = below.and_then(|code| code.iter().find_map(|line| defined(line, &KEYWORDS)));
        let has_example = mark(chunk[0]).is_some() && chunk.iter().any(|line| line.contains("```"));
        has_example.then(|| (name.unwrap_or_default(), spanned(text, chunk)))
    };
    chunks.iter().enumerate().filter_map(example).collect()
}

fn python_examples<'a>(text: &'a str, lines: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let (mut found, mut name, mut start) = (Vec::new(), "", None);
    for line in lines {
        let (code, at) = (line.trim_start(), range_in(text, line).start);
        if start.is_none() && code.starts_with(">>>") {
            start = Some(at);
        }
        match (start, line.find("\"\"\"").or_else(|| line.find("'''"))) {
            (Some(from), Some(quotes)) => {
                found.push((name, &text[from..at + quotes]));
                start = None;
            }
            (None, _) if ["def ", "class ", "async def "].iter().any(|w| code.starts_with(w)) => {
                name = defined(code, &["def", "class"]).unwrap_or_default();
            }
            _ => {}
        }
    }
    found
}
