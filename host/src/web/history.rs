//! What the audit trail says of a ticket: its phases, evidence, transcripts and diff.
//!
//! Any component may leave evidence and any file may be imported, so an event that does not
//! have the expected shape is passed over.

use std::collections::HashMap;

use axum::Json;
use axum::extract::{Path, State};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Reply, Site};
use crate::audit::{self, Event, Usage};
use crate::contract::jobs::GateResult;
use crate::git::Location;
use crate::runs::is_live;
use crate::store::Store;
use crate::{Error, Key, Result};

/// How much of a transcript's end the page shows.
const TAIL_LIMIT: usize = 256 << 10;

#[derive(Serialize)]
pub struct History {
    phases: Vec<Phase>,
    gates: Vec<Entry<Gate>>,
    verdicts: Vec<Entry<Verdict>>,
    change: Option<Change>,
}

/// Evidence with the id of its event, by which the page puts it among the phases.
#[derive(Serialize)]
struct Entry<T> {
    id: i64,
    #[serde(flatten)]
    evidence: T,
}

#[derive(Deserialize)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
enum Evidence {
    Gate(Gate),
    Verdict(Verdict),
    Change(Change),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Gate {
    gate: String,
    round: u32,
    attempt: u32,
    passed: bool,
    /// Where the evidence has none, `passed` implies it.
    result: Option<GateResult>,
    summary: String,
    output: String,
    files: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Verdict {
    mode: String,
    round: u32,
    attempt: u32,
    verdict: String,
    reasons: Vec<String>,
    checks: serde_json::Value,
}

#[derive(Serialize, Deserialize)]
struct Change {
    base: String,
    commit: String,
}

/// One call of an agent.
#[derive(Serialize)]
pub struct Phase {
    id: i64,
    ticket: Option<Key>,
    started: Timestamp,
    ended: Option<Timestamp>,
    running: bool,
    #[serde(flatten)]
    facts: PhaseFacts,
}

#[derive(Default, Serialize, Deserialize)]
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
                Ok(Evidence::Gate(mut evidence)) => {
                    let implied =
                        if evidence.passed { GateResult::Held } else { GateResult::Breached };
                    evidence.result.get_or_insert(implied);
                    history.gates.push(Entry { id, evidence });
                }
                Ok(Evidence::Verdict(evidence)) => history.verdicts.push(Entry { id, evidence }),
                Ok(Evidence::Change(change)) => history.change = Some(change),
                Err(_) => {}
            }
        }
        Ok(history)
    }
}

/// The phases of a run or of one ticket, in the order in which they started.
pub fn phases(store: &Store, key: Key) -> Result<Vec<Phase>> {
    let mut phases = Vec::new();
    let mut open = HashMap::new();
    for event in audit::events_of_kinds(store, key, &["phase_started", "phase_ended"])? {
        let Ok(facts) = PhaseFacts::deserialize(&event.data) else { continue };
        let Event { id, ticket, at, run, .. } = event;
        if event.kind == "phase_started" {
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

#[derive(Serialize)]
pub struct Tail {
    text: String,
    /// How many bytes come before `text`.
    skipped: usize,
}

pub async fn transcript(
    State(site): State<Site>,
    Path((key, id)): Path<(Key, i64)>,
) -> Reply<Tail> {
    site.with(move |board| {
        let phase = phases(board.store(), key)?.into_iter().find(|phase| phase.id == id);
        let name = phase.and_then(|phase| phase.facts.transcript);
        let text = name.and_then(|name| audit::transcript(board.store(), &name).ok());
        let text = text.ok_or(Error::NotFound("this transcript is not on this machine".into()))?;
        let tail = crate::text::tail(&text, TAIL_LIMIT);
        Ok(Tail { text: tail.to_owned(), skipped: text.len() - tail.len() })
    })
    .await
}

/// The ticket's latest change, as a unified diff.
pub async fn diff(State(site): State<Site>, Path(key): Path<Key>) -> Reply<String> {
    let change = site.with(move |board| History::of(board.store(), key)).await?.0.change;
    let (Some(Change { base, commit }), Some(repository)) =
        (change, Location::discover(&site.folder)?)
    else {
        return Err(Error::NotFound(format!("{key} has no change in this repository")));
    };
    repository.diff(base, commit).await.map(Json)
}
