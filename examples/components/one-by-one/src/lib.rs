//! An orchestrator with another workflow: a plan's tickets one by one, until the first fails.
//!
//! It has no rounds, critic or approval. The built-in lead still proves each ticket, and each
//! starts on the one before, so nothing needs a recheck. `deepwork resume` tries the failed one again.

use deepwork_sdk::host::git::Branch;
use deepwork_sdk::host::kanban::{Edit, Lane, Ticket};
use deepwork_sdk::host::log;
use deepwork_sdk::host::runs::{self, Run};
use deepwork_sdk::ids::{BranchName, CommitId};
use deepwork_sdk::jobs::{
    LeadJob, Outcome, Report, ReportedTicket, RunEnd, RunJob, Stop, TicketJob, TicketReport,
};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Card, Plan};
use deepwork_sdk::{Error, Result, Task};

deepwork_sdk::export!(orchestrator, orchestrate);

fn orchestrate(task: &Task, job: RunJob) -> Result<RunEnd> {
    let run = runs::current()?;
    let (Some(plan), Some(start)) = (&job.plan, run.origin().and_then(|origin| origin.commit()))
    else {
        let refused = "this workflow needs --plan, and a repository with a commit".into();
        return Ok(RunEnd::Refused { refused });
    };
    if let Some(fault) = plan.dev_faults().into_iter().chain(out_of_order(plan)).next() {
        return Ok(RunEnd::Refused { refused: fault });
    }
    let edit = moving(Lane::InProgress);
    edit.title(job.goal.lines().next().unwrap_or("Run a plan"));
    let own_ticket = run.open(edit)?;
    let branch = run.claim_branch(&job.goal)?;
    if let Err(Error::NotFound(_)) = branch.tip() {
        branch.move_to(None, &start)?;
    }
    let tickets = plan.tickets.iter().map(|card| file(&run, card)).collect::<Result<Vec<_>>>()?;

    let mut failure = None;
    for (card, ticket) in plan.tickets.iter().zip(&tickets) {
        if failure.is_none() && ticket.read()?.lane() != Lane::Done {
            let work = TicketJob {
                goal: job.goal.clone(),
                design: plan.design.clone(),
                flow: Flow::Dev,
                tier: card.tier,
                options: job.options.clone(),
                commands: plan.commands().or(job.commands.clone()),
                round: 1,
                base: Some(CommitId(branch.tip()?)),
                ..TicketJob::default()
            };
            failure = land(task, &run, &branch, ticket, work)?;
        }
    }
    own_ticket.apply(moving(if failure.is_none() { Lane::Done } else { Lane::Backlog }))?;
    Ok(RunEnd::Ran(Box::new(Report {
        run: own_ticket.read()?.key().parse()?,
        flow: Flow::Dev,
        branch: Some(BranchName(branch.name())),
        stop: if failure.is_none() { Stop::Done } else { Stop::Blocked },
        tickets: tickets.iter().map(line).collect::<Result<_>>()?,
        text: failure.unwrap_or(format!("All is on {}, for you to merge.", branch.name())),
        ..Report::default()
    })))
}

fn out_of_order(plan: &Plan) -> Option<String> {
    plan.tickets.iter().enumerate().find_map(|(index, card)| {
        let later =
            plan.tickets[index..].iter().find(|later| card.depends_on.contains(&later.id))?;
        Some(format!("`{}` depends on `{}`; list it after that", card.id, later.id))
    })
}

/// The card's ticket, which a resumed run has already.
fn file(run: &Run, card: &Card) -> Result<Ticket> {
    let board = run.board()?;
    if let Some(filed) = board.items()?.iter().find(|item| item.item().as_ref() == Some(&card.id)) {
        return board.get(&filed.key());
    }
    let edit = Edit::new();
    edit.item(&card.id);
    edit.title(&card.title);
    edit.description(&Card { depends_on: Vec::new(), ..card.clone() }.render());
    board.create(edit)
}

/// Has a lead work the ticket, and moves the branch to its commit. Returns why not, if not.
fn land(
    task: &Task,
    run: &Run,
    branch: &Branch,
    ticket: &Ticket,
    work: TicketJob,
) -> Result<Option<String>> {
    let (key, base) = (ticket.read()?.key(), branch.tip()?);
    let side = run.side_branch(&key.to_lowercase())?;
    if let Err(Error::NotFound(_)) = side.tip() {
        side.move_to(None, &base)?;
    }
    ticket.apply(moving(Lane::InProgress))?;
    let lead = task.child("lead", &LeadJob::Ticket(Box::new(work)))?;
    lead.ticket(ticket);
    lead.worktree(&side.worktree()?);
    lead.scope(&run.scope()?.child(&key)?);
    let report: TicketReport = lead.run().unwrap_or_else(|error| TicketReport {
        reasons: vec![error.message().to_owned()],
        ..TicketReport::default()
    });

    let proved = matches!(report.outcome, Outcome::Verified | Outcome::Accepted);
    if let (true, Some(commit)) = (proved, &report.commit) {
        branch.move_to(Some(&base), commit)?;
        log::say(&format!("{key} landed"));
    }
    let edit = moving(if proved { Lane::Done } else { Lane::Backlog });
    edit.outcome(Some(report.outcome.name()));
    ticket.apply(edit)?;
    if proved {
        side.delete()?
    } else {
        side.close()?
    }
    Ok((!proved).then(|| format!("Stopped at {key}: {}", report.reasons.join("; "))))
}

fn moving(lane: Lane) -> Edit {
    let edit = Edit::new();
    edit.lane(lane);
    edit
}

fn line(ticket: &Ticket) -> Result<ReportedTicket> {
    let fields = ticket.read()?;
    Ok(ReportedTicket {
        key: fields.key().parse()?,
        id: fields.item().unwrap_or_default(),
        title: fields.title(),
        outcome: fields.outcome().and_then(|label| label.parse().ok()),
        ..ReportedTicket::default()
    })
}
