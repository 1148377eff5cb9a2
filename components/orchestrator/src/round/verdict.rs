//! What follows once a batch is decided: its tickets land, or the one in it is blamed.
//!
//! The run branch takes a batch in one move, so it never points at a commit that was not tested.

use deepwork_sdk::jobs::{AdvanceReport, Gate, GateReport, GateResult, Outcome};
use deepwork_sdk::{Error, Result};
use serde_json::json;

use super::{Flight, Round};
use crate::effects::Branch;
use crate::memory::add_new;

impl Round<'_, '_> {
    pub(super) fn land(
        &mut self,
        size: usize,
        tip: &str,
        commit: &str,
        report: AdvanceReport,
    ) -> Result<()> {
        let host = self.run.host;
        let mut landing: Vec<_> = self.landing.drain(..size).collect();
        let ran = |gate: &GateReport| gate.gate == Gate::Suite && gate.result == GateResult::Held;
        let mended = self.run.mending()
            && match self.runs_suite() {
                true => report.gates.iter().any(ran),
                false => self.run.may_mend(&landing[0].flight.card),
            };
        for candidate in &mut landing {
            let own = candidate.combined().map(str::to_owned);
            let flight = &mut candidate.flight;
            self.enter_report(flight, &report)?;
            (flight.record.landing, flight.record.mended) = (own, mended);
            flight.record.altered = false;
            flight.record.save(host, &flight.key)?;
        }
        match host.move_to(Branch::Run, Some(tip), commit) {
            Ok(()) => {}
            // Someone has committed on the run branch, so the tickets are tried on that.
            Err(Error::Conflict(_)) if self.run.tip()? != tip => {
                landing.into_iter().rev().for_each(|candidate| self.landing.push_front(candidate));
                return Ok(());
            }
            Err(error) => return Err(error),
        }
        if self.run.shares_worktree() {
            self.run.restore(commit, &host.changed_paths(tip, commit)?)?;
        }
        self.run.footing.obstacle.take_if(|_| mended);
        if let Some(suite) = report.suite {
            // Saved with the round: a crash before that only costs a run of the suite.
            self.run.saw_suite(commit, suite);
        }
        for Flight { key, record, .. } in landing.into_iter().map(|candidate| candidate.flight) {
            self.queue.settle(&key);
            self.tally.done += 1;
            if let (Some(ticket), Some(own)) = (host.ticket(&key)?, record.landing.clone()) {
                self.run.mark_landed(&ticket, record, own)?;
            }
        }
        self.run.look_for_suite(commit)
    }

    pub(super) fn blame(&mut self, mut flight: Flight, report: AdvanceReport) -> Result<()> {
        self.enter_report(&mut flight, &report)?;
        let stopped_at = report.gates.iter().find(|gate| !gate.result.passes());
        let saw_nothing = stopped_at.is_none_or(|gate| gate.result == GateResult::CouldNotRun);
        let outcome = match (saw_nothing, report.needs_person) {
            (true, _) => Outcome::Unverified,
            (false, true) => Outcome::Blocked,
            (false, false) => Outcome::Failed,
        };
        let own = &mut flight.record.report;
        (own.outcome, own.gate) = (outcome, stopped_at.map(|gate| gate.gate.clone()));
        if outcome == Outcome::Blocked {
            own.question.clone_from(&report.reason);
        }
        own.reasons = vec![report.reason];
        if report.needs_person {
            self.park(flight, outcome)
        } else {
            self.retry_or_park(flight, outcome)
        }
    }

    fn enter_report(&self, flight: &mut Flight, report: &AdvanceReport) -> Result<()> {
        for gate in &report.gates {
            // A gate that was left out of the job keeps the result that the ticket's lead gave it.
            let known = flight.record.report.gates.iter().any(|known| known.gate == gate.gate);
            if !(known && gate.result == GateResult::DoesNotApply) {
                let output = if gate.result.passes() { "" } else { &report.reason };
                self.enter_gate(flight, gate.clone(), output)?;
            }
        }
        let own = &mut flight.record.report;
        add_new(&mut own.notes, report.notes.iter().cloned());
        add_new(&mut own.flaky, report.suite.iter().flat_map(|suite| suite.flaky.clone()));
        Ok(())
    }

    /// Puts a gate among the ticket's, and keeps what it saw as the ticket's lead would.
    pub(super) fn enter_gate(
        &self,
        flight: &mut Flight,
        gate: GateReport,
        output: &str,
    ) -> Result<()> {
        let evidence = json!({
            "gate": gate.gate, "round": self.run.progress.round, "attempt": flight.attempt(),
            "passed": gate.result.passes(), "result": gate.result, "summary": gate.summary,
            "output": output, "files": [],
        });
        gate.enter(&mut flight.record.report.gates);
        self.run.host.gate_evidence(&flight.key, &evidence.to_string())
    }
}
