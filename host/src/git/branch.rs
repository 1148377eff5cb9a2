//! The run's own branches: `deepwork/<slug>` and `deepwork/<slug>-*`.

use super::Repository;
use super::refs::BranchName;
use super::session::Session;
use super::slot::{Purpose, Slot};
use crate::fs::Worktree;
use crate::policy::Right;
use crate::{Error, Result};

/// A slug and a suffix of this length still make a file name.
const PART_LIMIT: usize = 100;

/// The authority over all of a run's branches.
#[derive(Clone)]
pub struct RunBranches {
    pub(super) repository: Repository,
    pub(super) name: BranchName,
}

/// The authority over one of a run's branches.
#[derive(Clone)]
pub struct Branch {
    repository: Repository,
    name: BranchName,
    purpose: Purpose,
}

/// A few of `words` in kebab-case ASCII, and six random hexadecimal digits.
pub fn fresh_slug(words: &str) -> Result<String> {
    let unique = getrandom::u32().map_err(anyhow::Error::new)? >> 8;
    Ok(format!("{}-{unique:06x}", stem(words)))
}

/// The name of the branch of the run with this slug.
pub fn run_branch_name(slug: &str) -> String {
    BranchName::new(slug).to_string()
}

fn stem(words: &str) -> String {
    let words = words.split(|letter: char| !letter.is_alphanumeric());
    // Half of a word with an accent would read worse than none of it.
    let words = words.filter(|word| (1..=20).contains(&word.len()) && word.is_ascii());
    let words = words.skip_while(|word| word.starts_with(|letter: char| letter.is_ascii_digit()));
    let stem = words.take(4).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if stem.is_empty() { "run".into() } else { stem }
}

impl RunBranches {
    /// The branches of the run that [`fresh_slug`] named.
    pub fn new(repository: &Repository, slug: &str) -> Result<Self> {
        repository.grant.require(Right::GitBranch)?;
        Ok(Self { repository: repository.clone(), name: BranchName::new(checked(slug)?) })
    }

    /// The run branch, which need not exist.
    pub fn run(&self) -> Branch {
        self.branch(self.name.clone(), Purpose::Run)
    }

    /// The branch `<run branch>-<suffix>`, which need not exist.
    pub fn side(&self, suffix: &str) -> Result<Branch> {
        Ok(self.branch(self.name.side(checked(suffix)?), Purpose::Ticket))
    }

    /// The suffixes of the side branches that exist, sorted.
    pub async fn sides(&self) -> Result<Vec<String>> {
        let prefix = self.name.side("").reference();
        self.repository
            .with(Right::GitBranch, move |session| {
                let mut suffixes = Vec::new();
                for reference in session.repo.references_glob(&format!("{prefix}*"))? {
                    let name = super::history::text(reference?.name_bytes());
                    let suffix = name.strip_prefix(&prefix).and_then(|rest| checked(rest).ok());
                    suffixes.extend(suffix.map(str::to_owned));
                }
                suffixes.sort();
                Ok(suffixes)
            })
            .await
    }

    fn branch(&self, name: BranchName, purpose: Purpose) -> Branch {
        Branch { repository: self.repository.clone(), name, purpose }
    }
}

impl Branch {
    /// Such as `deepwork/add-a-slug-3f9a1c-kan-2`.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// Where it points now.
    pub async fn tip(&self) -> Result<String> {
        self.with(|session, name| Ok(session.tip(name)?.to_string())).await
    }

    /// Points it at `to` if it is still at `expected`. The run branch only moves forward, and
    /// the files of its worktree move with it.
    pub async fn move_to(&self, expected: Option<&str>, to: &str) -> Result<()> {
        let (expected, to, purpose) = (expected.map(str::to_owned), to.to_owned(), self.purpose);
        self.with(move |session, name| {
            let to = session.commit(&to)?.id();
            let expected = expected.map(|id| session.commit(&id)).transpose()?.map(|old| old.id());
            if let Some(old) = expected.filter(|_| purpose == Purpose::Run) {
                if !session.contains(to, old)? {
                    return Err(Error::Denied(format!("the run branch {name} only moves forward")));
                }
                if Slot::open(session.location(), name.leaf())?.is_some() {
                    let checkout = session.open_worktree(name, purpose)?;
                    return checkout.with(|slot| session.advance(slot, name, old, to));
                }
            }
            session.move_branch(name, expected, to)?;
            match session.shared.worktrees.of(name) {
                Some(checkout) => checkout.with(|slot| session.sync_index(slot, to)),
                None => Ok(()),
            }
        })
        .await
    }

    /// Its worktree under `.worktrees/`: as it was left, or else made now.
    pub async fn worktree(&self) -> Result<Worktree> {
        let purpose = self.purpose;
        let checkout = self.with(move |session, name| session.open_worktree(name, purpose)).await?;
        Ok(Worktree::managed(checkout, self.repository.location(), self.repository.grant.clone()))
    }

    /// Removes its worktree and keeps the branch. Uncommitted changes are committed first.
    pub async fn close(&self) -> Result<()> {
        let purpose = self.purpose;
        self.with(move |session, name| {
            session.close_worktree(name, purpose, |slot| {
                session.rescue(slot)?;
                session.keep_uncommittable(slot)
            })
        })
        .await
    }

    /// Removes a ticket's branch and its worktree.
    pub async fn delete(&self) -> Result<()> {
        if self.purpose == Purpose::Run {
            let message = "the run branch goes only when the user chooses to merge or discard it";
            return Err(Error::Denied(message.into()));
        }
        self.destroy().await
    }

    pub(super) async fn destroy(&self) -> Result<()> {
        let purpose = self.purpose;
        self.with(move |session, name| {
            session.close_worktree(name, purpose, |_| Ok(()))?;
            session.delete_branch(name)
        })
        .await
    }

    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Session, &BranchName) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let name = self.name.clone();
        self.repository.with(Right::GitBranch, move |session| work(session, &name)).await
    }
}

fn checked(part: &str) -> Result<&str> {
    let is_plain = part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if is_plain && (1..=PART_LIMIT).contains(&part.len()) {
        return Ok(part);
    }
    Err(Error::Invalid(format!(
        "`{part}` cannot be part of a branch's name; use up to {PART_LIMIT} lower-case letters, \
         digits and dashes"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_keeps_the_first_plain_words() {
        assert_eq!(stem("Add a slug() function, please"), "add-a-slug-function");
        assert_eq!(stem("--force ../HEAD.lock"), "force-head-lock");
        assert_eq!(stem("3 cafés for Zoe"), "for-zoe");
        assert_eq!(stem("🎉 修复"), "run");
    }

    proptest::proptest! {
        #[test]
        fn any_words_make_a_valid_branch(words in ".{0,400}") {
            let slug = fresh_slug(&words).unwrap();
            assert!(git2::Reference::is_valid_name(&BranchName::new(checked(&slug).unwrap()).reference()));
            assert!(slug.split('-').all(|word| !word.is_empty()));
        }
    }
}
