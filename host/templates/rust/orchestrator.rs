//! The smallest workflow: one agent reads the folder and answers the goal.

use deepwork_sdk::documents::{Status, Work};
use deepwork_sdk::host::agent::Phase;
use deepwork_sdk::host::kanban::{Edit, Lane};
use deepwork_sdk::host::runs;
use deepwork_sdk::jobs::RunJob;
use deepwork_sdk::{Result, Task};
use serde_json::{Value, json};

deepwork_sdk::export!(orchestrator, orchestrate);

const HAND_IN: &str = r#"Change nothing. Hand in {"status": "done", "summary": "your answer"}."#;

fn orchestrate(_task: &Task, job: RunJob) -> Result<Value> {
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
    let stop = if done { "done" } else { "blocked" };
    Ok(json!({ "run": ticket.read()?.key(), "stop": stop, "tickets": [], "text": work.summary }))
}
