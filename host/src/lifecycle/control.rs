//! Watching and steering a run from any process.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec::RunSpec;
use super::{Report, drift};
use crate::audit::{self, Usage};
use crate::contract::ids::BranchName;
use crate::contract::jobs::{Outcome, Stop};
use crate::git::run_branch_name;
use crate::kanban::{Board, Filter, Lane, TEXT_LIMIT};
use crate::secrets::Secrets;
use crate::store::{POLL, Question, RunRecord, is_live, run_record};
use crate::{Error, Key, Result};

/// Where a run is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// A process owns it and is at work.
    Running,
    /// It has a question, whether or not a process is still there.
    Waiting,
    /// Its tickets are filed, and `resume` starts them.
    Planned,
    /// It has ended with a report.
    Finished,
    /// Its owner is gone and left no report.
    Interrupted,
}

/// A run at one moment.
#[derive(Clone, Debug, Serialize)]
pub struct RunStatus {
    /// The key of its ticket.
    pub run: Key,
    /// The title of its ticket.
    pub title: String,
    pub state: State,
    /// Whether a process owns it now.
    pub live: bool,
    /// Why it last ended.
    pub stop: Option<Stop>,
    /// Its branch, once it has one.
    pub branch: Option<BranchName>,
    /// What it waits to be told.
    pub question: Option<Question>,
    /// Its items in board order.
    pub tickets: Vec<TicketStatus>,
    pub cost: Usage,
}

/// One of a run's items at one moment.
#[derive(Clone, Debug, Serialize)]
pub struct TicketStatus {
    pub key: Key,
    /// Its `id` in the plan.
    pub id: Option<String>,
    pub title: String,
    pub status: Lane,
    pub outcome: Option<Outcome>,
    /// What it is doing, while it is in progress.
    pub phase: Option<String>,
    pub cost: Usage,
}

/// Every run on the board, oldest first.
pub fn runs(board: &Board) -> Result<Vec<RunStatus>> {
    RunRecord::all(board.store())?.into_iter().map(|record| describe(board, record)).collect()
}

/// One run.
pub fn status(board: &Board, run: Key) -> Result<RunStatus> {
    describe(board, RunRecord::load(board.store(), run)?)
}

fn describe(board: &Board, record: RunRecord) -> Result<RunStatus> {
    let (store, run) = (board.store(), record.key);
    let live = is_live(store, run);
    let stop = record.report.map(|report| Stop::deserialize(&report["stop"]).unwrap_or_default());
    let state = match stop {
        _ if record.question.is_some() && record.answer.is_none() => State::Waiting,
        None if live => State::Running,
        None => State::Interrupted,
        Some(Stop::Waiting) => State::Waiting,
        Some(Stop::Planned) => State::Planned,
        Some(_) => State::Finished,
    };
    let mut phases = BTreeMap::new();
    if live {
        let events = audit::events_of_kinds(store, run, &["progress"])?.into_iter();
        phases.extend(
            events.map(|event| (event.ticket, event.data["text"].as_str().map(str::to_owned))),
        );
    }
    let items = board.list(&Filter { parent: Some(run), ..Filter::default() })?;
    let tickets = items.into_iter().map(|ticket| {
        let phase = phases.remove(&Some(ticket.key)).flatten();
        Ok(TicketStatus {
            key: ticket.key,
            status: ticket.lane,
            outcome: ticket.outcome(),
            phase: phase.filter(|_| ticket.lane == Lane::InProgress),
            cost: Usage::of(store, ticket.key)?,
            id: ticket.item,
            title: ticket.title,
        })
    });
    Ok(RunStatus {
        run,
        title: board.get(run)?.title,
        state,
        live,
        stop,
        branch: record.slug.as_deref().map(run_branch_name),
        question: record.question,
        tickets: tickets.collect::<Result<_>>()?,
        cost: Usage::of(store, run)?,
    })
}

/// The report that the run last ended with, less what no longer holds of its branch.
pub fn report(board: &Board, run: Key) -> Result<Report> {
    drift::current(board.store(), RunRecord::load(board.store(), run)?)?.ok_or_else(|| {
        Error::Conflict(if is_live(board.store(), run) {
            format!("{run} is still running; `deepwork status {run}` shows its progress")
        } else {
            format!("{run} was interrupted before its report; `deepwork resume {run}` goes on")
        })
    })
}

/// Leaves an answer to the run's question. A live owner reads it at once; otherwise the next
/// `resume` does.
pub fn answer(board: &Board, run: Key, text: &str) -> Result<()> {
    let question = RunRecord::load(board.store(), run)?.question;
    let question =
        question.ok_or_else(|| Error::Conflict(format!("{run} is not asking anything")))?;
    run_record::set_answer(board.store(), run, &question.read_answer(text)?)
}

/// Has a live owner finish the branch as it stands, and returns its report. The owner asks again
/// if the branch has moved since its question.
pub async fn finish_live(board: &Board, run: Key, choice: &str) -> Result<Report> {
    while is_live(board.store(), run) {
        let record = RunRecord::load(board.store(), run)?;
        if record.question.is_some_and(|it| !it.free_text) && record.answer.is_none() {
            answer(board, run, choice)?;
        }
        tokio::time::sleep(POLL).await;
    }
    report(board, run)
}

/// Asks for the design and the queued cards to be rewritten, before the run's next round.
pub fn replan(board: &Board, run: Key, text: &str) -> Result<()> {
    RunRecord::load(board.store(), run)?.require_local()?;
    if text.trim().is_empty() || text.len() > TEXT_LIMIT {
        return Err(Error::Invalid(format!(
            "say what to change, in at most {} MB",
            TEXT_LIMIT >> 20
        )));
    }
    run_record::add_replan(board.store(), run, text.trim())
}

/// Tells the run's owner to stop. Returns whether it has one.
pub fn request_stop(board: &Board, run: Key) -> Result<bool> {
    RunRecord::load(board.store(), run)?;
    let live = is_live(board.store(), run);
    if live {
        run_record::request_stop(board.store(), run)?;
    }
    Ok(live)
}

/// What the agents of the board's runs may have left in their worktrees, as far as this process
/// has it too.
pub fn secrets(board: &Board) -> Result<Secrets> {
    let secrets = Secrets::default();
    for record in RunRecord::all(board.store())?.into_iter().filter(|it| !it.launch.is_null()) {
        serde_json::from_value::<RunSpec>(record.launch)?.agents.register_secrets(&secrets);
    }
    Ok(secrets)
}

/// Waits until no process owns the run.
pub async fn ended(board: &Board, run: Key) {
    while is_live(board.store(), run) {
        tokio::time::sleep(POLL).await;
    }
}
