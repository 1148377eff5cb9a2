//! A syntax tree to walk, made of the nodes that the host's `syntax` interface lists.
//!
//! To search with a query instead, use [`host::Tree`].

use std::ops::Range;
use std::rc::Rc;

use crate::Result;
use crate::host::syntax as host;

/// A parsed text.
pub struct Tree<'t> {
    text: &'t str,
    nodes: Rc<Vec<host::Node>>,
    /// For each node, the index after its last descendant.
    ends: Rc<[usize]>,
}

/// A place in a [`Tree`].
#[derive(Clone, Copy)]
pub struct Node<'a, 't> {
    tree: &'a Tree<'t>,
    index: usize,
}

impl<'t> Tree<'t> {
    /// Has the host parse a file. `None` if it has no grammar for such a name.
    pub fn parse(path: &str, text: &'t str) -> Result<Option<Self>> {
        let Some(language) = host::language(path) else { return Ok(None) };
        Ok(Some(Self::new(text, host::Tree::parse(&language, text)?.nodes()?)))
    }

    /// `nodes` are those of `text`, in the host's order.
    pub fn new(text: &'t str, nodes: Vec<host::Node>) -> Self {
        let mut ends = Vec::from_iter(1..=nodes.len());
        for (index, node) in nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent.map(|parent| parent as usize) {
                ends[parent] = ends[parent].max(ends[index]);
            }
        }
        Self { text, nodes: nodes.into(), ends: ends.into() }
    }

    /// The same nodes over another copy of the text, so that a tree can outlive the first.
    pub fn over<'u>(&self, text: &'u str) -> Tree<'u> {
        Tree { text, nodes: self.nodes.clone(), ends: self.ends.clone() }
    }

    /// The whole text, with the space around the root.
    pub fn text(&self) -> &'t str {
        self.text
    }

    pub fn root(&self) -> Node<'_, 't> {
        Node { tree: self, index: 0 }
    }
}

impl<'a, 't> Node<'a, 't> {
    fn listed(self) -> &'a host::Node {
        &self.tree.nodes[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// The grammar's name for it, such as `if_statement`. A keyword or a mark is its own kind.
    pub fn kind(self) -> &'a str {
        &self.listed().kind
    }

    /// Its part in its parent, such as `condition`.
    pub fn field_name(self) -> Option<&'a str> {
        self.listed().field.as_deref()
    }

    /// Whether it is more than a keyword or a mark.
    pub fn is_named(self) -> bool {
        self.listed().named
    }

    pub fn is_comment(self) -> bool {
        self.kind().ends_with("comment")
    }

    /// Whether the text lacks it, and the parser put it in to go on.
    pub fn is_missing(self) -> bool {
        self.listed().missing
    }

    /// Whether it is or holds a syntax error.
    pub fn has_error(self) -> bool {
        self.listed().has_error
    }

    /// Its bytes in the text.
    pub fn range(self) -> Range<usize> {
        self.listed().start as usize..self.listed().end as usize
    }

    /// The line on which it starts, from 1.
    pub fn line(self) -> usize {
        self.listed().line as usize
    }

    pub fn text(self) -> &'t str {
        self.tree.text.get(self.range()).unwrap_or_default()
    }

    pub fn parent(self) -> Option<Self> {
        self.listed().parent.map(|index| self.at(index as usize))
    }

    /// From its parent up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// With keywords, marks and comments.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let end = self.tree.ends[self.index];
        let inside = move |index: usize| (index < end).then(|| self.at(index));
        std::iter::successors(inside(self.index + 1), move |it| inside(self.tree.ends[it.index]))
    }

    /// Without keywords, marks and comments.
    pub fn named_children(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.is_named() && !child.is_comment())
    }

    /// The first child that plays this part.
    pub fn field(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.field_name() == Some(name))
    }

    /// It and all that it holds, in the order of the text.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.tree.ends[self.index]).map(move |index| self.at(index))
    }
}

impl PartialEq for Node<'_, '_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.index == other.index
    }
}
