//! A replacement of some bytes in a changed file.

use std::ops::Range;

use crate::Change;
use crate::syntax::tree::Node;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The index of its file among the changes.
    pub(super) file: usize,
    pub(super) range: Range<usize>,
    pub(super) text: String,
}

impl Edit {
    pub(super) fn replace(node: Node, text: impl Into<String>) -> Self {
        Self { file: 0, range: node.range(), text: text.into() }
    }

    pub(super) fn insert(at: usize, text: impl Into<String>) -> Self {
        Self { file: 0, range: at..at, text: text.into() }
    }

    pub(super) fn in_file(self, file: usize) -> Self {
        Self { file, ..self }
    }
}

/// The path and the text of each file that is edited. An edit within another is left out.
pub fn apply(edits: &[Edit], changes: &[Change]) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        let (old, mut text, mut done) = (change.new_text(), String::new(), 0);
        let mut left = Vec::from_iter(edits.iter().filter(|edit| edit.file == index));
        while let Some(first) = left.iter().min_by_key(|edit| edit.range.start).copied() {
            text.extend([&old[done..first.range.start], &first.text]);
            done = first.range.end;
            left.retain(|edit| *edit != first && edit.range.start >= done);
        }
        if done > 0 || !text.is_empty() {
            files.push((change.path.clone(), text + &old[done..]));
        }
    }
    files
}
