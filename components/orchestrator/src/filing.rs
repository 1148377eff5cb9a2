//! Puts cards on the board, and reads them from it.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::Outcome;
use deepwork_sdk::plan::{Card, Tier};

use crate::effects::{Edit, Lane, Ticket};
use crate::memory::{Draft, Progress};
use crate::run::Run;
use crate::text;

/// The workers' tickets that a run treats apart, by how their titles start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Discover,
    Synthesize,
}

impl Special {
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Discover => "Discover:",
            Self::Synthesize => "Synthesize:",
        }
    }

    pub fn fits(self, card: &Card) -> bool {
        card.tier == Tier::Worker && card.title.starts_with(self.prefix())
    }

    pub fn is(self, ticket: &Ticket) -> bool {
        ticket.title.starts_with(self.prefix()) && self.fits(&card_of(ticket))
    }
}

/// The tier that an assignee stands for, if it stands for one.
pub fn assigned_tier(assignee: &str) -> Option<Tier> {
    let assignee = assignee.trim().to_ascii_lowercase();
    [Tier::Impl, Tier::Worker].into_iter().find(|tier| assignee.starts_with(&assignee_for(*tier)))
}

fn assignee_for(tier: Tier) -> String {
    format!("deepwork-{}", tier.name())
}

/// A ticket's card with its id, or its key for want of one, and its tier. Text that cannot be read
/// becomes the deliverable.
pub fn card_of(ticket: &Ticket) -> Card {
    let card = Card::parse(&ticket.title, &ticket.description).unwrap_or_else(|_| Card {
        title: ticket.title.clone(),
        deliverable: ticket.description.clone(),
        tier: Tier::Worker,
        ..Card::default()
    });
    let tier = assigned_tier(&ticket.assignee).unwrap_or(card.tier);
    Card { id: ticket.plan_name().to_owned(), tier, ..card }
}

/// The card as a plan has it, with ids for the keys that it depends on.
pub fn planned_card(ticket: &Ticket, items: &[Ticket]) -> Card {
    let mut card = card_of(ticket);
    for name in &mut card.depends_on {
        if let Some(needed) = items.iter().find(|item| item.key.eq_ignore_ascii_case(name)) {
            *name = needed.plan_name().to_owned();
        }
    }
    card
}

/// The edit that makes a ticket this card, in `todo`.
pub fn ticket_for(card: &Card) -> Edit {
    Edit {
        title: Some(text::title(&card.title)),
        description: Some(card.render()),
        assignee: Some(assignee_for(card.tier)),
        ..Edit::moving(Lane::Todo, None)
    }
}

/// The run's tickets by their names. An id may look like a key, as another tracker's does.
struct Index<'a>(&'a [Ticket]);

impl<'a> Index<'a> {
    fn get(&self, id: &str) -> Option<&'a Ticket> {
        self.0.iter().find(|ticket| ticket.plan_name() == id)
    }

    fn by_id_or_key(&self, name: &str) -> Option<&'a Ticket> {
        self.get(name).or_else(|| self.0.iter().find(|ticket| ticket.key == name))
    }

    /// The card with keys for the ids that it depends on.
    fn with_keys(&self, card: &Card) -> Card {
        let key = |name: &String| self.get(name).map_or(name, |ticket| &ticket.key).clone();
        Card { depends_on: card.depends_on.iter().map(key).collect(), ..card.clone() }
    }

    fn shows(&self, ticket: &Ticket, card: &Card) -> bool {
        let wanted = Card {
            id: String::new(),
            title: text::title(&card.title),
            research: None,
            other: Default::default(),
            ..self.with_keys(card)
        };
        Card { id: String::new(), research: None, ..card_of(ticket) } == wanted
    }
}

