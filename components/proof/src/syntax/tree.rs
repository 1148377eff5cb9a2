//! Gets a file's syntax tree.

use std::cell::RefCell;

pub use deepwork_sdk::syntax::{Node, Tree};

/// How much text is remembered. Its trees take about thirty times as much.
const RECENT_BYTES: usize = 1 << 20;
const RECENT_FILES: usize = 64;

struct Parsed {
    path: String,
    text: String,
    tree: Option<Tree<'static>>,
}

thread_local! {
    /// Newest first. The gates ask about the same few texts many times.
    static RECENT: RefCell<Vec<Parsed>> = const { RefCell::new(Vec::new()) };
}

/// `None` if there is no grammar for the file, or it is too much to parse.
pub fn parse<'t>(path: &str, text: &'t str) -> Option<Tree<'t>> {
    RECENT.with_borrow_mut(|recent| {
        let parsed = match recent.iter().position(|it| it.path == path && it.text == text) {
            Some(index) => recent.remove(index),
            None => {
                let tree = parse_anew(path, text).map(|tree| tree.over(""));
                Parsed { path: path.into(), text: text.into(), tree }
            }
        };
        let tree = parsed.tree.as_ref().map(|tree| tree.over(text));
        let mut bytes = 0;
        let fits = |it: &&Parsed| {
            bytes += it.text.len();
            bytes <= RECENT_BYTES
        };
        recent.truncate(recent.iter().take(RECENT_FILES).take_while(fits).count());
        recent.insert(0, parsed);
        tree
    })
}

#[cfg(target_family = "wasm")]
fn parse_anew<'t>(path: &str, text: &'t str) -> Option<Tree<'t>> {
    Tree::parse(path, text).ok().flatten()
}

#[cfg(not(target_family = "wasm"))]
#[path = "../../../../host/src/syntax/parser.rs"]
#[allow(dead_code, reason = "the host uses the rest")]
mod parser;

/// Outside a component, the host's parser is compiled in.
#[cfg(not(target_family = "wasm"))]
fn parse_anew<'t>(path: &str, text: &'t str) -> Option<Tree<'t>> {
    use deepwork_sdk::host::syntax;

    let listed = |node| {
        let parser::Node { kind, field, named, missing, has_error, parent, start, end, line } =
            node;
        syntax::Node { kind, field, named, missing, has_error, parent, start, end, line }
    };
    let tree = parser::Language::of(path)?.parse(text, &|| std::ops::ControlFlow::Continue(()))?;
    Some(Tree::new(text, parser::nodes(&tree).into_iter().map(listed).collect()))
}

/// The text of the child that plays this part, or nothing.
pub fn field_text<'t>(node: Node<'_, 't>, field: &str) -> &'t str {
    node.field(field).map_or("", Node::text)
}

/// Where `part`, which is a slice of `text`, lies in it.
pub fn range_in(text: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
