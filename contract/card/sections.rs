//! Splits a card's text at its field names.

use std::fmt;

use super::values;

/// Why a card cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CardError {
    /// The line at fault, from 1.
    pub line: usize,
    /// That line as it was typed.
    pub text: String,
    /// The cause and its fix.
    pub fault: String,
}

impl fmt::Display for CardError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, text, fault } = self;
        write!(formatter, "line {line} of the card, \"{text}\": {fault}")
    }
}

impl std::error::Error for CardError {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// What stands before the first name.
    Preamble,
    DependsOn,
    Kind,
    Deliverable,
    Files,
    Folder,
    TestFirst,
    Run,
    Drops,
    Implement,
    Acceptance,
    Verify,
    Commit,
    OutOfScope,
    ResultSchema,
}

/// A field's first name is the one that is written.
const NAMES: [(&str, Field); 20] = [
    ("Depends on", Field::DependsOn),
    ("Kind", Field::Kind),
    ("Deliverable", Field::Deliverable),
    ("Files", Field::Files),
    ("Folder", Field::Folder),
    ("Test first", Field::TestFirst),
    ("Run", Field::Run),
    ("Drops", Field::Drops),
    ("Implement", Field::Implement),
    ("Acceptance", Field::Acceptance),
    ("Verify", Field::Verify),
    ("Commit", Field::Commit),
    ("Out of scope", Field::OutOfScope),
    ("Result schema", Field::ResultSchema),
    ("Deliverables", Field::Deliverable),
    ("File", Field::Files),
    ("Command", Field::Run),
    ("Test command", Field::Run),
    ("Implementation", Field::Implement),
    ("Acceptance criteria", Field::Acceptance),
];

impl Field {
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(_, field)| *field == self).map_or("", |(name, _)| name)
    }
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    number: usize,
    typed: &'a str,
    /// The line without the field's name.
    pub value: &'a str,
}

impl Line<'_> {
    pub fn error(&self, fault: impl Into<String>) -> CardError {
        let text = self.typed.trim().chars().take(120).collect();
        CardError { line: self.number, text, fault: fault.into() }
    }
}

pub struct Section<'a> {
    pub field: Field,
    pub lines: Vec<Line<'a>>,
}

impl<'a> Section<'a> {
    /// The lines that hold something.
    pub fn filled(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| !without_bullet(line.value).is_empty())
    }
}

pub fn split(text: &str) -> Result<Vec<Section<'_>>, CardError> {
    let mut sections = Vec::new();
    let mut current = Section { field: Field::Preamble, lines: Vec::new() };
    for line in lines(text) {
        let Some((field, value)) = named(line.typed) else {
            home_of(&line, &mut current, &mut sections)?.lines.push(line);
            continue;
        };
        let is_same = |earlier: &Section<'_>| earlier.field == field;
        if field != Field::Verify && sections.iter().chain([&current]).any(is_same) {
            return Err(line.error(format!("`{}:` is there twice; join the two", field.name())));
        }
        let mut open = |field, value| {
            let next = Section { field, lines: vec![Line { value, ..line }] };
            sections.push(std::mem::replace(&mut current, next));
        };
        match inline_verify(value).filter(|_| field == Field::Acceptance) {
            Some((criteria, verify)) => {
                open(field, criteria);
                open(Field::Verify, verify);
            }
            None => open(field, value),
        }
    }
    sections.push(current);
    refuse_misspelt_names(text, &sections)?;
    Ok(sections)
}

/// The section of a line that names no field. Prose below a Verify line is no command, and a
/// remark below the commit's subject is no part of that.
fn home_of<'s, 'a>(
    line: &Line<'a>,
    current: &'s mut Section<'a>,
    earlier: &'s mut [Section<'a>],
) -> Result<&'s mut Section<'a>, CardError> {
    let value = without_bullet(line.value);
    let home = match current.field {
        _ if value.is_empty() => return Ok(current),
        Field::Verify if !current.lines[0].value.is_empty() && !values::is_marked(value) => {
            Field::Acceptance
        }
        Field::Commit if current.filled().next().is_some() && !value.starts_with('>') => {
            Field::Preamble
        }
        _ => return Ok(current),
    };
    earlier.iter_mut().find(|section| section.field == home).ok_or_else(|| {
        line.error("put a command in backticks, and any other criterion under `Acceptance:`")
    })
}

