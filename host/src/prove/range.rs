//! The commits to prove, and the one that says how.

use std::collections::BTreeSet;

use crate::contract::ids::CommitId;
use crate::git::Repository;
use crate::{Error, Result};

pub struct Range {
    /// Where the commands come from: `BASE`, or a single commit's first parent if it has one.
    pub base: Option<CommitId>,
    /// Whether the user named the base. A single commit's parent may be a stranger's work too, so
    /// it must not fill the caches that later runs start from.
    pub trusted: bool,
    /// Oldest first.
    pub commits: Vec<CommitId>,
}

impl Range {
    /// Reads `BASE..BRANCH`, where a side that is left out is `HEAD`, or one commit.
    pub async fn resolve(repository: &Repository, text: &str) -> Result<Self> {
        let Some((base, head)) = text.split_once("..") else {
            let commit = repository.resolve(text).await?;
            let base = repository.parents(&commit).await?.into_iter().next();
            return Ok(Self { base, trusted: false, commits: vec![commit] });
        };
        if head.starts_with('.') {
            return Err(Error::Invalid(format!("a range has two dots; write `{base}.{head}`")));
        }
        let resolve = async |name: &str| {
            repository.resolve(if name.is_empty() { "HEAD" } else { name }).await
        };
        let base = resolve(base).await?;
        let commits = repository.log(&base, &resolve(head).await?).await?;
        if commits.is_empty() {
            return Err(Error::Invalid(format!(
                "`{text}` holds no commit; write the range as BASE..BRANCH, as in main..HEAD"
            )));
        }
        Ok(Self { base: Some(base), trusted: true, commits })
    }

    /// The commits that it is built on: the base or, if that has moved on, its ancestors.
    pub async fn forks(&self, repository: &Repository) -> Result<BTreeSet<CommitId>> {
        let mut forks = BTreeSet::new();
        for commit in &self.commits {
            forks.extend(repository.parents(commit).await?);
        }
        for commit in &self.commits {
            forks.remove(commit);
        }
        Ok(forks)
    }
}
