//! What the user says about agents, by flags and in their own config.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::presets::Preset;
use super::price::Price;
use super::spec::AgentSpec;
use crate::secrets::Secrets;

/// The choice of agents. It is stored with a run, so it names keys and never holds one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// The agent of every phase that has no other. Without it, one is looked for.
    pub agent: Option<String>,
    /// The server of each `model:` agent whose provider names none.
    pub base_url: Option<String>,
    /// Agents by phase, tier or role. The first of these that is set wins.
    pub agents: BTreeMap<String, String>,
    /// Agents that vote. A bare `PROVIDER/NAME` is a model.
    pub judges: Vec<String>,
    /// Variables that are passed to agent programs, and to nothing else.
    pub agent_env: Vec<String>,
    /// Model servers, by the name that `model:PROVIDER/NAME` uses.
    pub providers: BTreeMap<String, Provider>,
    /// Prices by agent. A model goes by `PROVIDER/NAME`.
    pub prices: BTreeMap<String, Price>,
}

impl AgentSettings {
    /// Makes the paths of `replay:` folders and agent programs absolute, from `folder`.
    pub fn anchor(&mut self, folder: &Path) {
        // A malformed spec is refused later, with its place.
        let anchored = |text: &String| {
            let spec = text.parse().ok().and_then(|spec: AgentSpec| spec.anchored(folder));
            spec.map_or_else(|| text.clone(), |spec| spec.to_string())
        };
        for text in self.agent.iter_mut().chain(self.agents.values_mut()).chain(&mut self.judges) {
            *text = anchored(text);
        }
        self.prices = self.prices.iter().map(|(key, price)| (anchored(key), *price)).collect();
    }

    /// Adds the variables, servers and prices of `config`, where a refused login is mended.
    pub fn take_access_from(&mut self, mut config: Self) {
        config.agent_env.retain(|name| !self.agent_env.contains(name));
        self.agent_env.extend(config.agent_env);
        self.providers.extend(config.providers);
        self.prices.extend(config.prices);
    }

    /// Adds to `secrets` what these agents may have been given, for a command that starts none.
    pub fn register_secrets(&self, secrets: &Secrets) {
        for name in &self.agent_env {
            secrets.add_named(name, &std::env::var(name).unwrap_or_default());
        }
        let specs = self.agent.iter().chain(self.agents.values()).chain(&self.judges);
        let named = specs.filter_map(|text| match text.parse() {
            Ok(AgentSpec::Preset(preset, _)) => Some(preset),
            _ => None,
        });
        let found =
            Preset::ALL.iter().filter(|preset| self.agent.is_none() && preset.is_installed());
        named.chain(found).for_each(|preset| preset.register_secrets(secrets));
    }

    /// The price of the agent that prints as `name`, however its key is spelt.
    pub fn price_of(&self, name: &str) -> Option<Price> {
        let names_it =
            |key: &str| AgentSpec::of_judge(key).is_ok_and(|spec| spec.to_string() == name);
        self.prices.iter().find(|(key, _)| names_it(key)).map(|(_, price)| *price)
    }
}

/// A model server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// The built-in provider whose wire format it speaks. By default, the one of its name.
    pub api: Option<String>,
    /// Its address.
    pub base_url: Option<String>,
    /// The variable that holds its key.
    pub key_env: Option<String>,
    /// How many tokens its models can read at once.
    pub context_tokens: Option<u32>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_found_however_its_agent_is_spelt() {
        let price = Price { input: 1.0, output: 2.0, cache_read: None, cache_write: None };
        for typed in
            ["cmd:sh run --model=x", "cmd:./run", "cmd:~/run", "OpenAI/m", "model:a/b", "claude"]
        {
            let mut settings = AgentSettings {
                judges: vec![typed.into()],
                prices: [(typed.into(), price)].into(),
                ..AgentSettings::default()
            };
            settings.anchor("/config".as_ref());
            let name = AgentSpec::of_judge(&settings.judges[0]).unwrap().to_string();
            assert!(!name.contains('~'), "{name}");
            assert_eq!((settings.price_of(&name), settings.price_of("codex")), (Some(price), None));
        }
    }

    #[test]
    fn only_relative_paths_are_anchored() {
        let judges = ["replay:old", "cmd:./my agent", "cmd:sh ./x", "acp:/bin/x", "openai/m", "?"];
        let mut settings =
            AgentSettings { judges: judges.map(Into::into).into(), ..AgentSettings::default() };
        settings.anchor("/a b".as_ref());
        assert_eq!(settings.judges[..2], ["replay:/a b/old", "cmd:'/a b/my' agent"]);
        assert_eq!(settings.judges[2..], judges[2..]);
    }
}
