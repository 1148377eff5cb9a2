//! The orchestrator's job and its report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Gate, GateReport, Outcome, PhaseName};
use crate::contract::ids::{BranchName, CommitId, Key};
use crate::contract::options::{Flow, Options};
use crate::contract::plan::{Commands, Kind, Plan};

objects! {
    /// The orchestrator's job. A resumed run gets the same, with any options given since.
    pub struct RunJob {
        /// What the user asked for.
        pub goal: String,
        /// The checked `--plan` file.
        pub plan: Option<Plan>,
        /// The commands that the config names. A plan's own come first.
        pub commands: Commands,
        /// The run's options.
        pub options: Options,
        /// The process that owns the run, in words for people.
        pub owner: String,
        /// Whether an earlier process started the run.
        pub resumed: bool,
        /// The user has left an answer for the next question.
        pub answered: bool,
        /// `deepwork finish`: run no round, only ask what becomes of the branch.
        pub finish_only: bool,
    }

    /// One ticket's line in the report.
    pub struct ReportedTicket {
        /// Its key on the board.
        pub key: Key,
        /// Its id in the plan; empty where there is none.
        pub id: String,
        /// Its title.
        pub title: String,
        /// What kind of change it makes.
        pub kind: Option<Kind>,
        /// Its lane.
        pub status: String,
        /// How it ended, if it has.
        pub outcome: Option<Outcome>,
        /// Its commit on the run branch.
        pub commit: Option<CommitId>,
        /// What last rejected it.
        pub gate: Option<Gate>,
        /// Why it did not pass.
        pub reasons: Vec<String>,
        /// The gates that its last attempt reached.
        pub gates: Vec<GateReport>,
        /// What else a reader should weigh: a weaker proof, files that were left out.
        pub notes: Vec<String>,
        /// Where its work is kept, if it did not land.
        pub branch: Option<BranchName>,
    }

    /// What the run has spent.
    pub struct Cost {
        /// The price of the calls that have one, in US dollars.
        pub usd: f64,
        /// False if any call had no price.
        pub complete: bool,
        /// Tokens sent to models.
        pub input_tokens: u64,
        /// Those of the `input_tokens` that came from a provider's cache.
        pub cached_tokens: u64,
        /// Tokens that models wrote.
        pub output_tokens: u64,
        /// How often an agent was called.
        pub calls: u32,
        /// The same for each ticket and phase, in key order.
        pub phases: Vec<PhaseCost>,
    }

    /// What the calls of one phase have cost for one ticket.
    pub struct PhaseCost {
        /// The ticket. For a phase such as `plan`, the run's own.
        pub ticket: Key,
        /// The phase's name.
        pub phase: PhaseName,
        /// How often an agent was called for it.
        pub calls: u32,
        /// How many of those calls continued an earlier one's session.
        pub continued: u32,
        /// The price of the calls that have one, in US dollars.
        pub usd: f64,
        /// False if any call had no price, or was cut off.
        pub complete: bool,
        /// Tokens sent to models.
        pub input_tokens: u64,
        /// Those of the `input_tokens` that came from a provider's cache.
        pub cached_tokens: u64,
        /// Tokens that models wrote.
        pub output_tokens: u64,
    }

    /// What `deepwork run --json` prints. A replacement orchestrator owes only `stop`.
    #[schemars(transform = crate::contract::requires("stop"))]
    pub struct Report {
        /// The key of the run's own ticket.
        pub run: Key,
        /// The workflow that it followed.
        pub flow: Flow,
        /// The run's branch, if it has one.
        pub branch: Option<BranchName>,
        /// The branch's commit that this report describes, while there is a branch.
        pub head: Option<CommitId>,
        /// Why it ended.
        pub stop: Stop,
        /// How many rounds it has run.
        pub rounds: u32,
        /// Its tickets, in key order.
        pub tickets: Vec<ReportedTicket>,
        /// What it has spent.
        pub cost: Cost,
        /// What is wrong with the run as a whole, such as a suite that fails or a merge that did.
        #[serde(deserialize_with = "crate::contract::documents::any_as_texts")]
        pub problems: Vec<String>,
        /// The hosts, each with its port, that agents or set-up were not allowed to reach.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub refused_hosts: Vec<String>,
        /// Why the user's choice for the branch was not carried out. It is among the `problems` too.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub finish_error: Option<String>,
        /// The report for people, in Markdown.
        pub text: String,
    }
}

open_enums! {
    /// Why a run ended.
    #[derive(Default)]
    pub enum Stop {
        /// Every ticket is done.
        Done,
        /// The queue is empty, and a ticket is parked.
        Dry,
        /// A round finished nothing and created nothing.
        Stalled,
        /// The last round is used.
        OutOfRounds,
        /// The budget is spent.
        OverBudget,
        /// Nothing can go on until a person acts.
        Blocked,
        /// The user stopped it.
        #[default]
        Aborted,
        /// Its tickets are filed, and no more was wanted.
        Planned,
        /// It has a question for the user.
        Waiting,
    }
}

impl Report {
    /// 0 if all is done or only a plan was wanted, 3 if it waits for an answer, else 1.
    pub fn exit_status(&self) -> u8 {
        match self.stop {
            Stop::Waiting => 3,
            Stop::Done | Stop::Planned if self.problems.is_empty() => 0,
            _ => 1,
        }
    }
}

/// The orchestrator's answer: a report, or a refusal to start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum RunEnd {
    /// The run did not start. The exit status is 2.
    #[schemars(title = "Refusal")]
    Refused {
        /// The cause and its fix.
        refused: String,
    },
    Ran(Box<Report>),
}
