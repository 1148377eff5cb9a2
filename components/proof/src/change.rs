//! A file that differs between two commits.

use crate::patch::{self, Hunk};

/// A file's content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub id: String,
    /// `None` if it is binary or too large to read.
    pub text: Option<String>,
}

/// A file before and after. It does not exist on a side that is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl Change {
    #[cfg(test)]
    pub(crate) fn edit(path: &str, old: &str, new: &str) -> Self {
        let blob = |text: &str| Some(Blob { id: text.into(), text: Some(text.into()) });
        Self { path: path.into(), old: blob(old), new: blob(new) }
    }

    /// The text before, which is empty if there was none.
    pub fn old_text(&self) -> &str {
        text(self.old.as_ref())
    }

    /// The text after, which is empty if there is none.
    pub fn new_text(&self) -> &str {
        text(self.new.as_ref())
    }

    /// Whether it still exists and is text on both sides.
    pub fn is_text(&self) -> bool {
        self.new.is_some() && self.old.iter().chain(&self.new).all(|blob| blob.text.is_some())
    }

    pub fn is_rust(&self) -> bool {
        self.path.ends_with(".rs")
    }

    pub fn hunks(&self) -> Vec<Hunk> {
        patch::diff(self.old_text(), self.new_text())
    }
}

fn text(blob: Option<&Blob>) -> &str {
    blob.and_then(|blob| blob.text.as_deref()).unwrap_or_default()
}
