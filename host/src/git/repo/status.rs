//! The state of the user's own checkout.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::location::Location;
use super::paths::items;
use super::program::Program;
use crate::Result;
use crate::contract::ids::{BranchName, CommitId};
use crate::fs::litter::is_litter;

/// What the user had checked out when a run was first started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The branch; `None` on a detached HEAD.
    pub branch: Option<BranchName>,
    /// Its commit; `None` in a repository that has none yet.
    pub commit: Option<CommitId>,
    /// Whether there were uncommitted changes.
    pub dirty: bool,
}

/// The state of the user's checkout, as `git status` gives it.
#[derive(Default)]
pub struct CheckoutStatus {
    pub branch: Option<BranchName>,
    pub commit: Option<CommitId>,
    pub changed: Vec<String>,
    pub untracked: Vec<String>,
}

impl CheckoutStatus {
    /// All paths that differ from `HEAD`, sorted, litter aside.
    pub fn paths(self, top: &Path) -> Vec<String> {
        let is_work = |path: &String| {
            let mut parts = Path::new(path).ancestors().filter(|part| part.parent().is_some());
            !parts.any(|part| is_litter(top, part, part != Path::new(path)))
        };
        let untracked = self.untracked.into_iter().filter(is_work);
        untracked.chain(self.changed).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl From<CheckoutStatus> for Origin {
    fn from(CheckoutStatus { branch, commit, changed, untracked }: CheckoutStatus) -> Self {
        Self { branch, commit, dirty: !changed.is_empty() || !untracked.is_empty() }
    }
}

pub async fn read(location: &Location) -> Result<CheckoutStatus> {
    let words = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames \
                 --untracked-files=all --ignore-submodules=dirty";
    let output = Program::git(location).words(words).run().await?;
    let mut status = CheckoutStatus::default();
    for line in items(&output).map(String::from_utf8_lossy) {
        let field = |number: usize| line.splitn(number + 1, ' ').nth(number).map(str::to_owned);
        match line.split(' ').take(2).collect::<Vec<_>>()[..] {
            ["#", "branch.oid"] => {
                status.commit = field(2).filter(|id| id != "(initial)").map(CommitId)
            }
            ["#", "branch.head"] => {
                status.branch = field(2).filter(|name| name != "(detached)").map(BranchName)
            }
            ["1", _] => status.changed.extend(field(8)),
            ["u", _] => status.changed.extend(field(10)),
            ["?", _] => status.untracked.extend(field(1)),
            _ => {}
        }
    }
    Ok(status)
}
