//! The policy file.

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::network::{HostPattern, Network};
use super::rights::{Grant, Right, Role};
use crate::{Error, Result, text};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Everything that a run's components and processes may do. A key that is left out keeps its
/// default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The version of this format.
    #[schemars(with = "u32", range(min = 1, max = VERSION))]
    version: Version,
    /// What processes may do.
    pub process: ProcessPolicy,
    /// Ceilings for the run and its components.
    pub limits: Limits,
    orchestrator: RolePolicy,
    planner: RolePolicy,
    lead: RolePolicy,
    verifier: RolePolicy,
    worker: RolePolicy,
    /// Whether a sealed build holds it, so that the environment must not add to it either.
    #[serde(skip)]
    pub(crate) sealed: bool,
}

/// The `[process]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProcessPolicy {
    /// The back end. A file cannot turn it off.
    #[serde(deserialize_with = "back_end")]
    #[schemars(extend("not" = { "const": SandboxChoice::Off }))]
    pub sandbox: SandboxChoice,
    /// Uses no Landlock feature newer than this ABI, to see how an older kernel behaves.
    pub landlock_abi: Option<NonZeroU32>,
    /// Further paths that processes may read.
    #[serde(deserialize_with = "paths")]
    pub read: Vec<PathBuf>,
    /// Further paths that processes may read and write.
    #[serde(deserialize_with = "paths")]
    pub write: Vec<PathBuf>,
    /// Whether even the worktree is read-only.
    pub read_only: bool,
    /// Further variables that are passed through.
    #[serde(deserialize_with = "variables")]
    pub env: Vec<String>,
    /// What may be started directly. By default, anything.
    pub programs: Option<Vec<String>>,
    /// What tests, Verify lines and hooks may reach. By default, nothing.
    #[schemars(schema_with = "network_schema")]
    network: Option<Network>,
    /// What set-up may reach, if that differs from `network`.
    #[schemars(schema_with = "network_schema")]
    setup_network: Option<Network>,
    /// What outside agents may reach, if that differs from `network`.
    #[schemars(schema_with = "network_schema")]
    agent_network: Option<Network>,
    /// Further hosts that set-up and agents may reach.
    #[schemars(with = "Vec<String>")]
    pub hosts: Vec<HostPattern>,
    /// Whether set-up gets the user's package registry settings.
    pub registry_config: bool,
    /// How long a command may run. Agents have their phase's deadline instead.
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub timeout_seconds: u64,
    /// How much of each of a command's streams is kept.
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub output_bytes: u64,
    /// How much memory a command and its descendants may hold. By default, most of the machine's.
    pub memory_mb: Option<NonZeroU32>,
    /// How many processes a command may have at once.
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub processes: u64,
}

impl Default for ProcessPolicy {
    fn default() -> Self {
        Self {
            sandbox: SandboxChoice::Auto,
            landlock_abi: None,
            read: Vec::new(),
            write: Vec::new(),
            read_only: false,
            env: Vec::new(),
            programs: None,
            network: None,
            setup_network: None,
            agent_network: None,
            hosts: Vec::new(),
            registry_config: true,
            timeout_seconds: 30 * 60,
            output_bytes: 8 << 20,
            memory_mb: None,
            processes: 2048,
        }
    }
}

impl ProcessPolicy {
    /// What tests, Verify lines and hooks may reach: by default nothing.
    pub fn network(&self) -> &Network {
        let stated = self.network.as_ref().filter(|stated| **stated != Network::Default);
        stated.unwrap_or(&Network::None)
    }

    /// What set-up may reach: `setup_network`, else `network`. By default that is everything for
    /// the user's own, and public addresses and the user's registries for any other.
    pub fn setup_network(&self) -> &Network {
        self.setup_network.as_ref().or(self.network.as_ref()).unwrap_or(&Network::Default)
    }

    /// What outside agents may reach: `agent_network`, else `network`. By default, what each needs.
    pub fn agent_network(&self) -> &Network {
        self.agent_network.as_ref().or(self.network.as_ref()).unwrap_or(&Network::Default)
    }

