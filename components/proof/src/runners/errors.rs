//! Errors that stop a program, a compile or an import before any test runs.

use crate::{Cause, TestRun};

const SYNTAX: [&str; 11] = [
    "SyntaxError",
    "IndentationError",
    "TabError",
    "syntax error",
    "Syntax error",
    "Parse failure",
    "PARSE_ERROR",
    "Failed to parse source",
    "Transform failed",
    "Expression expected",
    "Unexpected token",
];

/// Node calls an import of a missing name a syntax error.
const MISSING_EXPORT: [&str; 2] = ["does not provide an export named", "Named export '"];

/// Whether an error message is about syntax.
pub fn cause_of(message: &str) -> Cause {
    let holds = |marks: &[&str]| marks.iter().any(|mark| message.contains(mark));
    if holds(&SYNTAX) && !holds(&MISSING_EXPORT) { Cause::Syntax } else { Cause::Missing }
}

/// Whether a command that failed shows that its program is missing, or crashed before its work.
pub fn did_not_start(exit: Option<i32>, output: &str) -> bool {
    const MARKS: [&str; 9] = [
        "command not found",
        ": not found",
        ": No such file or directory",
        "No module named",
        "Cannot find module",
        "no such command",
        "is not installed",
        "Traceback (most recent call last)",
        "\n    at ",
    ];
    matches!(exit, Some(126 | 127)) || MARKS.iter().any(|mark| output.contains(mark))
}

pub fn read(output: &str, run: &mut TestRun) {
    let lines: Vec<&str> = output.lines().collect();
    if lines.iter().any(|line| line.starts_with("error: could not compile `")) {
        read_rustc(&lines, run);
    }
    let go_failed = |line: &&str| {
        line.starts_with("FAIL")
            && (line.ends_with("[build failed]") || line.ends_with("[setup failed]"))
    };
    if lines.iter().any(go_failed) {
        read_go(&lines, run);
    }
}

/// Errors about names and types have a code, but for a few. Those of the parser have none.
fn read_rustc(lines: &[&str], run: &mut TestRun) {
    const UNCODED: [&str; 3] = ["error: cannot find ", "error: couldn't read ", "is private"];
    const UNTERMINATED: &str = "]: unterminated ";
    for pair in lines.windows(2).filter(|pair| pair[0].starts_with("error")) {
        let Some(place) = pair[1].trim_start().strip_prefix("--> ") else { continue };
        let error = pair[0];
        let coded = error.starts_with("error[E") && !error.contains(UNTERMINATED);
        let missing = coded || UNCODED.iter().any(|mark| error.contains(mark));
        let cause = if missing { Cause::Missing } else { Cause::Syntax };
        run.add_breakage(cause, place.split(':').next().unwrap_or(place), error);
    }
}

fn read_go(lines: &[&str], run: &mut TestRun) {
    for line in lines.iter().filter(|line| !line.starts_with(' ')) {
        let Some((stem, rest)) = line.split_once(".go:") else { continue };
        let Some((_, message)) = rest.split_once(": ") else { continue };
        let parser = message.starts_with("expected ") || message.contains("not terminated");
        let cause = if parser { Cause::Syntax } else { cause_of(message) };
        run.add_breakage(cause, &format!("{}.go", stem.trim_start_matches("./")), message);
    }
}
