//! Tree-sitter and its grammars. The gates' own tests compile this file too, so it stands alone.

use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser};

/// Bounds the memory that a parse takes while it runs.
pub const MAX_TEXT_BYTES: usize = 2 << 20;

/// Each grammar's name, and the endings of its files.
pub const LANGUAGES: [Language; 10] = [
    Language("cpp", &["c", "cc", "cpp", "cxx", "h", "hh", "hpp"], || {
        tree_sitter_cpp::LANGUAGE.into()
    }),
    Language("go", &["go"], || tree_sitter_go::LANGUAGE.into()),
    Language("java", &["java"], || tree_sitter_java::LANGUAGE.into()),
    Language("javascript", &["js", "cjs", "mjs", "jsx"], || {
        tree_sitter_javascript::LANGUAGE.into()
    }),
    Language("kotlin", &["kt", "kts"], || tree_sitter_kotlin_ng::LANGUAGE.into()),
    Language("python", &["py", "pyi"], || tree_sitter_python::LANGUAGE.into()),
    Language("ruby", &["rb"], || tree_sitter_ruby::LANGUAGE.into()),
    Language("rust", &["rs"], || tree_sitter_rust::LANGUAGE.into()),
    Language("tsx", &["tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into()),
    Language("typescript", &["ts", "cts", "mts"], || {
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()
    }),
];

#[derive(Clone, Copy)]
pub struct Language(&'static str, &'static [&'static str], fn() -> tree_sitter::Language);

pub struct Node {
    pub kind: String,
    pub field: Option<String>,
    pub named: bool,
    pub missing: bool,
    pub has_error: bool,
    pub parent: Option<u32>,
    pub start: u32,
    pub end: u32,
    pub line: u32,
}

impl Language {
    pub fn named(name: &str) -> Option<Self> {
        LANGUAGES.into_iter().find(|language| language.0 == name)
    }

    pub fn of(path: &str) -> Option<Self> {
        let (_, ending) = path.rsplit_once('.')?;
        LANGUAGES.into_iter().find(|language| language.1.contains(&ending))
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    /// `None` if the text is too long, or once `progress` breaks.
    pub fn parse(
        self,
        text: &str,
        progress: &dyn Fn() -> ControlFlow<()>,
    ) -> Option<tree_sitter::Tree> {
        if text.len() > MAX_TEXT_BYTES {
            return None;
        }
        let mut parser = Parser::new();
        parser.set_language(&self.2()).ok()?;
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        let mut progress = |_: &ParseState| progress();
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(&mut read, None, Some(options))
    }
}

/// In the order of the text, each before its children.
pub fn nodes(tree: &tree_sitter::Tree) -> Vec<Node> {
    let (mut cursor, mut nodes, mut parents) = (tree.walk(), Vec::new(), Vec::new());
    loop {
        let node = cursor.node();
        nodes.push(Node {
            kind: node.kind().to_owned(),
            field: cursor.field_name().map(str::to_owned),
            named: node.is_named(),
            missing: node.is_missing(),
            has_error: node.has_error() || node.is_error(),
            parent: parents.last().copied(),
            start: node.start_byte() as u32,
            end: node.end_byte() as u32,
            line: node.start_position().row as u32 + 1,
        });
        if cursor.goto_first_child() {
            parents.push(nodes.len() as u32 - 1);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return nodes;
            }
            parents.pop();
        }
    }
}
