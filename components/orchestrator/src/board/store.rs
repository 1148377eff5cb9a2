//! Reads and writes the run's tickets, and the state documents that go with them.

use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::{Input, TicketReport};
use deepwork_sdk::plan::Card;
use deepwork_sdk::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::host::{Edit, Kanban, Lane, Ticket, User, assignee_for};
use crate::state::{RunState, TicketState};
use crate::text;

#[derive(Clone, Copy)]
pub struct Board<'a> {
    pub kanban: &'a dyn Kanban,
    pub user: &'a dyn User,
    /// The run's own ticket.
    pub run: Key,
}

impl Board<'_> {
    /// The subtasks in `lane`, in board order.
    pub fn items_in(&self, lane: Lane) -> Result<Vec<Ticket>> {
        Ok(self.kanban.items()?.into_iter().filter(|ticket| ticket.is_in(lane)).collect())
    }

    /// Whether every item is done. Loose ends and what was canceled or deleted are not wanted.
    pub fn all_done(&self, state: &RunState) -> Result<bool> {
        let mut items = self.kanban.items()?;
        items.retain(|it| it.is_wanted() && !state.is_loose_end(it));
        Ok(!items.is_empty() && items.iter().all(|ticket| ticket.lane == Lane::Done))
    }

    /// Applies an edit, unless a person has moved or deleted the ticket. Returns whether it did.
    pub fn try_apply(&self, key: Key, edit: Edit) -> Result<bool> {
        match self.kanban.apply(key, edit) {
            Err(Error::Conflict(_)) => Ok(false),
            applied => applied.map(|()| true),
        }
    }

    /// Creates the ticket that `state` lists by title, and then knows it by its key.
    pub fn create_listed(&self, state: &mut RunState, edit: Edit) -> Result<()> {
        let title = edit.title.clone().unwrap_or_default();
        let key = self.kanban.create(edit.storing(state.document()?))?;
        state.assign_keys(&[Ticket { title, ..Ticket::new(key) }]);
        self.save(state)
    }

    pub fn run_state(&self) -> Result<RunState> {
        let mut state: RunState = self.load(RunState::NAME)?;
        if !state.unkeyed_fixes.is_empty() || !state.unkeyed_loose_ends.is_empty() {
            state.assign_keys(&self.kanban.items()?);
            self.save(&state)?;
        }
        Ok(state)
    }

    pub fn save(&self, state: &RunState) -> Result<()> {
        self.kanban.store(state.document()?)
    }

    /// Forgets how the run ended, which is about to be untrue.
    pub fn reopen(&self, state: &mut RunState) -> Result<()> {
        if state.ended.take().is_some() {
            state.awaits_choice = false;
            self.save(state)?;
        }
        Ok(())
    }

    /// Tells the user, and keeps the remark on the run's ticket together with the state.
    pub fn announce(&self, state: &RunState, remark: &str) -> Result<()> {
        self.kanban.apply(self.run, Edit::default().storing(state.document()?).saying(remark))?;
        self.user.say(remark.lines().next().unwrap_or_default());
        Ok(())
    }

    pub fn ticket_state(&self, key: Key) -> Result<TicketState> {
        Ok(TicketState { key, ..self.load(&TicketState::name(key))? })
    }

    pub fn save_ticket(&self, stored: &TicketState) -> Result<()> {
        self.kanban.store(stored.document()?)
    }

    /// What the latest lead returned, if the run was cut short before it could act on that.
    pub fn unhandled_report(&self, stored: &TicketState) -> Result<Option<TicketReport>> {
        let mut ending: Value = self.load(&stored.ending_name())?;
        let returned = ending.get_mut("returned").filter(|_| stored.dispatched_card.is_some());
        Ok(returned.and_then(|report| serde_json::from_value(report.take()).ok()))
    }

    /// A ticket's result, for those that build on it.
    pub fn input(&self, ticket: &Ticket) -> Result<Input> {
        let (key, title) = (ticket.key, ticket.title.clone());
        let TicketReport { summary, result, .. } = self.ticket_state(key)?.report;
        Ok(Input { key, title, summary, result, ..Input::default() })
    }

    fn load<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        self.kanban.load(name)?.map_or(Ok(T::default()), |json| Ok(serde_json::from_str(&json)?))
    }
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
