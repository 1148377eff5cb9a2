//! What mutation must know of a language, and what the languages have in common.

use super::edit::Edit;
use crate::syntax::tree::Node;

/// Which of two unlike results an emptied function gives. An honest test may expect either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filler {
    /// Such as `None`, `false` or `0`.
    Zero,
    Other,
}

impl Filler {
    pub fn pick<T>(self, zero: T, other: T) -> T {
        if self == Self::Zero { zero } else { other }
    }
}

/// What one piece of a test does to check the code.
pub enum Check {
    /// It expects a result to equal a value, which this edit changes.
    Equals(Edit),
    /// It expects a condition to hold, which this edit negates.
    Holds(Edit),
    /// No code can fail it, as when it compares a thing with itself. It would fail after this edit.
    Trivial(Edit),
    /// It expects the test to fail.
    Inverts,
    /// It checks something that cannot be edited.
    Opaque,
    /// It may or may not.
    Perhaps,
}

pub trait Language {
    /// Whether a mutant can fail to build although it parses.
    fn is_compiled(&self) -> bool {
        true
    }

    /// The name of a function with a body. It is empty for one that has none.
    fn function<'t>(&self, node: Node<'_, 't>) -> Option<&'t str>;

    /// The result that the function can give in place of its own, if its type is known.
    fn result(&self, function: Node, filler: Filler) -> Option<String>;

    /// Has the function return at once. Its body stays, so that no import or variable is unused.
    fn returning(&self, function: Node, result: &str) -> Option<Edit>;

    /// Has a function without a known [`Self::result`] fail at once.
    fn failing(&self, _function: Node) -> Option<Edit> {
        None
    }

    /// The condition of a branch or a loop.
    fn condition<'a, 't>(&self, node: Node<'a, 't>) -> Option<Node<'a, 't>> {
        node.field("condition")
    }

    fn negate(&self, condition: Node) -> Edit {
        Edit::replace(condition, format!("!({})", condition.text()))
    }

    /// What the node checks. Nothing within such a node is asked about.
    fn check(&self, node: Node) -> Option<Check>;

    /// The name that a call ends in.
    fn callee<'t>(&self, node: Node<'_, 't>) -> Option<&'t str> {
        let function = node.field("function").filter(|_| node.kind().starts_with("call"))?;
        last_name(function)
    }
}

pub fn last_name<'t>(node: Node<'_, 't>) -> Option<&'t str> {
    node.descendants().filter(|it| it.kind().ends_with("identifier")).last().map(Node::text)
}

/// A call's arguments, without those that are passed by name.
pub fn arguments<'a, 't>(call: Node<'a, 't>) -> Vec<Node<'a, 't>> {
    let all = call.field("arguments").into_iter().flat_map(Node::named_children);
    all.filter(|argument| argument.kind() != "keyword_argument").collect()
}

/// Puts a statement first in a body that has braces.
pub fn first_in(function: Node, statement: &str) -> Option<Edit> {
    let brace = function.field("body")?.children().next().filter(|it| it.kind() == "{")?;
    Some(Edit::insert(brace.range().end, format!(" {statement}")))
}

/// Another literal of the same type, for a plain number, string or truth value.
pub fn other_literal(node: Node) -> Option<Edit> {
    let (kind, text) = (node.kind(), node.text());
    let is_string = kind == "string" || kind.ends_with("string_literal");
    let other = match text {
        "true" => "false".into(),
        "false" => "true".into(),
        "True" => "False".into(),
        "False" => "True".into(),
        "0" => "1".into(),
        // One less fits wherever the number does.
        _ if text.bytes().all(|byte| byte.is_ascii_digit()) => {
            text.parse::<u64>().ok()?.checked_sub(1)?.to_string()
        }
        _ if is_string => {
            let start = text.find(['"', '\'', '`'])?;
            let quotes = ["\"\"\"", "'''"].iter().find(|it| text[start..].starts_with(**it));
            let (open, rest) = text.split_at(start + quotes.map_or(1, |it| it.len()));
            format!("{open}x{rest}")
        }
        _ => return None,
    };
    Some(Edit::replace(node, other))
}

/// The check that two sides are equal. `unlike` is a value of any type that equals nothing.
pub fn equality(actual: Node, expected: Node, unlike: &str) -> Check {
    let calls = |side: Node| {
        side.descendants().any(|it| it.kind().contains("call") || it.kind().ends_with("invocation"))
    };
    // People write the sides in either order.
    let guessed = if calls(expected) && !calls(actual) { actual } else { expected };
    let (one, other) = (other_literal(expected), other_literal(actual));
    let is_trivial = actual.text() == expected.text() || (one.is_some() && other.is_some());
    let edit = one.or(other).unwrap_or_else(|| Edit::replace(guessed, unlike));
    if is_trivial { Check::Trivial(edit) } else { Check::Equals(edit) }
}

/// The check that a condition holds, in a language in which any two values can be compared.
pub fn truth(language: &dyn Language, condition: Node, unlike: &str) -> Check {
    match Vec::from_iter(condition.children())[..] {
        [open, inner, _] if open.kind() == "(" && condition.kind().starts_with("paren") => {
            truth(language, inner, unlike)
        }
        [left, operator, right] if matches!(operator.kind(), "==" | "===" | "is") => {
            equality(left, right, unlike)
        }
        [left, operator, right] if matches!(operator.kind(), "and" | "&&") => {
            match truth(language, right, unlike) {
                check @ Check::Equals(_) => check,
                _ => truth(language, left, unlike),
            }
        }
        _ => negation(language, condition, true),
    }
}

/// The check that a condition has the `expected` truth.
pub fn negation(language: &dyn Language, condition: Node, expected: bool) -> Check {
    let is_false = matches!(condition.text(), "false" | "False" | "0");
    match other_literal(condition) {
        None => Check::Holds(language.negate(condition)),
        // It marks a place that must not be reached.
        Some(_) if is_false == expected => Check::Opaque,
        Some(_) => Check::Trivial(language.negate(condition)),
    }
}
