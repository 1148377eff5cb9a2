//! The ticket that merges the results of the plain flow into one report.

use deepwork_sdk::Result;
use deepwork_sdk::ids::Key;
use deepwork_sdk::plan::{Card, Research, Tier};

use crate::board::{run_ticket, ticket_for};
use crate::context::Context;
use crate::host::{Lane, Ticket, dependency_keys};
use crate::state::RunState;

/// Files it, unless there is nothing to merge or one was given all the results.
pub fn file(Context { job, board, .. }: Context, state: &RunState) -> Result<Option<Key>> {
    if state.is_dev() || !job.options.synthesize {
        return Ok(None);
    }
    let (syntheses, mut inputs): (Vec<_>, Vec<_>) =
        board.kanban.items()?.into_iter().partition(|item| item.card().is(Research::Synthesize));
    inputs.retain(|ticket| ticket.is_in(Lane::Done));
    let results: Vec<_> = inputs.iter().filter(|it| !it.card().is(Research::Discover)).collect();
    let covers = |synthesis: &Ticket| {
        let given: Vec<_> = dependency_keys(&synthesis.card()).collect();
        results.iter().all(|result| given.contains(&result.key))
    };
    if results.len() < 2 || syntheses.iter().any(covers) {
        return Ok(None);
    }
    let card = Card {
        title: format!("{}: {}", Research::Synthesize, run_ticket::title(job)),
        tier: Tier::Worker,
        depends_on: inputs.iter().map(|ticket| ticket.key.to_string()).collect(),
        deliverable: "One report that answers the goal from the results of the tickets that \
            this one depends on, and says where they disagree or leave a gap."
            .into(),
        acceptance: "Every claim cites the ticket that it comes from as [KEY], and that \
            ticket's result bears it out."
            .into(),
        out_of_scope: "New research.".into(),
        result_schema: r#"{"report": "the report in Markdown"}"#.into(),
        ..Card::default()
    };
    board.kanban.create(ticket_for(&card)).map(Some)
}
