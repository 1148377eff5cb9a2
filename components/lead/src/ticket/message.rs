//! The message of a ticket's commit.

use deepwork_proof::packages::command_in;
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::plan::{Card, Purpose};

use super::handles::Handles;
use super::workspace::Workspace;
use crate::gates::RedClaim;

pub fn message(
    workspace: &Workspace,
    Handles { job, ticket, .. }: &Handles,
    card: &Card,
    tests: RedClaim,
    extra_files: &[ExtraFile],
) -> Result<String> {
    let fields = ticket.read()?;
    let mut trailers = Trailers {
        ticket: Some(fields.key().parse()?),
        run: fields.parent().map(|key| key.parse()).transpose()?,
        base: workspace.base.clone(),
        card: card.clone(),
        setup: command_in(&job.commands.all(), &card.folder(), Purpose::Setup),
        extra_files: extra_files.to_vec(),
        held_out: workspace.state.held_out.paths(),
        ..Trailers::default()
    };
    // A commit claims only what was checked.
    if !job.options.verify {
        trailers.card.verify.clear();
    }
    match tests {
        RedClaim::Tests { files, .. } => trailers.record_tests(&files),
        RedClaim::Fixes(failures) => trailers.fixes = failures,
        RedClaim::Nothing => {}
    }
    Ok(trailers.message(if card.commit.trim().is_empty() { &card.title } else { &card.commit }))
}