    /// Gives commands `hosts` too, for one that the user runs by hand.
    pub(crate) fn open_hosts_to_commands(&mut self) {
        if *self.network() == Network::None && !self.hosts.is_empty() {
            self.network = Some(Network::Hosts(Vec::new()));
        }
        if let Some(Network::Hosts(hosts)) = &mut self.network {
            hosts.extend(self.hosts.iter().cloned());
        }
    }
}

/// Which back end confines processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SandboxChoice {
    /// The best that works on this machine
    Auto,
    /// Namespaces, through the `bwrap` program
    Bubblewrap,
    /// Landlock and seccomp, which need nothing installed
    Landlock,
    /// No confinement at all
    Off,
}

/// The `[limits]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The most that the option `concurrency` may be.
    pub concurrency: Option<NonZeroU32>,
    /// The most that the option `budget_usd` may be, and its value when it is not given.
    #[serde(deserialize_with = "dollars")]
    #[schemars(range(min = 0))]
    pub budget_usd: Option<f64>,
    /// A task's linear memory.
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub memory_mb: u64,
    /// How long a task may compute. Time spent waiting for the host does not count.
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub compute_seconds: u64,
    /// How many handles a task may hold at once.
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub handles: u64,
    /// How much a task may log and print.
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub output_bytes: u64,
    /// How deep tasks may nest below the orchestrator.
    pub spawn_depth: u64,
    /// How many children of one task may run at once.
    pub live_children: u64,
    /// How many children one task may start in all.
    pub total_children: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            concurrency: None,
            budget_usd: None,
            memory_mb: 512,
            compute_seconds: 60,
            handles: 10_000,
            output_bytes: 16 << 20,
            spawn_depth: 4,
            live_children: 300,
            total_children: 10_000,
        }
    }
}

/// What the components of one role may do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RolePolicy {
    /// Its rights, in place of the role's own.
    #[schemars(with = "Vec<Right>")]
    rights: Option<BTreeSet<Right>>,
}

impl Policy {
    /// The profiles that ship with deepwork, by name.
    pub const PROFILES: &[(&str, &str)] = &[
        ("default", ""),
        ("offline", include_str!("profiles/offline.toml")),
        ("review", include_str!("profiles/review.toml")),
    ];

