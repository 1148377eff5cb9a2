//! Which agent takes which phase.

use std::collections::BTreeMap;

use super::backend::{Agent, Backend};
use super::config::{AgentSettings, AgentSpec, Preset, is_set};
use super::phase::Phase;
use crate::contract::jobs::PhaseName;
use crate::contract::plan::Tier;
use crate::policy::Role;
use crate::secrets::Secrets;
use crate::{Error, Result};

/// The model that each provider's key stands for when the user names no agent.
const MODELS_BY_KEY: [(&str, &str); 3] = [
    ("ANTHROPIC_API_KEY", "model:anthropic/claude-sonnet-5"),
    ("OPENAI_API_KEY", "model:openai/gpt-5.6"),
    ("GEMINI_API_KEY", "model:gemini/gemini-3.5-flash"),
];

#[derive(Default)]
pub struct Routing {
    /// Absent when `by_key` covers every standard phase.
    default: Option<Agent>,
    /// Why `default` was taken, if the user did not name it.
    reason: Option<String>,
    /// By phase, tier or role.
    by_key: BTreeMap<String, Agent>,
    judges: Vec<Agent>,
}

impl Routing {
    pub fn new(settings: &AgentSettings, secrets: &Secrets, custom: bool) -> Result<Self> {
        if let Some((name, _)) = settings.prices.iter().find(|(_, price)| !price.is_valid()) {
            return Err(Error::Invalid(format!("the prices of `{name}` must be 0 or more")));
        }
        let build = |spec: Result<AgentSpec>| Agent::new(spec?, settings, secrets);
        let default = settings.agent.as_ref().map(|text| build(text.parse())).transpose()?;
        let mut routing = Self { default, ..Self::default() };
        if routing.replay().is_some() {
            return Ok(routing);
        }
        for (key, text) in &settings.agents {
            routing.by_key.insert(checked_key(key, custom)?, build(text.parse())?);
        }
        for text in &settings.judges {
            routing.judges.push(build(AgentSpec::of_judge(text))?);
        }
        if !routing.covers_every_phase() {
            let (spec, reason) = detect_agent()?;
            (routing.default, routing.reason) = (Some(build(Ok(spec))?), Some(reason));
        }
        Ok(routing)
    }

    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        self.default.iter().chain(self.by_key.values()).chain(&self.judges)
    }

    /// A recording answers for everyone, so that replaying never spends.
    fn replay(&self) -> Option<&Agent> {
        self.default.as_ref().filter(|agent| matches!(agent.backend, Backend::Replay(_)))
    }

    fn covers_every_phase(&self) -> bool {
        let covers = |name| Tier::known().all(|tier| self.find(&name, Some(tier), None).is_some());
        PhaseName::known().all(covers)
    }

    /// The agent of the phase's name, else of its tier, else of its role, else the default.
    fn find(&self, name: &PhaseName, tier: Option<Tier>, asker: Option<Role>) -> Option<&Agent> {
        let tier = if name.is_custom() { tier } else { Some(tier.unwrap_or_default()) };
        // A tier's agent does the work, and does not also judge it.
        let tier = tier.as_ref().filter(|_| name.may_work()).map(Tier::name);
        let role = name.role().or(asker.map(Role::name));
        let mut keys = [Some(name.name()), tier, role].into_iter().flatten();
        keys.find_map(|key| self.by_key.get(&key.to_lowercase())).or(self.default.as_ref())
    }

    pub fn pick(&self, phase: &Phase, asker: Role) -> Result<&Agent> {
        let Phase { name, tier, judge, .. } = phase;
        let Some(index) = *judge else {
            let fix = || format!("no agent takes the phase `{name}`; name one with --agent");
            return self.find(name, *tier, Some(asker)).ok_or_else(|| Error::Unavailable(fix()));
        };
        self.replay().or(self.judges.get(index)).ok_or_else(|| {
            let count = self.judges.len();
            Error::Invalid(format!("there is no such judge; the option `judges` names {count}"))
        })
    }

    pub fn describe(&self) -> String {
        let default = self.default.iter().map(|agent| match &self.reason {
            Some(reason) => format!("{} ({reason}; choose another with --agent)", agent.meter.name),
            None => agent.meter.name.clone(),
        });
        let by_key = self.by_key.iter().map(|(key, agent)| format!("{key}: {}", agent.meter.name));
        let judges = self.judges.iter().map(|agent| format!("judge: {}", agent.meter.name));
        default.chain(by_key).chain(judges).collect::<Vec<_>>().join("; ")
    }
}

