//! Which agent takes which phase.

use std::collections::BTreeMap;

use super::acp::{AcpAgent, Preset};
use super::command::Program;
use super::model::Model;
use super::replay::Replay;
use super::spec::Spec;
use super::{Phase, PhaseName, Price, Settings, Tier};
use crate::secrets::Secrets;
use crate::{Error, Result};

/// The model that each provider's key stands for when the user names no agent.
const MODELS_BY_KEY: [(&str, &str); 3] = [
    ("ANTHROPIC_API_KEY", "model:anthropic/claude-sonnet-5"),
    ("OPENAI_API_KEY", "model:openai/gpt-5.6"),
    ("GEMINI_API_KEY", "model:gemini/gemini-3.5-flash"),
];

pub enum Backend {
    Command(Program),
    Acp(AcpAgent),
    Model(Model),
    Replay(Replay),
}

/// An agent that is known to be there.
pub struct Agent {
    pub name: String,
    pub backend: Backend,
    pub price: Option<Price>,
    /// Whether it has reported a phase's spend. Under a budget, it works one phase at a time until then.
    pub has_reported: tokio::sync::Mutex<bool>,
}

impl Agent {
    fn new(spec: Spec, settings: &Settings, secrets: &Secrets) -> Result<Self> {
        let name = spec.to_string();
        let price = settings.price_of(&name);
        let program = |words| Program::new(words, &settings.agent_env, secrets);
        let backend = match spec {
            Spec::Preset(preset, args) => {
                Backend::Acp(AcpAgent::preset(preset, program(preset.words(args)?)?, secrets))
            }
            Spec::Acp(words) => Backend::Acp(AcpAgent::other(program(words)?)),
            Spec::Command(words) => Backend::Command(program(words)?),
            Spec::Model { provider, name } => {
                Backend::Model(Model::new(&provider, &name, settings, secrets)?)
            }
            Spec::Replay(folder) => Backend::Replay(Replay::open(folder)?),
        };
        // The host counts each call of a model.
        let has_reported = matches!(backend, Backend::Model(_)).into();
        Ok(Self { name, backend, price, has_reported })
    }

    pub fn reports_all_tokens(&self) -> bool {
        !matches!(&self.backend, Backend::Acp(agent) if agent.preset.is_some_and(|it| !it.counts_whole_turns))
    }

    pub fn never_reports_cost(&self) -> bool {
        match &self.backend {
            Backend::Model(_) => true,
            Backend::Acp(agent) => agent.preset.is_some_and(|preset| !preset.reports_cost),
            Backend::Command(_) | Backend::Replay(_) => false,
        }
    }
}

#[derive(Default)]
pub struct Roster {
    /// Absent when `special` covers every phase.
    usual: Option<Agent>,
    /// Why `usual` was taken, if the user did not name it.
    reason: Option<String>,
    /// By phase, tier or role.
    special: BTreeMap<String, Agent>,
    judges: Vec<Agent>,
}

impl Roster {
    pub fn new(settings: &Settings, secrets: &Secrets) -> Result<Self> {
        if let Some((name, _)) = settings.prices.iter().find(|(_, price)| !price.is_valid()) {
            return Err(Error::Invalid(format!("the prices of `{name}` must be 0 or more")));
        }
        let hire = |spec: Result<Spec>| Agent::new(spec?, settings, secrets);
        let usual = settings.agent.as_ref().map(|text| hire(text.parse())).transpose()?;
        let mut roster = Self { usual, ..Self::default() };
        if roster.replay().is_some() {
            return Ok(roster);
        }
        for (key, text) in &settings.agents {
            roster.special.insert(known_key(key)?, hire(text.parse())?);
        }
        for text in &settings.judges {
            roster.judges.push(hire(Spec::of_judge(text))?);
        }
        if !roster.covers_every_phase() {
            let (spec, reason) = look_for_one()?;
            (roster.usual, roster.reason) = (Some(hire(Ok(spec))?), Some(reason));
        }
        Ok(roster)
    }

    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        self.usual.iter().chain(self.special.values()).chain(&self.judges)
    }

    /// A recording answers for everyone, so that replaying never spends.
    fn replay(&self) -> Option<&Agent> {
        self.usual.as_ref().filter(|agent| matches!(agent.backend, Backend::Replay(_)))
    }

    fn covers_every_phase(&self) -> bool {
        let covers = |name| Tier::ALL.iter().all(|&tier| self.find(name, Some(tier)).is_some());
        PhaseName::ALL.into_iter().all(covers)
    }

    fn find(&self, name: PhaseName, tier: Option<Tier>) -> Option<&Agent> {
        // A tier's agent does the work, and does not also judge it.
        let tier = (name.role() == "lead").then(|| tier.unwrap_or(Tier::Impl).name());
        let mut keys = [Some(name.name()), tier, Some(name.role())].into_iter().flatten();
        keys.find_map(|key| self.special.get(key)).or(self.usual.as_ref())
    }

    pub fn pick(&self, phase: &Phase) -> Result<&Agent> {
        let agent = match phase.judge {
            Some(index) => self.replay().or(self.judges.get(index)),
            None => self.find(phase.name, phase.tier),
        };
        agent.ok_or_else(|| {
            let count = self.judges.len();
            Error::Invalid(format!("there is no such judge; the option `judges` names {count}"))
        })
    }

    pub fn describe(&self) -> String {
        let usual = self.usual.iter().map(|agent| match &self.reason {
            Some(reason) => format!("{} ({reason}; choose another with --agent)", agent.name),
            None => agent.name.clone(),
        });
        let special = self.special.iter().map(|(key, agent)| format!("{key}: {}", agent.name));
        let judges = self.judges.iter().map(|agent| format!("judge: {}", agent.name));
        usual.chain(special).chain(judges).collect::<Vec<_>>().join("; ")
    }
}

