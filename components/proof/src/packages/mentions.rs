//! What a package's own files say of the rest of the repository.
//!
//! A manifest is only one way to depend on a neighbour: a test may read `../schema`, and a script
//! may put it on the import path. Each way has to spell the neighbour's name somewhere. So any
//! mention counts, and a needless run is the price of a chance one.

use std::collections::BTreeSet;

use crate::file_kind::{FileKind, is_build};
use crate::paths::{join, parent, within};

#[derive(Default)]
pub struct Mentions {
    names: BTreeSet<String>,
    /// The folders that a path such as `../..` leads to.
    folders: BTreeSet<String>,
}

impl Mentions {
    /// Lock files and prose name much, and decide nothing.
    pub fn are_read_from(path: &str) -> bool {
        FileKind::of(path) != FileKind::Lock && !path.ends_with(".md")
    }

    pub fn add(&mut self, path: &str, text: &str) {
        let is_config = is_build(path);
        let mut rest = text;
        while let Some(start) = rest.find(is_in_name) {
            let (before, word) = (&text[..text.len() - rest.len() + start], &rest[start..]);
            let (word, after) = word.split_at(word.find(|c| !is_in_name(c)).unwrap_or(word.len()));
            let before = before.trim_end_matches('.');
            let is_path = before.ends_with(['/', '\\', '"', '\'']) || after.starts_with('/');
            if is_config
                || is_path
                || ["import ", "from ", "embed "].iter().any(|it| before.ends_with(it))
            {
                self.names.insert(fold(word));
            }
            rest = after;
        }
        for piece in text.split(|c: char| matches!(c, '"' | '\'') || (is_config && !is_in_path(c)))
        {
            let dots = piece.split('*').next().unwrap_or(piece);
            if dots.starts_with("..") && dots.split('/').all(|part| matches!(part, ".." | "")) {
                self.folders.insert(join(parent(path), dots));
            }
        }
    }

    /// Whether a file, a folder or a package of this name is mentioned.
    pub fn has_name(&self, name: &str) -> bool {
        let last = name.rsplit('/').next().unwrap_or(name);
        last.split(|c| !is_in_name(c))
            .find(|word| !word.is_empty())
            .is_some_and(|word| self.names.contains(&fold(word)))
    }

    /// Whether the path lies in a folder that is mentioned as a whole, from below.
    pub fn has_folder_of(&self, path: &str, own: &str) -> bool {
        self.folders.iter().any(|it| within(own, it).is_none() && within(it, path).is_some())
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

fn is_in_path(c: char) -> bool {
    is_in_name(c) || matches!(c, '.' | '/' | '*')
}

fn fold(word: &str) -> String {
    word.to_lowercase().replace('-', "_")
}
