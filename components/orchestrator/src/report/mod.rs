//! The run's report. This file gathers the document, with a `row` for each ticket, and `markdown`
//! writes it for people.

mod markdown;
mod row;

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Report, Stop};
use deepwork_sdk::options::Flow;

use crate::context::Context;
use crate::state::{BranchFate, RunState};
pub use markdown::{commits, stop_in_words};
use row::ReportRow;

/// `halted` is why no work can go on until a person acts.
pub fn build(cx: Context, state: &RunState, stop: Stop, halted: Option<&str>) -> Result<Report> {
    let mut tickets = cx.board.kanban.items()?;
    tickets.sort_by_key(|ticket| ticket.key);
    let stored = tickets.iter().map(|ticket| cx.board.ticket_state(ticket.key));
    let stored = stored.collect::<Result<Vec<_>>>()?;
    let sides = if state.branch.is_some() { cx.branch.git.side_branches()? } else { Vec::new() };
    let head = cx.branch.try_tip(state)?;
    let holds_commits = head.is_some() || matches!(state.fate, Some(BranchFate::Merged(_)));
    let row = |(ticket, stored)| ReportRow::new(ticket, stored, state, &sides, holds_commits);
    let rows: Vec<_> = tickets.iter().zip(&stored).map(row).collect();
    let altered = stored.iter().filter(|it| it.altered && it.commit.is_some()).map(|it| it.key);
    let altered = altered.map(|key| {
        format!("{key}'s commit was edited after its gates had run; `deepwork prove` checks it")
    });
    let problems = halted.map(String::from).into_iter().chain(state.suite_problem()).chain(altered);
    let mut report = Report {
        run: cx.board.run,
        flow: if state.flow == Flow::Auto { &cx.job.options.flow } else { &state.flow }.clone(),
        branch: state.branch.clone(),
        head,
        stop,
        rounds: state.round,
        tickets: rows.iter().filter(|row| row.is_item).map(|row| row.reported.clone()).collect(),
        cost: cx.supervisor.tasks.itemised_cost()?,
        problems: problems.collect(),
        refused_hosts: state.refused_hosts.clone(),
        ..Report::default()
    };
    report.text = markdown::write(cx.job, state, &report, &rows, &sides);
    Ok(report)
}
