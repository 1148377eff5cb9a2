//! Minitest's methods, and the examples of RSpec and its kin.

use super::Declared;
use crate::syntax::tree::{Node, field_text};

pub fn test<'t>(node: Node<'_, 't>) -> Option<Declared<'t>> {
    let name = match node.kind() {
        "method" => method(node),
        "call" => example(node),
        _ => None,
    }?;
    // Under a condition, in a loop or among shared examples, a test may never be defined.
    node.ancestors().all(is_group).then(|| Declared::certain(name, node))
}

fn is_group(node: Node) -> bool {
    match node.kind() {
        "call" => matches!(field_text(node, "method"), "describe" | "context"),
        "program" | "class" | "module" | "body_statement" => true,
        kind => matches!(kind, "do_block" | "block" | "block_body"),
    }
}

/// The name in `def test_slug`.
fn method<'t>(node: Node<'_, 't>) -> Option<&'t str> {
    let name = field_text(node, "name");
    let is_test = name.starts_with("test_")
        && matches!(field_text(node, "parameters"), "" | "()")
        && field_text(node.parent()?.parent()?, "superclass").contains("Test");
    is_test.then_some(name)
}

/// The text in `it "makes a slug" do`, if a runner shows it as it is written.
fn example<'t>(node: Node<'_, 't>) -> Option<&'t str> {
    let is_it = field_text(node, "method") == "it" && node.field("receiver").is_none();
    let title = node.field("arguments").filter(|_| is_it)?.named_children().next()?;
    let mut parts = title.named_children();
    let content =
        parts.next().filter(|it| it.kind() == "string_content" && parts.next().is_none())?;
    let text = content.text().trim();
    let is_plain = !["\\", "  ", "\t", "\n", "0x"].iter().any(|mark| text.contains(mark));
    (is_plain && !text.is_empty()).then_some(text)
}
