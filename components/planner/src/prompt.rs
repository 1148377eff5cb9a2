//! What the planning agent is told.

use deepwork_sdk::documents::NewItem;
use deepwork_sdk::jobs::{PlanJob, Planned, Planning};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::Purpose;
use deepwork_sdk::prompt::Prompt;
use deepwork_sdk::{Error, Result};
use serde_json::json;

pub fn first(job: &PlanJob) -> Result<Prompt> {
    let task = match &job.job {
        Planning::Plan => include_str!("../prompts/plan.md"),
        Planning::Replan => include_str!("../prompts/replan.md"),
        Planning::Cards => include_str!("../prompts/cards.md"),
        Planning::Other(name) => return Err(unknown("job", name)),
    };
    let flow = match &job.flow {
        Flow::Plain => include_str!("../prompts/plain.md"),
        Flow::Dev | Flow::Auto => include_str!("../prompts/dev.md"),
        Flow::Other(name) => return Err(unknown("flow", name)),
    };
    let decisions =
        job.decisions.iter().map(|made| format!("{}\nAnswer: {}", made.question, made.answer));
    let tickets = job.tickets.iter().map(|ticket| planned(ticket, job.job == Planning::Replan));
    let question = if job.questions_left > 0 { include_str!("../prompts/question.md") } else { "" };
    Ok(Prompt::new(task)
        .section("Goal", &job.goal)
        .section("What the user has decided", &paragraphs(decisions))
        .section("Design so far", &job.design)
        .section("The run's tickets", &paragraphs(tickets))
        .section("The change that the user asks for", &job.request)
        .section("New items", &paragraphs(job.items.iter().map(item)))
        .results(&job.inputs)
        .instructions(include_str!("../prompts/format.md"))
        .instructions(&format!("The run may have at most {} tickets.", job.max_items))
        .instructions(flow)
        .section("The project's commands", &paragraphs(commands(job)))
        .instructions(question))
}

fn unknown(what: &str, name: &str) -> Error {
    Error::Invalid(format!("the built-in planner does not know the {what} `{name}`"))
}

/// The first prompt again, with the document that was refused and why.
pub fn again(job: &PlanJob, document: &str, faults: &[String]) -> Result<Prompt> {
    Ok(first(job)?
        .section("Your last answer was refused", document)
        .list("Mend these faults and hand in the whole plan again", faults))
}

fn paragraphs(texts: impl Iterator<Item = String>) -> String {
    texts.collect::<Vec<_>>().join("\n\n")
}

fn planned(ticket: &Planned, whole: bool) -> String {
    let Planned { key, status, card, .. } = ticket;
    if !whole {
        return format!("{key} ({status}), id `{}`: {}", card.id, card.title);
    }
    let mut card = json!(card);
    if let Some(fields) = card.as_object_mut() {
        fields.retain(|_, value| *value != "" && *value != json!([]));
    }
    format!("{key} ({status}): {card}")
}

fn item(NewItem { title, brief, after, .. }: &NewItem) -> String {
    let after =
        if after.is_empty() { String::new() } else { format!("\nAfter: {}", after.join("; ")) };
    format!("Title: {title}\n{brief}{after}")
}

fn commands(job: &PlanJob) -> impl Iterator<Item = String> {
    Purpose::known().flat_map(|purpose| {
        job.commands.each(purpose).into_iter().map(move |(folder, words)| match folder.as_str() {
            "" => format!("`{purpose}`: {}", json!(words)),
            _ => format!("`{purpose}` of the package in {}: {}", json!(folder), json!(words)),
        })
    })
}
