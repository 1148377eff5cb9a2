//! What the audit trail says of a ticket: its phases, evidence, transcripts and diff.
//!
//! Any component may leave evidence and any file may be imported, so an event that does not
//! have the expected shape is passed over.

use std::collections::HashMap;

use axum::Json;
use axum::extract::Path;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::state::{App, JsonResult};
use crate::audit::{self, Event, Usage};
use crate::contract::ids::CommitId;
use crate::contract::jobs::GateResult;
use crate::git::{Location, diff_commits};
use crate::store::{Store, is_live};
use crate::{Error, Key, Result};

/// How much of a transcript's end the page shows.
const TAIL_LIMIT: usize = 256 << 10;

#[derive(Serialize, JsonSchema)]
pub struct History {
    phases: Vec<Phase>,
    gates: Vec<GateEvidence>,
    verdicts: Vec<VerdictEvidence>,
    change: Option<Change>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
enum Evidence {
    Gate(GateEvidence),
    Verdict(VerdictEvidence),
    Change(Change),
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct GateEvidence {
    /// Its event, by which the page puts it among the phases.
    #[serde(skip_deserializing)]
    id: i64,
    gate: String,
    round: u32,
    attempt: u32,
    /// Whether the work could go on.
    passed: bool,
    /// Where the evidence has none, `passed` implies it.
    #[schemars(with = "GateResult")]
    result: Option<GateResult>,
    summary: String,
    output: String,
    files: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct VerdictEvidence {
    /// Its event, by which the page puts it among the phases.
    #[serde(skip_deserializing)]
    id: i64,
    mode: String,
    round: u32,
    attempt: u32,
    verdict: String,
    reasons: Vec<String>,
    /// What was checked, in whatever shape the verifier chose.
    checks: serde_json::Value,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Change {
    base: CommitId,
    commit: CommitId,
}

/// One call of an agent.
#[derive(Serialize, JsonSchema)]
pub struct Phase {
    id: i64,
    ticket: Option<Key>,
    #[schemars(with = "String")]
    started: Timestamp,
    #[schemars(with = "Option<String>")]
    ended: Option<Timestamp>,
    running: bool,
    #[serde(flatten)]
    facts: PhaseFacts,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct PhaseFacts {
    #[serde(rename(deserialize = "phase"))]
    name: String,
    round: u32,
    attempt: u32,
    /// From the board's folder. No two phases share one.
    #[serde(skip_serializing)]
    transcript: Option<String>,
    failure: Option<String>,
    usage: Option<Usage>,
}

impl History {
    pub fn of(store: &Store, key: Key) -> Result<Self> {
        let mut phases = phases(store, key)?;
        phases.retain(|phase| phase.ticket.is_none_or(|ticket| ticket == key));
        let mut history = Self { phases, gates: Vec::new(), verdicts: Vec::new(), change: None };
        let events = audit::events_of_kinds(store, key, &["evidence"])?;
        for Event { id, data, .. } in events.into_iter().filter(|event| event.ticket == Some(key)) {
            match serde_json::from_value(data) {
                Ok(Evidence::Gate(gate)) => {
                    let implied = if gate.passed { GateResult::Held } else { GateResult::Breached };
                    let result = gate.result.or(Some(implied));
                    history.gates.push(GateEvidence { id, result, ..gate });
                }
                Ok(Evidence::Verdict(verdict)) => {
                    history.verdicts.push(VerdictEvidence { id, ..verdict });
                }
                Ok(Evidence::Change(change)) => history.change = Some(change),
                Err(_) => {}
            }
        }
        Ok(history)
    }
}

/// The phases of a run or of one ticket, in the order in which they started.
pub fn phases(store: &Store, key: Key) -> Result<Vec<Phase>> {
    const STARTED: &str = "phase_started";
    let mut phases = Vec::new();
    let mut open = HashMap::new();
    for event in audit::events_of_kinds(store, key, &[STARTED, "phase_ended"])? {
        let Ok(facts) = PhaseFacts::deserialize(&event.data) else { continue };
        let Event { id, ticket, at, run, .. } = event;
        if event.kind == STARTED {
            open.insert(facts.transcript.clone(), (phases.len(), run));
            phases.push(Phase { id, ticket, started: at, ended: None, running: false, facts });
        } else if let Some((index, _)) = open.remove(&facts.transcript) {
            (phases[index].ended, phases[index].facts) = (Some(at), facts);
        }
    }
    // An owner that was killed left its phases open, and they stay so under the next.
    for (index, run) in open.into_values() {
        let Some(run) = run.filter(|&run| is_live(store, run)) else { continue };
        let adopted = audit::events_of_kinds(store, run, &["adopted"])?;
        phases[index].running = adopted.last().is_none_or(|event| event.id < phases[index].id);
    }
    Ok(phases)
}

#[derive(Serialize, JsonSchema)]
pub struct TranscriptTail {
    text: String,
    /// How many bytes come before `text`.
    skipped: usize,
}

pub async fn transcript(app: App, Path((key, id)): Path<(Key, i64)>) -> JsonResult<TranscriptTail> {
    app.with(move |board| {
        let phase = phases(board.store(), key)?.into_iter().find(|phase| phase.id == id);
        let name = phase.and_then(|phase| phase.facts.transcript);
        let text = name.and_then(|name| audit::transcript(board.store(), &name).ok());
        let text = text.ok_or(Error::NotFound("this transcript is not on this machine".into()))?;
        let tail = crate::text::tail(&text, TAIL_LIMIT);
        Ok(TranscriptTail { text: tail.to_owned(), skipped: text.len() - tail.len() })
    })
    .await
}

/// The ticket's latest change, as a unified diff.
pub async fn diff(app: App, Path(key): Path<Key>) -> JsonResult<String> {
    let change = app.with(move |board| History::of(board.store(), key)).await?.0.change;
    let missing = || Error::NotFound(format!("{key} has no change in this repository"));
    let repository = Location::discover(&app.folder)?.ok_or_else(missing)?;
    let Change { base, commit } = change.ok_or_else(missing)?;
    diff_commits(repository, base, commit).await.map(Json)
}
