//! Everything that a run was started with, kept so that `resume` needs only its key.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agent::AgentSettings;
use crate::config::{ComponentFile, ComponentFiles, Config, Options};
use crate::contract::jobs::RunJob;
use crate::contract::plan::Commands;
use crate::git::{Location, Origin};
use crate::plan::CheckedPlan;
use crate::policy::Confinement;
use crate::runtime::{ComponentSource, CustomComponents};
use crate::store::RunRecord;
use crate::{Error, Key, Result, seal};

/// What the flags of `run` and `resume` set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The workflow options.
    pub options: Options,
    /// The agent for every phase, as `--agent` names it.
    pub agent: Option<String>,
    /// The server of a `model:` agent.
    pub base_url: Option<String>,
    /// The policy, and what is added to it.
    pub confinement: Confinement,
    /// Added checks and replacements.
    pub components: ComponentFiles,
}

/// What `resume` or `finish` brings to a run that exists.
pub struct Adoption {
    pub run: Key,
    pub answer: Option<String>,
    pub finish_only: bool,
}

/// Stored as JSON in the board's database, so a later version only adds optional keys.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSpec {
    pub folder: PathBuf,
    pub origin: Option<Origin>,
    goal: String,
    plan: Option<CheckedPlan>,
    commands: Commands,
    pub options: Options,
    pub agents: AgentSettings,
    pub confinement: Confinement,
    pub components: ComponentFiles,
}

impl RunSpec {
    pub fn new(
        folder: PathBuf,
        goal: String,
        plan: Option<CheckedPlan>,
        config: Config,
    ) -> Result<Self> {
        let Config { options, commands, components, confinement, agents, .. } = config;
        let agents = agent_settings(agents)?;
        // Its first owner finds this out, once it has opened the repository.
        let origin = None;
        Ok(Self { folder, origin, goal, plan, commands, options, agents, confinement, components })
    }

    /// That of an earlier run, seen from the folder `here`.
    pub fn stored(record: RunRecord, here: &Path) -> Result<Self> {
        record.require_local()?;
        let mut spec: Self = serde_json::from_value(record.launch)?;
        spec.options.plan_only = None;
        // The repository may have been moved or copied since.
        let repository =
            |folder| Location::discover(folder).ok().flatten().map(|found| found.common_dir);
        if repository(here).is_none() || repository(here) != repository(&spec.folder) {
            spec.folder = std::path::absolute(here)?;
        }
        Ok(spec)
    }

    /// Lays flags, given in `folder`, over it.
    pub fn override_with(&mut self, settings: Settings, folder: &Path) -> Result<()> {
        self.options = settings.options.or(std::mem::take(&mut self.options));
        self.confinement = settings.confinement.or(std::mem::take(&mut self.confinement));
        self.components.extend(settings.components);
        if settings.agent.is_some() {
            self.agents.agent = settings.agent;
            self.agents.agents = Default::default();
        }
        self.agents.base_url = settings.base_url.or(self.agents.base_url.take());
        self.agents.judges = self.options.judges.clone().unwrap_or_default();
        self.agents.anchor(&std::path::absolute(folder)?);
        Ok(())
    }

    /// Whether any phase can run: filing a ready plan needs no agent.
    pub fn needs_agent(&self) -> bool {
        !(self.plan.is_some() && self.options.plan_only == Some(true))
    }

    /// Whether an agent may be asked to change files, as far as is known before any planning.
    pub fn may_write(&self) -> bool {
        self.plan.as_ref().is_none_or(CheckedPlan::changes_files)
    }

    /// The orchestrator's input.
    pub fn job(&self, adoption: Option<&Adoption>, answered: bool) -> Result<RunJob> {
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Ok(RunJob {
            goal: self.goal.clone(),
            plan: self.plan.clone().map(|plan| plan.0),
            commands: self.commands.clone(),
            options: self.options.resolved()?,
            owner: format!("pid {} on {machine}", std::process::id()),
            resumed: adoption.is_some(),
            answered,
            finish_only: adoption.is_some_and(|adoption| adoption.finish_only),
            ..RunJob::default()
        })
    }
}

/// Reads the agents' keys of the config `file`.
pub fn agent_settings((table, file): (toml::Table, PathBuf)) -> Result<AgentSettings> {
    let mut agents: AgentSettings = table.try_into().map_err(|error: toml::de::Error| {
        Error::Invalid(format!("{}: {}", file.display(), error.to_string().trim_end()))
    })?;
    agents.anchor(&file.with_file_name(""));
    Ok(agents)
}

/// The custom components that a run with these `files` loads. A sealed build has its own.
pub fn chosen_components(files: &ComponentFiles) -> Result<CustomComponents> {
    let Some(build) = seal::current()? else { return CustomComponents::read(files) };
    // A build is mostly sealed in, and for, the repository whose config names its components.
    let is_sealed_in = |named: &ComponentFile| {
        named.from_repository
            && ComponentSource::read(&named.file).is_ok_and(|source| {
                build.components.iter().any(|sealed| {
                    *sealed.wasm == *source.wasm
                        && sealed.settings.as_object() == Some(&named.settings)
                })
            })
    };
    let mut named = files.replacements.values().chain(&files.checks);
    if let Some(other) = named.find(|named| !is_sealed_in(named)) {
        seal::forbid(&format!("load the component {}", other.file.display()))?;
    }
    let mut chosen = CustomComponents::default();
    for sealed in &build.components {
        let (name, settings) = (sealed.name.clone(), sealed.settings.clone());
        let source = ComponentSource { name, wasm: sealed.wasm.as_slice().into(), settings };
        if sealed.added_check {
            chosen.checks.push(source);
        } else {
            chosen.replacements.insert(sealed.role, source);
        }
    }
    Ok(chosen)
}
