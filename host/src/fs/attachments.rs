//! Files that come with a phase's prompt, in a folder of their own outside every worktree.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::files::Files;
use crate::{Error, Result, sandbox};

/// The folder is removed when this is dropped.
pub struct Attachments {
    folder: TempDir,
    paths: Vec<PathBuf>,
}

impl Attachments {
    /// Writes each text under its name. What can be written here, a worker can also read.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, String)>) -> Result<Self> {
        let folder = sandbox::private_folder()?;
        let writer = Files::open(folder.path(), None)?;
        let mut paths = Vec::new();
        for (name, text) in files {
            if name.is_empty() || name.starts_with('.') || !name.chars().all(is_plain) {
                return Err(Error::Invalid(format!(
                    "`{name}` cannot name an attachment; use letters, digits, `-`, `_` and an \
                     extension"
                )));
            }
            writer.create(name, text.as_bytes())?;
            paths.push(folder.path().join(name));
        }
        Ok(Self { folder, paths })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Absolute, in the order in which the files were given.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_' | '.')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fs::Worktree;
    use crate::policy::Role;

    #[test]
    fn a_name_is_plain_and_used_once() {
        let attach = |names: &[&str]| Attachments::new(names.iter().map(|&name| (name, "".into())));
        for name in ["", "..", "../a", "/a", "a/b", "a\nb"] {
            assert!(matches!(attach(&[name]), Err(Error::Invalid(_))), "{name}");
        }
        assert!(matches!(attach(&["a.md", "a.md"]), Err(Error::Conflict(_))));
    }

    #[tokio::test]
    async fn a_worktree_reads_its_attachments_and_nothing_beside_them() {
        let [own, other] =
            ["own", "other"].map(|text| Attachments::new([("a", text.into())]).unwrap());
        let root = tempfile::tempdir().unwrap();
        let worktree =
            Worktree::folder(root.path(), None, Role::Worker.into()).with_attachments(&own);
        let path = own.paths()[0].to_str().unwrap();
        let file = worktree.read(path).await.unwrap();
        assert_eq!(file.content, b"own");
        assert!(matches!(worktree.edit(path, &file.revision, vec![]).await, Err(Error::Denied(_))));

        let around = own.folder().join("..").join(other.folder().file_name().unwrap()).join("a");
        for path in [&other.paths()[0], &around] {
            assert!(matches!(worktree.read(path.to_str().unwrap()).await, Err(Error::Denied(_))));
        }
    }
}
