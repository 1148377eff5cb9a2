//! A ticket from its dispatch until it is done, parked or sent back.

use deepwork_sdk::Result;
use deepwork_sdk::documents::Work;
use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::{GateReport, fingerprint};
use deepwork_sdk::options::Options;
use deepwork_sdk::plan::{Card, Kind, Research};
use serde_json::json;

use crate::board::Board;
use crate::state::{RunState, TicketState};

/// What a ticket's next lead in the same round takes over. After a crash it starts afresh.
#[derive(Default)]
pub struct Retry {
    pub attempts_used: u32,
    pub to_recheck: Option<Work>,
    /// How often its card has changed under it.
    pub rechecks: u32,
}

pub struct ActiveTicket {
    pub card: Card,
    pub stored: TicketState,
    pub retry: Retry,
}

impl ActiveTicket {
    pub fn key(&self) -> Key {
        self.stored.key
    }

    /// The number of its latest attempt. A replacement lead may not tell.
    pub fn attempt(&self) -> u32 {
        self.stored.report.attempt.max(self.retry.attempts_used + 1)
    }

    /// Phases × attempts × (`deadline_min` + 2). A commit's gates count as a phase.
    pub fn deadline_ms(&self, options: &Options, state: &RunState) -> u64 {
        let commits = state.commits(&self.card);
        let tests_then_code = commits && self.card.kind == Kind::Feature;
        let checked = options.verify && !self.card.is(Research::Discover);
        let phases = 1.0 + f64::from(tests_then_code) + f64::from(commits) + f64::from(checked);
        (phases * f64::from(options.attempts) * (options.deadline_min + 2.0) * 60_000.0) as u64
    }

    /// Whether people have changed the card or commented since its lead read them.
    pub fn is_stale(&self, board: Board) -> Result<bool> {
        let Some(brief) = &self.stored.report.brief else { return Ok(false) };
        let Some(ticket) = board.kanban.ticket(self.key())? else { return Ok(false) };
        let comments = board.kanban.requirements(self.key())?;
        Ok(*brief != fingerprint(&ticket.title, &ticket.description, &comments))
    }

    /// Puts a gate among its own, and keeps what that saw as its lead would.
    pub fn add_gate(&mut self, board: Board, gate: GateReport, output: &str) -> Result<()> {
        let evidence = json!({
            "gate": gate.gate, "round": self.stored.started_in, "attempt": self.attempt(),
            "passed": gate.result.passes(), "result": gate.result, "summary": gate.summary,
            "output": output, "files": [],
        });
        gate.enter(&mut self.stored.report.gates);
        board.kanban.gate_evidence(self.key(), &evidence.to_string())
    }
}
