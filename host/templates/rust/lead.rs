//! Has the built-in lead work the ticket, then rejects a commit that changes too many files.

use deepwork_sdk::jobs::{Gate, LeadJob, Outcome, TicketReport};
use deepwork_sdk::{Result, Task};
use serde::Deserialize;

deepwork_sdk::export!(lead, lead);

#[derive(Deserialize)]
struct Settings {
    max_files: Option<usize>,
}

fn lead(task: &Task, job: LeadJob) -> Result<TicketReport> {
    let most = task.read_settings::<Settings>()?.max_files.unwrap_or(10);
    let built_in = task.child("lead", &job)?;
    built_in.built_in();
    let mut report: TicketReport = built_in.run()?;

    if let (LeadJob::Ticket(job), Some(repository)) = (job, task.repository())
        && let (Some(base), Some(commit)) = (&job.base, &report.commit)
        && matches!(report.outcome, Outcome::Verified | Outcome::Accepted)
    {
        let count = repository.changes(base, commit)?.len();
        if count > most {
            (report.outcome, report.gate) = (Outcome::Failed, Some(Gate::Scope));
            report.reasons = vec![format!("it changes {count} files; change at most {most}")];
        }
    }
    Ok(report)
}
