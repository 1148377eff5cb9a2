//! Where a file's tests lie in its text, so that one version's can stand in another's.

use std::ops::Range;

use super::rust::RustFile;
use super::tests::Declared;
use super::tree::{Node, Tree, field_text, parse, range_in};

/// A stretch of text that other versions of the file know by the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region<'a> {
    pub name: &'a str,
    /// How many regions of that name come before it.
    pub nth: usize,
    pub text: &'a str,
}

impl Region<'_> {
    pub fn twin<'r, 't>(&self, others: &'r [Region<'t>]) -> Option<&'r Region<'t>> {
        others.iter().find(|other| other.name == self.name && other.nth == self.nth)
    }
}

fn numbered<'a>(found: Vec<(&'a str, &'a str)>) -> Vec<Region<'a>> {
    let mut seen = std::collections::BTreeMap::new();
    let region = |(name, text)| {
        let nth = *seen.entry(name).and_modify(|count| *count += 1).or_insert(0);
        Region { name, nth, text }
    };
    found.into_iter().map(region).collect()
}

/// `text` with each of its `regions` replaced. One that starts inside another is left alone.
pub fn splice(text: &str, regions: &[Region], with: impl Fn(&Region) -> String) -> String {
    let (mut spliced, mut done) = (String::new(), 0);
    for region in regions {
        let Range { start, end } = range_in(text, region.text);
        if start >= done {
            spliced.extend([&text[done..start], &with(region)]);
            done = end;
        }
    }
    spliced + &text[done..]
}

pub fn tests<'a>(text: &'a str, declared: &[Declared<'a>]) -> Vec<Region<'a>> {
    numbered(declared.iter().map(|test| (test.name, &text[test.range.clone()])).collect())
}

/// A Rust file's test modules and other test items. Those in no module are `top`.
pub fn test_items(text: &str, top: bool) -> Vec<Region<'_>> {
    let items = RustFile::of(text).outermost;
    let items = items.into_iter().filter(|item| item.module.is_empty() == top);
    numbered(items.map(|item| (item.name().unwrap_or_default(), &text[item.range])).collect())
}

/// Whether this line of a Rust file, from 1, belongs to one of its test items.
pub fn is_in_test_item(text: &str, line: usize) -> bool {
    let line_of = |at: usize| text[..at].matches('\n').count() + 1;
    let items = RustFile::of(text).outermost;
    items.iter().any(|item| (line_of(item.range.start)..=line_of(item.range.end)).contains(&line))
}

/// The documentation that holds doctests, by the name of the item that it documents.
pub fn doctests<'a>(path: &str, text: &'a str) -> Vec<Region<'a>> {
    let found = match path.rsplit('.').next() {
        Some("rs") => parse(path, text).map(|tree| rust_examples(&tree)),
        Some("py") => parse(path, text)
            .map(|tree| tree.root().descendants().filter_map(python_examples).collect()),
        _ => None,
    };
    numbered(found.unwrap_or_default())
}

fn rust_examples<'a>(tree: &Tree<'a>) -> Vec<(&'a str, &'a str)> {
    let mark = |node: &Node| {
        ["///", "//!"].into_iter().find(|mark| node.is_comment() && node.text().starts_with(mark))
    };
    let is_whole = |node: &Node| !node.ancestors().take(2).any(Node::is_comment);
    let nodes: Vec<Node> = tree.root().descendants().filter(is_whole).collect();
    let example = |lines: &[Node<'_, 'a>]| {
        let is_outer = mark(&lines[0])? == "///";
        let text = &tree.text()[lines[0].range().start..lines[lines.len() - 1].range().end];
        let name = documented(lines[0]).filter(|_| is_outer).unwrap_or_default();
        text.contains("```").then(|| (name, text.trim_end()))
    };
    nodes.chunk_by(|one, next| mark(one) == mark(next)).filter_map(example).collect()
}

/// The name of the item below a comment.
fn documented<'a>(comment: Node<'_, 'a>) -> Option<&'a str> {
    let is_item =
        |it: &Node| it.range().start >= comment.range().end && it.kind() != "attribute_item";
    let item = comment.parent()?.named_children().find(is_item)?;
    item.field("name").or_else(|| item.field("type")).map(Node::text)
}

/// A docstring from its first prompt on.
fn python_examples<'a>(node: Node<'_, 'a>) -> Option<(&'a str, &'a str)> {
    let text = Some(node.text()).filter(|_| node.kind() == "string_content")?;
    let start = text.find(">>>")?;
    node.parent()?.parent().filter(|it| it.kind() == "expression_statement")?;
    let owner = node.ancestors().find(|it| it.field("name").is_some());
    Some((owner.map_or("", |it| field_text(it, "name")), &text[start..]))
}
