//! Asks the compiler for all the headers that a source file lacks. A build stops at the first.

use deepwork_sdk::plan::Words;
use serde::Deserialize;

use super::build;
use crate::ecosystems::Launch;
use crate::files::Folder;
use crate::paths::{is_same_file, join};

/// One of `compile_commands.json`.
#[derive(Deserialize)]
struct Compilation {
    directory: String,
    command: String,
    file: String,
}

/// The build's own command for `place`, told to list its headers and to put up with missing ones.
pub fn command(folder: &Folder, launch: &Launch, place: &str) -> Option<Words> {
    let trees = build::trees(folder, launch.steps.last()?);
    let list = trees.iter().find_map(|tree| folder.read(&join(tree, "compile_commands.json")))?;
    let all: Vec<Compilation> = serde_json::from_str(&list).ok()?;
    let own = all.into_iter().find(|it| is_same_file(&it.file, place))?;
    let mut words = shell_words::split(&own.command).ok()?;
    // The object file would be emptied, and pass for a fresh one.
    let output = words.iter().position(|word| word == "-o")?;
    *words.get_mut(output + 1)? = "-".into();
    let start = ["sh", "-c", "cd \"$0\" && exec \"$@\" -w -M -MG -MT headers", &own.directory];
    Some(start.map(String::from).into_iter().chain(words).collect())
}

/// The output is a rule for Make. CMake's search paths are absolute, so the headers that were found
/// are too. What the `source` includes under a condition may hang on a header that is yet to come.
pub fn missing<'o>(output: &'o str, source: &str) -> Vec<&'o str> {
    let rule = output.strip_prefix("headers:").unwrap_or_default();
    let words: Vec<&str> = rule.split_whitespace().filter(|word| *word != "\\").collect();
    // A backslash keeps a space in a path.
    let paths = words.chunk_by(|word, _| word.ends_with('\\')).map(|path| path[0]);
    let sure = unconditional(source);
    paths.filter(|path| !path.starts_with(['/', '.']) && sure.contains(path)).collect()
}

fn unconditional(source: &str) -> Vec<&str> {
    let (mut headers, mut depth) = (Vec::new(), 0);
    for directive in
        source.lines().filter_map(|line| line.trim_start().strip_prefix('#')).map(str::trim_start)
    {
        depth += i32::from(directive.starts_with("if")) - i32::from(directive.starts_with("endif"));
        let header =
            directive.strip_prefix("include").and_then(|it| it.split(['<', '>', '"']).nth(1));
        headers.extend(header.filter(|_| depth == 0));
    }
    headers
}
