//! What a run ends with.

use serde::Serialize;
use serde_json::Value;

use crate::{Error, Result};

/// The orchestrator's report. It serialises to what `deepwork run --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Report(pub(super) Value);

impl Report {
    /// Reads an orchestrator's document, which may be a refusal.
    pub(super) fn read(document: &str) -> Result<Self> {
        let value: Value = serde_json::from_str(document)?;
        if let Some(cause) = value["refused"].as_str() {
            return Err(Error::Invalid(cause.to_owned()));
        }
        if !value["stop"].is_string() {
            return Err(anyhow::anyhow!("the orchestrator's report has no `stop`: {value}").into());
        }
        Ok(Self(value))
    }

    /// All of it.
    pub fn json(&self) -> &Value {
        &self.0
    }

    /// Why the run ended, such as `done` or `waiting`.
    pub fn stop(&self) -> &str {
        self.0["stop"].as_str().unwrap_or_default()
    }

    /// The report for people.
    pub fn text(&self) -> String {
        self.0["text"].as_str().map_or_else(|| format!("{:#}", self.0), str::to_owned)
    }

    /// 0 if all is done or only a plan was wanted, 3 if it waits for an answer, else 1.
    pub fn exit_status(&self) -> u8 {
        let has_problems = self.0["problems"].as_array().is_some_and(|list| !list.is_empty());
        match self.stop() {
            "waiting" => 3,
            "done" | "planned" if !has_problems => 0,
            _ => 1,
        }
    }
}
