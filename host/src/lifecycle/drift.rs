//! Holds a stored report to the branch as it is now.
//!
//! What the orchestrator saw of one commit says nothing of another. The host cannot tell which of
//! its sentences still hold, so it gives none of them and says only what git shows.

use super::Report;
use super::spec::RunSpec;
use crate::contract::ids::{BranchName, CommitId};
use crate::contract::jobs::{self, Outcome, ReportedTicket};
use crate::git::{BranchTips, Location, run_branch_name};
use crate::store::{RunRecord, Store};
use crate::{Key, Result};

/// The run's last report or, if its branch has moved or gone since, what is left of it.
pub fn current(store: &Store, record: RunRecord) -> Result<Option<Report>> {
    let Some(report) = record.report.map(Report::new).transpose()? else { return Ok(None) };
    if let (Some(head), Some(slug)) = (&report.fields.head, &record.slug)
        && let Some(location) = Location::discover(store.folder())?
    {
        let origin = serde_json::from_value::<RunSpec>(record.launch)?.origin;
        let base = origin.and_then(|origin| origin.branch);
        let drift = Drift {
            tips: BranchTips::open(&location)?,
            run: record.key,
            branch: run_branch_name(slug),
            base: base.unwrap_or_else(|| BranchName("HEAD".into())),
            head: head.clone(),
        };
        if let Some(restated) = drift.apply_to(report.fields.clone())? {
            return Report::new(serde_json::to_value(restated)?).map(Some);
        }
    }
    Ok(Some(report))
}

struct Drift {
    tips: BranchTips,
    run: Key,
    branch: BranchName,
    /// The branch that the run started on.
    base: BranchName,
    /// The commit that the report describes.
    head: CommitId,
}

impl Drift {
    /// `None` if the report still holds.
    fn apply_to(&self, mut report: jobs::Report) -> Result<Option<jobs::Report>> {
        let Self { tips, run, branch, base, .. } = self;
        let head = self.head.short();
        // Once the run branch is deleted, its commits count where the user has merged them.
        let (home, problem, advice) = match tips.of(branch)? {
            Some(tip) if tip == self.head => return Ok(None),
            Some(tip) => (
                branch,
                format!(
                    "{branch} has moved from {head} to {}, which the run has not checked",
                    tip.short()
                ),
                format!("To check the branch as it is, run `deepwork prove {base}..{branch}`."),
            ),
            None if tips.holds(base, &self.head)? => return Ok(None),
            None => (
                base,
                format!("{branch} is gone, and {base} does not hold its last commit {head}"),
                format!("To bring it back, run `git branch {branch} {head}`."),
            ),
        };
        let mut text = format!("# {run}: out of date\n\n## Problems\n\n- {problem}\n");
        for earlier in report.problems.iter().rev() {
            text += &format!("- at {head}: {earlier}\n");
        }
        report.problems.push(problem);
        text += "\n## Tickets\n\n";
        for ticket in &mut report.tickets {
            let state = self.restate(ticket, home)?;
            text += &format!("- {} {}: {state}\n", ticket.key, ticket.title);
        }
        text += &format!("\n{advice}\n`deepwork ticket show {run}` has the run's history.\n");
        Ok(Some(jobs::Report { text, ..report }))
    }

    /// Takes back the landing of a ticket whose commit `home` lacks. Returns its state in words.
    fn restate(&self, ticket: &mut ReportedTicket, home: &BranchName) -> Result<String> {
        let state = ticket.outcome.map_or(ticket.status.clone(), |outcome| outcome.to_string());
        let Some(commit) = &ticket.commit else { return Ok(state) };
        if self.tips.holds(home, commit)? {
            return Ok(format!("{state}, landed as {}", commit.short()));
        }
        let reason = format!("its commit {} is not on {home}", commit.short());
        (ticket.commit, ticket.outcome) = (None, Some(Outcome::Unfinished));
        ticket.reasons.push(reason.clone());
        Ok(format!("unfinished, since {reason}"))
    }
}
