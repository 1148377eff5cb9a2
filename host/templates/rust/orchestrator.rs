//! The smallest workflow: one agent reads the folder and answers the goal.

use deepwork_sdk::documents::{Status, Work};
use deepwork_sdk::host::agent::Phase;
use deepwork_sdk::host::kanban::{Edit, Lane};
use deepwork_sdk::host::runs;
use deepwork_sdk::jobs::{Report, RunJob, Stop};
use deepwork_sdk::{Result, Task};

deepwork_sdk::export!(orchestrator, orchestrate);

const HAND_IN: &str = r#"Change nothing. Hand in {"status": "done", "summary": "your answer"}."#;

fn orchestrate(_task: &Task, job: RunJob) -> Result<Report> {
    let run = runs::current()?;
    let edit = Edit::new();
    edit.title(job.goal.lines().next().unwrap_or("Answer a question"));
    edit.lane(Lane::InProgress);
    let ticket = run.open(edit)?;

    let phase = Phase::new("work", &format!("{}\n\n{HAND_IN}", job.goal));
    let reply = Phase::run(phase, &run.folder()?.read_only())?;
    let work = Work::from_reply(reply.document().as_deref(), reply.failure().as_deref());
    let done = work.status == Status::Done;

    let edit = Edit::new();
    edit.lane(if done { Lane::Done } else { Lane::Backlog });
    ticket.apply(edit)?;
    let stop = if done { Stop::Done } else { Stop::Blocked };
    Ok(Report { run: ticket.read()?.key().parse()?, stop, text: work.summary, ..Report::default() })
}
