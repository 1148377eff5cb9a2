//! Asks the planner, and acts on the user's requests for another plan.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{PlanAnswer, PlanJob, Planned, Planning};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Plan, Purpose};
use serde_json::Value;

use super::{filing, quick};
use crate::board::run_ticket;
use crate::context::Context;
use crate::host::{Edit, Role, Spawn, Tasks, Ticket, Workdir};
use crate::state::{PlanStage, RunState};
use crate::supervisor::Answer;
use crate::text;

/// Acts on each `deepwork replan` that has come in.
pub fn follow_replans(cx: Context, state: &mut RunState) -> Result<()> {
    for request in cx.board.user.replans(state.replans_seen)? {
        if cx.supervisor.interruption()?.is_none() {
            replan(cx, state, &request.text, request.id)?;
        }
    }
    Ok(())
}

pub fn replan(cx: Context, state: &mut RunState, request: &str, seen: u64) -> Result<()> {
    cx.board.user.say("replanning");
    let job = PlanJob { job: Planning::Replan, request: request.into(), ..job(cx, state)? };
    let (asked, request) = (request.to_owned(), text::line(request, 300));
    let change = match ask_for_plan(cx, state, &job)? {
        Ok(plan) => {
            state.choose_flow(&cx.job.options.flow, &plan.tickets);
            if !plan.design.is_empty() {
                state.design = plan.design;
            }
            // Its review could no longer hold one ticket to the whole goal.
            state.quick_ticket.take_if(|_| plan.tickets.len() > 1);
            let items = cx.board.kanban.items()?;
            filing::revise(state, &job, &items, plan.tickets, filing::room(cx.job, &items));
            format!("replanned: {request}")
        }
        Err(cause) => format!("not replanned: {request} ({})", text::line(&cause, 500)),
    };
    state.replans_seen = seen;
    state.requests.push(asked);
    // A quick ticket that has started will not hear of it.
    let has_started = state.quick_ticket.is_some() && state.stage == PlanStage::Approved;
    state.critic_due |= has_started && cx.job.options.critic;
    state.plan_changes.push(change.clone());
    run_ticket::update(cx.board, cx.job, state, Edit::default())?;
    filing::file_pending(cx.board, state)?;
    cx.board.announce(state, &change)
}

/// What every job tells the planner.
pub fn job(cx: Context, state: &RunState) -> Result<PlanJob> {
    let items = cx.board.kanban.items()?;
    let planned = |ticket: &Ticket| Planned {
        key: ticket.key,
        status: text::lane(ticket.lane).to_owned(),
        card: filing::planned_card(ticket, &items),
        ..Planned::default()
    };
    let has_card = |ticket: &&Ticket| !ticket.deleted && !quick::is_placeholder(ticket, state);
    Ok(PlanJob {
        goal: cx.job.goal.clone(),
        flow: state.planning_flow(&cx.job.options.flow),
        commands: state.commands.clone(),
        max_items: cx.job.options.max_items,
        decisions: state.decisions.clone(),
        round: state.round.max(1),
        design: state.design.clone(),
        requests: state.requests.clone(),
        tickets: items.iter().filter(has_card).map(planned).collect(),
        ..PlanJob::default()
    })
}

pub fn ask_for_plan(cx: Context, state: &RunState, job: &PlanJob) -> Result<Answer<Plan>> {
    Ok(ask(cx, state, job)?.and_then(|answer| match answer {
        PlanAnswer::Plan(plan) => Ok(plan),
        PlanAnswer::Question(asked) => Err(format!("the planner asks: {}", asked.question)),
    }))
}

/// The planner's checked answer.
pub fn ask(cx: Context, state: &RunState, job: &PlanJob) -> Result<Answer<PlanAnswer>> {
    let commit = match state.branch {
        Some(_) => Some(cx.branch.tip(state)?),
        None => state.base().filter(|_| job.flow != Flow::Plain).cloned(),
    };
    let mut job = job.clone();
    // The checkout is thrown away, so the planner can try there the commands that it will name.
    let workdir = match &commit {
        Some(commit) if job.commands.has(Purpose::Setup) => {
            job.notes = cx.supervisor.set_up(job.commands.clone(), Workdir::ToKeep(commit))?;
            Workdir::Kept
        }
        Some(commit) => Workdir::Checkout(commit),
        None => Workdir::Folder,
    };
    let spawn = Spawn::new(Role::Planner, &job, cx.board.run, workdir)?;
    let answer = cx.supervisor.call(Spawn { read_only: commit.is_none(), ..spawn })?;
    Ok(answer.and_then(|document| check(cx.supervisor.tasks, document, &job)))
}

fn check(tasks: &dyn Tasks, document: Value, job: &PlanJob) -> Answer<PlanAnswer> {
    let answer = if document["question"].is_string() {
        serde_json::from_value(document).map(PlanAnswer::Question)
    } else {
        let checked = tasks.check_plan(&document.to_string(), &job.known());
        serde_json::from_str(&checked.map_err(|faults| faults.join("; "))?).map(PlanAnswer::Plan)
    };
    answer.map_err(|error| error.to_string())
}
