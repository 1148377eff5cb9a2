//! What becomes of the run branch: the user's choice, and the test of a merge.

use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Advance, AdvanceReport, LeadJob, Memo, Report, SuiteReport, SuiteState};
use deepwork_sdk::plan::Purpose;
use deepwork_sdk::{Error, Result};

use crate::board::run_ticket;
use crate::context::Context;
use crate::host::{FinishChoice, Git, Workdir};
use crate::state::{BranchFate, RunState};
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
    let reply = ask_and_act(cx, state, memo, report);
    match (reply, cx.board.user.stop_requested()) {
        (Err(_), true) if !cx.job.finish_only => Ok(Reply::Stopped(format!("Kept {name}."))),
        (Err(error @ Error::Stopped(_)), false) => Err(error),
        (reply, _) => Ok(reply.unwrap_or_else(|error| Reply::Failed(error.message().to_owned()))),
    }
}

fn ask_and_act(cx: Context, state: &mut RunState, memo: &Memo, report: &Report) -> Result<Reply> {
    let Context { job, board, branch, supervisor } = cx;
    let name = report.branch.as_deref().unwrap_or_default();
    let (tip, landed) = (branch.tip(state)?, report::commits(report));
    let all = branch.git.log(state.base().unwrap_or(&tip), &tip)?.len();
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
        _ if branch.tip(state)? != tip => {
            board.user.say(&format!("{name} has moved since the question was put"));
            return Ok(Reply::Outdated);
        }
        FinishChoice::Merge => merge(cx, state, memo, name)?,
        FinishChoice::Publish => {
            if branch.git.has_push_hooks()? {
                supervisor.set_up(state.commands(), Workdir::ToKeep(&tip))?;
            }
            let address = board.user.publish(&run_ticket::title(job), &report.text)?;
            format!("{name} was pushed: {address}")
        }
        FinishChoice::Discard => {
            board.user.discard()?;
            state.fate = Some(BranchFate::Discarded);
            format!(
                "{name} was discarded. Until `deepwork gc` expires it, \
                     `git branch {name} {short}` brings it back."
            )
        }
    }))
}

fn merge(cx: Context, state: &mut RunState, memo: &Memo, name: &str) -> Result<String> {
    let (git, tip) = (cx.branch.git, cx.branch.tip(state)?);
    let (base, merge) = git.draft_merge(&format!("Merge: {}", run_ticket::title(cx.job)))?;
    // A suite that is not known may have come with the merge's other side.
    let wants_suite =
        state.commands().has(Purpose::Suite) || !state.commands().knows(Purpose::Suite);
    let is_news = wants_suite && merge != base && !has_passed(git, state, &tip, &merge)?;
    let (commit, commands, mends) = (merge.clone(), state.commands(), state.obstructed);
    let job = Advance { base, commit, commands, mends, memo: memo.clone(), ..Advance::default() };
    let tested = if is_news { test_merge(cx, state, job)? } else { None };
    cx.board.user.merge(&merge)?;
    let how = format!("merged as {}", text::short(&merge));
    let tested = tested.map(|suite| format!(" The suite there: {}.", text::suite(&suite)));
    let remark = format!("{name} was {how}.{}", tested.unwrap_or_default());
    (state.fate, state.merged_tip) = (Some(BranchFate::Merged(how)), Some(tip));
    Ok(remark)
}

/// The suite on the merge, or an error unless it keeps what passes on the user's branch.
fn test_merge(cx: Context, state: &RunState, job: Advance) -> Result<Option<SuiteReport>> {
    let name = state.branch.as_deref().unwrap_or_default();
    cx.board.user.say("running the suite on the merge");
    let job = LeadJob::Merge(job);
    let reason = match cx.supervisor.call_lead::<AdvanceReport>(&job, Workdir::Own)? {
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

/// Whether the suite has shown nothing new on the very files of `merge`.
fn has_passed(git: &dyn Git, state: &RunState, tip: &CommitId, merge: &CommitId) -> Result<bool> {
    let ran = state.suite_on(tip).is_some_and(|suite| suite.state != SuiteState::NotRun);
    Ok(ran && state.suite_problem().is_none() && git.tree(tip)? == git.tree(merge)?)
}