    /// The profile called `name`.
    pub fn profile(name: &str) -> Result<Self> {
        let (_, text) = Self::PROFILES
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| Error::NotFound(format!("there is no policy profile `{name}`")))?;
        Self::parse(text, name)
    }

    /// Reads a policy file. Its paths may start with `~`, or be relative to its folder.
    pub fn load(file: &Path) -> Result<Self> {
        let text = text::read_file(file, "policy", MAX_FILE_BYTES)?;
        // Taken for the defaults, a strict policy that failed to save would allow more unnoticed.
        if text.trim().is_empty() {
            return Err(Error::Invalid(format!(
                "the policy {} is empty; for the defaults, write `version = {VERSION}`",
                file.display()
            )));
        }
        let mut policy = Self::parse(&text, &file.display().to_string())?;
        let file = std::path::absolute(file)?;
        let folder = file.parent().unwrap_or(&file);
        for path in policy.process.read.iter_mut().chain(&mut policy.process.write) {
            let anchored = match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => folder.join(&path),
            };
            *path = anchored.components().collect();
        }
        Ok(policy)
    }

    /// Parses a policy. `origin` names it in messages.
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        /// Read first: a newer file has keys that this version would only call unknown.
        #[derive(Deserialize)]
        struct Header {
            #[serde(default, rename = "version")]
            _version: Version,
        }

        toml::from_str::<Header>(text).and_then(|_| toml::from_str(text)).map_err(|error| {
            let line = text::line_at(text, error.span().map_or(0, |span| span.start));
            let source = text.lines().nth(line - 1).unwrap_or_default().trim();
            let cause = text::toml_cause(text).unwrap_or(error.message());
            Error::Invalid(format!("the policy {origin}, line {line}: {cause}\n    {source}"))
        })
    }

    /// The most that a task of this role may hold.
    pub fn grant(&self, role: Role) -> Grant {
        let table = match role {
            Role::Orchestrator => &self.orchestrator,
            Role::Planner => &self.planner,
            Role::Lead => &self.lead,
            Role::Verifier => &self.verifier,
            Role::Worker => &self.worker,
        };
        Grant::new(role, table.rights.clone().unwrap_or_else(|| role.default_rights()))
    }

    /// Denies giving agents these variables if the policy is sealed and does not pass them itself.
    pub fn allow_agent_env(&self, names: &[String]) -> Result<()> {
        match names.iter().find(|name| self.sealed && !self.process.env.contains(name)) {
            Some(name) => Err(Error::Denied(format!(
                "this build is sealed, and its policy does not pass `{name}`; take it out of \
                 `agent_env` in your config"
            ))),
            None => Ok(()),
        }
    }

    /// The same policy with its defaults written out, for people to read.
    pub fn spelt_out(&self) -> Self {
        let table = |role| RolePolicy { rights: Some(self.grant(role).rights().clone()) };
        Self {
            process: ProcessPolicy {
                network: Some(self.process.network().clone()),
                setup_network: Some(self.process.setup_network().clone()),
                agent_network: Some(self.process.agent_network().clone()),
                ..self.process.clone()
            },
            orchestrator: table(Role::Orchestrator),
            planner: table(Role::Planner),
            lead: table(Role::Lead),
            verifier: table(Role::Verifier),
            worker: table(Role::Worker),
            ..self.clone()
        }
    }

    /// The text of a policy file that means the same.
    pub fn to_toml(&self) -> Result<String> {
        Ok(toml::to_string(&self.spelt_out()).map_err(anyhow::Error::from)?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32")]
struct Version(u32);

impl Default for Version {
    fn default() -> Self {
        Self(VERSION)
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            VERSION => Ok(Self(version)),
            0 => Err(format!("there is no version 0; write `version = {VERSION}`")),
            _ => Err(format!(
                "version {version} is newer than this deepwork, which reads version {VERSION}; \
                 upgrade deepwork"
            )),
        }
    }
}

fn network_schema(_: &mut SchemaGenerator) -> Schema {
    let words = [Network::Default, Network::None, Network::All];
    json_schema!({ "anyOf": [{ "enum": words }, { "type": "array", "items": { "type": "string" } }] })
}

fn back_end<'de, D: Deserializer<'de>>(value: D) -> Result<SandboxChoice, D::Error> {
    match SandboxChoice::deserialize(value)? {
        SandboxChoice::Off => {
            Err(D::Error::custom("only the flag `--sandbox off` turns the sandbox off"))
        }
        choice => Ok(choice),
    }
}

fn paths<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<PathBuf>, D::Error> {
    let paths = Vec::<PathBuf>::deserialize(value)?;
    if paths.iter().any(|path| path.as_os_str().is_empty()) {
        return Err(D::Error::custom("a path is empty; for the policy's own folder, write \".\""));
    }
    Ok(paths)
}

fn variables<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<String>, D::Error> {
    let names = Vec::<String>::deserialize(value)?;
    match names.iter().find(|name| name.is_empty() || name.contains(['*', '=', '$', ' '])) {
        Some(name) => Err(D::Error::custom(format!("`{name}` is no variable; list each by name"))),
        None => Ok(names),
    }
}

fn positive<'de, D: Deserializer<'de>>(value: D) -> Result<u64, D::Error> {
    NonZeroU64::deserialize(value).map(u64::from)
}

fn dollars<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(value)? {
        Some(amount) if !amount.is_finite() || amount < 0.0 => {
            Err(D::Error::custom("expected an amount of dollars, 0 or more"))
        }
        amount => Ok(amount),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_profile_survives_being_shown() {
        for (name, _) in Policy::PROFILES {
            let policy = Policy::profile(name).unwrap();
            assert_eq!(
                Policy::parse(&policy.to_toml().unwrap(), name).unwrap(),
                policy.spelt_out()
            );
        }
    }

    #[test]
    fn a_stated_network_binds_set_up_and_agents_unless_they_have_their_own() {
        let default = Policy::default().process;
        assert_eq!(
            (default.network(), default.setup_network()),
            (&Network::None, &Network::Default)
        );
        let text = "[process]\nnetwork = 'none'\nagent_network = 'all'";
        let stated = Policy::parse(text, "p").unwrap().process;
        assert_eq!(stated.setup_network(), &Network::None);
        assert_eq!(stated.agent_network(), &Network::All);
    }
}
