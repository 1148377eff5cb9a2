//! Turns what tickets and the critic have found into new tickets.

use deepwork_sdk::Result;
use deepwork_sdk::documents::NewItem;
use deepwork_sdk::jobs::{PlanJob, Planning};
use deepwork_sdk::plan::Card;

use super::{filing, planner};
use crate::context::Context;
use crate::host::{Edit, Lane, Ticket};
use crate::state::{PendingCards, RunState};
use crate::text::{self, add_new, same_title};

/// How many tickets were filed.
pub struct Filed {
    pub new: usize,
    pub loose: usize,
}

/// Files all findings that are not on the board yet. New items need the planner, so they stay
/// in their finders' state while no agent may be started.
pub fn file(cx: Context, state: &mut RunState) -> Result<Filed> {
    let (board, items) = (cx.board, cx.board.kanban.items()?);
    let keys = items.iter().map(|ticket| ticket.key).chain([board.run]);
    let mut finders = keys.map(|key| board.ticket_state(key)).collect::<Result<Vec<_>>>()?;
    finders.retain(|it| !(it.report.new_items.is_empty() && it.report.loose_ends.is_empty()));
    let may_plan = cx.supervisor.interruption()?.is_none();
    let mut known: Vec<_> = items.iter().map(|ticket| ticket.title.clone()).collect();
    let (room, mut turned_away) = (filing::room(cx.job, &items), Vec::new());
    // Each title comes onto the board once, while there is room.
    let mut admits = |title: &str| {
        let (title, has_room) = (text::title(title), known.len() - items.len() < room);
        if title.is_empty() || known.iter().any(|known| same_title(known, &title)) {
            return false;
        }
        if has_room { &mut known } else { &mut turned_away }.push(title);
        has_room
    };
    let (mut new, mut loose, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
    for finder in finders.iter_mut().filter(|_| may_plan) {
        new.extend(finder.report.new_items.drain(..).filter(|item| admits(&item.title)));
        let ticket = items.iter().find(|ticket| ticket.key == finder.key);
        inputs.extend(ticket.map(|ticket| board.input(ticket)).transpose()?);
    }
    for finder in &mut finders {
        loose.extend(finder.report.loose_ends.drain(..).filter(|end| admits(&end.title)));
    }

    let filed = Filed { new: new.len(), loose: loose.len() };
    if !new.is_empty() {
        board.user.say(&format!("planning {}", text::count(new.len(), "new item")));
        let job = PlanJob { job: Planning::Cards, items: new, inputs, ..planner::job(cx, state)? };
        file_new_items(cx, state, job, &items)?;
    }
    for end in loose {
        state.unkeyed_loose_ends.push(text::title(&end.title));
        board.create_listed(state, pending(&end.title, &end.brief))?;
    }
    if !turned_away.is_empty() {
        let titles = text::clip(&turned_away.join("; "), 2_000);
        let change = format!("not filed, since `max_items` is reached: {titles}");
        state.plan_changes.push(change.clone());
        board.announce(state, &change)?;
    }
    finders.iter().try_for_each(|finder| board.save_ticket(finder))?;
    Ok(filed)
}

fn file_new_items(cx: Context, state: &mut RunState, job: PlanJob, items: &[Ticket]) -> Result<()> {
    let (cards, cause) = match planner::ask_for_plan(cx, state, &job)? {
        Ok(plan) => (plan.tickets, "the planner left it out".to_owned()),
        Err(cause) => (Vec::new(), text::line(&cause, 500)),
    };
    let (cards, unfilled) = pair(job.items, cards, items);
    state.choose_flow(&cx.job.options.flow, &cards);
    state.pending_cards = Some(PendingCards { cards, ..PendingCards::default() });
    cx.board.save(state)?;
    filing::file_pending(cx.board, state)?;
    for item in unfilled {
        let remark = format!("needs a card: {cause}. Write one and move it to `todo`.");
        cx.board.kanban.create(pending(&item.title, &item.brief).saying(remark))?;
    }
    Ok(())
}

fn pending(title: &str, brief: &str) -> Edit {
    let card = Card { deliverable: text::clip(brief, 20_000), ..Card::default() };
    let (title, description) = (Some(text::title(title)), Some(card.render()));
    Edit { title, description, pending: Some(true), ..Edit::moving(Lane::Backlog, None) }
}

/// Gives each new item its card, and returns those that get none. A card goes to the item with
/// its title; where the planner has reworded all the rest, they go by their order.
fn pair(new: Vec<NewItem>, mut cards: Vec<Card>, items: &[Ticket]) -> (Vec<Card>, Vec<NewItem>) {
    cards.retain(|card| items.iter().all(|ticket| !same_title(&ticket.title, &card.title)));
    let mut take = |item: &NewItem| {
        let at = cards.iter().position(|card| same_title(&card.title, &item.title))?;
        Some(cards.remove(at))
    };
    let by_title: Vec<_> = new.iter().map(&mut take).collect();
    if by_title.iter().filter(|card| card.is_none()).count() != cards.len() {
        cards.clear();
    }
    let mut reworded = cards.into_iter();
    let (mut filled, mut unfilled) = (Vec::new(), Vec::new());
    for (item, card) in new.into_iter().zip(by_title) {
        match card.or_else(|| reworded.next()) {
            Some(card) => filled.push((item.after, Card { title: item.title, ..card })),
            None => unfilled.push(item),
        }
    }
    let (afters, mut cards): (Vec<_>, Vec<_>) = filled.into_iter().unzip();
    make_ids_new(&mut cards, items);
    for (at, after) in afters.iter().enumerate() {
        let named = after.iter().filter_map(|name| resolve(name, &cards, items));
        let others: Vec<_> = named.filter(|id| *id != cards[at].id).collect();
        add_new(&mut cards[at].depends_on, others);
    }
    (cards, unfilled)
}

/// A card with the id of an existing ticket would replace it.
fn make_ids_new(cards: &mut [Card], items: &[Ticket]) {
    let on_board = |id: &String| items.iter().any(|it| it.id == *id || it.key.to_string() == *id);
    for at in 0..cards.len() {
        let old = cards[at].id.clone();
        if !on_board(&old) {
            continue;
        }
        let mut candidates = (2..).map(|number| format!("{old}-{number}"));
        let free = candidates.find(|id| !on_board(id) && cards.iter().all(|card| card.id != *id));
        let free = free.unwrap_or_default();
        let uses =
            cards.iter_mut().flat_map(|card| card.depends_on.iter_mut().chain([&mut card.id]));
        uses.filter(|name| **name == old).for_each(|name| name.clone_from(&free));
    }
}

/// The id of the ticket or card that an item's `after` means by a key, an id or a title.
fn resolve(name: &str, cards: &[Card], items: &[Ticket]) -> Option<String> {
    let ticket = items.iter().find(|ticket| {
        let names = [&ticket.key.to_string(), &ticket.id, &ticket.title];
        names.iter().any(|known| !known.is_empty() && same_title(known, name))
    });
    let card = || cards.iter().find(|card| card.id == name || same_title(&card.title, name));
    ticket.map(|ticket| ticket.plan_name().into()).or_else(|| Some(card()?.id.clone()))
}
