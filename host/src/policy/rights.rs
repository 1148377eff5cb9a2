//! Roles, rights, and grants that only narrow. [`Grant::require`] is the check of a right.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::{Error, Result};

/// The part that a component plays. Each is a world in `wit/`.
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, VariantArray)]
#[non_exhaustive]
pub enum Role {
    /// Rounds, dispatch, landing, resume and finish.
    Orchestrator,
    /// Design questions, cards and replans.
    Planner,
    /// One ticket's phases, attempts and gates.
    Lead,
    /// One verdict.
    Verifier,
    /// A model's tool loop.
    Worker,
}

/// A kind of call that a task may make on the handles that it holds.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, VariantArray)]
pub enum Right {
    /// Read tickets and comments.
    #[serde(rename = "kanban.read")]
    KanbanRead,
    /// Comment.
    #[serde(rename = "kanban.comment")]
    KanbanComment,
    /// Add tickets and change their fields.
    #[serde(rename = "kanban.write")]
    KanbanWrite,
    /// Read and write state documents.
    State,
    /// Read files.
    #[serde(rename = "fs.read")]
    FsRead,
    /// Write files.
    #[serde(rename = "fs.write")]
    FsWrite,
    /// Run confined commands.
    Shell,
    /// Run set-up, which has the network.
    #[serde(rename = "shell.network")]
    ShellNetwork,
    /// Read history.
    #[serde(rename = "git.read")]
    GitRead,
    /// Take clean checkouts and make commits that no branch points at.
    #[serde(rename = "git.checkout")]
    GitCheckout,
    /// Commit in a worktree, and reset it.
    #[serde(rename = "git.commit")]
    GitCommit,
    /// Move the run's branches.
    #[serde(rename = "git.branch")]
    GitBranch,
    /// Run an agent's phase.
    Agent,
    /// Call the model.
    Model,
    /// Ask and notify the user.
    User,
    /// Start tasks.
    Spawn,
}

impl fmt::Display for Right {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Right {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        by_name(text, "right")
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        by_name(text, "role")
    }
}

fn by_name<T: VariantArray + Copy + fmt::Display>(text: &str, what: &str) -> Result<T> {
    T::VARIANTS.iter().copied().find(|case| case.to_string() == text).ok_or_else(|| {
        let known = Vec::from_iter(T::VARIANTS.iter().map(T::to_string)).join(", ");
        Error::Invalid(format!("`{text}` is not a {what}; use one of {known}"))
    })
}

impl Role {
    /// Every role.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// How it is spelt.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The rights that the role holds unless the policy says otherwise.
    pub(crate) fn default_rights(self) -> BTreeSet<Right> {
        use Right::*;
        let rights: &[Right] = match self {
            Self::Orchestrator => {
                return Right::VARIANTS.iter().copied().filter(|&r| r != Model).collect();
            }
            Self::Planner => &[KanbanRead, KanbanComment, FsRead, GitRead, Agent],
            Self::Lead => &[
                KanbanRead,
                KanbanComment,
                State,
                FsRead,
                FsWrite,
                Shell,
                ShellNetwork,
                GitRead,
                GitCheckout,
                GitCommit,
                Agent,
                Spawn,
            ],
            Self::Verifier => &[KanbanRead, KanbanComment, FsRead, Shell, GitRead, Agent],
            Self::Worker => &[FsRead, FsWrite, Shell, GitRead, Model],
        };
        rights.iter().copied().collect()
    }
}

/// The rights that one task holds. Every capability handle carries its holder's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    role: Role,
    rights: BTreeSet<Right>,
}

impl Grant {
    /// A grant that descends from no other: the host's to make.
    pub fn new(role: Role, rights: BTreeSet<Right>) -> Self {
        Self { role, rights }
    }

    pub fn role(&self) -> Role {
        self.role
    }

    pub fn rights(&self) -> &BTreeSet<Right> {
        &self.rights
    }

    pub fn allows(&self, right: Right) -> bool {
        self.rights.contains(&right)
    }

    /// Denies the call unless it allows `right`, naming the policy line that would.
    pub fn require(&self, right: Right) -> Result<()> {
        if self.allows(right) {
            return Ok(());
        }
        let role = self.role;
        Err(Error::Denied(format!(
            "the {role} lacks the right `{right}`; to allow it, add \"{right}\" to `rights` \
             under [{role}] in the policy"
        )))
    }

    /// A child's grant: what its role may hold, this grant holds, and `wanted` asks for.
    pub fn delegate(&self, ceiling: &Self, wanted: Option<&BTreeSet<Right>>) -> Result<Self> {
        for &right in wanted.into_iter().flatten() {
            self.require(right)?;
            ceiling.require(right)?;
        }
        let rights = wanted.unwrap_or(&ceiling.rights) & &self.rights;
        Ok(Self { role: ceiling.role, rights })
    }
}

impl From<Role> for Grant {
    fn from(role: Role) -> Self {
        Self::new(role, role.default_rights())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_holds_no_more_than_its_parent_or_its_role() {
        let parent = Grant::new(Role::Lead, [Right::FsRead, Right::FsWrite].into());
        let verifier = Grant::from(Role::Verifier);
        assert_eq!(parent.delegate(&verifier, None).unwrap().rights, [Right::FsRead].into());
        for right in [Right::Shell, Right::FsWrite] {
            let denial = parent.delegate(&verifier, Some(&[right].into())).unwrap_err();
            assert!(denial.to_string().contains(&format!("add \"{right}\" to `rights`")));
        }
    }
}
