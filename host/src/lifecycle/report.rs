//! What a run ends with.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::jobs::{self, RunEnd};
use crate::{Error, Result};

/// The orchestrator's report. It serialises to what `deepwork run --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Report {
    /// As the orchestrator wrote it.
    document: Value,
    #[serde(skip)]
    pub(crate) fields: jobs::Report,
}

impl Report {
    /// Reads an orchestrator's document, which may be a refusal.
    pub(super) fn read(document: &str) -> Result<Self> {
        let value: Value = serde_json::from_str(document)?;
        if let Ok(RunEnd::Refused { refused }) = RunEnd::deserialize(&value) {
            return Err(Error::Invalid(refused));
        }
        if !value["stop"].is_string() {
            return Err(anyhow::anyhow!("the orchestrator's report has no `stop`: {value}").into());
        }
        Self::new(value)
    }

    /// A replacement orchestrator owes only `stop`, so its other keys may have shapes of their own.
    pub(crate) fn new(document: Value) -> Result<Self> {
        let mut keys = document.as_object().cloned().unwrap_or_default();
        keys.retain(|key, value| jobs::Report::deserialize(json!({ key: value })).is_ok());
        Ok(Self { fields: serde_json::from_value(keys.into())?, document })
    }

    /// All of it.
    pub fn json(&self) -> &Value {
        &self.document
    }

    /// Why the run ended, such as `done` or `waiting`.
    pub fn stop(&self) -> &str {
        self.fields.stop.name()
    }

    /// The report for people.
    pub fn text(&self) -> String {
        let text = &self.fields.text;
        if text.is_empty() { format!("{:#}", self.document) } else { text.clone() }
    }

    /// 0 if all is done or only a plan was wanted, 3 if it waits for an answer, else 1.
    pub fn exit_status(&self) -> u8 {
        self.fields.exit_status()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacements_report_is_kept_whole_and_its_problems_count() {
        for (document, status) in [
            (json!({ "stop": "done", "tickets": 3, "mine": [1] }), 0),
            (json!({ "stop": "done", "problems": [{ "why": "x" }] }), 1),
            (json!({ "stop": "tired" }), 1),
        ] {
            let report = Report::read(&document.to_string()).unwrap();
            assert_eq!((json!(report), report.exit_status()), (document, status));
        }
    }
}
