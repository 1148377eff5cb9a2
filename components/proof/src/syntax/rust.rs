//! Tells a Rust file's tests from its code.
//!
//! Items are compared as tokens, so formatting and comments make no difference.

use std::ops::Range;

use super::tree::{Node, Tree, parse, range_in};

/// Modules nested deeper than this are taken as one item.
const MAX_DEPTH: usize = 32;

/// An item that exists only under test.
#[derive(Clone, Debug)]
pub struct TestItem<'a> {
    /// The inline modules around it.
    pub module: Vec<&'a str>,
    /// With its attributes.
    pub tokens: Vec<&'a str>,
    pub range: Range<usize>,
}

/// An item that has only moved is the same.
impl PartialEq for TestItem<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.module == other.module && self.tokens == other.tokens
    }
}

impl<'a> TestItem<'a> {
    /// Whether it is a function that the harness runs.
    pub fn is_test(&self) -> bool {
        attributes(&self.tokens).any(marks_test)
    }

    /// Whether it is compiled only on some condition besides `test`.
    pub fn is_conditional(&self) -> bool {
        attributes(&self.tokens).any(|attribute| attribute.starts_with(&["cfg"]))
    }

    /// The name that it binds, if that is plain to see.
    pub fn name(&self) -> Option<&'a str> {
        const BINDERS: [&str; 8] =
            ["fn", "mod", "struct", "enum", "const", "static", "type", "trait"];
        let tokens = without_attributes(&self.tokens);
        match tokens {
            ["use", .., name, ";"] => Some(*name).filter(|name| !matches!(*name, "*" | "}")),
            _ => {
                let is_keyword = |token: &&str| BINDERS.contains(token);
                let rest = tokens.iter().copied().skip_while(|token| !is_keyword(token));
                rest.take(3).find(|token| !is_keyword(token) && *token != "mut")
            }
        }
    }
}

/// A file, divided.
#[derive(Debug, Default)]
pub struct RustFile<'a> {
    /// A module is here as its head, followed by its items.
    pub tests: Vec<TestItem<'a>>,
    /// The test items that lie in no other, each whole.
    pub outermost: Vec<TestItem<'a>>,
    /// The tokens of everything else.
    pub code: Vec<&'a str>,
}

impl<'a> RustFile<'a> {
    pub fn of(text: &'a str) -> Self {
        let Some(tree) = parse("lib.rs", text) else {
            // Any change to it may be to a test, and may be to code.
            let whole = TestItem { module: Vec::new(), tokens: vec![text], range: 0..text.len() };
            return Self { tests: vec![whole], outermost: Vec::new(), code: vec![text] };
        };
        let mut file = Self::default();
        file.divide(&Tokens::of(&tree), &parts(&tree), &[], false);
        file
    }

    /// How often the code holds these tokens in a row.
    pub fn count(&self, tokens: &[&str]) -> usize {
        self.code.windows(tokens.len()).filter(|window| *window == tokens).count()
    }

    fn divide(
        &mut self,
        all: &Tokens<'a>,
        mut rest: &[Node<'_, 'a>],
        module: &[&'a str],
        in_tests: bool,
    ) {
        let item_of = |parts: &[Node]| {
            let range = parts[0].range().start..parts[parts.len() - 1].range().end;
            TestItem { module: module.to_vec(), tokens: all.within(&range).to_vec(), range }
        };
        let mut under_test = in_tests;
        while !rest.is_empty() {
            let parts;
            let length = item_length(rest);
            (parts, rest) = rest.split_at(length.unwrap_or(rest.len()));
            let item = item_of(parts);
            let for_tests = under_test || is_for_tests(&item.tokens);
            // An inner attribute holds for all that follows it.
            under_test |=
                attributes(&item.tokens).next().is_some_and(is_cfg_test) && item.tokens[1] == "!";
            let body = module_body(parts).filter(|_| length.is_some() && module.len() < MAX_DEPTH);
            let own = item_of(&parts[..body.map_or(parts.len(), |open| open + 1)]);
            if !for_tests {
                self.code.extend(&own.tokens);
            } else if !in_tests {
                self.outermost.push(item);
            }
            // An item that never ends may have swallowed tests.
            if for_tests || (length.is_none() && own.tokens.contains(&"test")) {
                self.tests.push(own);
            }
            if let Some(open) = body {
                let inner = [module, &[parts[open - 1].text()]].concat();
                self.divide(all, &parts[open + 1..parts.len() - 1], &inner, for_tests);
            }
        }
    }
}

/// The file's attributes and items in a row. Modules are taken apart, and so is whatever has a
/// syntax error, since the parser's guess at its shape cannot be trusted.
fn parts<'a, 't>(tree: &'a Tree<'t>) -> Vec<Node<'a, 't>> {
    outermost(tree, |node| {
        let is_open = node.has_error() || matches!(node.kind(), "mod_item" | "declaration_list");
        !is_open || node.children().next().is_none()
    })
    .into_iter()
    .filter(|node| !node.is_comment() && !node.range().is_empty())
    .collect()
}

/// The `wanted` nodes that lie in no other such node.
fn outermost<'a, 't>(tree: &'a Tree<'t>, wanted: fn(Node) -> bool) -> Vec<Node<'a, 't>> {
    let mut found: Vec<Node> = Vec::new();
    for node in tree.root().descendants().skip(1) {
        if found.last().is_none_or(|last| last.range().end <= node.range().start) && wanted(node) {
            found.push(node);
        }
    }
    found
}

/// The index of the brace that opens an inline module.
fn module_body(parts: &[Node]) -> Option<usize> {
    let open = parts.iter().position(|part| part.text() == "{")?;
    let is_module = open >= 2 && parts[open - 2].text() == "mod";
    (is_module && parts[parts.len() - 1].text() == "}").then_some(open)
}

/// How many parts the first item has. Brackets pair up in any Rust, also in one that is newer than
/// the grammar.
fn item_length(parts: &[Node]) -> Option<usize> {
    let mut depth = 0_usize;
    for (index, part) in parts.iter().map(|part| part.text()).enumerate() {
        match part {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let goes_on = parts.get(index + 1).is_some_and(|next| next.text() == ";");
        if depth == 0 && part.ends_with([';', '}']) && !goes_on {
            return Some(index + 1);
        }
    }
    None
}

/// What is between the brackets of an item's first attribute, and what follows it.
fn split_attribute<'t, 'a>(item: &'t [&'a str]) -> Option<(&'t [&'a str], &'t [&'a str])> {
    let (["#", "[", rest @ ..] | ["#", "!", "[", rest @ ..]) = item else { return None };
    let mut depth = 1_usize;
    let close = rest.iter().position(|&token| {
        depth = depth + usize::from(token == "[") - usize::from(token == "]");
        depth == 0
    })?;
    Some((&rest[..close], &rest[close + 1..]))
}

