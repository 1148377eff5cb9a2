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
use crate::text::{line_at, read_file};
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
        let is_json =
            text.trim_start().starts_with('{') || path.extension() == Some("json".as_ref());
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
            Self::Json(text) => {
                let mut json = serde_json::Deserializer::from_str(text);
                let read =
                    serde_path_to_error::deserialize(&mut json).map_err(|e| e.to_string())?;
                json.end().map(|()| read).map_err(|error| error.to_string())
            }
            Self::Toml(text) => toml::from_str(text).map_err(|error| {
                let unseen = crate::text::unseen_cause(text, error.span());
                format!("{}{unseen}", error.to_string().trim_end())
            }),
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
