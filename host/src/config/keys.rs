//! The keys of a config file that are not options. Each variant is one key and its value.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::components::ComponentFile;
use super::options::Options;
use super::syntax::any_case;
use crate::contract::words::Words;
use crate::policy::{HostPattern, Role, SandboxChoice};

/// What a repository's file may set too.
#[derive(Deserialize, JsonSchema, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProjectKey {
    /// The command that installs what the tests need, where a plan names none.
    Setup(Words),
    /// The command that runs all tests, where a plan names none.
    Suite(Words),
    /// The command that runs the linter, where a plan names none.
    Lint(Words),
    /// Verifiers that run beside the built-in one.
    Check(#[schemars(schema_with = "checks")] toml::Value),
    /// Components that replace a built-in, by role.
    Component(#[schemars(schema_with = "replacements")] BTreeMap<Role, toml::Value>),
}

/// What only the user's file may set.
#[derive(Deserialize, JsonSchema, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConfinementKey {
    /// A policy file, or the name of a profile.
    Policy(PathBuf),
    /// Which back end confines processes.
    Sandbox(SandboxChoice),
    /// Further paths that processes may read.
    AllowRead(Vec<PathBuf>),
    /// Further paths that processes may read and write.
    AllowWrite(Vec<PathBuf>),
    /// Further hosts that set-up and agents may reach.
    AllowHost(#[schemars(with = "Vec<String>")] Vec<HostPattern>),
}

/// What `AgentSettings` reads, from the user's file alone.
pub const AGENT_KEYS: &[&str] =
    &["agent", "agents", "agent_env", "base_url", "prices", "providers"];

/// Other names for a key.
const ALIASES: [(&str, &str); 2] = [("checks", "check"), ("components", "component")];

/// A key as it is defined, from any letter case, `-` for `_`, or an alias.
pub fn canonical(typed: &str) -> String {
    let key = typed.to_lowercase().replace('-', "_");
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, key)| (*key).to_owned())
}

/// The schema of a config file. `Agents` is the type of a higher layer that reads `AGENT_KEYS`.
pub fn file_schema<Agents: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let mut keys = Map::from_iter(Options::schemas().map(|(key, it)| (key.into(), it.into())));
    for group in [ProjectKey::json_schema(generator), ConfinementKey::json_schema(generator)] {
        for variant in group.get("oneOf").and_then(Value::as_array).into_iter().flatten() {
            for (key, mut value) in variant["properties"].as_object().cloned().unwrap_or_default() {
                value["description"] = variant["description"].clone();
                keys.insert(key, value);
            }
        }
    }
    let agents = Agents::json_schema(generator).to_value();
    keys.extend(AGENT_KEYS.iter().map(|&key| (key.into(), agents["properties"][key].clone())));

    let names = keys.keys().map(|key| (key.as_str(), key.as_str())).chain(ALIASES);
    let spellings = Map::from_iter(names.map(|(name, key)| {
        (any_case(&[name]).replace('_', "[_-]"), json!({ "$ref": format!("#/properties/{key}") }))
    }));
    json_schema!({
        "description": "A deepwork.toml, of a repository or of the user.",
        "type": "object",
        "properties": keys,
        "patternProperties": spellings,
        "additionalProperties": false,
    })
}

fn component(generator: &mut SchemaGenerator) -> Value {
    json!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<ComponentFile>()] })
}

fn checks(generator: &mut SchemaGenerator) -> Schema {
    let one = component(generator);
    json_schema!({ "anyOf": [{ "type": "array", "items": one }, one] })
}

fn replacements(generator: &mut SchemaGenerator) -> Schema {
    let roles = Map::from_iter(Role::ALL.iter().map(|it| (it.to_string(), component(generator))));
    json_schema!({ "type": "object", "properties": roles, "additionalProperties": false })
}
