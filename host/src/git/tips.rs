//! Where branches are, for the user to read. That takes no grant, process or runtime.

use git2::Oid;

use super::Location;
use super::session::found;
use crate::Result;

pub struct Tips(git2::Repository);

impl Tips {
    pub fn open(location: &Location) -> Result<Self> {
        Ok(Self(git2::Repository::open(&location.common_dir)?))
    }

    /// The commit that a local branch is at, if it exists.
    pub fn of(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.find(branch)?.map(|tip| tip.to_string()))
    }

    /// Whether `branch` exists and holds `commit`, which git may have pruned.
    pub fn holds(&self, branch: &str, commit: &str) -> Result<bool> {
        let (Some(tip), Ok(commit)) = (self.find(branch)?, Oid::from_str(commit)) else {
            return Ok(false);
        };
        Ok(tip == commit
            || found(self.0.find_commit(commit))?.is_some()
                && self.0.graph_descendant_of(tip, commit)?)
    }

    fn find(&self, branch: &str) -> Result<Option<Oid>> {
        found(self.0.refname_to_id(&format!("refs/heads/{branch}")))
    }
}
