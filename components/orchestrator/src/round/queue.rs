//! The tickets of a round, and which of them wait for which.

use deepwork_sdk::plan::{Card, Tier};

use crate::effects::Ticket;
use crate::filing::card_of;
use crate::text::key_number;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Started,
    /// Nothing more happens to it in this round.
    Settled,
}

struct Entry {
    key: String,
    /// As it was last read.
    card: Card,
    /// The entries that it depends on.
    needs: Vec<usize>,
    /// The length of the longest chain that waits for it, where that counts.
    rank: usize,
    state: State,
}

/// In board order.
pub struct Queue(Vec<Entry>);

impl Queue {
    /// With `chains_first`, the head of the longest chain starts first, unless a person has put
    /// the tickets in an order of their own.
    pub fn new(tickets: &[Ticket], chains_first: bool) -> Self {
        let entry = |ticket: &Ticket| Entry {
            key: ticket.key.clone(),
            card: Card::default(),
            needs: Vec::new(),
            rank: 0,
            state: State::Waiting,
        };
        let mut queue = Self(tickets.iter().map(entry).collect());
        tickets.iter().for_each(|ticket| queue.update(ticket));
        if chains_first && tickets.is_sorted_by_key(|ticket| key_number(&ticket.key)) {
            queue.rank_by_chains();
        }
        queue
    }

    /// The keys that have not started.
    pub fn waiting(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|entry| entry.state == State::Waiting).map(|entry| &*entry.key)
    }

    /// The `Files:` of all tickets but one.
    pub fn files_but(&self, key: &str) -> Vec<String> {
        let others = self.0.iter().filter(|entry| entry.key != key);
        others.flat_map(|entry| entry.card.files.iter().cloned()).collect()
    }

    /// The ticket to start next, of those that wait for no other and whose key and card `fit`.
    pub fn next(&self, fit: &dyn Fn(&str, &Card) -> bool) -> Option<&str> {
        let mut best: Option<&Entry> = None;
        for entry in self.0.iter().filter(|entry| entry.state == State::Waiting) {
            let outranks = best.is_none_or(|best| entry.rank > best.rank);
            if outranks && self.awaited_by(entry).is_none() && fit(&entry.key, &entry.card) {
                best = Some(entry);
            }
        }
        best.map(|entry| &*entry.key)
    }

    /// The waiting tickets that change files, but for those that are `urgent` and all that these
    /// depend on.
    pub fn held_back_for(&self, urgent: &dyn Fn(&Card) -> bool) -> Vec<String> {
        let is_urgent = |entry: &Entry| entry.state != State::Settled && urgent(&entry.card);
        let mut free = vec![false; self.0.len()];
        let mut found: Vec<_> = (0..self.0.len()).filter(|at| is_urgent(&self.0[*at])).collect();
        while let Some(at) = found.pop() {
            if !std::mem::replace(&mut free[at], true) {
                found.extend(&self.0[at].needs);
            }
        }
        let held = self.0.iter().zip(free).filter(|(entry, free)| {
            !free && entry.state == State::Waiting && entry.card.tier == Tier::Impl
        });
        held.map(|(entry, _)| entry.key.clone()).collect()
    }

    /// Reads a ticket's card again.
    pub fn update(&mut self, ticket: &Ticket) {
        let Some(at) = self.find(&ticket.key) else { return };
        let card = card_of(ticket);
        self.0[at].needs = card.depends_on.iter().filter_map(|key| self.find(key)).collect();
        self.0[at].card = card;
    }

    pub fn start(&mut self, key: &str) {
        self.set(key, State::Started);
    }

    pub fn wait_again(&mut self, key: &str) {
        self.set(key, State::Waiting);
    }

    pub fn settle(&mut self, key: &str) {
        self.set(key, State::Settled);
    }

    /// Tickets that each wait for the next, and the last for the first.
    pub fn cycle(&self) -> Option<Vec<String>> {
        let mut path = vec![self.0.iter().position(|entry| entry.state == State::Waiting)?];
        loop {
            let next = self.awaited_by(&self.0[*path.last()?])?;
            if let Some(start) = path.iter().position(|at| *at == next) {
                return Some(path[start..].iter().map(|at| self.0[*at].key.clone()).collect());
            }
            path.push(next);
        }
    }

    fn find(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|entry| entry.key.eq_ignore_ascii_case(key))
    }

    fn set(&mut self, key: &str, state: State) {
        if let Some(at) = self.find(key) {
            self.0[at].state = state;
        }
    }

    fn awaited_by(&self, entry: &Entry) -> Option<usize> {
        entry.needs.iter().copied().find(|need| self.0[*need].state != State::Settled)
    }

    /// Works back from the tickets that nothing waits for. A cycle is never reached.
    fn rank_by_chains(&mut self) {
        let mut dependents = vec![0; self.0.len()];
        self.0.iter().flat_map(|entry| &entry.needs).for_each(|need| dependents[*need] += 1);
        let mut ranked: Vec<_> = (0..self.0.len()).filter(|at| dependents[*at] == 0).collect();
        while let Some(at) = ranked.pop() {
            for need in self.0[at].needs.clone() {
                self.0[need].rank = self.0[need].rank.max(self.0[at].rank + 1);
                dependents[need] -= 1;
                if dependents[need] == 0 {
                    ranked.push(need);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::effects::Lane;

    fn ticket(key: &str, depends_on: &str) -> Ticket {
        Ticket {
            key: key.into(),
            id: String::new(),
            title: key.into(),
            description: format!("Depends on: {depends_on}"),
            lane: Lane::Todo,
            outcome: None,
            assignee: String::new(),
            parent: String::new(),
            deleted: false,
        }
    }

    #[test]
    fn the_longest_chain_starts_first_unless_a_person_has_set_the_order() {
        let mut tickets = [
            ticket("KAN-8", ""),
            ticket("KAN-9", ""),
            ticket("KAN-10", ""),
            ticket("KAN-11", "KAN-9, kan-12"),
            ticket("KAN-12", "KAN-10"),
        ];
        assert_eq!(Queue::new(&tickets, true).next(&|_, _| true), Some("KAN-10"));
        assert_eq!(Queue::new(&tickets, false).next(&|_, _| true), Some("KAN-8"));
        tickets.swap(0, 1);
        assert_eq!(Queue::new(&tickets, true).next(&|_, _| true), Some("KAN-9"));
    }
}
