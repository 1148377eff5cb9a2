//! A `Verify:` line: a command, and what it must show.

use super::values;
use crate::contract::plan::VerifyLine;

const ARROWS: [&str; 3] = ["->", "=>", "→"];
const PRINTS: [&str; 8] =
    ["prints", "print", "shows", "show", "contains", "contain", "outputs", "says"];
const EXITS: [&str; 4] = ["exits", "exit", "status", "code"];
const FILLERS: [&str; 13] = [
    "", "-", "—", "and", "it", "must", "should", "with", "output", "pass", "passes", "succeed",
    "succeeds",
];
const FORM: &str = "write it as: `COMMAND` exits 0 and prints \"TEXT\"";

pub fn write(line: &VerifyLine) -> String {
    let clause = |words: &str, text: &Option<String>| {
        text.as_deref().map(|text| format!(" {words} {}", values::json(text))).unwrap_or_default()
    };
    let (cwd, prints) = (clause("in", &line.cwd), clause("and prints", &line.contains));
    format!("{}{cwd} exits {}{prints}", values::write_command(&line.run), line.exit)
}

pub fn read(text: &str) -> Result<VerifyLine, String> {
    let (run, expectation) = match values::marked_command(text)? {
        Some(parts) => parts,
        None => {
            let (command, expectation) = text.split_at(end_of_bare_command(text));
            (values::split_command(command)?, expectation)
        }
    };
    let mut line = VerifyLine { run, ..VerifyLine::default() };
    read_expectation(&mut line, expectation)?;
    Ok(line)
}

fn end_of_bare_command(text: &str) -> usize {
    let cues = ARROWS.iter().chain(&["exits", "prints", "shows", "contains", "must", "should"]);
    let outside_quotes = |at: &usize| values::split_command(&text[..*at]).is_ok();
    let end =
        |cue: &&str| text.match_indices(&format!(" {cue} ")).map(|(at, _)| at).find(outside_quotes);
    cues.filter_map(end).min().unwrap_or(text.len())
}

fn read_expectation(line: &mut VerifyLine, mut rest: &str) -> Result<(), String> {
    let mut previous = String::new();
    while !rest.trim().is_empty() {
        rest = rest.trim();
        if let Some((text, after)) = values::quoted(rest)? {
            let slot = if previous == "in" { &mut line.cwd } else { &mut line.contains };
            if slot.replace(text).is_some() {
                return Err("a Verify line looks for one text; give each its own line".into());
            }
            (rest, previous) = (after, String::new());
            continue;
        }
        let (typed, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let word = typed.trim_matches([',', ';', ':', '.', '(', ')']).to_ascii_lowercase();
        let follows = |cues: &[&str]| cues.contains(&previous.as_str());
        let known = [&ARROWS[..], &PRINTS, &EXITS, &FILLERS, &["in"]].concat().contains(&&*word);
        match word.parse() {
            Ok(exit) if follows(&EXITS) || follows(&["with"]) => line.exit = exit,
            _ if follows(&["in"]) => line.cwd = Some(typed.trim_end_matches(',').to_owned()),
            _ if follows(&PRINTS) || follows(&ARROWS) && !known => {
                let (text, after) = bare_text(rest)?;
                line.contains = Some(text.to_owned());
                (rest, previous) = (after, String::new());
                continue;
            }
            _ if known => {}
            _ => return Err(format!("`{typed}` is no part of a Verify line; {FORM}")),
        }
        (rest, previous) = (after, word);
    }
    Ok(())
}

/// The text to look for where it has no quotes, and the clause on the exit status after it.
fn bare_text(rest: &str) -> Result<(&str, &str), String> {
    let end = [" and exit", ", exit", "; exit"].iter().filter_map(|cue| rest.find(cue)).min();
    let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
    let text = text.trim_end_matches([',', '.']);
    let first = text.split_whitespace().next().unwrap_or_default();
    if ["", "no", "nothing"].contains(&first) {
        return Err(format!("a Verify line cannot ask that text be absent; {FORM}"));
    }
    Ok((text, after))
}
