//! The tickets of a round, and which of them wait for which.

use deepwork_sdk::ids::Key;
use deepwork_sdk::plan::{Card, Tier};

use super::active::Retry;
use crate::host::{Ticket, dependency_keys};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Turn {
    #[default]
    Waiting,
    Active,
    /// Nothing more happens to it in this round.
    Closed,
}

#[derive(Default)]
struct QueuedTicket {
    key: Key,
    /// As it was last read.
    card: Card,
    /// The entries that it depends on.
    needs: Vec<usize>,
    /// The length of the longest chain that waits for it, where that counts.
    rank: usize,
    turn: Turn,
    retry: Retry,
}

/// In board order.
pub struct Queue(Vec<QueuedTicket>);

impl Queue {
    /// With `chains_first`, the head of the longest chain starts first, unless a person has put
    /// the tickets in an order of their own.
    pub fn new(tickets: &[Ticket], chains_first: bool) -> Self {
        let entry = |ticket: &Ticket| QueuedTicket { key: ticket.key, ..QueuedTicket::default() };
        let mut queue = Self(tickets.iter().map(entry).collect());
        tickets.iter().for_each(|ticket| queue.update(ticket));
        if chains_first && tickets.is_sorted_by_key(|ticket| ticket.key) {
            queue.rank_by_chains();
        }
        queue
    }

    /// The keys that have not started.
    pub fn waiting(&self) -> impl Iterator<Item = Key> {
        self.0.iter().filter(|entry| entry.turn == Turn::Waiting).map(|entry| entry.key)
    }

    /// Those that a lead works on, or that wait to land.
    pub fn active(&self) -> impl Iterator<Item = (Key, &Card)> {
        self.0.iter().filter(|entry| entry.turn == Turn::Active).map(|it| (it.key, &it.card))
    }

    /// The `Files:` of all tickets but one.
    pub fn files_but(&self, key: Key) -> Vec<String> {
        let others = self.0.iter().filter(|entry| entry.key != key);
        others.flat_map(|entry| entry.card.files.iter().cloned()).collect()
    }

    /// The ticket to start next, of those that wait for no other and whose key and card `fit`.
    pub fn next(&self, fit: &dyn Fn(Key, &Card) -> bool) -> Option<Key> {
        let mut best: Option<&QueuedTicket> = None;
        for entry in self.0.iter().filter(|entry| entry.turn == Turn::Waiting) {
            let outranks = best.is_none_or(|best| entry.rank > best.rank);
            if outranks && self.awaited_by(entry).is_none() && fit(entry.key, &entry.card) {
                best = Some(entry);
            }
        }
        best.map(|entry| entry.key)
    }

    /// The waiting tickets that change files, but for those that are `urgent` and all that these
    /// depend on.
    pub fn held_back_for(&self, urgent: &dyn Fn(&Card) -> bool) -> Vec<Key> {
        let is_urgent = |entry: &QueuedTicket| entry.turn != Turn::Closed && urgent(&entry.card);
        let mut free = vec![false; self.0.len()];
        let mut found: Vec<_> = (0..self.0.len()).filter(|at| is_urgent(&self.0[*at])).collect();
        while let Some(at) = found.pop() {
            if !std::mem::replace(&mut free[at], true) {
                found.extend(&self.0[at].needs);
            }
        }
        let held = self.0.iter().zip(free).filter(|(entry, free)| {
            !free && entry.turn == Turn::Waiting && entry.card.tier == Tier::Impl
        });
        held.map(|(entry, _)| entry.key).collect()
    }

    /// Reads a ticket's card again.
    pub fn update(&mut self, ticket: &Ticket) {
        let Some(at) = self.find(ticket.key) else { return };
        let card = ticket.card();
        self.0[at].needs = dependency_keys(&card).filter_map(|key| self.find(key)).collect();
        self.0[at].card = card;
    }

    /// Returns what its next lead takes over.
    pub fn activate(&mut self, key: Key) -> Retry {
        self.set(key, Turn::Active, Retry::default())
    }

    pub fn requeue(&mut self, key: Key, retry: Retry) {
        self.set(key, Turn::Waiting, retry);
    }

    pub fn close(&mut self, key: Key) {
        self.set(key, Turn::Closed, Retry::default());
    }

    /// Tickets that each wait for the next, and the last for the first.
    pub fn cycle(&self) -> Option<Vec<Key>> {
        let mut path = vec![self.0.iter().position(|entry| entry.turn == Turn::Waiting)?];
        loop {
            let next = self.awaited_by(&self.0[*path.last()?])?;
            if let Some(start) = path.iter().position(|at| *at == next) {
                return Some(path[start..].iter().map(|at| self.0[*at].key).collect());
            }
            path.push(next);
        }
    }

    fn find(&self, key: Key) -> Option<usize> {
        self.0.iter().position(|entry| entry.key == key)
    }

    fn set(&mut self, key: Key, turn: Turn, retry: Retry) -> Retry {
        let Some(at) = self.find(key) else { return retry };
        self.0[at].turn = turn;
        std::mem::replace(&mut self.0[at].retry, retry)
    }

    fn awaited_by(&self, entry: &QueuedTicket) -> Option<usize> {
        entry.needs.iter().copied().find(|need| self.0[*need].turn != Turn::Closed)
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

    fn ticket(key: &str, depends_on: &str) -> Ticket {
        let description = format!("Depends on: {depends_on}");
        Ticket { description, ..Ticket::new(key.parse().unwrap()) }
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
        assert_eq!(Queue::new(&tickets, true).next(&|_, _| true), "KAN-10".parse().ok());
        assert_eq!(Queue::new(&tickets, false).next(&|_, _| true), "KAN-8".parse().ok());
        tickets.swap(0, 1);
        assert_eq!(Queue::new(&tickets, true).next(&|_, _| true), "KAN-9".parse().ok());
    }
}
