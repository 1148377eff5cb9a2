//! Puts a plan's cards on the board. A plan names tickets by id, and the board by key.

use deepwork_sdk::Result;
use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::{Outcome, PlanJob, RunJob};
use deepwork_sdk::plan::Card;

use crate::board::{Board, ticket_for};
use crate::host::{Edit, Lane, Ticket, dependency_keys};
use crate::state::{PendingCards, RunState};
use crate::text;

/// How many more tickets `max_items` allows.
pub fn room(job: &RunJob, items: &[Ticket]) -> usize {
    let exempt = job.plan.as_ref().map_or(0, |plan| plan.tickets.len());
    let live = items.iter().filter(|ticket| ticket.is_wanted());
    (job.options.max_items as usize).saturating_sub(live.count().saturating_sub(exempt))
}

/// The ticket that a plan calls `id`. An id may look like a key, as another tracker's does.
fn by_id<'a>(items: &'a [Ticket], id: &str) -> Option<&'a Ticket> {
    items.iter().find(|ticket| ticket.plan_name() == id)
}

fn by_key<'a>(items: &'a [Ticket], name: &str) -> Option<&'a Ticket> {
    let key: Key = name.parse().ok()?;
    items.iter().find(|ticket| ticket.key == key)
}

/// The card as a plan has it, with ids for the keys that it depends on.
pub fn planned_card(ticket: &Ticket, items: &[Ticket]) -> Card {
    let card = ticket.card();
    let id = |name: &String| by_key(items, name).map_or(name.clone(), |it| it.plan_name().into());
    Card { depends_on: card.depends_on.iter().map(id).collect(), ..card }
}

/// The card as the board has it, with keys for the ids that it depends on.
fn board_card(card: &Card, items: &[Ticket]) -> Card {
    let key = |name: &String| by_id(items, name).map_or(name.clone(), |it| it.key.to_string());
    Card { depends_on: card.depends_on.iter().map(key).collect(), ..card.clone() }
}

/// Whether the ticket says all that the card's text and tier would.
fn shows(ticket: &Ticket, card: &Card, items: &[Ticket]) -> bool {
    let (shown, title) = (ticket.card(), text::title(&card.title));
    let Card { id, research, other, .. } = shown.clone();
    shown == Card { id, title, research, other, ..board_card(card, items) }
}

/// Notes what a replan's `cards` change from what its `job` showed. What people have done to other
/// tickets since then stands. At most `room` new ones are queued.
pub fn revise(
    state: &mut RunState,
    job: &PlanJob,
    items: &[Ticket],
    mut cards: Vec<Card>,
    room: usize,
) {
    let mut kept = Vec::from_iter(state.fix_tickets.keys().copied());
    for card in &mut cards {
        let exact = |ticket: &&Ticket| ticket.key.to_string() == card.id;
        if let Some(ticket) = by_id(items, &card.id).or(by_key(items, &card.id).filter(exact)) {
            card.id = ticket.plan_name().into();
            kept.push(ticket.key);
        }
    }
    let queued = items.iter().filter(|ticket| ticket.is_in(Lane::Todo)).map(|ticket| ticket.key);
    let was_queued = |key: &Key| {
        job.tickets.iter().any(|it| it.key == *key && it.status == text::lane(Lane::Todo))
    };
    let dropped: Vec<_> = queued.filter(|key| was_queued(key) && !kept.contains(key)).collect();
    cards.retain(|card| !job.has_queued(card));
    let revised = |card: Card| match by_id(items, &card.id) {
        Some(ticket) if ticket.deleted || ticket.lane == Lane::Done => None,
        Some(ticket) if ticket.lane != Lane::Canceled && shows(ticket, &card, items) => None,
        Some(ticket) if ticket.lane == Lane::InProgress => Some(follow_up(ticket, card)),
        _ => Some(card),
    };
    let cards: Vec<_> = cards.into_iter().filter_map(revised).collect();
    let new = cards.iter().filter(|card| by_id(items, &card.id).is_none());
    let surplus = new.skip(room.saturating_add(dropped.len())).map(|it| it.id.clone()).collect();
    state.pending_cards = Some(PendingCards { cards, surplus, dropped, placeholder: None });
}

fn follow_up(running: &Ticket, mut card: Card) -> Card {
    card.id = format!("{}-follow-up", card.id.to_ascii_lowercase());
    card.title = format!("Follow up {}: {}", running.key, card.title);
    card.depends_on.push(running.plan_name().into());
    card
}

/// Files the stored cards, or what a crash has left of them.
pub fn file_pending(board: Board, state: &mut RunState) -> Result<()> {
    let Some(pending) = &state.pending_cards else { return Ok(()) };
    if let Some((key, first)) = pending.placeholder.zip(pending.cards.first()) {
        board.try_apply(key, Edit { id: Some(first.id.clone()), ..ticket_for(first) })?;
    }
    let items = board.kanban.items()?;
    for card in pending.cards.iter().filter(|card| by_id(&items, &card.id).is_none()) {
        let mut edit = Edit { id: Some(card.id.clone()), ..ticket_for(card) };
        if pending.surplus.contains(&card.id) {
            edit = Edit { position: Some((Lane::Backlog, None)), pending: Some(true), ..edit }
                .saying("not queued: the run has `max_items` tickets already");
        }
        board.kanban.create(edit)?;
    }
    // Only now has every card that another depends on a key.
    let items = board.kanban.items()?;
    for card in &pending.cards {
        let Some(ticket) = by_id(&items, &card.id) else { continue };
        let mut edit = ticket_for(&board_card(card, &items)).only_from(ticket.lane);
        edit.position.take_if(|_| pending.surplus.contains(&card.id));
        let stale = !shows(ticket, card, &items) || ticket.lane == Lane::Canceled;
        if stale && !matches!(ticket.lane, Lane::InProgress | Lane::Done) {
            board.try_apply(ticket.key, edit)?;
        }
    }
    if !pending.dropped.is_empty() {
        cancel_with_dependents(board, &pending.dropped)?;
    }
    state.pending_cards = None;
    board.save(state)
}

fn cancel_with_dependents(board: Board, dropped: &[Key]) -> Result<()> {
    let queued: Vec<_> = board.items_in(Lane::Todo)?.iter().map(|it| (it.key, it.card())).collect();
    let mut doomed = Vec::from_iter(dropped.iter().map(|it| (*it, "the new plan drops it".into())));
    let mut next = 0;
    while let Some(&(gone, _)) = doomed.get(next) {
        for (key, card) in &queued {
            let depends = dependency_keys(card).any(|needed| needed == gone);
            if depends && doomed.iter().all(|(known, _)| known != key) {
                doomed.push((*key, format!("it depends on {gone}, which is dropped")));
            }
        }
        next += 1;
    }
    // Dependents first, so that after a crash the chain to each of them is still there.
    doomed.iter().rev().try_for_each(|(key, why)| cancel(board, *key, why))
}

/// Cancels a ticket, if it is still queued.
pub fn cancel(board: Board, key: Key, why: &str) -> Result<()> {
    let edit = Edit::moving(Lane::Canceled, Some(Outcome::Canceled)).only_from(Lane::Todo);
    board.try_apply(key, edit.saying(format!("canceled: {why}"))).map(drop)
}
