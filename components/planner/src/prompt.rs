//! What the planning agent is told.

use deepwork_sdk::documents::NewItem;
use deepwork_sdk::jobs::{Input, PlanJob, Planned, Planning};
use deepwork_sdk::options::Flow;
use serde_json::{Value, json};

/// Results and rejected plans can be of any length.
const LONGEST_QUOTE: usize = 40_000;

pub fn first(job: &PlanJob) -> String {
    let task = match job.job {
        Planning::Plan => include_str!("../prompts/plan.md"),
        Planning::Replan => include_str!("../prompts/replan.md"),
        Planning::Cards => include_str!("../prompts/cards.md"),
    };
    let flow = match job.flow {
        Flow::Plain => include_str!("../prompts/plain.md"),
        Flow::Dev | Flow::Auto => include_str!("../prompts/dev.md"),
    };
    let decisions =
        job.decisions.iter().map(|made| format!("{}\nAnswer: {}", made.question, made.answer));
    let tickets = job.tickets.iter().map(|ticket| planned(ticket, job.job == Planning::Replan));
    let parts = [
        task.to_owned(),
        section("Goal", [job.goal.clone()]),
        section("What the user has decided", decisions),
        section("Design so far", [job.design.clone()]),
        section("The run's tickets", tickets),
        section("The change that the user asks for", [job.request.clone()]),
        section("New items", job.items.iter().map(item)),
        section("Results of the tickets that found them", job.inputs.iter().map(input)),
        include_str!("../prompts/format.md").to_owned(),
        format!("The run may have at most {} tickets.\n", job.max_items),
        flow.to_owned(),
        section("The project's commands", commands(job)),
        if job.questions_left > 0 {
            include_str!("../prompts/question.md").into()
        } else {
            String::new()
        },
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The first prompt again, with the document that was refused and why.
pub fn again(job: &PlanJob, document: &str, faults: &[String]) -> String {
    let faults = faults.iter().map(|fault| format!("- {fault}")).collect::<Vec<_>>().join("\n");
    let advice = "Mend these faults and hand in the whole plan again:".to_owned();
    first(job) + "\n" + &section("Your last answer was refused", [clip(document), advice, faults])
}

fn section(heading: &str, paragraphs: impl IntoIterator<Item = String>) -> String {
    let paragraphs: Vec<_> =
        paragraphs.into_iter().filter(|text| !text.trim().is_empty()).collect();
    if paragraphs.is_empty() {
        return String::new();
    }
    format!("## {heading}\n\n{}\n", paragraphs.join("\n\n"))
}

fn planned(ticket: &Planned, whole: bool) -> String {
    let Planned { key, status, card } = ticket;
    if !whole {
        return format!("{key} ({status}), id `{}`: {}", card.id, card.title);
    }
    let mut card = json!(card);
    if let Some(fields) = card.as_object_mut() {
        fields.retain(|_, value| *value != "" && *value != json!([]));
    }
    format!("{key} ({status}): {card}")
}

fn item(NewItem { title, brief, after }: &NewItem) -> String {
    let after =
        if after.is_empty() { String::new() } else { format!("\nAfter: {}", after.join("; ")) };
    format!("Title: {title}\n{}{after}", clip(brief))
}

fn input(Input { key, title, summary, result }: &Input) -> String {
    let result = if *result == Value::Null { String::new() } else { result.to_string() };
    clip(format!("{key} {title}: {summary}\n{result}").trim_end())
}

fn commands(job: &PlanJob) -> impl Iterator<Item = String> {
    let commands = &job.commands;
    [("setup", &commands.setup), ("suite", &commands.suite), ("lint", &commands.lint)]
        .into_iter()
        .filter_map(|(name, words)| Some((name, words.as_ref().filter(|words| !words.is_empty())?)))
        .map(|(name, words)| format!("`{name}`: {}", json!(words)))
}

fn clip(text: &str) -> String {
    text.chars().take(LONGEST_QUOTE).collect()
}
