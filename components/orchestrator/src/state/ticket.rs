//! A ticket's state document. The run's own ticket has one too, for what the critic found.

use deepwork_sdk::Result;
use deepwork_sdk::ids::{BranchName, CommitId, Key};
use deepwork_sdk::jobs::TicketReport;
use serde::{Deserialize, Serialize};

use crate::host::StateDocument;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TicketState {
    /// It is in the document's name.
    #[serde(skip)]
    pub key: Key,
    /// How often a lead was started for it, and in which round last.
    pub dispatches: u32,
    pub round: u32,
    /// The round in which the run last moved it to `in_progress`, which people can do too.
    pub started_in: Option<u32>,
    /// The card as the latest lead got it, until that lead's report has been acted on.
    pub dispatched_card: Option<String>,
    /// The commit that the latest lead built on.
    pub base: Option<CommitId>,
    /// Its commit, from just before the run branch was to take it.
    pub landing: Option<CommitId>,
    /// Whether the project's commands run on that commit, and did not on its parent.
    pub mended: bool,
    /// Its commit on the run branch.
    pub commit: Option<CommitId>,
    /// Whether someone has made that commit into another change than the one that was proved.
    pub altered: bool,
    /// The branch with work that no longer applies.
    pub earlier_work: Option<BranchName>,
    /// Whether it was parked for want of a ticket that it depends on.
    pub awaits_dependency: bool,
    /// The assignee that was told which tier it gets.
    pub told_assignee: String,
    /// How it last ended. The findings are those that are not on the board yet.
    pub report: TicketReport,
}

impl TicketState {
    pub fn name(key: Key) -> String {
        format!("ticket.{key}")
    }

    pub fn document(&self) -> Result<StateDocument> {
        Ok((Self::name(self.key), serde_json::to_string(self)?))
    }

    /// The state document in which the host keeps the latest lead's ending.
    pub fn ending_name(&self) -> String {
        format!("ending.{}.{}", self.key, self.dispatches)
    }

    /// Takes a new report, and keeps the findings of earlier ones.
    pub fn replace_report(&mut self, mut report: TicketReport) {
        report.new_items.append(&mut self.report.new_items);
        report.loose_ends.append(&mut self.report.loose_ends);
        self.report = report;
    }

    /// Why the ticket did not get through, its agent's question first.
    pub fn reasons(&self) -> Vec<String> {
        let TicketReport { question, reasons, .. } = &self.report;
        let asked = Some(question).filter(|text| !text.is_empty() && !reasons.contains(text));
        asked.into_iter().chain(reasons).cloned().collect()
    }
}
