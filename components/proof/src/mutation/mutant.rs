//! One wrong version of the code.

use std::fmt;

use super::edit::Edit;

/// How a mutant differs from the code, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operator {
    /// A function has the body that it had on the base.
    OldBody,
    /// A function returns at once.
    Body,
    Condition,
    Boundary,
    /// A function whose result cannot be made up fails at once.
    Failure,
    /// A statement outside functions has other literals.
    Values,
    /// All that changed outside functions is as on the base.
    Undo,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutant {
    pub operator: Operator,
    pub path: String,
    pub line: usize,
    /// Such as "`a < b` becomes `a <= b`".
    pub what: String,
    pub edits: Vec<Edit>,
    /// Whether a failure to load means that it does not build.
    pub is_compiled: bool,
    /// The index of the changed function that it lies in.
    pub function: Option<usize>,
    /// Comes from the changed code alone, so a commit has the same order wherever it lands.
    pub(super) lot: String,
}

impl fmt::Display for Mutant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.path, self.line, self.what)
    }
}

/// A function with a changed line.
pub struct Function {
    pub name: String,
    /// Whether the base has none of its statements.
    pub is_new: bool,
    /// It returns one filler, or the other.
    pub emptied: [Option<Mutant>; 2],
}

impl Function {
    /// Whether a test that passes with both fillers can have checked nothing of it.
    pub fn is_ruled_out(&self) -> bool {
        self.is_new && self.emptied.iter().all(Option::is_some)
    }
}

/// What the changed files offer.
#[derive(Default)]
pub struct Found {
    /// Whether any of them is in a language that is mutated.
    pub has_code: bool,
    pub functions: Vec<Function>,
    /// The mutants that empty no function.
    pub others: Vec<Mutant>,
    /// Puts back what changed outside functions.
    pub undo: Vec<Edit>,
    /// All that the files define.
    pub names: Vec<String>,
}
