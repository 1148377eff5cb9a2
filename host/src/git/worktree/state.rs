//! What the host stores about a worktree, in its git directory.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::card_files::CardFiles;
use super::setup::SetupOutput;
use crate::contract::ids::CommitId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorktreeKind {
    Run,
    Ticket,
    #[default]
    Pooled,
}

#[derive(Default, Serialize, Deserialize)]
pub struct WorktreeState {
    #[serde(rename = "purpose")]
    pub kind: WorktreeKind,
    /// The commit that the files last matched. What differs from it is someone's work.
    pub commit: CommitId,
    /// False while the files are being replaced: then none of them is work.
    pub settled: bool,
    /// The folder had another path when its build output was made.
    pub moved: bool,
    /// The index has taken other attributes than those by which the files were written.
    #[serde(default)]
    pub attributes_changed: bool,
    pub prepared: Option<SetupOutput>,
    /// What the cards that are worked here name.
    #[serde(default)]
    pub named: CardFiles,
    /// While it is set, these files stay out of git's objects, as do new ones that are not `named`.
    #[serde(default)]
    pub withheld: Option<Vec<PathBuf>>,
    /// The commit whose files are being written, before the run branch moves there.
    #[serde(default)]
    pub arriving: Option<CommitId>,
    /// Names its package caches. It outlasts a rename, because builds hold their path.
    pub(super) layer: Option<String>,
}
