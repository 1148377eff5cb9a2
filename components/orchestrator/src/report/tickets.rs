//! What the report says of one ticket.

use deepwork_sdk::jobs::{GateReport, GateResult, Outcome, ReportedTicket};
use deepwork_sdk::plan::Tier;

use super::Entry;
use crate::effects::Lane;
use crate::filing::card_of;
use crate::run::Run;
use crate::workspace::suffix;
use crate::{suite, text};

impl Run<'_> {
    pub(super) fn reported(
        &self,
        Entry { ticket, record }: &Entry,
        sides: &[String],
        holds_commits: bool,
    ) -> ReportedTicket {
        let mut notes = record.report.notes.clone();
        if !record.report.flaky.is_empty() {
            notes.push(format!("flaky: {}", suite::names(&record.report.flaky)));
        }
        let mut outcome =
            ticket.outcome.or((ticket.lane == Lane::Canceled).then_some(Outcome::Canceled));
        if let Some(commit) = record.commit.as_ref().filter(|_| !holds_commits) {
            let how = self.progress.gone.as_deref().unwrap_or("missing");
            let commit = text::short(commit);
            notes.push(format!("its commit {commit} went with the branch, which is {how}"));
            outcome =
                outcome.filter(|_| self.progress.gone.is_some()).or(Some(Outcome::Unfinished));
        }
        if record.altered && record.commit.is_some() {
            outcome = Some(Outcome::Unverified);
        }
        let card = card_of(ticket);
        let suffix = suffix(&ticket.key);
        ReportedTicket {
            key: text::key(&ticket.key),
            id: ticket.id.clone(),
            title: ticket.title.clone(),
            kind: (self.is_dev() && card.tier == Tier::Impl).then_some(card.kind),
            status: text::lane_name(ticket.lane).to_owned(),
            outcome,
            commit: record
                .commit
                .clone()
                .filter(|_| holds_commits)
                .map(deepwork_sdk::ids::CommitId),
            gate: record.report.gate.clone(),
            reasons: record.reasons(),
            gates: record.report.gates.clone(),
            notes,
            branch: sides
                .contains(&suffix)
                .then(|| deepwork_sdk::ids::BranchName(self.side_name(&suffix))),
            ..ReportedTicket::default()
        }
    }
}

pub fn ticket_line(ticket: &ReportedTicket) -> String {
    let state = ticket.outcome.as_ref().map_or_else(|| ticket.status.clone(), text::word);
    let kind = ticket.kind.as_ref().map(|kind| format!(" ({})", kind.name())).unwrap_or_default();
    let mut line = format!("{} {}{kind}: {state}", ticket.key, ticket.title);
    if let Some(commit) = &ticket.commit {
        line += &format!(", landed as {}", text::short(commit));
    }
    let open = ticket.status != "done";
    if let Some(gate) = ticket.gate.as_ref().filter(|_| open) {
        line += &format!(", stopped at `{}`", gate.name());
    }
    // What follows a reason's first line is a tool's output, which the ticket's comments have.
    let headline = |reason: &String| text::line(reason.trim().lines().next().unwrap_or(""), 300);
    let details = (ticket.reasons.iter().filter(|_| open).take(3).map(headline))
        .chain(gates_line(&ticket.gates))
        .chain(ticket.notes.iter().map(|note| text::line(note, 600)))
        .chain(ticket.branch.iter().filter(|_| open).map(|name| format!("its work is on {name}")));
    details.fold(line, |line, detail| format!("{line}\n  - {detail}"))
}

/// Such as `held: red, green; does not apply: lint`.
fn gates_line(gates: &[GateReport]) -> Option<String> {
    use GateResult::{Breached, CouldNotRun, DoesNotApply, Held};
    let group = |result: GateResult| {
        let names: Vec<_> = gates
            .iter()
            .filter(|gate| gate.result == result)
            .map(|gate| gate.gate.name())
            .collect();
        (!names.is_empty()).then(|| format!("{}: {}", result.words(), names.join(", ")))
    };
    let groups: Vec<_> =
        [Held, DoesNotApply, Breached, CouldNotRun].into_iter().filter_map(group).collect();
    (!groups.is_empty()).then(|| groups.join("; "))
}
