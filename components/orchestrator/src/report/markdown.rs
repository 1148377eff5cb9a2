//! The report as text for people.

use std::collections::BTreeMap;

use deepwork_sdk::jobs::{Outcome, Report, RunJob, Stop};
use deepwork_sdk::plan::Research;

use super::row::ReportRow;
use crate::board::run_ticket;
use crate::branch::UNCOMMITTED_STEM;
use crate::host::Lane;
use crate::state::RunState;
use crate::text::{self, add_new};

pub fn stop_in_words(stop: &Stop) -> &'static str {
    match stop {
        Stop::Done => "every ticket is done",
        Stop::Dry => "nothing more can run without a person",
        Stop::Stalled => "a round finished nothing and created nothing",
        Stop::OutOfRounds => "the last round was used",
        Stop::OverBudget => "the budget is spent",
        Stop::Blocked => "a person has to act",
        Stop::Aborted => "the run was stopped",
        Stop::Planned => "the plan is ready",
        Stop::Waiting => "a question needs an answer",
        Stop::Other(_) => "a later version of deepwork ended it",
    }
}

/// How many of its tickets have landed.
pub fn commits(report: &Report) -> usize {
    report.tickets.iter().filter(|ticket| ticket.commit.is_some()).count()
}

pub fn write(
    job: &RunJob,
    state: &RunState,
    report: &Report,
    rows: &[ReportRow],
    sides: &[String],
) -> String {
    let listed = |wanted: &dyn Fn(&ReportRow) -> Option<String>| -> Vec<String> {
        rows.iter().filter_map(|row| Some(format!("{} {}", row.ticket.key, wanted(row)?))).collect()
    };
    let question = |ReportRow { ticket, stored, .. }: &ReportRow| {
        let asks = ticket.outcome == Some(Outcome::Blocked) && !stored.report.question.is_empty();
        asks.then(|| format!("asks: {}", text::line(&stored.report.question, 600)))
    };
    let conflict = |row: &ReportRow| {
        Some(format!("started over; its earlier work is on {}", row.stored.earlier_work.as_ref()?))
    };
    let dropped = |ReportRow { ticket, .. }: &ReportRow| match (ticket.deleted, ticket.lane) {
        (true, _) => Some(format!("{} (removed)", ticket.title)),
        (_, lane) => (lane == Lane::Canceled).then(|| format!("{} (canceled)", ticket.title)),
    };
    let loose = |row: &ReportRow| state.is_loose_end(row.ticket).then(|| row.ticket.title.clone());
    let unplanned = |row: &ReportRow| {
        let titles: Vec<_> = row.stored.report.new_items.iter().map(|item| &*item.title).collect();
        (!titles.is_empty()).then(|| format!("found: {}", text::line(&titles.join("; "), 600)))
    };
    let tickets = rows.iter().filter(|row| row.is_item && row.ticket.lane != Lane::Canceled);
    let sections = [
        ("Problems", report.problems.iter().map(|problem| text::line(problem, 2_000)).collect()),
        ("Tickets", tickets.map(ReportRow::line).collect()),
        ("Questions", listed(&question)),
        ("Conflicts", listed(&conflict)),
        ("Removed and canceled", listed(&dropped)),
        ("Plan changes", state.plan_changes.clone()),
        ("Not planned yet", listed(&unplanned)),
        ("Loose ends", listed(&loose)),
        ("Agent calls", calls(report)),
        ("Run", facts(state, report, rows, sides)),
    ];
    let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    let sections = sections.map(|(name, lines)| format!("## {name}\n\n- {}", lines.join("\n- ")));
    let heading = format!("# {}: {}", report.run, run_ticket::title(job));
    let parts = synthesis(rows).into_iter().chain([heading]).chain(sections);
    parts.chain(next_step(state, report)).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// The total, and then a line for each ticket.
fn calls(Report { cost, .. }: &Report) -> Vec<String> {
    let mut by_ticket = BTreeMap::<_, Vec<_>>::new();
    for it in &cost.phases {
        let tokens = tokens(it.input_tokens, it.cached_tokens, it.output_tokens);
        let continued =
            if it.continued > 0 { format!(" ({} continued)", it.continued) } else { String::new() };
        by_ticket
            .entry(it.ticket)
            .or_default()
            .push(format!("{} {}{continued}{tokens}", it.phase, it.calls));
    }
    let tokens = tokens(cost.input_tokens, cost.cached_tokens, cost.output_tokens);
    let total = (cost.calls > 0).then(|| format!("In all: {}{tokens}", cost.calls));
    let lines = by_ticket.into_iter().map(|(key, phases)| format!("{key}: {}", phases.join(", ")));
    total.into_iter().chain(lines).collect()
}

fn tokens(input: u64, cached: u64, output: u64) -> String {
    if input == 0 && output == 0 {
        return String::new();
    }
    format!(" (tokens: {} in + {cached} cached, {output} out)", input.saturating_sub(cached))
}

fn facts(state: &RunState, report: &Report, rows: &[ReportRow], sides: &[String]) -> Vec<String> {
    let (stop, rounds) = (&report.stop, text::count(report.rounds as usize, "round"));
    let tip = report.head.as_ref().or(state.merged_tip.as_ref());
    let moved_to = tip.filter(|tip| state.base() != Some(tip));
    let latest = moved_to.and_then(|tip| state.suite_on(tip));
    let unseen = moved_to.map(|tip| format!("not run on {}", text::short(tip)));
    let mut flaky = state.flaky.clone();
    add_new(&mut flaky, rows.iter().flat_map(|row| row.stored.report.flaky.clone()));
    let branch = report.branch.as_ref().map(|branch| {
        let base = state.user_branch().map_or("HEAD", |name| name);
        let fate = state.fate.as_ref().map(|how| format!(", {how}")).unwrap_or_default();
        format!("{branch}, {} on {base}{fate}", text::count(commits(report), "commit"))
    });
    let uncommitted = sides.iter().filter(|suffix| suffix.starts_with(UNCOMMITTED_STEM));
    let uncommitted: Vec<_> = uncommitted.map(|suffix| state.side_branch(suffix).0).collect();
    let is_current = state.reviewed == Some((state.round, tip.cloned()));
    let review = state.review.iter().filter(|_| is_current).take(20);
    let review: Vec<_> = review.map(|line| text::line(line, 400)).collect();
    let refused = report.refused_hosts.join(", ");
    let facts = [
        ("Stop", Some(format!("{stop} after {rounds}: {}", stop_in_words(stop)))),
        ("Cost", Some(text::cost(&report.cost))),
        ("Baseline", state.baseline.as_ref().map(text::suite)),
        ("Suite", latest.map(text::suite).or(unseen)),
        ("Flaky", Some(text::tests(&flaky))),
        ("Lint", latest.and_then(|latest| Some(text::line(latest.lint_failure.as_ref()?, 400)))),
        (if state.is_dev() { "Branch review" } else { "Critic" }, Some(review.join("\n  - "))),
        ("Refused hosts (`--allow-host HOST:PORT` allows one)", Some(refused)),
        ("Branch", branch),
        ("Left out", state.leaves_changes_out().then(|| "your uncommitted changes".to_owned())),
        ("Changes found in the run's worktree", Some(uncommitted.join(", "))),
    ];
    let known = facts.into_iter().filter_map(|(name, fact)| Some((name, fact?)));
    known.filter(|(_, fact)| !fact.is_empty()).map(|(name, it)| format!("{name}: {it}")).collect()
}

fn next_step(state: &RunState, Report { run, stop, .. }: &Report) -> Option<String> {
    let resume = format!("deepwork resume {run}");
    Some(match (stop, &state.question) {
        (Stop::Planned, _) => format!("Start it with `{resume}`."),
        (Stop::Waiting, Some(asked)) => {
            let options = text::bullets(&asked.options);
            format!("{}{options}\n\nAnswer with `{resume} --answer TEXT`.", asked.question)
        }
        (Stop::Waiting, None) => format!(
            "`deepwork status {run}` shows the plan's files, commands and cost. Start it with \
             `{resume} --answer start`, or answer `stop` or what to change."
        ),
        _ if state.fate.is_some() => return None,
        (Stop::Done, _) => return None,
        (Stop::OverBudget, _) => format!("To go on, run `{resume}` with a higher budget."),
        (Stop::Dry, _) => {
            format!("To try a ticket again, run `deepwork ticket move KEY todo`, then `{resume}`.")
        }
        _ => format!("To go on, run `{resume}`."),
    })
}

fn synthesis(rows: &[ReportRow]) -> Option<String> {
    let mut done = rows.iter().filter(|row| row.ticket.is_in(Lane::Done));
    let latest = done.rfind(|row| row.ticket.card().is(Research::Synthesize))?;
    Some(latest.stored.report.result["report"].as_str()?.trim().to_owned())
}
