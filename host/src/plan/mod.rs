//! The plan format, in which people, agents and planners all hand in tickets.

mod rules;

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use toml::de::DeTable;

use crate::config::Words;
use crate::text::{line_at, read_file};
use crate::{Error, Result};
use rules::Fault;

const SIZE_LIMIT: u64 = 16 << 20;
/// More would bury the first, which is usually the cause of the rest.
const FAULTS_SHOWN: usize = 20;

/// A goal and the tickets that reach it, checked and in normal form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub(crate) goal: String,
    design: String,
    setup: Option<Words>,
    suite: Option<Words>,
    lint: Option<Words>,
    #[serde(rename = "ticket", alias = "tickets")]
    tickets: Vec<Card>,
    /// Any agent's document may carry this. It is no part of the plan.
    #[serde(skip_serializing)]
    usage: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Card {
    id: String,
    title: String,
    /// These two are absent only until the plan is normalised.
    #[serde(skip_serializing_if = "Option::is_none")]
    tier: Option<Tier>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<Kind>,
    depends_on: Vec<String>,
    deliverable: String,
    files: Vec<String>,
    test_first: String,
    test: Words,
    implement: String,
    #[serde(deserialize_with = "text_or_lines")]
    acceptance: String,
    verify: Vec<VerifyLine>,
    commit: String,
    #[serde(deserialize_with = "text_or_lines")]
    out_of_scope: String,
    drops: Vec<String>,
    #[serde(deserialize_with = "text_or_lines")]
    result_schema: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tier {
    Impl,
    Worker,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Feature,
    Chore,
    Correction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct VerifyLine {
    run: Words,
    #[serde(default)]
    exit: i32,
    contains: Option<String>,
    cwd: Option<String>,
}

/// Prose may also be written as a list of points, and a schema as a table.
fn text_or_lines<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = |value: Value| match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    };
    Ok(match Value::deserialize(deserializer)? {
        Value::Array(points) => points.into_iter().map(text).collect::<Vec<_>>().join("\n"),
        value => text(value),
    })
}

impl Plan {
    /// Reads a TOML or JSON file. Every fault is refused with its place and fix.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_file(path, "plan", SIZE_LIMIT)?;
        let is_json =
            text.trim_start().starts_with('{') || path.extension() == Some("json".as_ref());
        let parsed = if is_json { Self::from_json(&text) } else { Self::from_toml(&text) };
        let checked = parsed.map_err(|fault| vec![fault]).and_then(|plan| {
            plan.checked(&[], |fault| (!is_json).then(|| toml_line(&text, fault)).flatten())
        });
        checked.map_err(|faults| {
            let faults = faults.join("\n").replace('\n', "\n  ");
            Error::Invalid(format!("the plan {} is not valid:\n  {faults}", path.display()))
        })
    }

    /// Whether any of its tickets is to change files.
    pub(crate) fn changes_files(&self) -> bool {
        self.tickets.iter().any(|card| card.tier != Some(Tier::Worker))
    }

    /// Checks a plan from an agent or a planner. `depends_on` may also name what is `known`.
    pub(crate) fn check(json: &str, known: &[String]) -> Result<Self, Vec<String>> {
        Self::from_json(json).map_err(|fault| vec![fault])?.checked(known, |_| None)
    }

    fn from_json(text: &str) -> Result<Self, String> {
        let mut source = serde_json::Deserializer::from_str(text);
        let plan = serde_path_to_error::deserialize(&mut source).map_err(|e| e.to_string())?;
        source.end().map(|()| plan).map_err(|error| error.to_string())
    }

    fn from_toml(text: &str) -> Result<Self, String> {
        // A multi-line string would otherwise keep its carriage returns.
        let text = text.replace("\r\n", "\n");
        toml::from_str(&text).map_err(|error| {
            let unseen = crate::text::unseen_cause(&text, error.span());
            format!("{}{unseen}", error.to_string().trim_end())
        })
    }

    fn checked(
        mut self,
        known: &[String],
        line_of: impl Fn(&Fault) -> Option<usize>,
    ) -> Result<Self, Vec<String>> {
        rules::normalise(&mut self);
        let faults = rules::faults(&self, known);
        let describe = |fault: &Fault| {
            let line = line_of(fault).map(|line| format!("line {line}, ")).unwrap_or_default();
            let ticket = fault.ticket.map(|index| format!("ticket `{}`, ", self.tickets[index].id));
            format!("{line}{}`{}`: {}", ticket.unwrap_or_default(), fault.key, fault.message)
        };
        if faults.is_empty() {
            return Ok(self);
        }
        Err(faults.iter().take(FAULTS_SHOWN).map(describe).collect())
    }
}

fn toml_line(text: &str, fault: &Fault) -> Option<usize> {
    let document = DeTable::parse(text).ok()?;
    let ticket = document.get_ref().get("ticket")?.get_ref().get(fault.ticket?)?;
    let place = ticket.get_ref().get(fault.key).unwrap_or(ticket);
    Some(line_at(text, place.span().start))
}

#[cfg(test)]
mod tests;
