//! Takes up a run where its last owner left it. A new run passes through here too.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Outcome, Stop};

use crate::board::{dependencies, run_ticket};
use crate::branch::{Worktrees, outside_changes};
use crate::context::Context;
use crate::host::{Edit, Lane, Ticket};
use crate::state::{PlanStage, RunState};
use crate::text;

/// Makes the board true again. Returns why the run ended, if all that is left is to finish it.
pub fn reconcile(cx: Context, state: &mut RunState) -> Result<Option<Stop>> {
    outside_changes::notice_merge(cx.branch, state)?;
    outside_changes::follow_rewrites(cx.branch, state)?;
    let over = state.ended.as_ref().map_or(Ok(false), |stop| is_over(cx, state, stop))?;
    // Only the report of a merged or discarded run can do without the branch.
    if state.branch.is_some() && !(over && state.fate.is_some()) {
        cx.branch.tip(state)?;
        run_ticket::show_worktree(cx.board, cx.job, state, cx.branch.git.make_worktree()?)?;
    }
    if over {
        return Ok(state.ended.clone());
    }
    if state.stage == PlanStage::Declined && state.ended.is_some() {
        state.stage = PlanStage::Unapproved;
    }
    cx.board.reopen(state)?;
    show_as_running(cx, state)?;
    if cx.job.resumed { requeue(cx, state) } else { Ok(None) }
}

/// Whether a run that ended for `stop` is resumed only for its report or its branch.
fn is_over(cx: Context, state: &RunState, stop: &Stop) -> Result<bool> {
    if cx.job.finish_only {
        return Ok(true);
    }
    let items = cx.board.kanban.items()?;
    let steered = items.iter().any(|item| item.is_in(Lane::Todo) || item.is_in(Lane::InProgress))
        || !dependencies::unblocked(cx.board)?.is_empty()
        || !cx.board.user.replans(state.replans_seen)?.is_empty();
    let unfinished = items.iter().any(is_unfinished) && !cx.job.answered;
    let goes_on = (*stop == Stop::OverBudget || unfinished) && !cx.supervisor.over_budget()?;
    let settled = state.fate.is_some() || state.stage == PlanStage::Declined;
    let seen = cx.branch.try_tip(state)?.is_none_or(|tip| state.suite_on(&tip).is_some());
    let complete = *stop == Stop::Done && seen && state.suite_problem().is_none();
    Ok(!steered && (settled || complete || state.awaits_choice && !goes_on))
}

fn is_unfinished(ticket: &Ticket) -> bool {
    ticket.is_in(Lane::Backlog) && ticket.outcome == Some(Outcome::Unfinished)
}

/// Shows the run as in progress, with this owner's options.
fn show_as_running(Context { job, board, .. }: Context, state: &mut RunState) -> Result<()> {
    let is_new = state.stage == PlanStage::Unplanned;
    let own_project = is_new.then(|| format!("{} ({})", text::line(&job.goal, 60), board.run));
    let mut edit = Edit::moving(Lane::InProgress, None);
    edit.project = job.options.project.clone().or(own_project);
    edit.release = job.options.release.clone();
    run_ticket::update(board, job, state, edit)
}

/// Queues the tickets that were cut short.
fn requeue(cx: Context, state: &RunState) -> Result<Option<Stop>> {
    let edit = |remark| Edit::moving(Lane::Todo, None).saying(remark);
    Worktrees::of(cx.branch, state)
        .release_abandoned(&edit("re-queued: the run was resumed while it was in progress"))?;
    if cx.job.finish_only {
        return Ok(Some(if cx.board.all_done(state)? { Stop::Done } else { Stop::Dry }));
    }
    for ticket in cx.board.kanban.items()?.into_iter().filter(is_unfinished) {
        let edit = edit("re-queued: the run was resumed").only_from(Lane::Backlog);
        cx.board.try_apply(ticket.key, edit)?;
    }
    Ok(None)
}
