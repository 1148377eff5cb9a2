//! Makes the goal a single ticket, with no model.

use deepwork_sdk::jobs::{PlanJob, Planning};
use deepwork_sdk::plan::{Card, Kind, Plan};
use deepwork_sdk::{Error, Result, Task};

deepwork_sdk::export!(planner, plan);

fn plan(_task: &Task, job: PlanJob) -> Result<Plan> {
    if job.job != Planning::Plan {
        return Err(Error::Invalid("this planner only makes a first plan".into()));
    }
    let test = job.commands.suite.unwrap_or_default();
    let card = Card {
        id: "goal".into(),
        title: job.goal.lines().next().unwrap_or_default().into(),
        deliverable: job.goal.clone(),
        files: vec!["**".into()],
        // With no suite to show a new test failing, it can only be a chore.
        kind: if test.is_empty() { Kind::Chore } else { Kind::Feature },
        test,
        ..Card::default()
    };
    Ok(Plan { goal: job.goal, tickets: vec![card], ..Plan::default() })
}
