//! Roles, rights, and grants that only narrow.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Defines an enum whose cases have one spelling in TOML, WIT and messages.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident, $what:literal { $($(#[$doc:meta])* $case:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $case,)*
        }

        impl $name {
            /// Every case.
            pub const ALL: &[Self] = &[$(Self::$case),*];

            /// How it is spelt.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$case => $text,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                Self::ALL.iter().copied().find(|case| case.name() == text).ok_or_else(|| {
                    let known = [$($text),*].join(", ");
                    Error::Invalid(format!("`{text}` is not a {}; use one of {known}", $what))
                })
            }
        }
    };
}

named! {
    /// The part that a component plays. Each is a world in `wit/`.
    Role, "role" {
        /// Rounds, dispatch, landing, resume and finish.
        Orchestrator = "orchestrator",
        /// Design questions, cards and replans.
        Planner = "planner",
        /// One ticket's phases, attempts and gates.
        Lead = "lead",
        /// One verdict.
        Verifier = "verifier",
        /// A model's tool loop.
        Worker = "worker",
    }
}

named! {
    /// A kind of call that a task may make on the handles that it holds.
    Right, "right" {
        /// Read tickets and comments.
        KanbanRead = "kanban.read",
        /// Comment.
        KanbanComment = "kanban.comment",
        /// Add tickets and change their fields.
        KanbanWrite = "kanban.write",
        /// Read and write state documents.
        State = "state",
        /// Read files.
        FsRead = "fs.read",
        /// Write files.
        FsWrite = "fs.write",
        /// Run confined commands.
        Shell = "shell",
        /// Run set-up, which has the network.
        ShellNetwork = "shell.network",
        /// Read history.
        GitRead = "git.read",
        /// Take clean checkouts and make commits that no branch points at.
        GitCheckout = "git.checkout",
        /// Commit in a worktree, and reset it.
        GitCommit = "git.commit",
        /// Move the run's branches.
        GitBranch = "git.branch",
        /// Run an agent's phase.
        Agent = "agent",
        /// Call the model.
        Model = "model",
        /// Ask and notify the user.
        User = "user",
        /// Start tasks.
        Spawn = "spawn",
    }
}

impl Role {
    /// The rights that the role holds unless the policy says otherwise.
    pub(crate) fn default_rights(self) -> BTreeSet<Right> {
        use Right::*;
        let rights: &[Right] = match self {
            Self::Orchestrator => {
                return Right::ALL.iter().copied().filter(|&r| r != Model).collect();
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

    /// Whose grant it is.
    pub fn role(&self) -> Role {
        self.role
    }

    /// What it allows.
    pub fn rights(&self) -> &BTreeSet<Right> {
        &self.rights
    }

    /// Whether it allows `right`.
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
