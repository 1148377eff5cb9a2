//! What the planning agent is told.

use deepwork_sdk::documents::NewItem;
use deepwork_sdk::jobs::{PlanJob, Planned, Planning};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::Commands;
use deepwork_sdk::prompt::{Prompt, without_blanks};
use deepwork_sdk::{Error, Result};
use serde_json::json;

pub fn first(job: &PlanJob) -> Result<Prompt> {
    let plan = include_str!("../prompts/format.md");
    let (task, document) = match &job.job {
        Planning::Plan => (include_str!("../prompts/plan.md"), plan),
        Planning::Replan => {
            (include_str!("../prompts/replan.md"), include_str!("../prompts/revision.md"))
        }
        Planning::Cards => (include_str!("../prompts/cards.md"), plan),
        Planning::Other(name) => return Err(unknown("job", name)),
    };
    let (commands, folder, flow) = match &job.flow {
        Flow::Plain => {
            (&Commands::default(), "It is read-only.", include_str!("../prompts/plain.md"))
        }
        Flow::Dev | Flow::Auto => (
            &job.commands,
            include_str!("../prompts/checkout.md"),
            concat!(include_str!("../prompts/commit.md"), "\n", include_str!("../prompts/dev.md")),
        ),
        Flow::Other(name) => return Err(unknown("flow", name)),
    };
    let notes = [folder.trim().to_owned()].into_iter().chain(job.notes.clone());
    let decisions =
        job.decisions.iter().map(|made| format!("{}\nAnswer: {}", made.question, made.answer));
    let tickets = job.tickets.iter().map(|ticket| planned(ticket, job.job == Planning::Replan));
    let question = if job.questions_left > 0 { include_str!("../prompts/question.md") } else { "" };
    Ok(Prompt::for_run(&job.goal, commands, &job.design, &job.requests)
        .instructions(task)
        .list("About this folder", &Vec::from_iter(notes))
        .section("What the user has decided", &paragraphs(decisions))
        .section("The run's tickets", &paragraphs(tickets))
        .section("The change that the user asks for", &job.request)
        .section("New items", &paragraphs(job.items.iter().map(item)))
        .results(&job.inputs)
        .instructions(document)
        .instructions(&format!("The run may have at most {} tickets.", job.max_items))
        .instructions(include_str!("../prompts/card.md"))
        .instructions(include_str!("../prompts/tiers.md"))
        .instructions(flow)
        .instructions(question))
}

fn unknown(what: &str, name: &str) -> Error {
    Error::Invalid(format!("the built-in planner does not know the {what} `{name}`"))
}

/// The first prompt again, with the document that was refused and why. Then the same for an agent
/// who remembers the rest.
pub fn again(job: &PlanJob, document: &str, faults: &[String]) -> Result<(Prompt, Prompt)> {
    let mend =
        |prompt: Prompt| prompt.list("Mend these faults and hand in all of it again", faults);
    let whole = first(job)?.section("Your last answer was refused", document);
    Ok((mend(whole), mend(Prompt::new("Your last answer was refused."))))
}

fn paragraphs(texts: impl Iterator<Item = String>) -> String {
    texts.collect::<Vec<_>>().join("\n\n")
}

fn planned(ticket: &Planned, whole: bool) -> String {
    let Planned { key, status, card, .. } = ticket;
    if !whole {
        return format!("{key} ({status}), id `{}`: {}", card.id, card.title);
    }
    if ticket.status == "done" {
        return format!("{key} (done), id `{}`: {}\n{}", card.id, card.title, card.deliverable);
    }
    format!("{key} ({status}): {}", without_blanks(json!(card)))
}

fn item(NewItem { title, brief, after, .. }: &NewItem) -> String {
    let after =
        if after.is_empty() { String::new() } else { format!("\nAfter: {}", after.join("; ")) };
    format!("Title: {title}\n{brief}{after}")
}
