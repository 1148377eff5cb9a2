//! Reads a linter's findings. Linters agree on little but that a finding has a place in a file.

use std::collections::BTreeSet;
use std::fmt;

use deepwork_sdk::plan::Words;
use serde::{Deserialize, Serialize};

use crate::ecosystems::{ECOSYSTEMS, linter_settings};
use crate::excerpt::relative;
use crate::file_kind::{FileKind, is_build};
use crate::files::Folder;
use crate::formats::errors::did_not_start;
use crate::paths::{file_name, is_program, is_same_file, join};
use crate::syntax::manifest::names_linter;
use crate::{Change, Command, TestRun, patch};

/// One thing that a linter says of one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// As the linter gave it. Empty if it gave only a line.
    pub path: String,
    /// From 1, or 0 for the whole file.
    pub line: usize,
    pub message: String,
}

impl Remark {
    fn new(path: &str, line: usize, message: &str) -> Self {
        Self { path: path.into(), line, message: message.into() }
    }

    pub fn is_about(&self, path: &str) -> bool {
        self.path.is_empty() || is_same_file(path, &self.path)
    }

    /// A linter that cannot start its work blames its config, in a sentence. A formatter that
    /// would change such a file only names it.
    fn is_about_config(&self) -> bool {
        let is_sentence = self.message.split_whitespace().count() > 2;
        let is_fault = is_sentence || self.message.to_ascii_lowercase().contains("error");
        let is_rules = names_linter(file_name(&self.path)) && !is_program(&self.path);
        is_fault && (is_rules || (self.line == 0 && is_build(&self.path)))
    }

    /// The message without its padding and numbers, which change with the code around it.
    pub(crate) fn gist(&self) -> String {
        let words = self.message.split(|c: char| c.is_whitespace() || c.is_ascii_digit());
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let message: String = self.message.chars().take(200).collect();
        match self.line {
            0 => write!(formatter, "{}: {message}", self.path),
            line => write!(formatter, "{}:{line}: {message}", self.path),
        }
    }
}

/// What one run of the linter showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LintRun {
    /// Whether it exited 0.
    pub passed: bool,
    /// Whether it came to an exit status.
    pub ended: bool,
    /// Why its remarks cannot be taken for all that it has.
    pub fault: Option<String>,
    pub remarks: Vec<Remark>,
    pub output: String,
}

impl LintRun {
    /// Reads a `run` in the folder `root`, which holds `files`. `rewrites` are what it did to them.
    pub fn read(run: &TestRun, root: &str, files: &[String], rewrites: &[Change]) -> Self {
        let output = relative(&run.output, root);
        let reader = Reader::new(files);
        let (mut remarks, rest) = reader.placed(&output);
        let passed = run.succeeded();
        let crashed = !passed && did_not_start(run.exit, &rest.join("\n"));
        if remarks.is_empty() && !crashed {
            // `gofmt -l` lists files and exits 0.
            let counts = |line: &&&str| !passed || (line.ends_with(".go") && !line.contains(' '));
            remarks = rest.iter().filter(counts).filter_map(|line| reader.mention(line)).collect();
        }
        let fault = run.fault.clone().or_else(|| {
            let found_nothing = remarks.iter().all(Remark::is_about_config) && rewrites.is_empty();
            (crashed || (!passed && found_nothing))
                .then(|| "the linter fails without a finding that can be read".to_owned())
        });
        let code = rewrites.iter().filter(|change| FileKind::of(&change.path) != FileKind::Lock);
        remarks.extend(code.flat_map(rewritten));
        Self { passed, ended: run.exit.is_some(), fault, remarks, output }
    }

    pub fn is_clean(&self) -> bool {
        self.passed && self.remarks.is_empty()
    }
}

/// The command, made to go on after a step that fails.
pub fn past_failures(lint: &Words) -> Words {
    let ignores_errors = lint.first().filter(|program| *program == "make").map(|_| "-i".to_owned());
    lint.iter().map(|word| word.replace("&&", ";")).chain(ignores_errors).collect()
}

/// The path of a file that holds the command's steps, and a text for it that does the same.
pub fn steps_past_failures(folder: &Folder, lint: &Words) -> Option<(String, String)> {
    let (name, text) = ECOSYSTEMS.iter().find_map(|it| it.lint_past_failures(folder, lint))?;
    Some((join(folder.path, name), text))
}

/// Whether the change alters what the lint command looks for.
pub fn changes_rules(change: &Change, lint: &Command) -> bool {
    let (path, name) = (&change.path, file_name(&change.path));
    if FileKind::of(path) == FileKind::Manifest || name == "tox.ini" {
        return linter_settings(path, change.old_text())
            != linter_settings(path, change.new_text());
    }
    lint.script().as_ref() == Some(path)
        || (names_linter(name) && (is_build(path) || !is_program(path)))
}

fn rewritten(change: &Change) -> Vec<Remark> {
    let lines = patch::lines(change.old_text());
    let mut remarks = Vec::new();
    for hunk in change.hunks() {
        // An insertion is a remark on the line that it comes before.
        for index in hunk.at..hunk.at + hunk.removed.max(1) {
            let line = lines.get(index).map_or("", |line| line.trim());
            let message = format!("the linter rewrites `{line}`");
            remarks.push(Remark::new(&change.path, hunk.at + 1, &message));
        }
    }
    remarks
}

