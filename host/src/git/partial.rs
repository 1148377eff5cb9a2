//! The blobs that a partial clone lacks. libgit2 cannot fetch them.

use git2::Oid;

use super::session::Session;
use super::trees::{Edit, is_submodule};
use crate::Result;

impl Session<'_> {
    pub fn lacking_blobs(&self, edits: &[Edit]) -> Result<Vec<Oid>> {
        let objects = self.repo.odb()?;
        let leaves = edits.iter().filter_map(|(_, leaf)| *leaf);
        let blobs = leaves.filter(|&leaf| !is_submodule(leaf));
        Ok(blobs.map(|(id, _)| id).filter(|&id| !objects.exists(id)).collect())
    }

    /// Has git fetch those of `blobs` that are not here.
    pub fn fetch(&self, blobs: impl IntoIterator<Item = Oid>) -> Result<()> {
        let objects = self.repo.odb()?;
        let lacking = blobs.into_iter().filter(|&id| !objects.exists(id));
        let lines: String = lacking.map(|id| format!("{id}\n")).collect();
        if !lines.is_empty() {
            self.git().words("cat-file --batch-check").input(lines).wait()?;
        }
        Ok(())
    }
}
