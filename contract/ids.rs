//! The names of tickets, commits and branches, each a type of its own.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;

/// A ticket's key, such as `KAN-7`. It is read in any letter case.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline, extend("examples" = ["KAN-7"]))]
pub struct Key(pub(crate) u32);

impl Key {
    /// The number after `KAN-`.
    pub fn number(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("KAN-{}", self.0))
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let upper = text.trim().to_ascii_uppercase();
        let number = upper.strip_prefix("KAN-").and_then(|digits| digits.parse().ok());
        number.map(Self).ok_or_else(|| {
            Error::Invalid(format!("`{text}` is not a ticket key; they look like KAN-7"))
        })
    }
}

impl TryFrom<String> for Key {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.to_string()
    }
}

/// Each reads as a `&str`, which is what WIT takes. No `&str` reads as one of them.
macro_rules! git_names {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub struct $name(pub String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self)
            }
        }
    )*};
}

git_names! {
    /// A commit's full id.
    CommitId;
    /// A branch's name, without `refs/heads/`.
    BranchName;
}

impl CommitId {
    /// As much of it as people are shown.
    pub fn short(&self) -> &str {
        self.get(..12).unwrap_or(self)
    }
}