struct Reader<'a> {
    /// The project's files from every folder above them, since a linter may run in any.
    paths: BTreeSet<&'a str>,
}

impl<'a> Reader<'a> {
    fn new(files: &'a [String]) -> Self {
        let endings = |path: &'a String| {
            std::iter::successors(Some(path.as_str()), |path| Some(path.split_once('/')?.1))
        };
        Self { paths: files.iter().flat_map(endings).collect() }
    }

    fn file<'t>(&self, word: &'t str) -> Option<&'t str> {
        Some(word.trim_start_matches("./")).filter(|path| self.paths.contains(path))
    }

    /// The remarks that have a line, and the rest of the output.
    fn placed<'t>(&self, output: &'t str) -> (Vec<Remark>, Vec<&'t str>) {
        let (mut remarks, mut rest) = (Vec::new(), Vec::new());
        let (mut heading, mut previous) = ("", "");
        for line in output.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if let Some(place) = line.strip_prefix("--> ") {
                // A compiler's notes point at other code, and belong to the finding above them.
                let is_note = previous.starts_with("note") || previous.starts_with("help");
                let place = self.place(place).filter(|_| !is_note);
                remarks.extend(place.map(|(path, line, _)| Remark::new(path, line, previous)));
                rest.pop();
            } else if let Some((path, number, message)) = self.place(line) {
                remarks.push(Remark::new(path, number, message));
            } else if let Some((number, message)) = position(line).filter(|_| line.contains(':')) {
                remarks.push(Remark::new(heading, number, message));
            } else if !is_quoted_source(line) {
                heading = self.file(line).unwrap_or(heading);
                rest.push(line);
            }
            previous = line;
        }
        (remarks, rest)
    }

    /// The parts of `a.py:3:1: message` or `a.ts(3,1): message`, maybe after a word or two.
    fn place<'t>(&self, line: &'t str) -> Option<(&'t str, usize, &'t str)> {
        line.match_indices([':', '(']).take(4).find_map(|(at, _)| {
            let (before, (number, message)) = (&line[..at], position(&line[at + 1..])?);
            let path = self.file(before).or_else(|| self.file(before.rsplit(' ').next()?))?;
            Some((path, number, message))
        })
    }

    /// A formatter names the files that it would change, and no line.
    fn mention(&self, line: &str) -> Option<Remark> {
        let mut words = line.split([' ', '\t', ':', '\'', '"', '`']);
        let path = words.find_map(|word| self.file(word))?;
        // Make names its own file when a command fails.
        (!line.starts_with("make")).then(|| Remark::new(path, 0, line.replace(path, "").trim()))
    }
}

/// The line's number and what follows it, in `3:1: message`, `3:message` or `3,1): message`.
fn position(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = text[..text.len() - rest.len()].parse().ok()?;
    let is_mark = |c: char| matches!(c, ':' | ',' | ')');
    let message = rest.trim_start_matches(|c: char| c.is_ascii_digit() || is_mark(c)).trim();
    (rest.is_empty() || rest.starts_with(is_mark)).then_some((number, message))
}

/// Such as `3 | import os`.
fn is_quoted_source(line: &str) -> bool {
    line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with('|')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(exit: i32, output: &str) -> LintRun {
        let files = ["src/a.py", "b c.js", "src/lib.rs", "a.ts", "Makefile", "biome.json"]
            .map(String::from);
        let run = TestRun { exit: Some(exit), output: output.into(), ..TestRun::default() };
        LintRun::read(&run, "/w", &files, &[])
    }

    #[test]
    fn each_common_form_gives_its_findings() {
        for (output, expected) in [
            ("./src/a.py:3:1: F401 unused\nFound 1 error.", "src/a.py:3: F401 unused"),
            ("F401 unused\n --> src/a.py:3:8\n  |\n3 | import os", "src/a.py:3: F401 unused"),
            (
                "warning: no\n --> src/lib.rs:2:5\nnote: see\n --> src/lib.rs:1:1\n\
                 warning: theirs\n --> /cargo/x/src/lib.rs:9:9",
                "src/lib.rs:2: warning: no",
            ),
            ("/w/b c.js\n  4:7  error  unused\n\n1 problem", "b c.js:4: error  unused"),
            ("a.ts(5,2): error TS2322: no", "a.ts:5: error TS2322: no"),
            ("[warn] biome.json", "biome.json: [warn]"),
            ("vet: src/a.py:6:2: no", "src/a.py:6: no"),
            ("would reformat /w/src/a.py\nOh no!", "src/a.py: would reformat"),
        ] {
            let linted = read(1, output);
            let remarks: Vec<_> = linted.remarks.iter().map(ToString::to_string).collect();
            assert_eq!((remarks, linted.fault), (vec![expected.to_owned()], None), "{output}");
        }
    }

    #[test]
    fn a_linter_that_did_not_start_has_no_findings_to_compare() {
        for output in [
            "",
            "flake8 src/a.py\nmake: flake8: No such file or directory\nmake: *** [Makefile:2: lint]",
            "make: *** [Makefile:2: lint] Error 1",
            "No files were processed. Check your biome.json or biome.jsonc",
            "biome.json:2:3 deserialize: found an unknown key",
            "Traceback (most recent call last):\n  File \"src/a.py\", line 1",
        ] {
            assert!(read(2, output).fault.is_some(), "{output}");
        }
    }
}
