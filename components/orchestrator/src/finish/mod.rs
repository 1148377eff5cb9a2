//! The end of a run: `tidy` parks what is left, the report is filed, and the user makes their
//! `choice` of what becomes of the branch.

mod choice;
mod tidy;

use deepwork_sdk::jobs::{Memo, Outcome, Report, RunEnd, Stop};
use deepwork_sdk::{Error, Result};

use crate::branch::outside_changes::follow_rewrites;
use crate::context::Context;
use crate::host::{Edit, Lane};
use crate::report;
use crate::state::{PlanStage, RunState};
use crate::text::{self, add_new};
use choice::Reply;

pub struct Finish<'a> {
    pub cx: Context<'a>,
    pub state: RunState,
    /// From the latest lead that ran the suite.
    pub memo: Memo,
    /// Why no work can go on until a person acts.
    pub halted: Option<String>,
    /// Whether the user has left an answer that no question has taken.
    pub has_answer: bool,
}

impl Finish<'_> {
    pub fn run(mut self, stop: Stop) -> Result<RunEnd> {
        let (board, refused) = (self.cx.board, self.cx.supervisor.tasks.refused_hosts());
        if !refused.is_empty() {
            add_new(&mut self.state.refused_hosts, refused);
            board.save(&self.state)?;
        }
        if matches!(stop, Stop::Planned | Stop::Waiting) {
            board.kanban.apply(board.run, Edit::moving(Lane::Todo, None))?;
            return Ok(RunEnd::Ran(Box::new(self.report(stop)?)));
        }
        self.report_and_ask(stop, false)
    }

    fn report(&self, stop: Stop) -> Result<Report> {
        report::build(self.cx, &self.state, stop, self.halted.as_deref())
    }

    /// `ended_here` says that this owner has ended the run already.
    fn report_and_ask(&mut self, stop: Stop, ended_here: bool) -> Result<RunEnd> {
        let lost_a_ticket = follow_rewrites(self.cx.branch, &mut self.state)?;
        let stop = if lost_a_ticket && stop == Stop::Done { Stop::Dry } else { stop };
        let ends_now = self.state.ended.is_none() || self.halted.is_some();
        let mut report = if ends_now { self.end(stop)? } else { self.report(stop)? };
        let (job, ended_here) = (self.cx.job, ended_here || ends_now);
        let may_ask = job.options.approve || self.has_answer;
        if self.halted.is_some() || !(job.finish_only || self.state.awaits_choice && may_ask) {
            return Ok(RunEnd::Ran(Box::new(report)));
        }
        let remark = match choice::ask(self.cx, &mut self.state, &self.memo, &report)? {
            Reply::CarriedOut(remark) => {
                self.state.awaits_choice = false;
                let edit = Edit::default().storing(self.state.document()?).saying(&remark);
                self.cx.board.kanban.apply(self.cx.board.run, edit)?;
                report = self.report(report.stop)?;
                remark
            }
            Reply::Unanswered(remark) => {
                report.stop = Stop::Waiting;
                remark
            }
            Reply::Stopped(remark) => remark,
            Reply::Outdated => return self.report_and_ask(report.stop, ended_here),
            Reply::Failed(refused) if !ended_here => return Ok(RunEnd::Refused { refused }),
            Reply::Failed(cause) => {
                report.problems.push(cause.clone());
                report.finish_error = Some(cause.clone());
                format!("Finishing the branch failed: {cause}")
            }
        };
        report.text = format!("{}\n{remark}\n", report.text);
        Ok(RunEnd::Ran(Box::new(report)))
    }

    /// Tidies up, and files the report on the run's ticket.
    fn end(&mut self, mut stop: Stop) -> Result<Report> {
        let why = self.halted.as_deref().unwrap_or(report::stop_in_words(&stop));
        match tidy::tidy(self.cx.branch, &mut self.state, why) {
            // A person has taken over the shared worktree. `resume` tidies what is left.
            Err(Error::Conflict(why)) => {
                self.halted.get_or_insert(why);
                stop = Stop::Blocked;
            }
            other => other?,
        }
        let (board, report) = (self.cx.board, self.report(stop)?);
        let cut_short = matches!(report.stop, Stop::Aborted | Stop::Blocked);
        let has_commits = report::commits(&report) > 0;
        self.state.ended = Some(report.stop.clone());
        self.state.awaits_choice = self.cx.job.options.approve && has_commits && !cut_short;
        let declined = self.state.stage == PlanStage::Declined;
        let (lane, outcome) = match report.stop {
            Stop::Done if report.problems.is_empty() => (Lane::Done, None),
            Stop::Done => (Lane::Backlog, Some(Outcome::Failed)),
            Stop::Blocked => (Lane::Backlog, Some(Outcome::Blocked)),
            _ if declined => (Lane::Canceled, Some(Outcome::Canceled)),
            _ => (Lane::Backlog, Some(Outcome::Unfinished)),
        };
        let edit = Edit::moving(lane, outcome).storing(self.state.document()?);
        board.kanban.apply(board.run, edit.saying(text::clip(&report.text, 200_000)))?;
        if let Err(error) = board.user.notify(&report.text) {
            board.user.say(&format!("the report was not sent: {}", error.message()));
        }
        Ok(report)
    }
}
