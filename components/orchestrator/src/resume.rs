//! Takes up a run where its last owner left it, and lets go of tickets that were cut short.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Outcome, Stop};

use crate::effects::{Edit, Lane, Ticket};
use crate::filing::card_of;
use crate::memory::{Record, Stage};
use crate::run::Run;

impl Run<'_> {
    /// Makes the board true again. Returns why the run ended, if all that is left is to finish it.
    pub fn take_up(&mut self) -> Result<Option<Stop>> {
        self.notice_merge()?;
        self.follow_branch()?;
        let ended = match self.progress.ended.clone() {
            Some(stop) if self.is_over(stop.clone())? => Some(stop),
            _ => None,
        };
        // Only the report of a merged or discarded run can do without the branch.
        if self.progress.branch.is_some() && (ended.is_none() || self.progress.gone.is_none()) {
            self.tip()?;
            self.host.make_worktree()?;
        }
        if ended.is_some() {
            return Ok(ended);
        }
        if self.progress.stage == Stage::Declined && self.progress.ended.is_some() {
            self.progress.stage = Stage::Unapproved;
        }
        self.reopen()?;
        self.show_as_running()?;
        if !self.job.resumed {
            return Ok(None);
        }
        let requeue = Edit::moving(Lane::Todo, None);
        self.release(
            &requeue.clone().saying("re-queued: the run was resumed while it was in progress"),
        )?;
        if self.job.finish_only {
            return Ok(Some(if self.all_done()? { Stop::Done } else { Stop::Dry }));
        }
        for ticket in self.items_in(Lane::Backlog)? {
            if ticket.outcome == Some(Outcome::Unfinished) {
                let edit = requeue.clone().only_from(Lane::Backlog);
                self.try_apply(&ticket.key, edit.saying("re-queued: the run was resumed"))?;
            }
        }
        Ok(None)
    }

    /// Forgets how the run ended, which is about to be untrue.
    pub fn reopen(&mut self) -> Result<()> {
        if self.progress.ended.take().is_some() {
            self.progress.offer_open = false;
            self.save()?;
        }
        Ok(())
    }

    /// Whether a run that ended for `stop` is resumed only for its report or its branch.
    fn is_over(&self, stop: Stop) -> Result<bool> {
        if self.job.finish_only {
            return Ok(true);
        }
        let items = self.host.items()?;
        let queued =
            items.iter().any(|item| item.is_in(Lane::Todo) || item.is_in(Lane::InProgress));
        let steered = queued
            || !self.unblocked()?.is_empty()
            || !self.host.replans(self.progress.replans_seen)?.is_empty();
        let unfinished = items
            .iter()
            .any(|item| item.is_in(Lane::Backlog) && item.outcome == Some(Outcome::Unfinished));
        let cut_short = stop == Stop::OverBudget || unfinished && !self.job.answered;
        let goes_on = cut_short && !self.over_budget()?;
        let settled = self.progress.gone.is_some() || self.progress.stage == Stage::Declined;
        let seen = self.head()?.is_none_or(|tip| self.suite_on(&tip).is_some());
        let complete = stop == Stop::Done && seen && self.suite_problem().is_none();
        Ok(!steered && (settled || complete || self.progress.offer_open && !goes_on))
    }

    /// Deals with every ticket in progress, whose lead is gone. One that has landed is done. The
    /// work of any other goes on its branch, and it gets `edit`.
    pub fn release(&self, edit: &Edit) -> Result<()> {
        let shares = self.shares_worktree() && self.tip().is_ok();
        if shares {
            self.keep_unsettled_reports()?;
        }
        let mut cut_short = Vec::new();
        for ticket in self.items_in(Lane::InProgress)? {
            let record = Record::load(self.host, &ticket.key)?;
            match self.landed_commit(&record)? {
                Some(commit) => self.mark_landed(&ticket, record, commit)?,
                None => cut_short.push((card_of(&ticket).files, ticket.key, record)),
            }
        }
        while let Some((files, key, record)) = cut_short.pop() {
            if shares && record.base.is_some() && record.dispatched_card.is_some() {
                let others = cut_short.iter().flat_map(|(files, ..)| files.iter().cloned());
                self.set_aside(&key, &files, &others.collect::<Vec<_>>())?;
            }
            self.try_apply(&key, edit.clone().only_from(Lane::InProgress))?;
        }
        Ok(())
    }

    /// In any lane, since a person may have moved a ticket whose lead had just ended.
    fn keep_unsettled_reports(&self) -> Result<()> {
        for Ticket { key, .. } in self.host.items()? {
            if let Some(report) =
                Record::load(self.host, &key)?.unsettled_report(self.host, &key)?
            {
                self.keep_reported(&key, &report)?;
            }
        }
        Ok(())
    }
}
