//! Errors that stop a program, a compile or an import before any test runs.

use crate::Cause;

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
