//! Asks what the goal still needs. A critic with nothing to say does not fail the run.

use deepwork_sdk::Result;
use deepwork_sdk::documents::{Opinion, Verdict};
use deepwork_sdk::jobs::{CheckJob, Input, Mode, TicketReport};
use deepwork_sdk::plan::{Card, Commands};

use crate::board::run_ticket;
use crate::context::Context;
use crate::host::{Role, Spawn, Ticket, Workdir};
use crate::state::{RunState, TicketState};
use crate::text;

pub fn consult(cx: Context, state: &mut RunState) -> Result<()> {
    cx.board.user.say("critic: looking for what the goal still needs");
    let job = job(cx, state)?;
    let workdir = job.commit.as_ref().map_or(Workdir::Folder, Workdir::Checkout);
    let spawn = Spawn::new(Role::Verifier, &job, cx.board.run, workdir)?;
    let answer = cx.supervisor.call(Spawn { read_only: job.commit.is_none(), ..spawn })?;
    let Verdict { verdict, new_items, loose_ends, reasons, halted, .. } =
        answer.unwrap_or_else(Verdict::unsure);
    if let Some(cause) = halted {
        cx.supervisor.halted.get_or_init(|| cause);
        return Ok(());
    }
    let opinion = match verdict {
        Opinion::Pass => "nothing is missing",
        Opinion::Fail => "something is missing or wrong",
        Opinion::Unsure => "no verdict",
    };
    let remark = format!("critic: {opinion}{}", text::bullets(&reasons));
    let report = TicketReport { new_items, loose_ends, ..TicketReport::default() };
    cx.board.save_ticket(&TicketState { key: cx.board.run, report, ..TicketState::default() })?;
    state.review = [opinion.to_owned()].into_iter().chain(reasons).collect();
    (state.reviewed, state.critic_due) = (Some((job.round, job.commit)), false);
    cx.board.announce(state, &remark)
}

fn job(cx: Context, state: &RunState) -> Result<CheckJob> {
    let items = cx.board.kanban.items()?;
    let input = |ticket: &Ticket| {
        let input = cx.board.input(ticket)?;
        let standing = ticket.outcome.as_ref().map_or(text::lane(ticket.lane), |it| it.name());
        Ok(Input { summary: format!("({standing}) {}", input.summary), ..input })
    };
    let (title, goal) = (run_ticket::title(cx.job), &cx.job.goal);
    let mut job = CheckJob {
        mode: Mode::Critic,
        goal: goal.clone(),
        design: state.design.clone(),
        requests: state.requests.clone(),
        commands: if state.is_dev() { state.commands() } else { Commands::default() },
        verifier: cx.job.options.verifier.clone(),
        round: state.round,
        attempt: 1,
        card: Card { title, deliverable: goal.clone(), ..Card::default() },
        inputs: items.iter().filter(|ticket| !ticket.deleted).map(input).collect::<Result<_>>()?,
        ..CheckJob::default()
    };
    if let Some(base) = state.base().filter(|_| state.branch.is_some()) {
        let tip = cx.branch.tip(state)?;
        job.changed = cx.branch.git.changed_paths(base, &tip)?;
        job.suite = state.suite_on(&tip).cloned();
        (job.base, job.commit) = (Some(base.clone()), Some(tip));
    }
    Ok(job)
}
