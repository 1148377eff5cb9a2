//! What the suite shows on the run branch, and the `Fix:` tickets for that.

use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{LeadJob, SuiteReport};
use deepwork_sdk::plan::{Card, Commands};

use super::baseline::SuiteCache;
use crate::board::{Board, ticket_for};
use crate::context::Context;
use crate::host::{Lane, Workdir};
use crate::state::RunState;
use crate::supervisor::Supervisor;
use crate::text;

/// Has the suite seen on the run branch's tip. Returns whether that filed a `Fix:`.
pub fn check_tip(cx: Context, cache: &mut SuiteCache, state: &mut RunState) -> Result<bool> {
    let is_new = |tip: &CommitId| state.watched.as_ref() != Some(tip);
    let Some(tip) = cx.branch.try_tip(state)?.filter(is_new) else { return Ok(false) };
    cache.discover(cx, state, &tip)?;
    if state.base() == Some(&tip) {
        (state.suite, state.failing) = (None, Vec::new());
    } else if state.suite_on(&tip).is_none() {
        // The critic wants the linter's word on the last commit, and any round may be the last.
        let job = LeadJob::Suite { commands: state.commands(), lint: cx.job.options.critic };
        let report = cx.supervisor.call_lead(&job, Workdir::Checkout(&tip))?;
        let not_run = |detail| SuiteReport { detail, ..SuiteReport::default() };
        state.record_suite(&tip, report.unwrap_or_else(not_run));
    }
    if let Some((_, report)) = &state.suite {
        cx.board.user.say(&format!("suite: {}", text::suite(report)));
    }
    state.watched = Some(tip);
    let needs_fix = has_failure_without_ticket(cx.board, state)?;
    if needs_fix { file_fix(cx.board, state) } else { cx.board.save(state) }.map(|()| needs_fix)
}

fn has_failure_without_ticket(board: Board, state: &RunState) -> Result<bool> {
    let open = board.kanban.items()?.into_iter().filter(|ticket| ticket.lane != Lane::Done);
    let covered: Vec<_> = open.filter_map(|it| state.fix_tickets.get(&it.key)).flatten().collect();
    Ok(state.failing.iter().any(|failure| !covered.contains(&failure)))
}

fn file_fix(board: Board, state: &mut RunState) -> Result<()> {
    let subject = text::line(&text::tests(&state.failing), 120);
    let detail = state.suite.as_ref().map_or("", |(_, report)| report.detail.trim());
    let card = Card {
        title: text::title(&format!("Fix: {subject} (failing since round {})", state.round)),
        deliverable: format!("These tests pass again:{}", text::bullets(&state.failing)),
        files: vec!["**".into()],
        test_first: format!("They fail on the run branch:\n{}", text::clip(detail, 8_000)),
        test: state.commands().suite.unwrap_or_default(),
        implement: "Find which landed change broke them, and mend the code.".into(),
        commit: "fix: make the suite pass again".into(),
        out_of_scope: "Changing, skipping or removing tests.".into(),
        ..Card::default()
    };
    state.unkeyed_fixes.push((text::title(&card.title), state.failing.clone()));
    board.create_listed(state, ticket_for(&card))
}

/// Runs the set-up command. A failure shows in whatever runs there next.
pub fn set_up(supervisor: &Supervisor, state: &RunState, workdir: Workdir) -> Result<()> {
    let commands = Commands { suite: None, lint: None, ..state.commands() };
    let job = LeadJob::Suite { commands, lint: false };
    supervisor.call_lead::<SuiteReport>(&job, workdir).map(drop)
}
