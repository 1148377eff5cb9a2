//! What a working agent is told, at first and when it has to try again.

use deepwork_sdk::Result;
use deepwork_sdk::host::agent;
use deepwork_sdk::jobs::TicketJob;
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::Commands;
use deepwork_sdk::prompt::Prompt;

use crate::attempts::{Attempt, Phase, TicketType};

/// What an agent should know of its worktree.
#[derive(Default)]
pub struct Briefing {
    pub notes: Vec<String>,
    /// For `code`: the tests' diff, what their author said of them, and how they fail.
    pub tests: String,
    pub tests_summary: String,
    pub red: String,
    /// Whether the agent is to write the card too.
    pub drafts_card: bool,
}

/// Remembers what each phase's agent was last told, so that a retry can say only what is new.
#[derive(Default)]
pub struct Prompter {
    told: Vec<(Phase, TicketType, Prompt)>,
}

impl Prompter {
    pub fn phase(
        &mut self,
        job: &TicketJob,
        phase: Phase,
        attempt: &Attempt,
        briefing: &Briefing,
    ) -> Result<agent::Phase> {
        let task = task(job, phase, attempt, briefing);
        // These are news even where they read as they did the last time.
        let rejection = |prompt: Prompt| {
            prompt
                .list("About this folder", &briefing.notes)
                .list("Why the last attempt was rejected", &attempt.reasons)
        };
        let card =
            if briefing.drafts_card { "Add `card`, unless the goal needs a plan." } else { "" };
        let document = &format!("{}\n{card}", include_str!("../../prompts/document.md"));
        let request =
            rejection(task.clone()).section("Your document", document).phase(phase.as_ref())?;
        let last = self.told.extract_if(.., |told| told.0 == phase).next();
        // Another type of ticket has other instructions.
        let follow_up = last.filter(|told| told.1 == attempt.ticket_type).map(|(.., earlier)| {
            rejection(Prompt::new(include_str!("../../prompts/again.md")).changes(&earlier, &task))
        });
        request.follow_up(follow_up.as_ref().map_or("", Prompt::as_follow_up));
        self.told.push((phase, attempt.ticket_type, task));
        Ok(request)
    }
}

/// The project's commands, if the run's gates use them.
pub fn commands(job: &TicketJob) -> Commands {
    if job.flow == Flow::Dev { job.commands.clone() } else { Commands::default() }
}

fn task(job: &TicketJob, phase: Phase, attempt: &Attempt, briefing: &Briefing) -> Prompt {
    let instructions = match (attempt.ticket_type, phase) {
        (TicketType::Correction, _) => include_str!("../../prompts/correction.md"),
        (TicketType::Chore, _) => include_str!("../../prompts/chore.md"),
        (TicketType::Discover, _) => include_str!("../../prompts/discover.md"),
        (TicketType::Synthesize, _) => include_str!("../../prompts/synthesize.md"),
        (_, Phase::Tests) => include_str!("../../prompts/tests.md"),
        (_, Phase::Code) => include_str!("../../prompts/code.md"),
        (_, Phase::Work) => include_str!("../../prompts/work.md"),
    };
    let mut prompt = Prompt::for_run(&job.goal, &commands(job), &job.design, &job.requests);
    let mut ticket = String::new();
    if briefing.drafts_card {
        prompt = prompt
            .instructions(include_str!("../../prompts/draft.md"))
            .instructions(include_str!("../../prompts/card.md"))
            .instructions(include_str!("../../prompts/commit.md"));
    } else {
        ticket = format!("{}\n\n{}", attempt.card.title, attempt.card.render());
    }
    let holds_out = job.options.held_out && attempt.writes_red(phase);
    prompt
        .instructions(instructions)
        .section(
            "Held-out tests",
            if holds_out { include_str!("../../prompts/held_out.md") } else { "" },
        )
        .section("Ticket", &ticket)
        .list("Requirements that people have added", &attempt.requirements)
        .results(&job.inputs)
        .section("The tests", &briefing.tests)
        .section("What their author says", &briefing.tests_summary)
        .section("How they fail without the code", &briefing.red)
}
