//! A parsed text.

use std::sync::Arc;

use super::effort::Effort;
use super::parser::{self, LANGUAGES, Language, MAX_TEXT_BYTES, Node};
use super::query::{self, Match};
use crate::{Error, Result};

const MAX_NODES: usize = 1_000_000;
/// About what tree-sitter keeps for a node, with the hidden nodes above it.
const NODE_BYTES: usize = 200;

#[derive(Clone)]
pub struct Tree {
    text: Arc<str>,
    parsed: tree_sitter::Tree,
}

impl Tree {
    pub fn parse(language: &str, text: &str, effort: &Effort) -> Result<Self> {
        let language = Language::named(language).ok_or_else(|| {
            let known = LANGUAGES.map(Language::name).join(", ");
            Error::Invalid(format!("there is no grammar for `{language:.40}`; use one of {known}"))
        })?;
        let parsed = language.parse(text, &|| effort.progress());
        effort.check()?;
        match parsed.filter(|parsed| parsed.root_node().descendant_count() <= MAX_NODES) {
            Some(parsed) => Ok(Self { text: text.into(), parsed }),
            None => Err(Error::Limit(format!(
                "the text is too large to parse; the most is {} MB and {MAX_NODES} nodes",
                MAX_TEXT_BYTES >> 20
            ))),
        }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.parsed.root_node().descendant_count() * NODE_BYTES
    }

    pub fn has_error(&self) -> bool {
        self.parsed.root_node().has_error()
    }

    pub fn nodes(&self) -> Vec<Node> {
        parser::nodes(&self.parsed)
    }

    pub fn query(&self, source: &str, effort: &Effort) -> Result<Vec<Match>> {
        query::run(source, &self.parsed, &self.text, effort)
    }
}
