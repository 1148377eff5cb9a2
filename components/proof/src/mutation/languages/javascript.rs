//! JavaScript and TypeScript, with `assert` and `expect`.

use crate::mutation::edit::Edit;
use crate::mutation::language::{
    Check, Filler, Language, arguments, equality, first_in, other_literal, truth,
};
use crate::syntax::tree::Node;

const DECLARED: [&str; 3] =
    ["function_declaration", "generator_function_declaration", "method_definition"];
const VALUES: [&str; 3] = ["arrow_function", "function_expression", "generator_function"];
/// Those that take both sides.
const COMPARISONS: [&str; 7] =
    ["equal", "strictEqual", "deepEqual", "deepStrictEqual", "is", "same", "strictSame"];
/// Those that follow `expect(actual)`.
const MATCHERS: [&str; 5] = ["toBe", "toEqual", "toStrictEqual", "equal", "eql"];

pub struct JavaScript {
    pub is_typed: bool,
}

impl JavaScript {
    fn untyped(&self, value: &str) -> String {
        if self.is_typed { format!("({value} as any)") } else { value.into() }
    }
}

impl Language for JavaScript {
    /// Most runners strip types, and do not check them.
    fn is_compiled(&self) -> bool {
        false
    }

    fn function<'t>(&self, node: Node<'_, 't>) -> Option<&'t str> {
        node.field("body").filter(|it| it.kind() != "statement_block" || has_statement(*it))?;
        if DECLARED.contains(&node.kind()) {
            return node.field("name").map(Node::text);
        }
        // One that is called where it stands is only a scope for a module.
        if !VALUES.contains(&node.kind()) || is_called_at_once(node) {
            return None;
        }
        let holder =
            ["name", "left", "key", "property"].iter().find_map(|it| node.parent()?.field(it));
        Some(node.field("name").or(holder).map_or("", Node::text))
    }

    fn result(&self, _: Node, filler: Filler) -> Option<String> {
        Some(filler.pick("undefined", "true").into())
    }

    fn returning(&self, function: Node, result: &str) -> Option<Edit> {
        let (body, always) = (function.field("body")?, self.untyped("true"));
        if body.kind() != "statement_block" {
            let result = self.untyped(result);
            return Some(Edit::replace(body, format!("{always} ? {result} : ({})", body.text())));
        }
        if self.function(function) != Some("constructor") {
            return first_in(function, &format!("if ({always}) return {};", self.untyped(result)));
        }
        let statement = format!("if ({always}) return;");
        match body.named_children().find(|it| it.text().starts_with("super(")) {
            Some(call) => Some(Edit::insert(call.range().end, format!("; {statement}"))),
            None => first_in(function, &statement),
        }
    }

    fn condition<'a, 't>(&self, node: Node<'a, 't>) -> Option<Node<'a, 't>> {
        node.field("condition").filter(|it| !it.text().ends_with(';'))
    }

    fn negate(&self, condition: Node) -> Edit {
        Edit::replace(condition, format!("(!({}))", condition.text()))
    }

    fn check(&self, node: Node) -> Option<Check> {
        if node.kind() == "throw_statement" {
            return Some(Check::Opaque);
        }
        if node.kind() == "property_identifier" && matches!(node.text(), "failing" | "fails") {
            return Some(Check::Inverts);
        }
        let (name, function) = (self.callee(node)?, node.field("function")?);
        let unlike = &self.untyped("\"deepwork\"");
        Some(match (subject(function), &arguments(node)[..]) {
            (Some(actual), &[expected]) if MATCHERS.contains(&name) => {
                equality(actual, expected, unlike)
            }
            (Some(actual), _) if other_literal(actual).is_some() => {
                Check::Trivial(Edit::replace(node, "expect(0).toBe(1)"))
            }
            (None, &[actual, expected, ..]) if COMPARISONS.contains(&name) && asserts(node) => {
                equality(actual, expected, unlike)
            }
            (None, &[condition, ..]) if matches!(name, "assert" | "ok") && asserts(node) => {
                truth(self, condition, unlike)
            }
            _ => return None,
        })
    }
}

fn has_statement(block: Node) -> bool {
    block.named_children().next().is_some()
}

fn is_called_at_once(function: Node) -> bool {
    let outermost = function.ancestors().take_while(|it| it.kind() == "parenthesized_expression");
    outermost.last().unwrap_or(function).field_name() == Some("function")
}

/// Whether the call is made for its effect, on an assertion library or a test's own object.
fn asserts(call: Node) -> bool {
    let function = call.field("function").map_or("", Node::text);
    call.parent().is_some_and(|it| matches!(it.kind(), "expression_statement" | "arrow_function"))
        && (!function.contains('.') || ["assert.", "t."].iter().any(|it| function.starts_with(it)))
}

/// The `actual` of `expect(actual).to.equal`, unless the matcher is negated.
fn subject<'a, 't>(mut matcher: Node<'a, 't>) -> Option<Node<'a, 't>> {
    while matcher.kind() == "member_expression" {
        matcher.field("property").filter(|it| it.text() != "not")?;
        matcher = matcher.field("object")?;
    }
    matcher.field("function").filter(|it| it.text() == "expect")?;
    arguments(matcher).first().copied()
}
