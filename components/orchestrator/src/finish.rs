//! The end of a run: tidying up, and the report.

use deepwork_sdk::jobs::{Outcome, Report, RunEnd, Stop};
use deepwork_sdk::{Error, Result};

use crate::effects::{Branch, Edit, Lane};
use crate::memory::{Record, Stage, add_new};
use crate::offer::Offer;
use crate::run::Run;
use crate::text;
use crate::workspace::suffix;

impl Run<'_> {
    pub fn finish(&mut self, stop: Stop) -> Result<RunEnd> {
        let refused = self.host.refused_hosts();
        if !refused.is_empty() {
            add_new(&mut self.progress.refused_hosts, refused);
            self.save()?;
        }
        if matches!(stop, Stop::Planned | Stop::Waiting) {
            self.host.apply(&self.key, Edit::moving(Lane::Todo, None))?;
            return Ok(RunEnd::Ran(Box::new(self.report(stop)?)));
        }
        self.report_and_offer(stop, false)
    }

    /// `ended_here` says that this owner has ended the run already.
    fn report_and_offer(&mut self, stop: Stop, ended_here: bool) -> Result<RunEnd> {
        let lost_a_ticket = self.follow_branch()?;
        let mut stop = if lost_a_ticket && stop == Stop::Done { Stop::Dry } else { stop };
        let ends_now = self.progress.ended.is_none() || self.halted.is_some();
        if ends_now {
            match self.tidy(stop.clone()) {
                // A person has taken over the shared worktree. `resume` tidies what is left.
                Err(Error::Conflict(why)) => {
                    self.halted.get_or_insert(why);
                    stop = Stop::Blocked;
                }
                other => other?,
            }
        }
        let mut report = self.report(stop.clone())?;
        if ends_now {
            self.file_report(&report)?;
        }
        let offers = self.job.finish_only
            || self.progress.offer_open && (self.job.options.approve || self.answer_waits);
        if offers && self.halted.is_none() {
            let ended_here = ended_here || ends_now;
            let remark = match self.offer_branch(&mut report)? {
                Offer::Ended(remark) => remark,
                Offer::Outdated => return self.report_and_offer(stop, ended_here),
                Offer::Failed(refused) if !ended_here => return Ok(RunEnd::Refused { refused }),
                Offer::Failed(cause) => {
                    report.problems.push(cause.clone());
                    report.finish_error = Some(cause.clone());
                    format!("Finishing the branch failed: {cause}")
                }
            };
            report.text = format!("{}\n{remark}\n", report.text);
        }
        Ok(RunEnd::Ran(Box::new(report)))
    }

    /// Parks what is left, and leaves no worktree but the run's and a stuck ticket's.
    fn tidy(&mut self, stop: Stop) -> Result<()> {
        let why = self.halted.as_deref().unwrap_or(crate::report::stop_in_words(&stop));
        let park = Edit::moving(Lane::Backlog, Some(Outcome::Unfinished))
            .saying(format!("unfinished: {}", text::clip(why, 2_000)));
        self.release(&park)?;
        for ticket in self.host.items()?.iter().filter(|ticket| !ticket.deleted) {
            let proved = matches!(ticket.outcome, Some(Outcome::Verified | Outcome::Accepted));
            let queued = ticket.lane == Lane::Todo;
            // One that a person has moved since it was done is where that person wants it.
            if proved && !queued {
                continue;
            }
            let record = Record::load(self.host, &ticket.key)?;
            if let Some(commit) = self.landed_commit(&record)? {
                self.mark_landed(ticket, record, commit)?;
            } else if queued {
                self.try_apply(&ticket.key, park.clone().only_from(Lane::Todo))?;
            }
        }
        if self.progress.branch.is_some() { self.tidy_branches() } else { Ok(()) }
    }

    fn tidy_branches(&mut self) -> Result<()> {
        let sides = self.host.side_branches()?;
        for ticket in self.host.items()? {
            let suffix = suffix(&ticket.key);
            if !sides.contains(&suffix) || ticket.outcome == Some(Outcome::Stuck) {
                continue;
            }
            self.host.close(&suffix)?;
            let work = self.host.tip(Branch::Side(&suffix))?;
            let work = Record::load(self.host, &ticket.key)?.commit.or(work);
            if work.map_or(Ok(false), |commit| self.contains(&commit))? {
                self.host.delete(&suffix)?;
            }
        }
        if self.host.tip(Branch::Run)?.is_some() { self.sync_worktree() } else { Ok(()) }
    }

    fn file_report(&mut self, report: &Report) -> Result<()> {
        let cut_short = matches!(report.stop, Stop::Aborted | Stop::Blocked);
        let has_commits = report.tickets.iter().any(|ticket| ticket.commit.is_some());
        self.progress.ended = Some(report.stop.clone());
        self.progress.offer_open = self.job.options.approve && has_commits && !cut_short;
        let position = match report.stop {
            Stop::Done if report.problems.is_empty() => (Lane::Done, None),
            Stop::Done => (Lane::Backlog, Some(Outcome::Failed)),
            Stop::Blocked => (Lane::Backlog, Some(Outcome::Blocked)),
            _ if self.progress.stage == Stage::Declined => {
                (Lane::Canceled, Some(Outcome::Canceled))
            }
            _ => (Lane::Backlog, Some(Outcome::Unfinished)),
        };
        let state = Some(self.progress.document()?);
        let edit = Edit { position: Some(position), state, ..Edit::default() };
        self.host.apply(&self.key, edit.saying(text::clip(&report.text, 200_000)))?;
        if let Err(error) = self.host.notify(&report.text) {
            self.host.say(&format!("the report was not sent: {}", error.message()));
        }
        Ok(())
    }
}
