//! A planner's job and its answer.

use serde::{Deserialize, Serialize};

use super::Input;
use crate::documents::NewItem;
use crate::options::Flow;
use crate::plan::{Card, Commands, Plan};

/// What a planner is asked for. Each is answered with a plan, so a planner that reads only
/// [`PlanJob::goal`] is a whole one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Planning {
    /// The tickets that reach the goal.
    #[default]
    Plan,
    /// The design and the queued tickets again, changed as [`PlanJob::request`] says. A ticket
    /// that keeps its id keeps its place on the board, and one that is left out is canceled.
    Replan,
    /// A card for each of [`PlanJob::items`], with the item's title.
    Cards,
}

/// A design question.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    /// Two or three approaches, the recommended one first.
    #[serde(default)]
    pub options: Vec<String>,
}

/// A design question that is settled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub question: String,
    pub answer: String,
}

/// A ticket that the run has already.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Planned {
    pub key: String,
    /// Its lane.
    pub status: String,
    /// Its `id` is its key where it has no other.
    pub card: Card,
}

/// How often the built-in planner asks for one plan: once, and twice more with its faults pointed
/// out. The cost that approval shows counts on it.
pub const PLANNER_TRIES: u32 = 3;

/// A planner's input. The task's worktree is read-only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanJob {
    pub job: Planning,
    pub goal: String,
    /// `Auto` leaves the choice to the plan.
    pub flow: Flow,
    /// The commands that were given or found.
    pub commands: Commands,
    /// The most tickets that the plan may have.
    pub max_items: u32,
    /// How many more questions the user may be asked.
    pub questions_left: u32,
    pub decisions: Vec<Decision>,
    pub round: u32,
    pub design: String,
    pub tickets: Vec<Planned>,
    /// For `Replan`, what the user wants changed.
    pub request: String,
    /// For `Cards`, the work that was found, and the results of the tickets that found it.
    pub items: Vec<NewItem>,
    pub inputs: Vec<Input>,
}

impl PlanJob {
    /// What `depends_on` may name besides the plan's own ids.
    pub fn known(&self) -> Vec<String> {
        self.tickets.iter().flat_map(|known| [known.key.clone(), known.card.id.clone()]).collect()
    }
}

/// A planner's answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum PlanAnswer {
    Plan(Plan),
    Question(Question),
}
