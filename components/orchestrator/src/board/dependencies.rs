//! Whether the tickets that one depends on let it start.

use deepwork_sdk::Result;
use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::{Input, Outcome};
use deepwork_sdk::plan::Card;

use super::store::Board;
use crate::host::{Edit, Lane};

/// How a ticket's dependencies stand.
pub enum Readiness {
    Ready(Vec<Input>),
    /// One of them runs in a later round.
    Later,
    Blocked(String),
}

pub fn readiness(board: Board, card: &Card) -> Result<Readiness> {
    let (mut inputs, mut later) = (Vec::new(), false);
    for name in &card.depends_on {
        // People type keys into cards, so this may be no key at all.
        let needed = name.parse().map_or(Ok(None), |key| board.kanban.ticket(key))?;
        let fault = match needed.filter(|ticket| !ticket.deleted) {
            None => "missing",
            Some(ticket) if ticket.lane == Lane::Done => {
                inputs.push(board.input(&ticket)?);
                continue;
            }
            Some(ticket) if ticket.lane == Lane::Canceled => "canceled",
            Some(ticket) if ticket.parent != Some(board.run) => "not done, and no part of this run",
            Some(ticket) if ticket.lane == Lane::Backlog => "parked",
            Some(_) => {
                later = true;
                continue;
            }
        };
        return Ok(Readiness::Blocked(format!("it depends on {name}, which is {fault}")));
    }
    Ok(if later { Readiness::Later } else { Readiness::Ready(inputs) })
}

/// The tickets that were parked for a dependency which is now done or queued.
pub fn unblocked(board: Board) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    for ticket in board.items_in(Lane::Backlog)? {
        if ticket.outcome == Some(Outcome::Blocked)
            && board.ticket_state(ticket.key)?.awaits_dependency
            && !matches!(readiness(board, &ticket.card())?, Readiness::Blocked(_))
        {
            keys.push(ticket.key);
        }
    }
    Ok(keys)
}

/// Queues those again, and the ones that wait for them in turn.
pub fn queue_unblocked(board: Board) -> Result<()> {
    while let keys @ [_, ..] = &*unblocked(board)? {
        for key in keys {
            let edit = Edit::moving(Lane::Todo, None).only_from(Lane::Backlog);
            let remark = "re-queued: what it depends on is no longer parked";
            board.try_apply(*key, edit.saying(remark))?;
        }
    }
    Ok(())
}