fn known_key(key: &str) -> Result<String> {
    let mut known = Vec::from(["planner", "lead", "verifier"]);
    known.extend(Tier::ALL.map(Tier::name));
    known.extend(PhaseName::ALL.map(PhaseName::name));
    Some(key.to_lowercase()).filter(|key| known.contains(&key.as_str())).ok_or_else(|| {
        let known = known.join(", ");
        Error::Invalid(format!("`{key}` under [agents] is no role, tier or phase; use {known}"))
    })
}

/// An agent that is logged in, else a key, else an agent whose login may be kept elsewhere.
fn look_for_one() -> Result<(Spec, String)> {
    let installed = || Preset::ALL.iter().filter(|preset| preset.is_installed());
    let found = |preset, reason: &str| Ok((Spec::Preset(preset, Vec::new()), reason.to_owned()));
    if let Some(preset) = installed().find(|preset| preset.has_login()) {
        return found(preset, "installed and logged in");
    }
    let has_key = |name: &str| std::env::var_os(name).is_some_and(|key| !key.is_empty());
    let by_key = MODELS_BY_KEY.iter().find(|(key, _)| cfg!(feature = "model") && has_key(key));
    if let Some((key, spec)) = by_key {
        return Ok((spec.parse()?, format!("{key} is set")));
    }
    if let Some(preset) = installed().next() {
        return found(preset, "installed");
    }
    let installs: String =
        Preset::ALL.iter().map(|preset| format!("\n  {}", preset.offer())).collect();
    let keys = MODELS_BY_KEY.map(|(key, _)| key).join(", ");
    Err(Error::Unavailable(format!(
        "no agent was found; install one and log in to it:{installs}\nor set one of {keys}, or \
         name any other with --agent. `deepwork demo` needs none"
    )))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn roster(usual: Option<&str>, keys: &[&str]) -> Result<Roster> {
        let settings = Settings {
            agent: usual.map(Into::into),
            agents: keys.iter().map(|key| (key.to_string(), format!("cmd:sh {key}"))).collect(),
            judges: vec!["cmd:sh first".into()],
            ..Settings::default()
        };
        Roster::new(&settings, &Secrets::default())
    }

    fn phase(name: &str, tier: &str) -> Phase {
        let phase = Phase::new(name.parse().unwrap(), String::new(), Duration::ZERO);
        Phase { tier: tier.parse().ok(), ..phase }
    }

    #[test]
    fn a_phase_comes_before_its_tier_and_that_before_its_role() {
        let roster = roster(Some("cmd:sh usual"), &["tests", "impl", "lead", "review"]).unwrap();
        for (name, tier, expected) in [
            ("tests", "impl", "tests"),
            ("code", "impl", "impl"),
            ("work", "worker", "lead"),
            ("review", "impl", "review"),
            ("verify", "impl", "usual"),
        ] {
            assert_eq!(roster.pick(&phase(name, tier)).unwrap().name, format!("cmd:sh {expected}"));
        }
        let judge = |index| roster.pick(&Phase { judge: Some(index), ..phase("judge", "") });
        assert_eq!(judge(0).unwrap().name, "cmd:sh first");
        assert!(judge(1).is_err());
    }

    #[test]
    fn no_agent_is_looked_for_when_every_role_has_one() {
        assert!(roster(None, &["planner", "impl", "worker", "Verifier"]).unwrap().usual.is_none());
        let error = roster(Some("cmd:sh"), &["reviewer"]).err().unwrap();
        assert!(error.to_string().contains("`reviewer` under [agents]"));
    }
}
