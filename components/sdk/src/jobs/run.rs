//! The orchestrator's job and its report.

use serde::{Deserialize, Serialize};

use super::{Gate, GateReport, Outcome};
use crate::options::{Flow, Options};
use crate::plan::{Commands, Kind, Plan};

/// The orchestrator's input. A resumed run gets the same, with any options given since.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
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

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Done,
    Dry,
    Stalled,
    OutOfRounds,
    OverBudget,
    Blocked,
    Aborted,
    Planned,
    Waiting,
}

/// One ticket's line in the report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportedTicket {
    pub key: String,
    /// Its id in the plan; empty where there is none.
    pub id: String,
    pub title: String,
    pub kind: Option<Kind>,
    /// Its lane.
    pub status: String,
    pub outcome: Option<Outcome>,
    /// Its commit on the run branch.
    pub commit: Option<String>,
    /// What last rejected it.
    pub gate: Option<Gate>,
    pub reasons: Vec<String>,
    /// The gates that its last attempt reached.
    #[serde(default)]
    pub gates: Vec<GateReport>,
    /// What else a reader should weigh: a weaker proof, files that were left out.
    #[serde(default)]
    pub notes: Vec<String>,
    /// Where its work is kept, if it did not land.
    pub branch: Option<String>,
}

/// What the run has spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub usd: f64,
    /// False if any call had no price.
    pub complete: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// What `deepwork run --json` prints. The exit status is 3 for `waiting`, 0 for `done` and
/// `planned` with no `problems`, and 1 otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub run: String,
    pub flow: Flow,
    pub branch: Option<String>,
    /// The branch's commit that this report describes, while there is a branch.
    #[serde(default)]
    pub head: Option<String>,
    pub stop: Stop,
    pub rounds: u32,
    /// In key order.
    pub tickets: Vec<ReportedTicket>,
    pub cost: Cost,
    /// What is wrong with the run as a whole, such as a suite that fails or a merge that did.
    pub problems: Vec<String>,
    /// The hosts, each with its port, that agents or set-up were not allowed to reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_hosts: Vec<String>,
    /// Why the user's choice for the branch was not carried out. It is among the `problems` too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finish_error: Option<String>,
    /// The report for people, in Markdown.
    pub text: String,
}

/// The orchestrator's answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum RunEnd {
    Ran(Box<Report>),
    /// The cause and its fix. The exit status is 2.
    Refused {
        refused: String,
    },
}
