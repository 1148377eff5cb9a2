//! Turns what tickets and the critic have found into new tickets.

use deepwork_sdk::Result;
use deepwork_sdk::documents::{LooseEnd, NewItem};
use deepwork_sdk::jobs::{Input, PlanJob, Planning};
use deepwork_sdk::plan::Card;

use crate::effects::{Edit, Lane, Ticket};
use crate::memory::{Draft, Record};
use crate::run::Run;
use crate::text::{self, same_title};

/// How many tickets were filed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filed {
    pub new: usize,
    pub loose: usize,
}

/// Lets each title onto the board once, while there is room.
struct Sieve {
    known: Vec<String>,
    room: usize,
    turned_away: Vec<String>,
}

impl Sieve {
    fn admits(&mut self, title: &str) -> bool {
        let title = text::title(title);
        if title.is_empty() || self.known.iter().any(|known| same_title(known, &title)) {
            return false;
        }
        if self.room == 0 {
            self.turned_away.push(title);
            return false;
        }
        self.room -= 1;
        self.known.push(title);
        true
    }
}

impl Run<'_> {
    /// Files all findings that are not on the board yet. New items need the planner, so they stay
    /// in their records while no agent may be started.
    pub fn file_findings(&mut self) -> Result<Filed> {
        let items = self.host.items()?;
        let mut finders = Vec::new();
        for key in items.iter().map(|ticket| &ticket.key).chain([&self.key]) {
            let record = Record::load(self.host, key)?;
            if !(record.report.new_items.is_empty() && record.report.loose_ends.is_empty()) {
                finders.push((key.clone(), record));
            }
        }
        let may_plan = self.interruption()?.is_none();
        let known = items.iter().map(|ticket| ticket.title.clone()).collect();
        let mut sieve = Sieve { known, room: self.room(&items), turned_away: Vec::new() };
        let (mut new, mut loose, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        for (key, record) in finders.iter_mut().filter(|_| may_plan) {
            new.extend(record.report.new_items.drain(..).filter(|item| sieve.admits(&item.title)));
            let finder = items.iter().find(|ticket| ticket.key == *key);
            inputs.extend(finder.map(|ticket| self.input(ticket)).transpose()?);
        }
        for (_, record) in &mut finders {
            loose.extend(record.report.loose_ends.drain(..).filter(|end| sieve.admits(&end.title)));
        }

        let filed = Filed { new: new.len(), loose: loose.len() };
        if !new.is_empty() {
            self.file_new_items(new, inputs, &items)?;
        }
        loose.into_iter().try_for_each(|end| self.file_loose_end(end))?;
        if !sieve.turned_away.is_empty() {
            let titles = text::clip(&sieve.turned_away.join("; "), 2_000);
            let change = format!("not filed, since `max_items` is reached: {titles}");
            self.progress.plan_changes.push(change.clone());
            self.announce(&change)?;
        }
        finders.iter().try_for_each(|(key, record)| record.save(self.host, key))?;
        Ok(filed)
    }

    fn file_new_items(
        &mut self,
        new: Vec<NewItem>,
        inputs: Vec<Input>,
        items: &[Ticket],
    ) -> Result<()> {
        self.host.say(&format!("planning {}", text::count(new.len(), "new item")));
        let job = PlanJob { job: Planning::Cards, items: new, inputs, ..self.plan_job()? };
        let (cards, cause) = match self.consult_for_plan(&job)? {
            Ok(plan) => (plan.tickets, "the planner left it out".to_owned()),
            Err(cause) => (Vec::new(), text::line(&cause, 500)),
        };
        let (cards, unfilled) = pair(job.items, cards, items);
        self.choose_flow(&cards);
        self.progress.draft = Some(Draft { cards, ..Draft::default() });
        self.save()?;
        self.file_draft()?;
        for item in unfilled {
            let remark = format!("needs a card: {cause}. Write one and move it to `todo`.");
            self.host.create(pending(&item.title, item.brief).saying(remark))?;
        }
        Ok(())
    }

    fn file_loose_end(&mut self, end: LooseEnd) -> Result<()> {
        self.progress.loose_ends.push(text::title(&end.title));
        let state = Some(self.progress.document()?);
        self.host.create(Edit { state, ..pending(&end.title, end.brief) }).map(drop)
    }

    /// Whether this is a loose end that nobody has queued. It is no item of the run.
    pub fn is_loose_end(&self, ticket: &Ticket) -> bool {
        ticket.lane == Lane::Backlog
            && ticket.outcome.is_none()
            && self.progress.loose_ends.contains(&ticket.title)
    }
}

fn pending(title: &str, brief: String) -> Edit {
    Edit {
        title: Some(text::title(title)),
        description: Some(
            Card { deliverable: text::clip(&brief, 20_000), ..Card::default() }.render(),
        ),
        pending: Some(true),
        ..Edit::moving(Lane::Backlog, None)
    }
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
        let named: Vec<_> = after.iter().filter_map(|name| resolve(name, &cards, items)).collect();
        let card = &mut cards[at];
        for name in named {
            if name != card.id && !card.depends_on.contains(&name) {
                card.depends_on.push(name);
            }
        }
    }
    (cards, unfilled)
}

/// A card with the id of an existing ticket would replace it.
fn make_ids_new(cards: &mut [Card], items: &[Ticket]) {
    let on_board = |id: &String| items.iter().any(|ticket| ticket.id == *id || ticket.key == *id);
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
        [&ticket.key, &ticket.id, &ticket.title]
            .iter()
            .any(|known| !known.is_empty() && same_title(known, name))
    });
    let card = || cards.iter().find(|card| card.id == name || same_title(&card.title, name));
    ticket.map(Ticket::plan_name).or_else(|| Some(&card()?.id)).map(str::to_owned)
}