/// What a replan's `cards` change. At most `room` new ones are queued.
pub fn revise(progress: &Progress, items: &[Ticket], mut cards: Vec<Card>, room: usize) -> Draft {
    let index = Index(items);
    for card in &mut cards {
        if let Some(ticket) = index.by_id_or_key(&card.id) {
            card.id = ticket.plan_name().to_owned();
        }
    }
    let kept: Vec<_> = cards.iter().filter_map(|card| Some(&index.get(&card.id)?.key)).collect();
    let dropped = items.iter().filter(|ticket| {
        ticket.is_in(Lane::Todo)
            && !kept.contains(&&ticket.key)
            && progress.fixed_by(ticket).is_none()
    });
    let dropped: Vec<_> = dropped.map(|ticket| ticket.key.clone()).collect();
    let revised = |card: Card| match index.get(&card.id) {
        None => Some(card),
        Some(ticket) if ticket.deleted || ticket.lane == Lane::Done => None,
        Some(ticket) if ticket.lane != Lane::Canceled && index.shows(ticket, &card) => None,
        Some(ticket) if ticket.lane == Lane::InProgress => Some(follow_up(ticket, card)),
        Some(_) => Some(card),
    };
    let cards: Vec<_> = cards.into_iter().filter_map(revised).collect();
    let new = cards.iter().filter(|card| index.get(&card.id).is_none());
    let surplus =
        new.skip(room.saturating_add(dropped.len())).map(|card| card.id.clone()).collect();
    Draft { cards, surplus, dropped }
}

fn follow_up(running: &Ticket, mut card: Card) -> Card {
    card.id = format!("{}-follow-up", card.id.to_ascii_lowercase());
    card.title = format!("Follow up {}: {}", running.key, card.title);
    card.depends_on.push(running.plan_name().to_owned());
    card
}

impl Run<'_> {
    /// How many more tickets `max_items` allows.
    pub fn room(&self, items: &[Ticket]) -> usize {
        let exempt = self.job.plan.as_ref().map_or(0, |plan| plan.tickets.len());
        let live = items.iter().filter(|ticket| !ticket.deleted && ticket.lane != Lane::Canceled);
        (self.job.options.max_items as usize).saturating_sub(live.count().saturating_sub(exempt))
    }

    /// Carries out the stored draft, or what a crash has left of it.
    pub fn file_draft(&mut self) -> Result<()> {
        let Some(draft) = self.progress.draft.clone() else { return Ok(()) };
        let items = self.host.items()?;
        let before = Index(&items);
        for card in draft.cards.iter().filter(|card| before.get(&card.id).is_none()) {
            let mut edit = Edit { id: Some(card.id.clone()), ..ticket_for(card) };
            if draft.surplus.contains(&card.id) {
                edit = Edit { position: Some((Lane::Backlog, None)), pending: Some(true), ..edit }
                    .saying("not queued: the run has `max_items` tickets already");
            }
            self.host.create(edit)?;
        }
        // Only now has every card that another depends on a key.
        let items = self.host.items()?;
        let index = Index(&items);
        for card in &draft.cards {
            let Some(ticket) = index.get(&card.id) else { continue };
            let mut edit = ticket_for(&index.with_keys(card)).only_from(ticket.lane);
            if draft.surplus.contains(&card.id) {
                edit.position = None;
            }
            let stale = !index.shows(ticket, card) || ticket.lane == Lane::Canceled;
            if stale && !matches!(ticket.lane, Lane::InProgress | Lane::Done) {
                self.try_apply(&ticket.key, edit)?;
            }
        }
        self.cancel_with_dependents(draft.dropped)?;
        self.progress.draft = None;
        self.save()
    }

    fn cancel_with_dependents(&self, dropped: Vec<String>) -> Result<()> {
        if dropped.is_empty() {
            return Ok(());
        }
        let queued = self.items_in(Lane::Todo)?;
        let needs: Vec<_> = queued.iter().map(|ticket| (&ticket.key, card_of(ticket))).collect();
        let mut doomed: Vec<_> =
            dropped.into_iter().map(|key| (key, "the new plan drops it".to_owned())).collect();
        let mut next = 0;
        while let Some((gone, _)) = doomed.get(next).cloned() {
            for (key, card) in &needs {
                let depends = card.depends_on.iter().any(|name| name.eq_ignore_ascii_case(&gone));
                if depends && doomed.iter().all(|(known, _)| known != *key) {
                    doomed
                        .push(((*key).clone(), format!("it depends on {gone}, which is dropped")));
                }
            }
            next += 1;
        }
        // Dependents first, so that after a crash the chain to each of them is still there.
        for (key, why) in doomed.iter().rev() {
            let edit = Edit::moving(Lane::Canceled, Some(Outcome::Canceled)).only_from(Lane::Todo);
            self.try_apply(key, edit.saying(format!("canceled: {why}")))?;
        }
        Ok(())
    }
}
