//! The planner: asks the agent for a plan, and sends back one that is not valid.

mod prompt;
mod revision;
#[cfg(test)]
mod tests;

use deepwork_sdk::host::agent::Phase;
use deepwork_sdk::host::{log, plans};
use deepwork_sdk::jobs::{PLANNER_TRIES, PhaseName, PlanJob, Planning, Question};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::Plan;
use deepwork_sdk::prompt::Prompt;
use deepwork_sdk::{Error, Result, Task};
use serde_json::{Map, Value};

/// What the planner needs of its host.
trait Host {
    /// The document that the agent hands in for a prompt, or for its `follow_up` in the same session.
    fn ask(&self, prompt: &Prompt, follow_up: &str, round: u32, attempt: u32) -> Result<String>;
    /// The plan in normal form, or its faults.
    fn check(&self, plan: &str, known: &[String]) -> Result<String, Vec<String>>;
}

impl Host for Task {
    fn ask(&self, prompt: &Prompt, follow_up: &str, round: u32, attempt: u32) -> Result<String> {
        let worktree =
            self.worktree().ok_or_else(|| Error::Invalid("no folder to plan in".into()))?;
        log::progress("plan");
        let phase = prompt.phase(PhaseName::Plan.name())?;
        phase.position(round.max(1), attempt);
        phase.follow_up(follow_up);
        let reply = Phase::run(phase, &worktree)?;
        reply.document().ok_or_else(|| {
            let cause = reply.failure().map(|cause| format!(": {cause}")).unwrap_or_default();
            Error::Other(format!("the agent handed in no document{cause}"))
        })
    }

    fn check(&self, plan: &str, known: &[String]) -> Result<String, Vec<String>> {
        plans::check(plan, known)
    }
}

deepwork_sdk::export!(planner, plan);

fn plan(host: &impl Host, job: PlanJob) -> Result<Value> {
    let (mut prompt, mut follow_up) = (prompt::first(&job)?, Prompt::new(""));
    let mut faults = Vec::new();
    for attempt in 1..=PLANNER_TRIES {
        let document = host.ask(&prompt, follow_up.as_follow_up(), job.round, attempt)?;
        match accept(host, &job, &document) {
            Ok(answer) => return Ok(serde_json::from_str(&answer)?),
            Err(found) => faults = found,
        }
        (prompt, follow_up) = prompt::again(&job, &document, &faults)?;
    }
    let faults = faults.join("; ");
    Err(Error::Invalid(format!("the agent's third plan is not valid either: {faults}")))
}

/// The agent's document as the planner's answer, or its faults.
fn accept(host: &dyn Host, job: &PlanJob, document: &str) -> Result<String, Vec<String>> {
    let fault = |error: serde_json::Error| vec![error.to_string()];
    let mut fields: Map<String, Value> = serde_json::from_str(document).map_err(fault)?;
    fields.remove("usage");
    if fields.contains_key("question") {
        let mut question: Question = serde_json::from_value(fields.into()).map_err(fault)?;
        question.options.truncate(3);
        check_question(job, &question).map_err(|fault| vec![fault.to_owned()])?;
        return serde_json::to_string(&question).map_err(fault);
    }
    if job.job == Planning::Replan {
        revision::apply(&mut fields, &job.tickets).map_err(|fault| vec![fault])?;
    }
    fields.entry("goal").or_insert_with(|| job.goal.clone().into());
    let checked = host.check(&Value::Object(fields).to_string(), &job.known())?;
    let mut plan: Plan = serde_json::from_str(&checked).map_err(fault)?;
    plan.tickets.retain(|card| !job.has_queued(card));
    let faults = if job.flow == Flow::Plain { Vec::new() } else { plan.dev_faults() };
    if faults.is_empty() { Ok(checked) } else { Err(faults) }
}

fn check_question(job: &PlanJob, question: &Question) -> Result<(), &'static str> {
    if job.questions_left == 0 || job.job != Planning::Plan {
        Err("no question can be asked now; take the approach that you recommend, and plan it")
    } else if question.question.trim().is_empty() || question.options.len() < 2 {
        Err("a question needs its text and two or three `options`")
    } else {
        Ok(())
    }
}
