//! Go, whose tests check with `if`.

use crate::mutation::edit::Edit;
use crate::mutation::language::{Check, Filler, Language, arguments, first_in};
use crate::syntax::tree::Node;

const FAILURES: [&str; 6] = ["Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"];

pub struct Go;

impl Go {
    fn fails(&self, statement: Node) -> bool {
        let call = statement.named_children().next();
        statement.kind() == "expression_statement"
            && call.and_then(|it| self.callee(it)).is_some_and(|name| FAILURES.contains(&name))
    }
}

impl Language for Go {
    fn function<'t>(&self, node: Node<'_, 't>) -> Option<&'t str> {
        node.field("body")?.named_children().next()?;
        match node.kind() {
            "function_declaration" | "method_declaration" => node.field("name").map(Node::text),
            "func_literal" => Some(""),
            _ => None,
        }
    }

    fn result(&self, function: Node, filler: Filler) -> Option<String> {
        let types = result_types(function);
        let values = Vec::from_iter(types.iter().map(|kind| value_of(kind, filler)));
        let zeros = types.iter().map(|kind| value_of(kind, Filler::Zero));
        let differs = !zeros.eq(values.iter().cloned());
        (filler == Filler::Zero || types.is_empty() || differs).then(|| values.join(", "))
    }

    fn returning(&self, function: Node, result: &str) -> Option<Edit> {
        first_in(function, &format!("if true {{ return {result} }};"))
    }

    fn failing(&self, function: Node) -> Option<Edit> {
        first_in(function, "if true { panic(0) };")
    }

    fn check(&self, node: Node) -> Option<Check> {
        if self.fails(node) {
            return Some(Check::Opaque);
        }
        if self.callee(node).is_some() && arguments(node).iter().any(|it| it.text() == "t") {
            return Some(Check::Opaque);
        }
        let condition = node.field("condition").filter(|_| node.kind() == "if_statement")?;
        let statements = node.field("consequence")?.named_children().next()?;
        if !statements.named_children().any(|statement| self.fails(statement)) {
            return None;
        }
        // A check of how something went wrong need never be reached.
        let is_branch = |it: Node| it.kind() == "if_statement" || it.kind().ends_with("_case");
        if node.field("alternative").is_some() || node.ancestors().any(is_branch) {
            return Some(Check::Opaque);
        }
        let sides = ["left", "right"].map(|side| condition.field(side).map(Node::text));
        let is_trivial =
            condition.text() == "false" || (sides[0].is_some() && sides[0] == sides[1]);
        let edit = self.negate(condition);
        Some(if is_trivial { Check::Trivial(edit) } else { Check::Holds(edit) })
    }
}

fn result_types<'t>(function: Node<'_, 't>) -> Vec<&'t str> {
    let Some(result) = function.field("result") else { return Vec::new() };
    if result.kind() != "parameter_list" {
        return vec![result.text()];
    }
    let mut types = Vec::new();
    for declaration in result.named_children() {
        let names = declaration.children().filter(|it| it.field_name() == Some("name")).count();
        let kind = declaration.field("type").map_or("", Node::text);
        types.extend(std::iter::repeat_n(kind, names.max(1)));
    }
    types
}

fn value_of(kind: &str, filler: Filler) -> String {
    match kind.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "bool" => filler.pick("false", "true").into(),
        "string" => filler.pick("\"\"", "\"deepwork\"").into(),
        "int" | "uint" | "float" | "byte" | "rune" => filler.pick("0", "1").into(),
        "error" => "nil".into(),
        _ if kind.starts_with("[]") => filler.pick("nil".into(), format!("make({kind}, 1)")),
        _ if filler == Filler::Other && kind.starts_with('*') => format!("new({})", &kind[1..]),
        _ => format!("*new({kind})"),
    }
}
