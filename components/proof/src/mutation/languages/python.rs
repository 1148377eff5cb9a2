//! Python, with `unittest` and `assert`.

use crate::mutation::edit::Edit;
use crate::mutation::language::{Check, Filler, Language, arguments, equality, negation, truth};
use crate::syntax::tree::Node;

const UNLIKE: &str = "\"deepwork\"";

const EQUALITIES: [&str; 10] = [
    "assertEqual",
    "assertEquals",
    "assertIs",
    "assertCountEqual",
    "assertDictEqual",
    "assertListEqual",
    "assertMultiLineEqual",
    "assertSequenceEqual",
    "assertSetEqual",
    "assertTupleEqual",
];

pub struct Python;

impl Language for Python {
    fn is_compiled(&self) -> bool {
        false
    }

    fn function<'t>(&self, node: Node<'_, 't>) -> Option<&'t str> {
        match node.kind() {
            "function_definition" => first_statement(node).and(node.field("name")).map(Node::text),
            "lambda" if node.is_named() => {
                Some(node.parent()?.field("left").map_or("", Node::text))
            }
            _ => None,
        }
    }

    fn result(&self, function: Node, filler: Filler) -> Option<String> {
        let has_none = self.function(function) == Some("__init__");
        Some(if has_none { "None" } else { filler.pick("None", "True") }.into())
    }

    fn returning(&self, function: Node, result: &str) -> Option<Edit> {
        if function.kind() == "lambda" {
            return Some(Edit::replace(function.field("body")?, result));
        }
        let (text, start) = (function.text(), first_statement(function)?.range().start);
        let indent = text[..start - function.range().start].rsplit('\n').next()?;
        let end = if indent.trim().is_empty() { format!("\n{indent}") } else { "; ".into() };
        // An asynchronous generator may not return a value.
        let yields = function.descendants().any(|node| node.kind() == "yield");
        Some(Edit::insert(start, format!("return {}{end}", if yields { "" } else { result })))
    }

    fn condition<'a, 't>(&self, node: Node<'a, 't>) -> Option<Node<'a, 't>> {
        match node.kind() {
            "conditional_expression" => node.named_children().nth(1),
            "if_clause" => node.named_children().next(),
            _ => node.field("condition"),
        }
    }

    fn negate(&self, condition: Node) -> Edit {
        Edit::replace(condition, format!("(not ({}))", condition.text()))
    }

    fn check(&self, node: Node) -> Option<Check> {
        match node.kind() {
            "assert_statement" => return Some(truth(self, node.named_children().next()?, UNLIKE)),
            "raise_statement" => return Some(Check::Opaque),
            _ => {}
        }
        Some(match (self.callee(node)?, &arguments(node)[..]) {
            // A number that is only a little off would pass.
            ("assertAlmostEqual", &[_, expected, ..]) => {
                Check::Equals(Edit::replace(expected, UNLIKE))
            }
            (name, &[actual, expected, ..]) if EQUALITIES.contains(&name) => {
                equality(actual, expected, UNLIKE)
            }
            ("assertIsNone", &[actual, ..]) => {
                Check::Holds(Edit::replace(actual, format!("[{}]", actual.text())))
            }
            ("assertTrue", &[condition, ..]) => truth(self, condition, UNLIKE),
            ("assertFalse", &[condition, ..]) => negation(self, condition, false),
            _ => return None,
        })
    }
}

/// The first that does anything. A docstring may hold tests, and must stay first.
fn first_statement<'a, 't>(function: Node<'a, 't>) -> Option<Node<'a, 't>> {
    let is_idle = |statement: &Node| {
        let value = statement.named_children().next().map_or("", Node::kind);
        statement.kind() == "pass_statement"
            || (statement.kind() == "expression_statement"
                && matches!(value, "string" | "ellipsis"))
    };
    function.field("body")?.named_children().find(|statement| !is_idle(statement))
}
