//! Java, with JUnit's and AssertJ's assertions.

use crate::mutation::edit::Edit;
use crate::mutation::language::{
    Check, Filler, Language, arguments, equality, first_in, negation, other_literal,
};
use crate::syntax::tree::Node;

pub struct Java;

impl Language for Java {
    fn function<'t>(&self, node: Node<'_, 't>) -> Option<&'t str> {
        node.field("body")?.named_children().next()?;
        let is_one = matches!(node.kind(), "method_declaration" | "constructor_declaration");
        node.field("name").filter(|_| is_one).map(Node::text)
    }

    fn result(&self, function: Node, filler: Filler) -> Option<String> {
        let kind = function.field("type")?;
        let value = match (kind.kind(), kind.text()) {
            ("void_type", _) => "",
            ("boolean_type", _) => filler.pick("false", "true"),
            ("integral_type" | "floating_point_type", _) => filler.pick("0", "1"),
            (_, "String") => filler.pick("\"\"", "\"deepwork\""),
            _ => filler.pick(Some("null"), None)?,
        };
        Some(value.into())
    }

    fn returning(&self, function: Node, result: &str) -> Option<Edit> {
        first_in(function, &format!("if (true) return {result};"))
    }

    /// A constructor's first statement may have to stay first.
    fn failing(&self, function: Node) -> Option<Edit> {
        let statement = "if (true) throw new Error();";
        let first = function.field("body")?.named_children().next()?;
        match first.kind() {
            "explicit_constructor_invocation" => Some(Edit::insert(first.range().end, statement)),
            _ => first_in(function, statement),
        }
    }

    fn negate(&self, condition: Node) -> Edit {
        Edit::replace(condition, format!("(!({}))", condition.text()))
    }

    fn check(&self, node: Node) -> Option<Check> {
        if node.field("key").is_some_and(|key| key.text() == "expected") {
            return Some(Check::Inverts);
        }
        if matches!(node.kind(), "throw_statement" | "assert_statement") {
            return Some(Check::Opaque);
        }
        match (self.callee(node)?, &arguments(node)[..]) {
            ("assertEquals", &[expected, actual]) => {
                Some(equality(actual, expected, "new Object()"))
            }
            (name @ ("assertTrue" | "assertFalse"), &[condition]) => {
                Some(negation(self, condition, name == "assertTrue"))
            }
            ("isEqualTo", &[expected]) => other_literal(expected).map(Check::Equals),
            _ => None,
        }
    }

    fn callee<'t>(&self, node: Node<'_, 't>) -> Option<&'t str> {
        node.field("name").filter(|_| node.kind() == "method_invocation").map(Node::text)
    }
}