fn attributes<'t, 'a>(item: &'t [&'a str]) -> impl Iterator<Item = &'t [&'a str]> {
    let all = std::iter::successors(split_attribute(item), |(_, rest)| split_attribute(rest));
    all.map(|(attribute, _)| attribute)
}

fn without_attributes<'t, 'a>(mut item: &'t [&'a str]) -> &'t [&'a str] {
    while let Some((_, rest)) = split_attribute(item) {
        item = rest;
    }
    item
}

fn is_for_tests(item: &[&str]) -> bool {
    attributes(item).any(|attribute| marks_test(attribute) || is_cfg_test(attribute))
}

/// `test`, `tokio::test(…)` and the like.
fn marks_test(attribute: &[&str]) -> bool {
    let path = attribute.split(|&token| token == "(").next().unwrap_or(attribute);
    matches!(path.last(), Some(&("test" | "rstest" | "test_case" | "quickcheck")))
}

/// `cfg(test)` and `cfg(all(test, …))`, but not `cfg(any(test, …))`, which is code too.
fn is_cfg_test(attribute: &[&str]) -> bool {
    match attribute {
        ["cfg", "(", "test", ")"] => true,
        ["cfg", "(", "all", rest @ ..] => {
            rest.contains(&"test") && !rest.windows(3).any(|three| three == ["not", "(", "test"])
        }
        _ => false,
    }
}

/// Words, literals and single marks, without comments and the trailing commas that rustfmt adds.
///
/// The tree's own leaves would not do: they leave out some marks of a macro, and join others
/// differently inside one.
struct Tokens<'a> {
    text: &'a str,
    list: Vec<&'a str>,
}

impl<'a> Tokens<'a> {
    fn of(tree: &Tree<'a>) -> Self {
        let is_opaque = |node: Node| {
            node.is_comment()
                || matches!(
                    node.kind(),
                    "string_literal" | "raw_string_literal" | "char_literal" | "\""
                )
        };
        let (text, mut done) = (tree.text(), 0);
        let mut tokens = Self { text, list: Vec::new() };
        for node in outermost(tree, is_opaque) {
            let Range { start, mut end } = node.range();
            if node.kind() == "\"" {
                // After an error the parser can miss a string, and take its `//` for a comment.
                end = text[start..].find(['\r', '\n']).map_or(text.len(), |length| start + length);
            }
            tokens.add_code(text.get(done..start).unwrap_or_default());
            tokens.list.extend(text.get(start.max(done)..end).filter(|_| !node.is_comment()));
            done = done.max(end);
        }
        tokens.add_code(&text[done..]);
        tokens
    }

    fn add_code(&mut self, mut code: &'a str) {
        while let Some(first) = code.chars().next() {
            let word = code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len());
            let token;
            (token, code) = code.split_at(word.max(first.len_utf8()));
            if matches!(token, ")" | "]" | "}") && self.list.last() == Some(&",") {
                self.list.pop();
            }
            if !first.is_whitespace() && first != '\u{feff}' {
                self.list.push(token);
            }
        }
    }

    fn within(&self, range: &Range<usize>) -> &[&'a str] {
        let before = |at| self.list.partition_point(|token| range_in(self.text, token).start < at);
        &self.list[before(range.start)..before(range.end)]
    }
}
