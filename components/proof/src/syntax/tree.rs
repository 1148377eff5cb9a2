//! Gets a file's syntax tree.

pub use deepwork_sdk::syntax::{Node, Tree};

/// `None` if there is no grammar for the file, or it is too much to parse.
#[cfg(target_family = "wasm")]
pub fn parse<'t>(path: &str, text: &'t str) -> Option<Tree<'t>> {
    Tree::parse(path, text).ok().flatten()
}

#[cfg(not(target_family = "wasm"))]
#[path = "../../../../host/src/syntax/parser.rs"]
#[allow(dead_code, reason = "the host uses the rest")]
mod parser;

/// Outside a component, the host's parser is compiled in.
#[cfg(not(target_family = "wasm"))]
pub fn parse<'t>(path: &str, text: &'t str) -> Option<Tree<'t>> {
    use deepwork_sdk::host::syntax;

    let listed = |parser::Node { kind, field, named, parent, start, end, line }| syntax::Node {
        kind,
        field,
        named,
        parent,
        start,
        end,
        line,
    };
    let nodes = parser::Language::of(path)?.parse(text)?.nodes();
    Some(Tree::new(text, nodes.into_iter().map(listed).collect()))
}
