//! What a user asks for with `--policy`, `--sandbox` and the `--allow-…` flags.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{HostPattern, Policy, SandboxChoice};
use crate::{Error, Result};

/// Where a policy comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PolicySource {
    /// A built-in profile, such as `offline`.
    Profile(String),
    /// A file, by its absolute path.
    File(PathBuf),
}

impl PolicySource {
    /// A profile if `word` names one, and otherwise a file, relative to `folder`.
    ///
    /// Profiles come first, so that a repository's file called `offline` cannot stand in for one.
    pub(crate) fn new(word: &Path, folder: &Path) -> Self {
        match Policy::PROFILES.iter().find(|(name, _)| word.as_os_str() == *name) {
            Some((name, _)) => Self::Profile((*name).to_owned()),
            None => Self::File(folder.join(word)),
        }
    }

    pub(crate) fn load(&self) -> Result<Policy> {
        match self {
            Self::Profile(name) => Policy::profile(name),
            Self::File(file) => Policy::load(file).map_err(|error| match error {
                Error::NotFound(cause) => {
                    let names: Vec<_> = Policy::PROFILES.iter().map(|(name, _)| *name).collect();
                    let names = names.join(", ");
                    Error::NotFound(format!("{cause}; name a file or a profile ({names})"))
                }
                other => other,
            }),
        }
    }
}

/// A request for a policy, with absolute paths, so that it can be stored with a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Confinement {
    /// The policy to start from.
    pub policy: Option<PolicySource>,
    /// The back end, in place of the policy's.
    pub sandbox: Option<SandboxChoice>,
    /// Paths added to `process.read`.
    pub allow_read: Vec<PathBuf>,
    /// Paths added to `process.write`.
    pub allow_write: Vec<PathBuf>,
    /// Hosts added to `process.hosts`.
    pub allow_host: Vec<HostPattern>,
}

impl Confinement {
    /// This request, with what it leaves open taken from `fallback`. Paths and hosts add up.
    pub(crate) fn or(mut self, fallback: Self) -> Self {
        add_new(&mut self.allow_read, &fallback.allow_read);
        add_new(&mut self.allow_write, &fallback.allow_write);
        add_new(&mut self.allow_host, &fallback.allow_host);
        Self {
            policy: self.policy.or(fallback.policy),
            sandbox: self.sandbox.or(fallback.sandbox),
            ..self
        }
    }

    /// The policy that it asks for. In a build that is `sealed` to a policy, that one is the
    /// default and asking for more is denied.
    pub(crate) fn resolve(&self, sealed: Option<&Policy>) -> Result<Policy> {
        let mut policy = match &self.policy {
            Some(source) => source.load()?,
            None => sealed.cloned().unwrap_or_default(),
        };
        add_new(&mut policy.process.read, &self.allow_read);
        add_new(&mut policy.process.write, &self.allow_write);
        add_new(&mut policy.process.hosts, &self.allow_host);
        // `auto` states no preference, so it yields to whoever states one.
        let choices =
            [self.sandbox, Some(policy.process.sandbox), sealed.map(|s| s.process.sandbox)];
        let stated = choices.into_iter().flatten().find(|&choice| choice != SandboxChoice::Auto);
        policy.process.sandbox = stated.unwrap_or(SandboxChoice::Auto);

        let Some(ceiling) = sealed else { return Ok(policy) };
        let wider = policy.exceeds(ceiling);
        if !wider.is_empty() {
            return Err(Error::Denied(format!(
                "this build is sealed, and that would widen its policy in {}; take it out of \
                 your flags or your own config, and `deepwork policy show` prints what it allows",
                wider.join(", ")
            )));
        }
        policy.sealed = true;
        Ok(policy)
    }
}

fn add_new<T: Clone + PartialEq>(known: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !known.contains(item) {
            known.push(item.clone());
        }
    }
}
