//! `quick=on`: one ticket, whose tests are written before it has a card, and bring one.

use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::{Draft, Input, LeadJob, Outcome, TicketJob, TicketReport};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::Card;
use deepwork_sdk::{Error, Result};

use crate::board::ticket_for;
use crate::branch::{Worktrees, ticket_suffix};
use crate::context::Context;
use crate::host::{Branch, Edit, Lane, Role, Spawn, Ticket, Workdir};
use crate::state::{PlanStage, RunState, TicketState};
use crate::suite::SuiteCache;
use crate::{start, text};

/// The ticket's id until it has a card.
const PLACEHOLDER: &str = "quick";

/// What came of asking for the tests.
pub enum Drafted {
    Card(Box<Card>),
    /// A person has moved or deleted the ticket.
    Declined,
    /// The run must stop, or the goal needs a plan.
    Nothing,
}

pub fn is_placeholder(ticket: &Ticket, state: &RunState) -> bool {
    state.stage == PlanStage::Unplanned && ticket.id == PLACEHOLDER
}

fn placeholder(cx: Context, state: &RunState) -> Result<Option<Ticket>> {
    Ok(cx.board.kanban.items()?.into_iter().find(|ticket| is_placeholder(ticket, state)))
}

/// The ticket that is to take a plan's first card. One that has work or comments from before the
/// plan is canceled instead, since those are about the whole goal.
pub fn make_way(cx: Context, state: &RunState) -> Result<Option<Key>> {
    let Some(Ticket { key, .. }) = placeholder(cx, state)?.filter(Ticket::is_wanted) else {
        return Ok(None);
    };
    let is_blank = state.needs_plan.is_some() && cx.board.kanban.requirements(key)?.is_empty();
    if is_blank || state.quick_ticket == Some(key) {
        return Ok(Some(key));
    }
    let cancel = Edit::moving(Lane::Canceled, Some(Outcome::Canceled));
    cx.board.try_apply(key, cancel.saying("canceled: the goal has a plan now")).map(|_| None)
}

/// Has the tests written, and their card with them.
pub fn draft(cx: Context, state: &mut RunState, suite: &mut SuiteCache) -> Result<Drafted> {
    state.flow = Flow::Dev;
    start::prepare_branch(cx, state, suite)?;
    if cx.supervisor.interruption()?.is_some() {
        return Ok(Drafted::Nothing);
    }
    let (board, goal) = (cx.board, &cx.job.goal);
    let blank = Card { title: goal.clone(), deliverable: goal.clone(), ..Card::default() };
    let key = match placeholder(cx, state)? {
        Some(ticket) if ticket.is_wanted() => ticket.key,
        Some(_) => return Ok(Drafted::Declined),
        None => board.kanban.create(Edit { id: Some(PLACEHOLDER.into()), ..ticket_for(&blank) })?,
    };
    board.try_apply(key, Edit::moving(Lane::InProgress, None))?;
    board.user.say(&format!("{key} started: its tests and its card"));
    let Draft { card, reason, loose_ends, halted, .. } = ask_lead(cx, state, key)?;
    if let Some(cause) = halted {
        if !cx.supervisor.over_budget()? {
            cx.supervisor.halted.get_or_init(|| cause);
        }
        return Ok(Drafted::Nothing);
    }
    Worktrees::of(cx.branch, state).close(&ticket_suffix(key))?;
    // The card will replace whatever a person has written there meanwhile.
    let text = board.kanban.ticket(key)?.map(|ticket| ticket.description).unwrap_or_default();
    if !text.split_whitespace().eq(blank.render().split_whitespace()) {
        text::add_new(&mut state.requests, [text]);
    }
    if !board.try_apply(key, Edit::moving(Lane::Backlog, None).only_from(Lane::InProgress))? {
        if let Some(card) = card {
            board.try_apply(
                key,
                Edit { id: Some(card.id.clone()), position: None, ..ticket_for(&card) },
            )?;
        }
        board.user.say(&format!("{key} was moved or deleted meanwhile, and is left so"));
        return Ok(Drafted::Declined);
    }
    let Some(card) = card else { return give_up(cx, state, key, reason) };
    let report = TicketReport { loose_ends, ..TicketReport::default() };
    board.save_ticket(&TicketState { report, ..board.ticket_state(key)? })?;
    state.quick_ticket = Some(key);
    Ok(Drafted::Card(card.into()))
}

/// Leaves the goal to the planner, with all that has been said of it.
fn give_up(cx: Context, state: &mut RunState, key: Key, reason: String) -> Result<Drafted> {
    cx.branch.git.delete(&ticket_suffix(key))?;
    text::add_new(&mut state.requests, cx.board.kanban.requirements(key)?);
    let change = format!("planned as usual: {}", text::line(&reason, 500));
    let (change, title) = (change.trim_end_matches([':', ' ']), "A try at one small change".into());
    state.needs_plan = Some(Input { key, title, summary: reason, ..Input::default() });
    state.plan_changes.push(change.into());
    cx.board.announce(state, change).map(|()| Drafted::Nothing)
}

fn ask_lead(cx: Context, state: &mut RunState, key: Key) -> Result<Draft> {
    let (base, suffix) = (cx.branch.tip(state)?, ticket_suffix(key));
    let branch = if cx.branch.is_shared(state) { Branch::Run } else { Branch::Side(&suffix) };
    if cx.branch.is_shared(state) {
        start::prepare_worktree(cx, state)?;
    }
    let mut stored = TicketState { base: Some(base.clone()), ..cx.board.ticket_state(key)? };
    Worktrees::of(cx.branch, state).prepare(&mut stored, &[])?;
    let job = TicketJob { base: Some(base), ..cx.ticket_job(state) };
    let spawn =
        Spawn::new(Role::BuiltInLead, &LeadJob::Draft(job.into()), key, Workdir::Worktree(branch))?;
    let answer = cx.supervisor.call(spawn)?;
    answer.map_err(|cause| Error::Other(format!("the lead of {key} gave no result: {cause}")))
}
