//! What becomes of the run branch: the user's choice, and the test of a merge.

use deepwork_sdk::jobs::{Advance, AdvanceReport, LeadJob, Report, Stop, SuiteReport, SuiteState};
use deepwork_sdk::{Error, Result};

use crate::effects::{Choice, Edit, Place};
use crate::memory::Progress;
use crate::run::Run;
use crate::{suite, text};

/// How the question about the branch ended.
pub enum Offer {
    /// With this remark for the report.
    Ended(String),
    /// The choice cannot be carried out, for this cause.
    Failed(String),
    /// The branch is no longer what the question showed.
    Outdated,
}

impl Run<'_> {
    pub fn offer_branch(&mut self, report: &mut Report) -> Result<Offer> {
        let branch = report.branch.clone().unwrap_or_default();
        Ok(match self.ask_and_act(&branch, report) {
            Ok(Some(Offer::Ended(remark))) => {
                self.progress.offer_open = false;
                let state = Some(self.progress.document()?);
                self.host.apply(&self.key, Edit { state, ..Edit::default() }.saying(&remark))?;
                *report = self.report(report.stop.clone())?;
                Offer::Ended(remark)
            }
            Ok(Some(other)) => other,
            Ok(None) => {
                report.stop = Stop::Waiting;
                Offer::Ended(format!(
                    "Waiting to hear what becomes of {branch}: \
                     `deepwork finish {} merge`, or `pr`, `keep` or `discard`.",
                    self.key
                ))
            }
            Err(error) if self.host.stop_requested() && self.job.finish_only => {
                Offer::Failed(error.message().to_owned())
            }
            Err(_) if self.host.stop_requested() => Offer::Ended(format!("Kept {branch}.")),
            Err(error @ Error::Stopped(_)) => return Err(error),
            Err(error) => Offer::Failed(error.message().to_owned()),
        })
    }

    /// `None` if nobody is there to answer.
    fn ask_and_act(&mut self, branch: &str, report: &Report) -> Result<Option<Offer>> {
        let tip = self.tip()?;
        let landed = report.tickets.iter().filter(|ticket| ticket.commit.is_some()).count();
        let all = self.host.log(self.base().unwrap_or(&tip), &tip)?.len();
        let others = (all > landed).then(|| format!(" and {} more", all - landed));
        let summary = format!(
            "{branch} has {} of {}{}, up to {}.{}",
            text::count(landed, "commit"),
            text::count(report.tickets.len(), "ticket"),
            others.unwrap_or_default(),
            text::short(&tip),
            text::bullets(&report.problems),
        );
        let Some(choice) = self.host.ask_to_finish(&summary)? else { return Ok(None) };
        Ok(Some(Offer::Ended(match choice {
            Choice::Keep => format!("{branch} is kept."),
            _ if self.tip()? != tip => {
                self.host.say(&format!("{branch} has moved since the question was put"));
                return Ok(Some(Offer::Outdated));
            }
            Choice::Merge => self.merge(branch)?,
            Choice::Publish => {
                if self.host.has_push_hooks()? {
                    self.set_up(Place::ToPublish(&tip))?;
                }
                format!("{branch} was pushed: {}", self.host.publish(&self.title(), &report.text)?)
            }
            Choice::Discard => {
                self.host.discard()?;
                self.progress.gone = Some(Progress::DISCARDED.into());
                let commit = text::short(&tip);
                format!(
                    "{branch} was discarded. Until `deepwork gc` expires it, \
                     `git branch {branch} {commit}` brings it back."
                )
            }
        })))
    }

    /// Notes a merge that the run has not recorded: a person's, or one that a failure followed.
    pub fn notice_merge(&mut self) -> Result<()> {
        let (progress, last) = (&self.progress, self.progress.synced.clone());
        let is_open = progress.branch.is_some() && progress.gone.is_none();
        let has_landed = progress.ended.is_some() && self.base() != Some(&last);
        let Some(base) = self.origin.as_ref().and_then(|origin| origin.branch.clone()) else {
            return Ok(());
        };
        if is_open
            && has_landed
            && self.head()?.is_none()
            && let Some(tip) = self.host.resolve(&format!("refs/heads/{base}"))?
            && self.descends(&tip, &last)?
        {
            self.progress.gone = Some(format!("merged into {base}"));
            (self.progress.merged_tip, self.progress.offer_open) = (Some(last), false);
            self.save()?;
        }
        Ok(())
    }

    fn merge(&mut self, branch: &str) -> Result<String> {
        let tip = self.tip()?;
        let (base, draft) = self.host.draft_merge(&format!("Merge: {}", self.title()))?;
        // A suite that is not known may have come with the merge's other side.
        let wants_suite = self.commands().suite.is_none_or(|words| !words.is_empty());
        let is_news = wants_suite && draft != base && !self.has_passed(&tip, &draft)?;
        let tested = if is_news { self.test_merge(branch, base, &draft)? } else { None };
        self.host.merge(&draft)?;
        let how = format!("merged as {}", text::short(&draft));
        let tested = tested.map(|suite| format!(" The suite there: {}.", suite::in_short(&suite)));
        let remark = format!("{branch} was {how}.{}", tested.unwrap_or_default());
        (self.progress.gone, self.progress.merged_tip) = (Some(how), Some(tip));
        Ok(remark)
    }

    /// Whether the suite has shown nothing new on the very files of `draft`.
    fn has_passed(&self, tip: &str, draft: &str) -> Result<bool> {
        let ran = self.suite_on(tip).is_some_and(|suite| suite.state != SuiteState::NotRun);
        Ok(ran
            && self.suite_problem().is_none()
            && self.host.tree(tip)? == self.host.tree(draft)?)
    }

    /// The suite on `draft`, or an error unless it keeps what passes on `base`.
    fn test_merge(&self, branch: &str, base: String, draft: &str) -> Result<Option<SuiteReport>> {
        self.host.say("running the suite on the merge");
        let job = LeadJob::Merge(Advance {
            base: deepwork_sdk::ids::CommitId(base),
            commit: deepwork_sdk::ids::CommitId(draft.to_owned()),
            commands: self.commands(),
            drops: Vec::new(),
            mends: self.progress.obstructed,
            memo: self.memo.clone(),
            ..Advance::default()
        });
        let reason = match self.call::<AdvanceReport>(self.lead_for(&job)?)? {
            Ok(report) if report.passes() => return Ok(report.suite),
            Ok(report) => report.reason,
            Err(cause) => format!("the suite could not run: {cause}"),
        };
        let base = self.origin.as_ref().and_then(|origin| origin.branch.as_deref());
        Err(Error::Conflict(format!(
            "the merge does not pass the suite, so nothing was changed. Merge {} into {branch}, \
             mend it there and finish again, or run `git merge {branch}` to merge it untested.\n{}",
            base.unwrap_or("your branch"),
            text::clip(reason.trim(), 8_000),
        )))
    }
}
