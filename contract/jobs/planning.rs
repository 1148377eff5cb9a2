//! A planner's job and its answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Input;
use crate::contract::OtherKeys;
use crate::contract::documents::NewItem;
use crate::contract::ids::Key;
use crate::contract::options::Flow;
use crate::contract::plan::{Card, Commands, Plan};

open_enums! {
    /// What a planner is asked for. Each is answered with a plan, so a planner that reads only
    /// `goal` is a whole one.
    #[derive(Default)]
    pub enum Planning {
        /// The tickets that reach the goal.
        #[default]
        Plan,
        /// The design and the queued tickets again, changed as `request` says. A ticket that keeps
        /// its id keeps its place on the board, and one that is left out is canceled.
        Replan,
        /// A card for each of `items`, with the item's title.
        Cards,
    }
}

/// A design question.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// What to ask the user.
    pub question: String,
    /// Two or three approaches, the recommended one first.
    #[serde(default)]
    pub options: Vec<String>,
    /// The keys that this version does not know.
    #[serde(flatten)]
    pub other: OtherKeys,
}

objects! {
    /// A design question that is settled.
    pub struct Decision {
        /// What was asked.
        pub question: String,
        /// What the user said.
        pub answer: String,
    }

    /// A ticket that the run has already.
    pub struct Planned {
        /// Its key on the board.
        pub key: Key,
        /// Its lane.
        pub status: String,
        /// Its card, whose `id` is its key where it has no other.
        pub card: Card,
    }

    /// A planner's job. The task's worktree is a checkout that is thrown away afterwards, or in the
    /// plain flow the user's folder, read-only.
    pub struct PlanJob {
        /// What is asked for.
        pub job: Planning,
        /// The run's goal.
        pub goal: String,
        /// The option `flow`. `auto` leaves the choice to the plan.
        pub flow: Flow,
        /// The commands that were given or found.
        pub commands: Commands,
        /// What set-up has left to know about the worktree.
        pub notes: Vec<String>,
        /// The most tickets that the plan may have.
        pub max_items: u32,
        /// How many more questions the user may be asked.
        pub questions_left: u32,
        /// The questions that the user has answered.
        pub decisions: Vec<Decision>,
        /// The run's round.
        pub round: u32,
        /// The approach so far.
        pub design: String,
        /// The changes that the user has asked for before this job, oldest first.
        pub requests: Vec<String>,
        /// The tickets that the run has already.
        pub tickets: Vec<Planned>,
        /// For `replan`, what the user wants changed.
        pub request: String,
        /// For `cards`, the work that was found.
        pub items: Vec<NewItem>,
        /// The results of the tickets that found those items, or that the goal needs a plan.
        pub inputs: Vec<Input>,
    }
}

/// How often the built-in planner asks for one plan: once, and twice more with its faults pointed
/// out. The cost that approval shows counts on it.
pub const PLANNER_TRIES: u32 = 3;

impl PlanJob {
    /// What `depends_on` may name besides the plan's own ids. A ticket may go on naming one that
    /// has been deleted.
    pub fn known(&self) -> Vec<String> {
        let names = self.tickets.iter().flat_map(|it| [it.key.to_string(), it.card.id.clone()]);
        names.chain(self.tickets.iter().flat_map(|it| it.card.depends_on.clone())).collect()
    }

    /// Whether a plan's card only repeats one that is queued.
    pub fn has_queued(&self, card: &Card) -> bool {
        let same = |it: &Card| {
            (&it.id, &it.title, it.tier) == (&card.id, &card.title, card.tier)
                && it.render() == card.render()
        };
        self.tickets.iter().any(|ticket| ticket.status == "todo" && same(&ticket.card))
    }
}

/// A planner's answer: a plan, or a question for the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum PlanAnswer {
    // First, since any object reads as a plan.
    Question(Question),
    Plan(Plan),
}