/// What stands before and after a `Verify:` that shares its line with `Acceptance:`.
pub fn inline_verify(value: &str) -> Option<(&str, &str)> {
    match named(value) {
        Some((Field::Verify, verify)) => Some(("", verify)),
        _ if value.starts_with(['"', '>']) => None,
        _ => {
            let at = value.to_ascii_lowercase().find("verify: `")?;
            Some((&value[..at], &value[at + "verify: ".len()..]))
        }
    }
}

/// The line that opens `field` or, if there is none, the card's first.
pub fn line_of(text: &str, field: Field) -> Line<'_> {
    lines(text)
        .find(|line| named(line.typed).is_some_and(|(found, _)| found == field))
        .or_else(|| lines(text).find(|line| !line.typed.trim().is_empty()))
        .unwrap_or(Line { number: 1, typed: "", value: "" })
}

/// The line without white space, a list marker or a check box.
pub fn without_bullet(line: &str) -> &str {
    let line = line.trim();
    let (marker, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let numbered = marker.strip_suffix(['.', ')']).is_some_and(|n| n.parse::<u8>().is_ok());
    if !(numbered || matches!(marker, "-" | "+" | "•") || marker == "*" && !rest.is_empty()) {
        return line;
    }
    let rest = rest.trim_start();
    ["[ ] ", "[x] "].iter().find_map(|check| rest.strip_prefix(check)).unwrap_or(rest)
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    text.lines().zip(1..).map(|(typed, number)| Line { number, typed, value: typed })
}

fn named(line: &str) -> Option<(Field, &str)> {
    let (label, value) = labelled(line)?;
    let (_, field) = NAMES.iter().find(|(name, _)| letters(name) == label)?;
    Some((*field, value))
}

/// The letters of the label that opens a line, and what follows it. A label ends in a colon, or
/// is a heading of its own.
fn labelled(line: &str) -> Option<(Vec<char>, &str)> {
    let line = without_bullet(line);
    let unheaded = line.trim_start_matches('#').trim_start();
    let bare = unheaded.trim_start_matches(['*', '_']);
    let emphasis = &unheaded[..unheaded.len() - bare.len()];
    let (label, value) = match bare.split_once(':') {
        Some(parts) => parts,
        None if bare.len() < line.len() => (bare, ""),
        None => return None,
    };
    let value = if label.trim_end().ends_with(emphasis) {
        value
    } else {
        value.strip_prefix(emphasis).or_else(|| value.strip_suffix(emphasis)).unwrap_or(value)
    };
    let is_words =
        label.chars().all(|c| c.is_alphabetic() || c.is_whitespace() || "*_-".contains(c));
    is_words.then(|| (letters(label), value.trim_start()))
}

fn letters(label: &str) -> Vec<char> {
    label.chars().filter(|c| c.is_alphabetic()).map(|c| c.to_ascii_lowercase()).collect()
}

/// A misspelt name would silently turn its field into more text of the one above.
fn refuse_misspelt_names(text: &str, sections: &[Section<'_>]) -> Result<(), CardError> {
    let absent = |field: Field| sections.iter().all(|section| section.field != field);
    for line in lines(text).filter(|line| named(line.typed).is_none()) {
        let Some((label, _)) = labelled(line.typed) else { continue };
        let meant = NAMES.iter().find(|(name, field)| {
            *name == field.name() && absent(*field) && is_slip(&label, &letters(name))
        });
        if let Some((name, _)) = meant {
            return Err(line.error(format!("no field has this name; write `{name}:`")));
        }
    }
    Ok(())
}

/// Whether `typed` is `name` with a letter added, left out or swapped with the next. Short names
/// are too like ordinary words for this.
fn is_slip(typed: &[char], name: &[char]) -> bool {
    let same = typed.iter().zip(name).take_while(|(one, other)| one == other).count();
    name.len() >= 5
        && match (&typed[same..], &name[same..]) {
            ([a, b, rest @ ..], [c, d, other @ ..]) if (a, b, rest) == (d, c, other) => true,
            (typed, name) => typed.get(1..) == Some(name) || name.get(1..) == Some(typed),
        }
}
