//! The first `tests` phase of a quick run, whose agent writes the ticket's card too.
//!
//! No command of the card's runs here, since nobody has approved it. The ticket's own round finds
//! the tests written, and takes them through Red.

use deepwork_sdk::documents::{Status, Work};
use deepwork_sdk::host::{log, plans};
use deepwork_sdk::jobs::{Draft, PLANNER_TRIES};
use deepwork_sdk::plan::{Card, Tier};
use deepwork_sdk::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::effects::{HostEffects, read_work};
use super::workspace::Workspace;
use crate::attempts::{Attempt, Effects, Phase, TicketType};

pub fn draft(effects: &mut HostEffects) -> Result<Draft> {
    let mut attempt = Attempt {
        number: 1,
        ticket_type: TicketType::Feature,
        card: Card::default(),
        requirements: Vec::new(),
        reasons: Vec::new(),
    };
    let reason = loop {
        attempt.requirements = effects.handles.requirements()?;
        let mut briefing = effects.dev(&attempt)?.before(Phase::Tests, &attempt)?;
        briefing.drafts_card = true;
        let reply = effects.ask_agent(Phase::Tests, &attempt, briefing);
        let has_crashed = reply.as_ref().is_ok_and(|reply| reply.failure().is_some());
        let work = reply.map(read_work);
        let card = work.as_ref().map_or(Err(Vec::new()), |work| checked_card(effects, work));
        attempt.card = card.clone().unwrap_or_default();
        let Workspace { repository, handles, .. } = &effects.dev(&attempt)?.workspace;
        repository.name_files(&handles.worktree, &attempt.card.files)?;
        let work = match effects.take_work(Phase::Tests, &attempt, work) {
            Err(Error::Unavailable(why) | Error::Limit(why)) => {
                return Ok(Draft { halted: Some(why), ..Draft::default() });
            }
            work => work?,
        };
        if !has_crashed && (work.card.is_null() || !work.new_items.is_empty()) {
            break if work.question.is_empty() { work.summary } else { work.question };
        }
        attempt.reasons = match (card, work.status) {
            (_, Status::Blocked) => break work.question,
            (_, Status::Failed) => vec![format!("the `tests` phase failed: {}", work.summary)],
            (Err(faults), _) => faults,
            (Ok(card), _) => match effects.dev(&attempt)?.settle_tests(&attempt)? {
                faults if faults.is_empty() => {
                    effects.park()?;
                    return Ok(Draft {
                        card: Some(card),
                        loose_ends: work.loose_ends,
                        ..Draft::default()
                    });
                }
                faults => faults,
            },
        };
        let faults = attempt.reasons.join("; ");
        if attempt.number == PLANNER_TRIES {
            break format!("no valid card came of {PLANNER_TRIES} tries: {faults}");
        }
        let first_line = faults.lines().next().unwrap_or_default();
        log::say(&format!("attempt {} failed: {first_line}", attempt.number));
        attempt.number += 1;
    };
    effects.dev(&attempt)?.workspace.discard()?;
    Ok(Draft { reason, ..Draft::default() })
}

/// The document's card as a lead will read it from the board, or its faults.
fn checked_card(effects: &HostEffects, work: &Work) -> Result<Card, Vec<String>> {
    let plan = json!({ "goal": effects.handles.job.goal, "ticket": [work.card] });
    let plan: Value =
        serde_json::from_str(&plans::check(&plan.to_string(), &[])?).unwrap_or_default();
    let card = Card::deserialize(&plan["ticket"][0]).map_err(|error| vec![error.to_string()])?;
    if card.tier != Tier::Impl {
        return Err(vec!["the card changes no file; hand in none, and the run is planned".into()]);
    }
    let read = Card::parse_dev(&card.title, &card.render()).map_err(|it| vec![it.to_string()])?;
    Ok(Card { id: card.id, tier: card.tier, ..read })
}
