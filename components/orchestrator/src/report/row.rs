//! What the report says of one ticket.

use deepwork_sdk::OtherKeys;
use deepwork_sdk::jobs::{GateReport, GateResult, Outcome, ReportedTicket};

use crate::branch::ticket_suffix;
use crate::host::{Lane, Ticket};
use crate::state::{RunState, TicketState};
use crate::text;

/// A subtask with all that is known of it.
pub struct ReportRow<'a> {
    pub ticket: &'a Ticket,
    pub stored: &'a TicketState,
    pub reported: ReportedTicket,
    /// Whether it is neither deleted nor a loose end.
    pub is_item: bool,
}

impl<'a> ReportRow<'a> {
    /// `sides` are the suffixes of the side branches that exist.
    pub fn new(
        ticket: &'a Ticket,
        stored: &'a TicketState,
        state: &RunState,
        sides: &[String],
        holds_commits: bool,
    ) -> Self {
        let mut notes = stored.report.notes.clone();
        if !stored.report.flaky.is_empty() {
            notes.push(format!("flaky: {}", text::tests(&stored.report.flaky)));
        }
        let canceled = (ticket.lane == Lane::Canceled).then_some(Outcome::Canceled);
        let mut outcome = ticket.outcome.or(canceled);
        if let Some(commit) = stored.commit.as_ref().filter(|_| !holds_commits).map(text::short) {
            let how = state.fate.as_ref().map_or("missing".into(), ToString::to_string);
            notes.push(format!("its commit {commit} went with the branch, which is {how}"));
            outcome = outcome.filter(|_| state.fate.is_some()).or(Some(Outcome::Unfinished));
        }
        if stored.altered && stored.commit.is_some() {
            outcome = Some(Outcome::Unverified);
        }
        let (card, suffix) = (ticket.card(), ticket_suffix(ticket.key));
        let reported = ReportedTicket {
            key: ticket.key,
            id: ticket.id.clone(),
            title: ticket.title.clone(),
            kind: state.commits(&card).then_some(card.kind),
            status: text::lane(ticket.lane).to_owned(),
            outcome,
            commit: stored.commit.clone().filter(|_| holds_commits),
            gate: stored.report.gate.clone(),
            reasons: stored.reasons(),
            gates: stored.report.gates.clone(),
            notes,
            branch: sides.contains(&suffix).then(|| state.side_branch(&suffix)),
            other: without_own_keys(stored.report.other.clone()),
        };
        Self { ticket, stored, reported, is_item: !ticket.deleted && !state.is_loose_end(ticket) }
    }

    /// Its entry in the list of tickets.
    pub fn line(&self) -> String {
        let (ticket, open) = (&self.reported, self.ticket.lane != Lane::Done);
        let standing = ticket.outcome.as_ref().map_or(&*ticket.status, Outcome::name);
        let kind = ticket.kind.as_ref().map(|kind| format!(" ({kind})")).unwrap_or_default();
        let mut line = format!("{} {}{kind}: {standing}", ticket.key, ticket.title);
        if let Some(commit) = &ticket.commit {
            line += &format!(", landed as {}", text::short(commit));
        }
        if let Some(gate) = ticket.gate.as_ref().filter(|_| open) {
            line += &format!(", stopped at `{gate}`");
        }
        // What follows a reason's first line is a tool's output, which the ticket's comments have.
        let headline = |why: &String| text::line(why.trim().lines().next().unwrap_or(""), 300);
        let details = (ticket.reasons.iter().filter(|_| open).take(3).map(headline))
            .chain(gates_line(&ticket.gates))
            .chain(ticket.notes.iter().map(|note| text::line(note, 600)))
            .chain(ticket.branch.iter().filter(|_| open).map(|it| format!("its work is on {it}")));
        details.fold(line, |line, detail| format!("{line}\n  - {detail}"))
    }
}

/// A lead's unknown keys are passed on, but none may stand in for what the run says itself.
fn without_own_keys(mut unknown: OtherKeys) -> OtherKeys {
    unknown.retain(|key, _| serde_json::json!(ReportedTicket::default()).get(key).is_none());
    unknown
}

/// Such as `held: red, green; does not apply: lint`.
fn gates_line(gates: &[GateReport]) -> Option<String> {
    use GateResult::{Breached, CouldNotRun, DoesNotApply, Held};
    let group = |result: GateResult| {
        let gates = gates.iter().filter(|gate| gate.result == result);
        let names: Vec<_> = gates.map(|gate| gate.gate.name()).collect();
        (!names.is_empty()).then(|| format!("{}: {}", result.words(), names.join(", ")))
    };
    let groups: Vec<_> =
        [Held, DoesNotApply, Breached, CouldNotRun].into_iter().filter_map(group).collect();
    (!groups.is_empty()).then(|| groups.join("; "))
}
