//! What stands in for agents and models in a case.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::Mutex;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::case::{Case, ModelStep, ToolCall};
use super::expect::mentions;
use crate::agent::{Model, add_scripted_call};
use crate::contract::documents::Opinion;
use crate::contract::jobs::PhaseName;
use crate::policy::Grant;
use crate::sync::lock;
use crate::{Error, Result};

/// Writes the case's steps as a recording in `folder`, and returns the agent that replays it.
/// `card` is the id that a step without one is for.
pub fn record(case: &Case, card: Option<&str>, folder: &Path) -> Result<String> {
    for step in &case.agent {
        let phase = PhaseName::checked(&step.phase).map_err(|error| case.invalid(error))?;
        let ticket = step.ticket.as_deref().or(card);
        add_scripted_call(folder, ticket, &phase, &step.write, step.document.clone())
            .map_err(|error| case.invalid(error))?;
    }
    // After the scripted opinions comes one that passes, so a case needs only those that matter.
    let pass = |ticket, phase| {
        let document = Some(json!({ "verdict": Opinion::Pass }));
        add_scripted_call(folder, ticket, &phase, &BTreeMap::new(), document)
    };
    let plan = case.plan()?.unwrap_or_default();
    for card in &plan.0.tickets {
        let mut checks = PhaseName::known().filter(|it| it.checks_ticket() && !it.is_vote());
        checks.try_for_each(|phase| pass(Some(card.id.as_str()), phase))?;
    }
    PhaseName::known().filter(PhaseName::checks_run).try_for_each(|phase| pass(None, phase))?;
    Ok(format!("replay:{}", folder.display()))
}

/// The answers that are left, each with its number.
pub struct ScriptedModel(Mutex<VecDeque<(usize, ModelStep)>>);

impl ScriptedModel {
    pub fn new(steps: &[ModelStep]) -> Self {
        Self(Mutex::new((1..).zip(steps.iter().cloned()).collect()))
    }

    fn answer(&self, request: &str) -> Result<String> {
        let request: Value = serde_json::from_str(request)
            .map_err(|error| Error::Invalid(format!("the request is not JSON: {error}")))?;
        let next = lock(&self.0).pop_front();
        let (number, ModelStep { after, text, calls }) = next.ok_or_else(|| {
            Error::Unavailable("the case has no answer left; add a [[model]]".into())
        })?;
        if !after.is_empty() && !mentions(&request, &after) {
            return Err(Error::Unavailable(format!("request {number} does not mention {after:?}")));
        }
        let call = |(index, ToolCall { name, arguments })| json!({ "id": format!("call_{number}_{index}"), "name": name, "arguments": arguments });
        let calls: Vec<_> = calls.into_iter().enumerate().map(call).collect();
        Ok(json!({ "role": "assistant", "text": text, "calls": calls, "input_tokens": 0 })
            .to_string())
    }
}

impl Model for ScriptedModel {
    fn complete<'a>(&'a self, _: &'a Grant, request: &'a str) -> BoxFuture<'a, Result<String>> {
        std::future::ready(self.answer(request)).boxed()
    }
}
