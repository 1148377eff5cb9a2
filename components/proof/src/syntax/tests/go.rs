//! The functions that `go test` runs.

use super::Declared;
use crate::syntax::tree::{Node, field_text};

pub fn test<'t>(node: Node<'_, 't>) -> Option<Declared<'t>> {
    let parameters = node.field("parameters").filter(|_| node.kind() == "function_declaration")?;
    let name = field_text(node, "name");
    let is_test = !name.strip_prefix("Test")?.starts_with(char::is_lowercase)
        && field_text(parameters.named_children().next()?, "type") == "*testing.T";
    is_test.then(|| Declared::certain(name, node))
}
