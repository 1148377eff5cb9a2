//! A ticket as the board shows it, and an edit to one. People's text is read here.

use std::borrow::Cow;

pub use deepwork_sdk::host::kanban::Lane;
use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::Outcome;
use deepwork_sdk::plan::{Card, Research, Tier};

/// A ticket's fields at one moment. Text that is not set is empty.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub key: Key,
    /// Its id in the plan.
    pub id: String,
    pub title: String,
    pub description: String,
    pub lane: Lane,
    pub outcome: Option<Outcome>,
    pub assignee: String,
    pub parent: Option<Key>,
    pub deleted: bool,
}

impl Ticket {
    /// An empty ticket in `todo`.
    pub fn new(key: Key) -> Self {
        let [id, title, description, assignee] = Default::default();
        let (lane, outcome, parent) = (Lane::Todo, None, None);
        Self { key, id, title, description, lane, outcome, assignee, parent, deleted: false }
    }

    /// What a plan calls it: its id, or its key for want of one.
    pub fn plan_name(&self) -> Cow<'_, str> {
        if self.id.is_empty() { self.key.to_string().into() } else { self.id.as_str().into() }
    }

    /// Whether it is in `lane`, and not deleted.
    pub fn is_in(&self, lane: Lane) -> bool {
        self.lane == lane && !self.deleted
    }

    /// Whether it is neither deleted nor canceled.
    pub fn is_wanted(&self) -> bool {
        !self.deleted && self.lane != Lane::Canceled
    }

    /// The tier that its assignee stands for, if it stands for one.
    pub fn assigned_tier(&self) -> Option<Tier> {
        let assignee = self.assignee.trim().to_ascii_lowercase();
        Tier::known().find(|tier| assignee.starts_with(&assignee_for(*tier)))
    }

    /// Its card, with its name in the plan and its tier. Unreadable text becomes the deliverable.
    pub fn card(&self) -> Card {
        let card = Card::parse(&self.title, &self.description).unwrap_or_else(|_| Card {
            title: self.title.clone(),
            research: Research::from_title(&self.title),
            deliverable: self.description.clone(),
            tier: Tier::Worker,
            ..Card::default()
        });
        let tier = self.assigned_tier().unwrap_or(card.tier);
        Card { id: self.plan_name().into(), tier, ..card }
    }
}

pub(crate) fn assignee_for(tier: Tier) -> String {
    format!("deepwork-{tier}")
}

/// The tickets that a card on the board depends on. People may have typed other names too.
pub(crate) fn dependency_keys(card: &Card) -> impl Iterator<Item = Key> {
    card.depends_on.iter().filter_map(|name| name.parse().ok())
}

/// A state document's name and JSON.
pub type StateDocument = (String, String);

/// Changes to one ticket, for one transaction. `None` leaves a field as it is.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// The lane that the ticket must still be in.
    pub expect: Option<Lane>,
    pub id: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub assignee: Option<String>,
    pub project: Option<String>,
    pub release: Option<String>,
    /// A lane, and the outcome that replaces the ticket's.
    pub position: Option<(Lane, Option<Outcome>)>,
    /// Whether it has the label `pending`.
    pub pending: Option<bool>,
    pub comments: Vec<String>,
    pub state: Option<StateDocument>,
}

impl Edit {
    pub(crate) fn moving(lane: Lane, outcome: Option<Outcome>) -> Self {
        Self { position: Some((lane, outcome)), ..Self::default() }
    }

    pub(crate) fn only_from(self, lane: Lane) -> Self {
        Self { expect: Some(lane), ..self }
    }

    pub(crate) fn storing(self, document: StateDocument) -> Self {
        Self { state: Some(document), ..self }
    }

    pub(crate) fn saying(mut self, comment: impl Into<String>) -> Self {
        self.comments.push(comment.into());
        self
    }
}
