//! Where a file's tests are. A file for each language says which nodes of its tree are tests.

#[cfg(test)]
mod cases;
mod cpp;
mod go;
mod javascript;
mod jvm;
mod python;
mod ruby;

use std::ops::Range;

use super::rust::RustFile;
use super::tree::{Node, Tree, parse};
use crate::paths::{language, stem};

/// A test that a file plainly declares.
pub struct Declared<'t> {
    /// A slice of the text: a function's name, or the title of an example.
    pub name: &'t str,
    /// The whole test, with its attributes or decorators.
    pub range: Range<usize>,
    /// Whether a run of the file shows this name. It may not if the name is a template, or the
    /// test is defined on a condition.
    pub is_certain: bool,
}

impl<'t> Declared<'t> {
    fn certain(name: &'t str, node: Node) -> Self {
        Self { name, range: node.range(), is_certain: true }
    }
}

/// Gives the test that a node is, in a file with this stem.
type Reader = for<'t> fn(Node<'_, 't>, &str) -> Option<Declared<'t>>;

fn reader(path: &str, text: &str) -> Option<Reader> {
    Some(match language(path) {
        "c" if cpp::is_google_test(text) => |node, _| cpp::test(node),
        "go" => |node, _| go::test(node),
        "java" if !path.ends_with(".scala") => jvm::test,
        "js" => |node, _| javascript::test(node),
        // unittest runs only methods.
        "py" if text.contains("TestCase") => |node, _| python::method(node),
        "py" => |node, _| python::function(node).or_else(|| python::method(node)),
        "rb" => |node, _| ruby::test(node),
        _ => return None,
    })
}

fn tree_of<'t>(path: &str, text: &'t str) -> Option<Tree<'t>> {
    // Groovy has no grammar here, but its classes and annotated methods read as Java's.
    parse(if path.ends_with(".groovy") { "Groovy.java" } else { path }, text)
}

/// In the order of the text.
pub fn declared<'t>(path: &str, text: &'t str) -> Vec<Declared<'t>> {
    if language(path) == "rs" {
        let tests = RustFile::of(text).tests.into_iter().filter(|item| item.is_test());
        let declared = tests.filter_map(|item| {
            let is_certain = !item.is_conditional();
            Some(Declared { name: item.name()?, range: item.range, is_certain })
        });
        return declared.collect();
    }
    let Some(read) = reader(path, text) else { return Vec::new() };
    let Some(tree) = tree_of(path, text) else { return Vec::new() };
    let class = stem(path);
    tree.root().descendants().filter_map(|node| read(node, class)).collect()
}

/// Whether the file does not parse cleanly, so that [`declared`] may lack tests or parts of them.
pub fn may_miss_tests(path: &str, text: &str) -> bool {
    reader(path, text).is_some() && tree_of(path, text).is_none_or(|tree| tree.root().has_error())
}

/// The parts of a file of code that exist only under test.
pub fn test_only(path: &str, text: &str) -> Vec<Range<usize>> {
    if language(path) != "rs" {
        return Vec::new();
    }
    RustFile::of(text).outermost.into_iter().map(|item| item.range).collect()
}
