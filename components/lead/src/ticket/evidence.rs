//! Keeps what an attempt has shown, for the ticket's log and the report.

use deepwork_proof::gates::Finding;
use deepwork_sdk::Result;
use deepwork_sdk::host::kanban::Ticket;
use deepwork_sdk::host::log;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::TicketJob;
use serde_json::json;

use crate::attempts::{Attempt, Evidence};

impl Evidence {
    /// Adds a gate that passes the work.
    pub(super) fn add(&mut self, job: &TicketJob, attempt: &Attempt, finding: &Finding) {
        let report = finding.report();
        if !self.gates.contains(&report) {
            record_gate(job, attempt, finding);
            report.enter(&mut self.gates);
        }
    }

    /// Tells the report and the ticket.
    pub(super) fn note(&mut self, ticket: &Ticket, note: String) -> Result<()> {
        if !self.notes.contains(&note) {
            ticket.comment(&note)?;
            self.notes.push(note);
        }
        Ok(())
    }
}

pub fn record_change(job: &TicketJob, attempt: &Attempt, commit: &CommitId) {
    let data = json!({ "base": job.base, "commit": commit, "round": job.round, "attempt": attempt.number });
    log::evidence("change", &data.to_string());
}

pub fn record_gate(job: &TicketJob, attempt: &Attempt, finding: &Finding) {
    let output = [&*finding.output, &finding.withheld].concat();
    let data = json!({
        "gate": finding.gate, "round": job.round, "attempt": attempt.number,
        "result": finding.result, "passed": finding.result.passes(),
        "summary": finding.summary, "output": output, "files": finding.files,
    });
    log::evidence("gate", &data.to_string());
}
