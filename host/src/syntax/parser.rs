//! Tree-sitter and its grammars. The gates' own tests compile this file too, so it stands alone.

use tree_sitter::Parser;

/// Each grammar's name, and the endings of its files.
const LANGUAGES: [Language; 10] = [
    Language("cpp", &["c", "cc", "cpp", "cxx", "h", "hh", "hpp"], || {
        tree_sitter_cpp::LANGUAGE.into()
    }),
    Language("go", &["go"], || tree_sitter_go::LANGUAGE.into()),
    Language("java", &["java"], || tree_sitter_java::LANGUAGE.into()),
    Language("javascript", &["js", "cjs", "mjs", "jsx"], || {
        tree_sitter_javascript::LANGUAGE.into()
    }),
    Language("kotlin", &["kt", "kts"], || tree_sitter_kotlin_ng::LANGUAGE.into()),
    Language("python", &["py"], || tree_sitter_python::LANGUAGE.into()),
    Language("ruby", &["rb"], || tree_sitter_ruby::LANGUAGE.into()),
    Language("rust", &["rs"], || tree_sitter_rust::LANGUAGE.into()),
    Language("tsx", &["tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into()),
    Language("typescript", &["ts", "cts", "mts"], || {
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()
    }),
];

#[derive(Clone, Copy)]
pub struct Language(&'static str, &'static [&'static str], fn() -> tree_sitter::Language);

pub struct Tree(tree_sitter::Tree);

pub struct Node {
    pub kind: String,
    pub field: Option<String>,
    pub named: bool,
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

    pub fn parse(self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&self.2()).ok()?;
        parser.parse(text, None).map(Tree)
    }
}

impl Tree {
    /// In the order of the text, each before its children.
    pub fn nodes(&self) -> Vec<Node> {
        let (mut cursor, mut nodes, mut parents) = (self.0.walk(), Vec::new(), Vec::new());
        loop {
            let node = cursor.node();
            nodes.push(Node {
                kind: node.kind().to_owned(),
                field: cursor.field_name().map(str::to_owned),
                named: node.is_named(),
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
}
