//! Holds a stored report to the branch as it is now.
//!
//! What the orchestrator saw of one commit says nothing of another. The host cannot tell which of
//! its sentences still hold, so it gives none of them and says only what git shows.

use serde_json::{Value, json};

use super::Report;
use super::launch::Launch;
use crate::Result;
use crate::git::{Location, Tips, run_branch_name};
use crate::runs::Record;
use crate::store::{Key, Store};

/// The run's last report or, if its branch has moved or gone since, what is left of it.
pub fn current(store: &Store, record: Record) -> Result<Option<Report>> {
    let Some(mut report) = record.report else { return Ok(None) };
    if let (Some(head), Some(slug)) = (report["head"].as_str(), &record.slug)
        && let Some(location) = Location::discover(store.folder())?
    {
        let origin = serde_json::from_value::<Launch>(record.launch)?.origin;
        let drift = Drift {
            tips: Tips::open(&location)?,
            run: record.key,
            branch: run_branch_name(slug),
            base: origin.and_then(|origin| origin.branch),
            head: head.to_owned(),
        };
        drift.apply_to(&mut report)?;
    }
    Ok(Some(Report(report)))
}

struct Drift {
    tips: Tips,
    run: Key,
    branch: String,
    /// The branch that the run started on.
    base: Option<String>,
    /// The commit that the report describes.
    head: String,
}

impl Drift {
    fn apply_to(&self, report: &mut Value) -> Result<()> {
        let Self { tips, run, branch, .. } = self;
        let (head, base) = (short(&self.head), self.base.as_deref().unwrap_or("HEAD"));
        // Once the run branch is deleted, its commits count where the user has merged them.
        let (home, problem, advice) = match tips.of(branch)? {
            Some(tip) if tip == self.head => return Ok(()),
            Some(tip) => (
                branch.as_str(),
                format!(
                    "{branch} has moved from {head} to {}, which the run has not checked",
                    short(&tip)
                ),
                format!("To check the branch as it is, run `deepwork prove {base}..{branch}`."),
            ),
            None if tips.holds(base, &self.head)? => return Ok(()),
            None => (
                base,
                format!("{branch} is gone, and {base} does not hold its last commit {head}"),
                format!("To bring it back, run `git branch {branch} {head}`."),
            ),
        };
        let mut text = format!("# {run}: out of date\n\n## Problems\n\n- {problem}\n");
        append(&mut report["problems"], problem);
        for earlier in report["problems"].as_array().into_iter().flatten().rev().skip(1) {
            text += &format!("- at {head}: {}\n", word(earlier));
        }
        text += "\n## Tickets\n\n";
        let tickets = report["tickets"].as_array_mut().into_iter().flatten();
        for ticket in tickets.filter(|ticket| ticket.is_object()) {
            let state = self.restate(ticket, home)?;
            text += &format!("- {} {}: {state}\n", word(&ticket["key"]), word(&ticket["title"]));
        }
        text += &format!("\n{advice}\n`deepwork ticket show {run}` has the run's history.\n");
        report["text"] = text.into();
        Ok(())
    }

    /// Takes back the landing of a ticket whose commit `home` lacks. Returns its state in words.
    fn restate(&self, ticket: &mut Value, home: &str) -> Result<String> {
        let state = ticket["outcome"].as_str().unwrap_or(word(&ticket["status"])).to_owned();
        let Some(commit) = ticket["commit"].as_str() else { return Ok(state) };
        if self.tips.holds(home, commit)? {
            return Ok(format!("{state}, landed as {}", short(commit)));
        }
        let reason = format!("its commit {} is not on {home}", short(commit));
        (ticket["commit"], ticket["outcome"]) = (Value::Null, json!("unfinished"));
        append(&mut ticket["reasons"], reason.clone());
        Ok(format!("unfinished, since {reason}"))
    }
}

/// A replacement orchestrator may have left the list out.
fn append(list: &mut Value, line: String) {
    match list.as_array_mut() {
        Some(lines) => lines.push(line.into()),
        None => *list = json!([line]),
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn short(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}
