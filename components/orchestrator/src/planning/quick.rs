//! `quick=on`: one ticket, whose tests are written before it has a card, and bring one.

use deepwork_sdk::Result;
use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::{Draft, LeadJob, TicketJob, TicketReport};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Card, Purpose};

use crate::board::ticket_for;
use crate::branch::{Worktrees, sync_run_worktree, ticket_suffix};
use crate::context::Context;
use crate::host::{Branch, Edit, Lane, Role, Spawn, Ticket, Workdir};
use crate::state::{PlanStage, RunState, TicketState};
use crate::suite::SuiteCache;
use crate::{start, text};

/// The ticket's id until it has a card.
const PLACEHOLDER: &str = "quick";

pub fn is_placeholder(ticket: &Ticket, state: &RunState) -> bool {
    state.stage == PlanStage::Unplanned && ticket.id == PLACEHOLDER && !ticket.deleted
}

pub fn placeholder(cx: Context, state: &RunState) -> Result<Option<Key>> {
    Ok(cx.board.kanban.items()?.iter().find(|it| is_placeholder(it, state)).map(|it| it.key))
}

/// Has the tests written, and returns their card. Without one, either the run must stop or the
/// goal `needs_plan`.
pub fn draft(cx: Context, state: &mut RunState, suite: &mut SuiteCache) -> Result<Option<Card>> {
    state.flow = Flow::Dev;
    start::prepare_branch(cx, state, suite)?;
    if cx.supervisor.interruption()?.is_some() {
        return Ok(None);
    }
    let key = match placeholder(cx, state)? {
        Some(key) => key,
        None => {
            let (title, deliverable) = (cx.job.goal.clone(), cx.job.goal.clone());
            let edit = ticket_for(&Card { title, deliverable, ..Card::default() });
            cx.board.kanban.create(Edit { id: Some(PLACEHOLDER.into()), ..edit })?
        }
    };
    cx.board.try_apply(key, Edit::moving(Lane::InProgress, None))?;
    cx.board.user.say(&format!("{key} started: its tests and its card"));
    let Draft { card, reason, loose_ends, halted, .. } = ask_lead(cx, state, key)?;
    if let Some(cause) = halted {
        if !cx.supervisor.over_budget()? {
            cx.supervisor.halted.get_or_init(|| cause);
        }
        return Ok(None);
    }
    cx.board.try_apply(key, Edit::moving(Lane::Backlog, None))?;
    let (worktrees, suffix) = (Worktrees::of(cx.branch, state), ticket_suffix(key));
    worktrees.close(&suffix)?;
    if card.is_some() {
        let report = TicketReport { loose_ends, ..TicketReport::default() };
        cx.board.save_ticket(&TicketState { report, ..cx.board.ticket_state(key)? })?;
        state.quick_ticket = Some(key);
        return Ok(card);
    }
    cx.branch.git.delete(&suffix)?;
    let change = format!("planned as usual: {}", text::line(&reason, 500));
    let change = change.trim_end_matches([':', ' ']);
    state.needs_plan = true;
    state.plan_changes.push(change.into());
    cx.board.announce(state, change).map(|()| None)
}

fn ask_lead(cx: Context, state: &mut RunState, key: Key) -> Result<Draft> {
    let (base, suffix) = (cx.branch.tip(state)?, ticket_suffix(key));
    let branch = if cx.branch.is_shared(state) { Branch::Run } else { Branch::Side(&suffix) };
    if cx.branch.is_shared(state) {
        sync_run_worktree(cx.branch, state)?;
        if state.commands.has(Purpose::Setup) {
            cx.supervisor.set_up(state.commands(), Workdir::Worktree(branch))?;
        }
    }
    let mut stored = TicketState { base: Some(base.clone()), ..cx.board.ticket_state(key)? };
    Worktrees::of(cx.branch, state).prepare(&mut stored, &[])?;
    let job = TicketJob { base: Some(base), ..cx.ticket_job(state) };
    let spawn =
        Spawn::new(Role::BuiltInLead, &LeadJob::Draft(job.into()), key, Workdir::Worktree(branch))?;
    let no_result =
        |cause| Draft { reason: format!("the lead gave no result: {cause}"), ..Draft::default() };
    Ok(cx.supervisor.call(spawn)?.unwrap_or_else(no_result))
}