/// Only a `custom` component can ask for a phase of its own, so without one a new key is a typo.
fn checked_key(key: &str, custom: bool) -> Result<String> {
    let roles = PhaseName::known().filter_map(|phase| Some(phase.role()?.to_owned()));
    let mut known = Vec::from_iter(roles.chain(Tier::known().map(|tier| tier.to_string())));
    known.dedup();
    known.extend(PhaseName::known().map(|phase| phase.to_string()));
    let is_valid = |key: &String| known.contains(key) || custom && PhaseName::checked(key).is_ok();
    Some(key.to_lowercase()).filter(is_valid).ok_or_else(|| {
        let known = known.join(", ");
        Error::Invalid(format!("`{key}` under [agents] is no role, tier or phase; use {known}"))
    })
}

/// An agent that is logged in, else a key, else an agent whose login may be kept elsewhere.
fn detect_agent() -> Result<(AgentSpec, String)> {
    let installed = || Preset::ALL.iter().filter(|preset| preset.is_installed());
    let found = |preset: &Preset, reason: &str| Ok((preset.name.parse()?, reason.to_owned()));
    if let Some(preset) = installed().find(|preset| preset.has_login()) {
        return found(preset, "installed and logged in");
    }
    let by_key = MODELS_BY_KEY.iter().find(|(key, _)| cfg!(feature = "model") && is_set(key));
    if let Some((key, spec)) = by_key {
        return Ok((spec.parse()?, format!("{key} is set")));
    }
    if let Some(preset) = installed().next() {
        return found(preset, "installed");
    }
    let installs: String =
        Preset::ALL.iter().map(|preset| format!("\n  {}", preset.install_hint())).collect();
    let keys = MODELS_BY_KEY.map(|(key, _)| key).join(", ");
    Err(Error::Unavailable(format!(
        "no agent was found; install one and log in to it:{installs}\nor set one of {keys}, or \
         name any other with --agent. `deepwork demo` needs none"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn routing(default: Option<&str>, keys: &[&str]) -> Result<Routing> {
        let settings = AgentSettings {
            agent: default.map(Into::into),
            agents: keys.iter().map(|key| (key.to_string(), format!("cmd:sh {key}"))).collect(),
            judges: vec!["cmd:sh first".into()],
            ..AgentSettings::default()
        };
        Routing::new(&settings, &Secrets::default(), true)
    }

    fn phase(name: &str, tier: &str) -> Phase {
        Phase { name: name.parse().unwrap(), tier: tier.parse().ok(), ..Phase::default() }
    }

    #[test]
    fn a_phase_comes_before_its_tier_and_that_before_its_role() {
        let keys = ["tests", "impl", "lead", "review", "audit"];
        let routing = routing(Some("cmd:sh default"), &keys).unwrap();
        let pick = |phase, asker| routing.pick(&phase, asker).map(|agent| &agent.meter.name);
        for (name, tier, asker, expected) in [
            ("tests", "impl", Role::Lead, "tests"),
            ("code", "", Role::Lead, "impl"),
            ("work", "worker", Role::Orchestrator, "lead"),
            ("review", "impl", Role::Verifier, "review"),
            ("verify", "impl", Role::Lead, "default"),
            ("Audit", "impl", Role::Lead, "audit"),
            ("docs", "impl", Role::Lead, "impl"),
            ("docs", "", Role::Lead, "lead"),
            ("docs", "", Role::Verifier, "default"),
        ] {
            assert_eq!(*pick(phase(name, tier), asker).unwrap(), format!("cmd:sh {expected}"));
        }
        let judge =
            |index| pick(Phase { judge: Some(index), ..phase("judge", "") }, Role::Verifier);
        assert_eq!(judge(0).unwrap(), "cmd:sh first");
        assert!(judge(1).is_err());
    }

    #[test]
    fn no_agent_is_looked_for_when_every_role_has_one() {
        let full = routing(None, &["planner", "impl", "worker", "Verifier"]).unwrap();
        assert!(full.default.is_none());
        let error = full.pick(&phase("docs", ""), Role::Lead).err().unwrap();
        assert!(error.to_string().contains("no agent takes the phase `docs`"));
    }
}
