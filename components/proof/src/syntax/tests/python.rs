//! The functions and methods that pytest and unittest collect.

use super::Declared;
use crate::syntax::tree::{Node, field_text};

/// A test that lies in no class or function.
pub fn function<'t>(node: Node<'_, 't>) -> Option<Declared<'t>> {
    test(node).filter(|_| owner(node).is_none())
}

/// A test in a class that has `Test` in its name, or in that of a base.
pub fn method<'t>(node: Node<'_, 't>) -> Option<Declared<'t>> {
    let test = test(node)?;
    let class = owner(node).filter(|it| it.kind() == "class_definition" && owner(*it).is_none())?;
    let is_collected = |field: &&str| field_text(class, field).contains("Test");
    ["name", "superclasses"].iter().any(is_collected).then_some(test)
}

fn test<'t>(node: Node<'_, 't>) -> Option<Declared<'t>> {
    if node.kind() != "function_definition" {
        return None;
    }
    let (name, whole) = (field_text(node, "name"), decorated(node));
    // `usefixtures` and a fixture's name among the arguments make no fixture.
    let makes_fixture = |decorator: Node| {
        let path = decorator.text().split(['(', '#']).next().unwrap_or_default();
        decorator.kind() == "decorator" && path.trim_end().ends_with("fixture")
    };
    let is_test = name.starts_with("test") && !whole.children().any(makes_fixture);
    // Under `if` or `try`, it may never be defined.
    let is_certain = !node.ancestors().any(|it| it.kind().ends_with("_statement"));
    is_test.then(|| Declared { name, range: whole.range(), is_certain })
}

fn decorated<'a, 't>(definition: Node<'a, 't>) -> Node<'a, 't> {
    definition.parent().filter(|it| it.kind() == "decorated_definition").unwrap_or(definition)
}

/// The nearest class or function around it.
fn owner<'a, 't>(node: Node<'a, 't>) -> Option<Node<'a, 't>> {
    node.ancestors().find(|it| matches!(it.kind(), "class_definition" | "function_definition"))
}
