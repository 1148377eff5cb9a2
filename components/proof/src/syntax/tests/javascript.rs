//! Calls of `it` and `test`, in JavaScript and TypeScript.

use super::Declared;
use crate::syntax::tree::{Node, field_text};

pub fn test<'t>(node: Node<'_, 't>) -> Option<Declared<'t>> {
    let function = node.field("function").filter(|_| node.kind() == "call_expression")?;
    let mut arguments = node.field("arguments")?.named_children();
    let title = arguments.next().filter(|it| matches!(it.kind(), "string" | "template_string"))?;
    arguments.next().filter(|_| is_test_function(function))?;
    let name = title.text().get(1..title.text().len().checked_sub(1)?)?;
    let is_shown_as_written = title.named_children().all(|it| it.kind() == "string_fragment")
        && name.split(' ').all(|word| !word.is_empty())
        && !name.contains('\n');
    let is_certain = function.kind() == "identifier" && is_shown_as_written && is_statement(node);
    Some(Declared { name, range: node.range(), is_certain })
}

/// `it`, `test`, or a form such as `it.concurrent.each(table)`.
fn is_test_function(mut function: Node) -> bool {
    const FORMS: [&str; 5] = ["concurrent", "each", "for", "only", "serial"];
    loop {
        let inner = match function.kind() {
            "call_expression" => function.field("function"),
            "member_expression" if FORMS.contains(&field_text(function, "property")) => {
                function.field("object")
            }
            _ => None,
        };
        let Some(inner) = inner else { return matches!(function.text(), "it" | "test") };
        function = inner;
    }
}

/// Not so in `isLinux && it(…)`.
fn is_statement(call: Node) -> bool {
    let statement = call.parent().filter(|it| it.kind() == "expression_statement");
    let block = statement.and_then(Node::parent);
    block.is_some_and(|it| matches!(it.kind(), "program" | "statement_block" | "ERROR"))
}
