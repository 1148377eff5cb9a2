//! What becomes of the run branch: the user's choice, and the test of a merge.

use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Advance, AdvanceReport, LeadJob, Memo, Report, SuiteReport, SuiteState};
use deepwork_sdk::{Error, Result};

use crate::board::run_ticket;
use crate::context::Context;
use crate::host::{FinishChoice, Git, Workdir};
use crate::state::{BranchFate, RunState};
use crate::suite::watch;
use crate::{report, text};

/// What came of the question, with a remark for the report.
pub enum Reply {
    CarriedOut(String),
    Unanswered(String),
    /// The user has stopped the run instead.
    Stopped(String),
    Failed(String),
    /// The branch is no longer what the question showed.
    Outdated,
}

pub fn ask(cx: Context, state: &mut RunState, memo: &Memo, report: &Report) -> Result<Reply> {
    let name = report.branch.as_deref().unwrap_or_default();
    let reply = BranchFinisher { cx, state, memo, name }.ask_and_act(report);
    match (reply, cx.board.user.stop_requested()) {
        (Err(_), true) if !cx.job.finish_only => Ok(Reply::Stopped(format!("Kept {name}."))),
        (Err(error @ Error::Stopped(_)), false) => Err(error),
        (reply, _) => Ok(reply.unwrap_or_else(|error| Reply::Failed(error.message().to_owned()))),
    }
}

struct BranchFinisher<'a> {
    cx: Context<'a>,
    state: &'a mut RunState,
    memo: &'a Memo,
    name: &'a str,
}

impl BranchFinisher<'_> {
    fn ask_and_act(&mut self, report: &Report) -> Result<Reply> {
        let (Context { job, board, branch, supervisor }, name) = (self.cx, self.name);
        let (tip, landed) = (branch.tip(self.state)?, report::commits(report));
        let all = branch.git.log(self.state.base().unwrap_or(&tip), &tip)?.len();
        let others = (all > landed).then(|| format!(" and {} more", all - landed));
        let (others, short) = (others.unwrap_or_default(), text::short(&tip));
        let summary = format!(
            "{name} has {} of {}{others}, up to {short}.{}",
            text::count(landed, "commit"),
            text::count(report.tickets.len(), "ticket"),
            text::bullets(&report.problems),
        );
        let Some(choice) = board.user.ask_to_finish(&summary)? else {
            return Ok(Reply::Unanswered(format!(
                "Waiting to hear what becomes of {name}: \
                 `deepwork finish {} merge`, or `pr`, `keep` or `discard`.",
                board.run
            )));
        };
        Ok(Reply::CarriedOut(match choice {
            FinishChoice::Keep => format!("{name} is kept."),
            _ if branch.tip(self.state)? != tip => {
                board.user.say(&format!("{name} has moved since the question was put"));
                return Ok(Reply::Outdated);
            }
            FinishChoice::Merge => self.merge()?,
            FinishChoice::Publish => {
                if branch.git.has_push_hooks()? {
                    watch::set_up(supervisor, self.state, Workdir::ToPublish(&tip))?;
                }
                let address = board.user.publish(&run_ticket::title(job), &report.text)?;
                format!("{name} was pushed: {address}")
            }
            FinishChoice::Discard => {
                board.user.discard()?;
                self.state.fate = Some(BranchFate::Discarded);
                format!(
                    "{name} was discarded. Until `deepwork gc` expires it, \
                     `git branch {name} {short}` brings it back."
                )
            }
        }))
    }

    fn merge(&mut self) -> Result<String> {
        let (git, tip) = (self.cx.branch.git, self.cx.branch.tip(self.state)?);
        let (base, merge) =
            git.draft_merge(&format!("Merge: {}", run_ticket::title(self.cx.job)))?;
        // A suite that is not known may have come with the merge's other side.
        let wants_suite = self.state.commands().suite.is_none_or(|words| !words.is_empty());
        let is_news = wants_suite && merge != base && !has_passed(git, self.state, &tip, &merge)?;
        let tested = if is_news { self.test_merge(base, merge.clone())? } else { None };
        self.cx.board.user.merge(&merge)?;
        let how = format!("merged as {}", text::short(&merge));
        let tested = tested.map(|suite| format!(" The suite there: {}.", text::suite(&suite)));
        let remark = format!("{} was {how}.{}", self.name, tested.unwrap_or_default());
        (self.state.fate, self.state.merged_tip) = (Some(BranchFate::Merged(how)), Some(tip));
        Ok(remark)
    }

    /// The suite on the merge's `commit`, or an error unless it keeps what passes on `base`.
    fn test_merge(&self, base: CommitId, commit: CommitId) -> Result<Option<SuiteReport>> {
        let Self { cx, state, name, .. } = self;
        cx.board.user.say("running the suite on the merge");
        let (commands, mends, memo) = (state.commands(), state.obstructed, self.memo.clone());
        let job = Advance { base, commit, commands, mends, memo, ..Advance::default() };
        let reason =
            match cx.supervisor.call_lead::<AdvanceReport>(&LeadJob::Merge(job), Workdir::Own)? {
                Ok(report) if report.passes() => return Ok(report.suite),
                Ok(report) => report.reason,
                Err(cause) => format!("the suite could not run: {cause}"),
            };
        Err(Error::Conflict(format!(
            "the merge does not pass the suite, so nothing was changed. Merge {} into {name}, \
             mend it there and finish again, or run `git merge {name}` to merge it untested.\n{}",
            state.user_branch().map_or("your branch", |name| name),
            text::clip(reason.trim(), 8_000),
        )))
    }
}

/// Whether the suite has shown nothing new on the very files of `merge`.
fn has_passed(git: &dyn Git, state: &RunState, tip: &CommitId, merge: &CommitId) -> Result<bool> {
    let ran = state.suite_on(tip).is_some_and(|suite| suite.state != SuiteState::NotRun);
    Ok(ran && state.suite_problem().is_none() && git.tree(tip)? == git.tree(merge)?)
}
