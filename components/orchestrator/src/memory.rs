//! What a run keeps in its state scope, beside what the board and git show.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Decision, Question, Stop, SuiteReport, TicketReport};
use deepwork_sdk::options::Flow;
use deepwork_sdk::plan::{Card, Commands};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::effects::{Host, Ticket};

/// How far the plan has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Unplanned,
    Unapproved,
    Approved,
    Declined,
}

/// Changes to the board that take many writes. They are stored first, so that a crash leaves
/// none half made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Draft {
    /// Each replaces the ticket whose name in the plan is its id, or else is a new one.
    pub cards: Vec<Card>,
    /// The ids of the cards that go to `backlog`, since the run has its fill of tickets.
    pub surplus: Vec<String>,
    /// The keys of the tickets to cancel.
    pub dropped: Vec<String>,
}

/// The run as a whole.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub stage: Stage,
    /// `Auto` until there is a plan.
    pub flow: Flow,
    pub design: String,
    pub commands: Commands,
    /// Those of a project that had no suite until a ticket brought one.
    pub found_later: Commands,
    /// The design question that waits for its answer.
    pub question: Option<Question>,
    pub decisions: Vec<Decision>,
    pub draft: Option<Draft>,
    pub replans_seen: u64,
    /// What the approval last said that the plan may cost.
    pub shown_cost: String,
    /// The hosts that processes were not allowed to reach, under any owner.
    pub refused_hosts: Vec<String>,
    /// The run ticket's description, as the run last wrote it.
    pub description: String,

    /// The run branch, once it exists.
    pub branch: Option<String>,
    /// The commit that the run's worktree was last made to match.
    pub synced: String,
    /// Where the run starts, if not at its origin: the user has committed a repair since.
    pub start: Option<String>,
    /// Whether the latest baseline could not run.
    pub obstructed: bool,
    pub baseline: Option<SuiteReport>,
    /// The latest run of the suite on the run branch, and its commit.
    pub suite: Option<(String, SuiteReport)>,
    /// What fails there and did not in the baseline.
    pub failing: Vec<String>,
    /// The latest commit whose failures have their `Fix:` ticket.
    pub watched: Option<String>,
    /// The tests that one run of the suite has seen both to fail and to pass.
    #[serde(rename = "seen_flaky")]
    pub flaky: Vec<String>,
    /// Each `Fix:` ticket's title, and the failures that it must mend.
    pub fixes: Vec<(String, Vec<String>)>,

    /// The number of the latest round.
    pub round: u32,
    pub critic_due: bool,
    /// What the critic said.
    pub review: Vec<String>,
    /// The round after which it said so, and the run branch's commit then.
    pub reviewed: Option<(u32, Option<String>)>,
    /// The titles of the subtasks that the goal does not need.
    pub loose_ends: Vec<String>,
    pub plan_changes: Vec<String>,

    /// Why the run ended, from its report until more work starts.
    pub ended: Option<Stop>,
    /// Whether the user has yet to say what becomes of the branch.
    pub offer_open: bool,
    /// How the branch went, if the user had it merged or discarded.
    pub gone: Option<String>,
    /// The branch's last commit, once it is merged.
    pub merged_tip: Option<String>,
}

impl Progress {
    const NAME: &str = "run";
    /// One of the values of `gone`.
    pub const DISCARDED: &str = "discarded";

    pub fn load(host: &dyn Host) -> Result<Self> {
        host.load(Self::NAME)?
            .map_or_else(|| Ok(Self::default()), |json| Ok(serde_json::from_str(&json)?))
    }

    /// Its state document's name and content.
    pub fn document(&self) -> Result<(String, String)> {
        Ok((Self::NAME.to_owned(), serde_json::to_string(self)?))
    }

    /// The failures that a ticket must mend, if the run filed it for them. Those have no id.
    pub fn fixed_by(&self, ticket: &Ticket) -> Option<&[String]> {
        let filed = self.fixes.iter().rfind(|(title, _)| *title == ticket.title);
        filed.filter(|_| ticket.id.is_empty()).map(|(_, failures)| &**failures)
    }

    pub fn is_merged(&self) -> bool {
        self.gone.as_ref().is_some_and(|how| how != Self::DISCARDED)
    }
}

/// One ticket. The run's own holds what the critic found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// How often a lead was started for it, and in which round last.
    pub dispatches: u32,
    pub round: u32,
    /// The card as the latest lead got it, until that lead's ending is settled.
    pub dispatched_card: Option<String>,
    /// The commit that the latest lead built on.
    pub base: Option<String>,
    /// Its commit, from just before the run branch was to take it.
    pub landing: Option<String>,
    /// Whether the project's commands run on that commit, and did not on its parent.
    pub mended: bool,
    /// Its commit on the run branch.
    pub commit: Option<String>,
    /// Whether someone has made that commit into another change than the one that was proved.
    pub altered: bool,
    /// The branch with work that no longer applies.
    pub earlier_work: Option<String>,
    /// Whether it was parked for want of a ticket that it depends on.
    pub awaits_dependency: bool,
    /// The assignee that was told which tier it gets.
    pub told_assignee: String,
    /// How it last ended. The findings are those that are not on the board yet.
    pub report: TicketReport,
}

impl Record {
    pub fn load(host: &dyn Host, key: &str) -> Result<Self> {
        let json = host.load(&format!("ticket.{key}"))?;
        json.map_or_else(|| Ok(Self::default()), |json| Ok(serde_json::from_str(&json)?))
    }

    /// Its state document's name and content.
    pub fn document(&self, key: &str) -> Result<(String, String)> {
        Ok((format!("ticket.{key}"), serde_json::to_string(self)?))
    }

    pub fn save(&self, host: &dyn Host, key: &str) -> Result<()> {
        let (name, json) = self.document(key)?;
        host.store(&name, &json)
    }

    /// The state document in which the host keeps the latest lead's ending.
    pub fn ending_name(&self, key: &str) -> String {
        format!("ending.{key}.{}", self.dispatches)
    }

    /// What the latest lead returned, if the run was cut short before that was settled.
    pub fn unsettled_report(&self, host: &dyn Host, key: &str) -> Result<Option<TicketReport>> {
        let ending = host.load(&self.ending_name(key))?.filter(|_| self.dispatched_card.is_some());
        let Some(ending) = ending else { return Ok(None) };
        let returned = serde_json::to_string(&serde_json::from_str::<Value>(&ending)?["returned"])?;
        Ok(serde_json::from_str(&returned).ok())
    }

    /// Takes a new report, and keeps the findings of earlier ones.
    pub fn absorb(&mut self, mut report: TicketReport) {
        report.new_items.append(&mut self.report.new_items);
        report.loose_ends.append(&mut self.report.loose_ends);
        self.report = report;
    }

    pub fn note(&mut self, note: String) {
        add_new(&mut self.report.notes, [note]);
    }

    /// Why the ticket did not get through, its agent's question first.
    pub fn reasons(&self) -> Vec<String> {
        let TicketReport { question, reasons, .. } = &self.report;
        let asked = Some(question).filter(|text| !text.is_empty() && !reasons.contains(text));
        asked.into_iter().chain(reasons).cloned().collect()
    }
}

/// Appends those of `items` that `list` lacks.
pub fn add_new(list: &mut Vec<String>, items: impl IntoIterator<Item = String>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
