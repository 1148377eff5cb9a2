//! What people do to a run from another terminal.

use deepwork_orchestrator::host::{Edit, Lane};
use deepwork_sdk::plan::Card;

use crate::random_card;
use crate::world::World;

const LANES: [Lane; 6] =
    [Lane::Todo, Lane::Todo, Lane::Backlog, Lane::InProgress, Lane::Done, Lane::Canceled];

impl World {
    fn any_item(&mut self) -> Option<usize> {
        (self.tickets.len() > 1).then(|| self.rng.usize(1..self.tickets.len()))
    }

    /// Moves, deletes or restores a ticket.
    pub fn person_drags(&mut self) {
        let Some(at) = self.any_item() else { return };
        let (lane, deleted) = (self.rng.choice(LANES).unwrap(), self.one_in(5));
        let row = &mut self.tickets[at];
        (row.ticket.lane, row.ticket.deleted, row.dragged) = (lane, deleted, true);
        row.was_done |= lane == Lane::Done;
        self.tell(|| {
            format!(
                "a person drags {} to {lane:?}, deleted: {deleted}",
                self.tickets[at].ticket.key
            )
        });
    }

    pub fn person_acts(&mut self) {
        let (Some(at), Some(other)) = (self.any_item(), self.any_item()) else { return };
        let (deed, other_key) =
            (self.rng.u8(..13), self.tickets[other].ticket.key.to_string().to_lowercase());
        self.tell(|| format!("a person does deed {deed} to {}", self.tickets[at].ticket.key));
        let ticket = &mut self.tickets[at].ticket;
        match deed {
            0 => self.stop_requested = true,
            1 => self.replans.push("change it".into()),
            2 => ticket.description += "Kind: banana\n",
            3 => ticket.assignee = self.rng.choice(["deepwork-worker", "sam"]).unwrap().into(),
            // This may close a cycle.
            4 | 5 => {
                if let Ok(mut card) = Card::parse(&ticket.title, &ticket.description) {
                    card.depends_on.push(other_key);
                    ticket.description = card.render().replace('\n', "\r\n");
                }
            }
            6 => self.tickets.swap(at, other),
            7 => {
                let card = random_card(&mut self.rng, &format!("p{}", self.tickets.len()));
                let (description, title) = (Some(card.render()), Some(card.title));
                let key = self.add_ticket(Edit { title, description, ..Edit::default() }).unwrap();
                self.row(key).unwrap().dragged = true;
            }
            8..11 => self.tickets[at].comments.push("And one more thing".into()),
            _ => self.person_drags(),
        }
    }
}
