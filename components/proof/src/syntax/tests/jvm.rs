//! The test methods of a Java or Kotlin class.

use super::Declared;
use crate::syntax::tree::{Node, field_text};

/// Only those of the file's own `class`, unless that is abstract. Runners differ in when they run
/// those of inner classes.
pub fn test<'t>(node: Node<'_, 't>, class: &str) -> Option<Declared<'t>> {
    if !matches!(node.kind(), "method_declaration" | "function_declaration") {
        return None;
    }
    let owner = node.parent()?.parent().filter(|it| it.kind() == "class_declaration")?;
    let is_test = field_text(owner, "name") == class
        && owner.parent()?.parent().is_none()
        && !modifiers(owner).contains(&"abstract")
        && modifiers(node).into_iter().any(marks_test);
    let name = node.field("name")?.text().trim_matches('`');
    is_test.then(|| Declared::certain(name, node))
}

fn modifiers<'t>(node: Node<'_, 't>) -> Vec<&'t str> {
    let list = node.children().find(|it| it.kind() == "modifiers");
    list.map_or_else(Vec::new, |list| list.children().map(Node::text).collect())
}

/// `@Test`, `@org.junit.Test(timeout = 1)` and the like.
fn marks_test(modifier: &str) -> bool {
    let path = modifier.strip_prefix('@').and_then(|rest| rest.split('(').next());
    let name = path.and_then(|path| path.rsplit('.').next()).map(str::trim);
    matches!(name, Some("Test" | "ParameterizedTest" | "RepeatedTest"))
}
