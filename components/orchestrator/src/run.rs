//! A run from start to finish.

use std::cell::OnceCell;

use deepwork_sdk::jobs::{RunEnd, RunJob, Stop};
use deepwork_sdk::options::Flow;
use deepwork_sdk::{Error, Result};

use crate::board::{Board, run_ticket};
use crate::branch::{RunBranch, outside_changes};
use crate::context::Context;
use crate::finish::Finish;
use crate::host::{Edit, Host, Lane};
use crate::state::RunState;
use crate::suite::SuiteCache;
use crate::supervisor::Supervisor;
use crate::work_loop::WorkLoop;
use crate::{planning, resume, start};

/// Starts or resumes the run that `job` describes, and takes it as far as it can go.
pub fn orchestrate(host: &dyn Host, mut job: RunJob) -> Result<RunEnd> {
    if let Err(refused) = start::admit(host, &job) {
        return Ok(RunEnd::Refused { refused });
    }
    if let Some(plan) = job.plan.as_ref().filter(|_| job.goal.trim().is_empty()) {
        job.goal.clone_from(&plan.goal);
    }
    let (title, options) = (Some(run_ticket::title(&job)), &job.options);
    let run = host.open(Edit { title, ..Edit::moving(Lane::InProgress, None) })?;
    let board = Board { kanban: host, user: host, run };
    let branch = RunBranch { git: host, board, isolation: &options.isolation };
    let supervisor = &Supervisor { tasks: host, user: host, run, options, halted: OnceCell::new() };
    let state = RunState { origin: host.origin(), ..board.run_state()? };
    let refused = match &state.flow {
        Flow::Other(name) => format!("{run} follows the flow `{name}`; upgrade deepwork for it"),
        _ if job.finish_only && state.branch.is_none() => {
            format!("{run} has no branch; only a started dev run can be finished")
        }
        _ => return work_and_finish(Context { job: &job, board, branch, supervisor }, state),
    };
    Ok(RunEnd::Refused { refused })
}

fn work_and_finish(cx: Context, mut state: RunState) -> Result<RunEnd> {
    let (mut suite, mut has_answer) = (SuiteCache::default(), cx.job.answered);
    let worked = match begin(cx, &mut state, &mut suite, &mut has_answer).transpose() {
        Some(ended) => ended,
        None => WorkLoop { cx, state: &mut state, suite: &mut suite }.run(),
    };
    let halted = cx.supervisor.halted.get().cloned();
    let (stop, halted) = match worked {
        Ok(stop) => (stop, halted),
        Err(_) if cx.board.user.stop_requested() => (Stop::Aborted, halted),
        // Another process owns the run now.
        Err(error @ Error::Stopped(_)) => return Err(error),
        Err(error) => (Stop::Blocked, Some(error.message().to_owned())),
    };
    Finish { cx, state, memo: suite.memo, halted, has_answer }.run(stop)
}

/// What comes before the rounds. Returns why the run ends without any, if it does.
fn begin(
    cx: Context,
    state: &mut RunState,
    suite: &mut SuiteCache,
    has_answer: &mut bool,
) -> Result<Option<Stop>> {
    if let Some(stop) = resume::reconcile(cx, state)? {
        return Ok(Some(stop));
    }
    outside_changes::start_from_repair(cx.branch, state)?;
    planning::Approval { cx, state, suite, has_answer }.obtain()
}
