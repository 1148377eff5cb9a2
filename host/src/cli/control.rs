//! `deepwork status`, `report`, `stop` and `replan`, which reach a run without owning it.

use std::process::ExitCode;

use super::output::{Output, note};
use super::{block_on, open_board};
use crate::kanban::Lane;
use crate::lifecycle::control::{self, RunStatus, State};
use crate::{Key, Result};

pub fn status(key: Option<Key>, output: Output) -> Result<()> {
    let board = open_board()?;
    if let Some(key) = key {
        let status = control::status(&board, key)?;
        return output.print(&status, || describe(&status));
    }
    let runs = control::runs(&board)?;
    output.print(&runs, || match runs.as_slice() {
        [] => "no runs yet; start one with `deepwork run \"your goal\"`".into(),
        runs => runs.iter().map(headline).collect::<Vec<_>>().join("\n"),
    })
}

pub fn report(key: Key, output: Output) -> Result<ExitCode> {
    output.report(&control::report(&open_board()?, key)?)
}

pub fn stop(key: Key, output: Output) -> Result<()> {
    let board = open_board()?;
    if !control::request_stop(&board, key)? {
        note(&format!("{key} is not running"));
    }
    let status = block_on(async {
        control::ended(&board, key).await;
        control::status(&board, key)
    })?;
    output.print(&status, || describe(&status))
}

pub fn replan(key: Key, text: &str, output: Output) -> Result<()> {
    let board = open_board()?;
    control::replan(&board, key, text)?;
    let status = control::status(&board, key)?;
    output.print(&status, || match status.live {
        true => format!("{key} will replan its queued tickets"),
        false => format!("{key} will replan once you run `deepwork resume {key}`"),
    })
}

fn headline(status: &RunStatus) -> String {
    let RunStatus { run, title, tickets, cost, .. } = status;
    let stop = status.stop.as_ref().filter(|_| status.state == State::Finished);
    let state = stop.map_or(status.state.to_string(), ToString::to_string);
    let done = tickets.iter().filter(|ticket| ticket.status == Lane::Done).count();
    format!("{run:<8} {state:<13} {title}  ({done} of {} done, {cost})", tickets.len())
}

fn describe(status: &RunStatus) -> String {
    let run = status.run;
    let mut lines = vec![headline(status)];
    lines.extend(status.branch.iter().map(|branch| format!("branch   {branch}")));
    lines.push(String::new());
    for ticket in &status.tickets {
        let detail =
            ticket.phase.clone().or(ticket.outcome.map(|it| it.to_string())).unwrap_or_default();
        lines
            .push(format!("{:<8} {:<12} {detail:<11} {}", ticket.key, ticket.status, ticket.title));
    }
    if let Some(question) = &status.question {
        lines.push(format!("\n{}", super::foreground::question_text(question)));
        lines.push(format!("answer with `deepwork resume {run} --answer TEXT`"));
    } else if matches!(status.state, State::Planned | State::Interrupted) {
        lines.push(format!("\ngo on with `deepwork resume {run}`"));
    }
    lines.join("\n")
}
