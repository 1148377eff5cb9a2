//! The GoogleTest cases that are in every build.

use super::Declared;
use crate::syntax::tree::{Node, field_text};

/// Other frameworks have a `TEST` too, and their cases are not read.
pub fn is_google_test(text: &str) -> bool {
    ["gtest/", "gmock/", "EXPECT_EQ"].iter().any(|mark| text.contains(mark))
}

pub fn test<'t>(node: Node<'_, 't>) -> Option<Declared<'t>> {
    let head = node.field("declarator").filter(|_| node.kind() == "function_definition")?;
    let name = head.field("parameters")?.named_children().nth(1)?.text();
    let is_test = matches!(field_text(head, "declarator"), "TEST" | "TEST_F")
        && !head.text().contains("DISABLED_")
        && !node.ancestors().any(|outer| outer.kind().starts_with("preproc_"));
    is_test.then(|| Declared::certain(name, node))
}
