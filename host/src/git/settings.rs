//! The user's git configuration, as the `git` program reads it.

use std::collections::BTreeMap;

use git2::Signature;

use super::Location;
use super::program::{FILTER_PREFIX, Program, items};
use crate::{Error, Result};

pub(super) struct Settings {
    /// The last value of each key.
    values: BTreeMap<String, String>,
    author: Option<Person>,
    committer: Option<Person>,
}

/// One of the commands of a filter driver.
pub(super) struct Filter<'a> {
    key: &'a str,
    pub name: &'a str,
    pub command: &'a str,
}

impl Settings {
    pub async fn load(location: &Location) -> Result<Self> {
        let (listing, author, committer) = tokio::join!(
            Program::git(location).words("config -z --show-scope --list").run(),
            Person::named_by(location, "GIT_AUTHOR_IDENT"),
            Person::named_by(location, "GIT_COMMITTER_IDENT"),
        );
        let listing = listing.map_err(|error| Error::Unavailable(error.to_string()))?;
        let items: Vec<_> = items(&listing).map(String::from_utf8_lossy).collect();
        let mut values = BTreeMap::new();
        for [scope, setting] in items.as_chunks().0 {
            let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
            // The host switches hooks off for its own calls, this one included.
            if !(scope == "command" && value == "/dev/null") {
                values.insert(key.to_owned(), value.to_owned());
            }
        }
        Ok(Self { values, author, committer })
    }

    /// A value, by a key whose section and name are in lower case.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn signs_commits(&self) -> bool {
        let value = self.get("commit.gpgsign");
        value.is_some_and(|value| git2::Config::parse_bool(value).unwrap_or(false))
    }

    pub fn remotes(&self) -> impl Iterator<Item = &str> {
        self.values.keys().filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".url"))
    }

    pub fn filters(&self) -> impl Iterator<Item = Filter<'_>> {
        self.values.iter().filter_map(|(key, command)| {
            let (name, step) = key.strip_prefix("filter.")?.rsplit_once('.')?;
            let is_command = matches!(step, "clean" | "smudge" | "process") && !command.is_empty();
            is_command.then_some(Filter { key, name, command })
        })
    }

    pub fn author(&self) -> Result<Signature<'static>> {
        Person::now(self.author.as_ref())
    }

    pub fn committer(&self) -> Result<Signature<'static>> {
        Person::now(self.committer.as_ref())
    }
}

impl Filter<'_> {
    /// The setting that runs this filter in the user's checkout. In a worktree, a script
    /// that it names or a module that it imports would be an agent's.
    pub fn outside_worktree(&self) -> String {
        format!("{}={FILTER_PREFIX}{}", self.key, self.command)
    }
}

struct Person {
    name: String,
    email: String,
}

impl Person {
    async fn named_by(location: &Location, variable: &str) -> Option<Self> {
        let line = Program::git(location).words("var").args([variable]).text().await.ok()?;
        let (name, rest) = line.split_once(" <")?;
        Some(Self { name: name.to_owned(), email: rest.split_once('>')?.0.to_owned() })
    }

    fn now(person: Option<&Self>) -> Result<Signature<'static>> {
        person.and_then(|Self { name, email }| Signature::now(name, email).ok()).ok_or_else(|| {
            Error::Unavailable(
                "git has no identity to commit with; set one with `git config --global user.name \
                 NAME` and `git config --global user.email ADDRESS`"
                    .into(),
            )
        })
    }
}
