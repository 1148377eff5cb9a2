//! The user's git configuration, as the `git` program reads it.

use std::collections::BTreeMap;

use git2::Signature;

use super::location::Location;
use super::paths::items;
use super::program::{FILTER_PREFIX, Program};
use crate::{Error, Result};

pub struct UserConfig {
    /// Each key and value from every file, in order.
    pub all: Vec<(String, String)>,
    /// The last value of each key.
    values: BTreeMap<String, String>,
    /// The name and event of each configured hook, in order, if this git knows of such hooks.
    hooks: Vec<(String, String)>,
    author: Option<Identity>,
    committer: Option<Identity>,
}

/// One of the commands of a filter driver.
pub struct Filter<'a> {
    key: &'a str,
    pub name: &'a str,
    pub command: &'a str,
}

impl UserConfig {
    pub async fn load(location: &Location) -> Result<Self> {
        let (listing, author, committer) = tokio::join!(
            // Without the host's own settings, which switch hooks off.
            Program::new("git", &location.top).words("config -z --list").run(),
            Identity::named_by(location, "GIT_AUTHOR_IDENT"),
            Identity::named_by(location, "GIT_COMMITTER_IDENT"),
        );
        let listing = listing.map_err(|error| Error::Unavailable(error.to_string()))?;
        let (mut all, mut hooks) = (Vec::new(), Vec::<(String, String)>::new());
        for setting in items(&listing).map(String::from_utf8_lossy) {
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            if let Some(name) = key.strip_prefix("hook.").and_then(|it| it.strip_suffix(".event")) {
                // An empty value clears the hook's events.
                hooks.retain(|(known, event)| {
                    known != name || !(value.is_empty() || event == value)
                });
                hooks.push((name.to_owned(), value.to_owned()));
            }
            all.push((key.to_owned(), value.to_owned()));
        }
        if !hooks.is_empty() && !runs_configured_hooks(location).await? {
            hooks.clear();
        }
        Ok(Self { values: all.iter().cloned().collect(), all, hooks, author, committer })
    }

    /// The name and command of each configured hook that git would run for `event`.
    pub fn hooks(&self, event: &str) -> impl Iterator<Item = (&str, &str)> {
        let is_on = |name: &str| self.switch(&format!("hook.{name}.enabled")).unwrap_or(true);
        let due =
            self.hooks.iter().filter(move |hook| hook.1 == event && is_on(&hook.0) && is_on(event));
        due.filter_map(|(name, _)| {
            Some((name.as_str(), self.get(&format!("hook.{name}.command"))?))
        })
    }

    pub fn hook_names(&self) -> impl Iterator<Item = &str> {
        self.hooks.iter().map(|(name, _)| name.as_str())
    }

    fn switch(&self, key: &str) -> Option<bool> {
        git2::Config::parse_bool(self.values.get(key)?).ok()
    }

    /// A value, by a key whose section and name are in lower case.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn signs_commits(&self) -> bool {
        self.switch("commit.gpgsign").unwrap_or(false)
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
        Identity::now(self.author.as_ref())
    }

    pub fn committer(&self) -> Result<Signature<'static>> {
        Identity::now(self.committer.as_ref())
    }
}

async fn runs_configured_hooks(location: &Location) -> Result<bool> {
    let said = Program::git(location).words("version").text().await?;
    let numbers = said.split([' ', '.']).filter_map(|number| number.parse::<u32>().ok());
    Ok(numbers.take(2).ge([2, 54]))
}

impl Filter<'_> {
    /// The setting that runs this filter in the user's checkout. In a worktree, a script
    /// that it names or a module that it imports would be an agent's.
    pub fn outside_worktree(&self) -> String {
        format!("{}={FILTER_PREFIX}{}", self.key, self.command)
    }
}

struct Identity {
    name: String,
    email: String,
}

impl Identity {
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
