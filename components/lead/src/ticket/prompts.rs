//! What a working agent is told.

use deepwork_sdk::jobs::TicketJob;
use deepwork_sdk::plan::Purpose;
use deepwork_sdk::prompt::Prompt;

use crate::attempts::{Attempt, Phase, TicketType};

/// `notes` are facts about the worktree.
pub fn prompt(job: &TicketJob, phase: Phase, attempt: &Attempt, notes: &[String]) -> Prompt {
    let instructions = match (attempt.ticket_type, phase) {
        (TicketType::Correction, _) => include_str!("../../prompts/correction.md"),
        (TicketType::Chore, _) => include_str!("../../prompts/chore.md"),
        (TicketType::Discover, _) => include_str!("../../prompts/discover.md"),
        (TicketType::Synthesize, _) => include_str!("../../prompts/synthesize.md"),
        (_, Phase::Tests) => include_str!("../../prompts/tests.md"),
        (_, Phase::Code) => include_str!("../../prompts/code.md"),
        (_, Phase::Work) => include_str!("../../prompts/work.md"),
    };
    let holds_out = job.options.held_out && attempt.writes_red(phase);
    Prompt::new(instructions)
        .section(
            "Held-out tests",
            if holds_out { include_str!("../../prompts/held_out.md") } else { "" },
        )
        .section("Goal of the run", &job.goal)
        .section("Design", &job.design)
        .section("Ticket", &format!("{}\n\n{}", attempt.card.title, attempt.card.render()))
        .list("Requirements that people have added", &attempt.requirements)
        .results(&job.inputs)
        .list("The project's commands", &commands(job, attempt))
        .list("About this folder", notes)
        .list("Why the last attempt was rejected", &attempt.reasons)
        .section("Your document", include_str!("../../prompts/document.md"))
}

/// Those that the gates will run besides the card's.
fn commands(job: &TicketJob, attempt: &Attempt) -> Vec<String> {
    let lines = |(name, purpose)| {
        let each = job.commands.each(purpose).into_iter().filter(|_| attempt.ticket_type.commits());
        each.map(move |(folder, words)| format!("{name}: `{}`", words.in_folder(&folder)))
    };
    [("Suite", Purpose::Suite), ("Linter", Purpose::Lint)].into_iter().flat_map(lines).collect()
}
