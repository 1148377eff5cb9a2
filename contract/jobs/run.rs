//! The orchestrator's job and its report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Gate, GateReport, Outcome};
use crate::contract::ids::{BranchName, CommitId, Key};
use crate::contract::options::{Flow, Options};
use crate::contract::plan::{Commands, Kind, Plan};

objects! {
    /// The orchestrator's input. A resumed run gets the same, with any options given since.
    pub struct RunJob {
        pub goal: String,
        /// The checked `--plan` file.
        pub plan: Option<Plan>,
        /// The commands that the config names. A plan's own come first.
        pub commands: Commands,
        pub options: Options,
        /// The process that owns the run, in words for people.
        pub owner: String,
        pub resumed: bool,
        /// The user has left an answer for the next question.
        pub answered: bool,
        /// `deepwork finish`: run no round, only ask what becomes of the branch.
        pub finish_only: bool,
    }
}

open_enums! {
    /// Why a run ended.
    #[derive(Default)]
    pub enum Stop {
        Done,
        Dry,
        Stalled,
        OutOfRounds,
        OverBudget,
        Blocked,
        #[default]
        Aborted,
        Planned,
        Waiting,
    }
}

objects! {
    /// One ticket's line in the report.
    pub struct ReportedTicket {
        pub key: Key,
        /// Its id in the plan; empty where there is none.
        pub id: String,
        pub title: String,
        pub kind: Option<Kind>,
        /// Its lane.
        pub status: String,
        pub outcome: Option<Outcome>,
        /// Its commit on the run branch.
        pub commit: Option<CommitId>,
        /// What last rejected it.
        pub gate: Option<Gate>,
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
        pub usd: f64,
        /// False if any call had no price.
        pub complete: bool,
        pub input_tokens: u64,
        pub output_tokens: u64,
    }

    /// What `deepwork run --json` prints. A replacement orchestrator owes only `stop`.
    pub struct Report {
        pub run: Key,
        pub flow: Flow,
        pub branch: Option<BranchName>,
        /// The branch's commit that this report describes, while there is a branch.
        pub head: Option<CommitId>,
        pub stop: Stop,
        pub rounds: u32,
        /// In key order.
        pub tickets: Vec<ReportedTicket>,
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

/// The orchestrator's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum RunEnd {
    /// The cause and its fix. The exit status is 2.
    Refused {
        refused: String,
    },
    Ran(Box<Report>),
}
