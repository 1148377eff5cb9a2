//! Reads and checks the plans that people, agents and planners hand in.
//!
//! The format is [`crate::contract::plan`]. This file reads it from TOML or JSON and names the
//! place of each fault; `rules` says what is a fault.

mod rules;

use std::path::Path;

use serde::de::{DeserializeOwned, Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use toml::de::DeTable;

use crate::contract::plan::{Plan, Tier};
use crate::text::{line_at, parse_json, parse_toml, read_file};
use crate::{Error, Result};
use rules::Fault;

const SIZE_LIMIT: u64 = 16 << 20;
/// More would bury the first, which is usually the cause of the rest.
const FAULTS_SHOWN: usize = 20;

/// A goal and the tickets that reach it, checked and in normal form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CheckedPlan(#[serde(deserialize_with = "without_unknowns")] pub(crate) Plan);

/// For a program that reads a plan with serde, to which a misspelt key must be an error too.
fn without_unknowns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Plan, D::Error> {
    let mut plan = Plan::deserialize(deserializer)?;
    plan.other.remove("usage");
    let unknown = rules::unknown_key::<Plan>(&plan.other)
        .or_else(|| plan.tickets.iter().flat_map(rules::unknown_in).next());
    unknown.map(|(_, message)| D::Error::custom(message)).map_or(Ok(plan), Err)
}

impl CheckedPlan {
    /// Reads a TOML or JSON file. Every fault is refused with its place and fix.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_file(path, "plan", SIZE_LIMIT)?;
        let is_json = opens_with_brace(&text) || path.extension() == Some("json".as_ref());
        // A multi-line string would otherwise keep its carriage returns.
        let text = text.replace("\r\n", "\n");
        let text = if is_json { PlanText::Json(&text) } else { PlanText::Toml(&text) };
        text.check(&[]).map_err(|faults| {
            let faults = faults.join("\n").replace('\n', "\n  ");
            Error::Invalid(format!("the plan {} is not valid:\n  {faults}", path.display()))
        })
    }

    /// Checks a plan from an agent or a planner. `depends_on` may also name what is `known`.
    pub(crate) fn check(json: &str, known: &[String]) -> Result<Self, Vec<String>> {
        PlanText::Json(json).check(known)
    }

    /// Whether any of its tickets is to change files.
    pub(crate) fn changes_files(&self) -> bool {
        self.0.tickets.iter().any(|card| card.tier != Tier::Worker)
    }
}

/// Tells JSON from TOML, also below a comment or prose: in TOML, no `{` comes before the first `=`.
fn opens_with_brace(text: &str) -> bool {
    let mut code = text.lines().flat_map(|line| line.chars().take_while(|&it| it != '#'));
    code.find(|character| matches!(character, '{' | '=')) == Some('{')
}

#[derive(Clone, Copy)]
enum PlanText<'a> {
    Json(&'a str),
    Toml(&'a str),
}

/// Which tickets state a tier or a kind. A [`Plan`] has filled in their defaults.
#[derive(Deserialize)]
struct Stated {
    #[serde(default, alias = "tickets")]
    ticket: Vec<StatedCard>,
}

#[derive(Deserialize)]
struct StatedCard {
    tier: Option<IgnoredAny>,
    kind: Option<IgnoredAny>,
}

impl PlanText<'_> {
    fn check(self, known: &[String]) -> Result<CheckedPlan, Vec<String>> {
        let mut plan: Plan = self.parse().map_err(|fault| [fault])?;
        rules::normalise(&mut plan);
        let stated: Stated = self.parse().map_err(|fault| [fault])?;
        for (card, stated) in plan.tickets.iter_mut().zip(stated.ticket) {
            if stated.tier.or(stated.kind).is_none() {
                card.tier = card.default_tier();
            }
        }
        let faults = rules::faults(&plan, known);
        let describe = |fault: &Fault| {
            let line = self.line_of(fault).map(|line| format!("line {line}, ")).unwrap_or_default();
            let ticket = fault.ticket.map(|index| format!("ticket `{}`, ", plan.tickets[index].id));
            format!("{line}{}`{}`: {}", ticket.unwrap_or_default(), fault.key, fault.message)
        };
        if faults.is_empty() {
            return Ok(CheckedPlan(plan));
        }
        Err(faults.iter().take(FAULTS_SHOWN).map(describe).collect())
    }

    fn parse<T: DeserializeOwned>(self) -> Result<T, String> {
        match self {
            Self::Json(text) => parse_json(text),
            Self::Toml(text) if text.trim().is_empty() => {
                Err("it is empty; add a [[ticket]], or check the command that wrote it".into())
            }
            Self::Toml(text) => parse_toml(text),
        }
    }

    fn line_of(self, fault: &Fault) -> Option<usize> {
        let Self::Toml(text) = self else { return None };
        let document = DeTable::parse(text).ok()?.into_inner();
        let place = match fault.ticket {
            Some(index) => {
                let tickets = document.get("ticket").or(document.get("tickets"))?;
                let ticket = tickets.get_ref().get(index)?;
                ticket.get_ref().get(fault.key.as_str()).unwrap_or(ticket)
            }
            None => document.get(fault.key.as_str())?,
        };
        Some(line_at(text, place.span().start))
    }
}

#[cfg(test)]
mod tests;
