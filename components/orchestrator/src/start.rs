//! Refuses a run that cannot work, and gives one that can its branch.

use deepwork_sdk::jobs::RunJob;
use deepwork_sdk::options::{Flow, Isolation, Options, Schedule, SuiteAt};
use deepwork_sdk::plan::{Card, Plan, Purpose, Tier};
use deepwork_sdk::{Error, Result};

use crate::board::run_ticket;
use crate::branch::sync_run_worktree;
use crate::context::Context;
use crate::host::{Branch, Edit, Git, Origin, Workdir};
use crate::state::RunState;
use crate::suite::SuiteCache;
use crate::text;

/// Refuses a run that cannot work, before anything is made or spent.
pub fn admit(git: &dyn Git, job: &RunJob) -> Result<(), String> {
    admit_options(&job.options)?;
    let origin = git.origin();
    let cards = job.plan.as_ref().map(|plan| plan.tickets.as_slice());
    let changes_files = |cards: &[Card]| cards.iter().any(|card| card.tier == Tier::Impl);
    let makes_commit = |card: &Card| !card.test.is_empty() || !card.commit.is_empty();
    let dev = match &job.options.flow {
        // A goal's plan is not known yet, and may well change files.
        Flow::Auto if origin.is_some() => cards.is_none_or(changes_files),
        Flow::Auto => cards.is_some_and(|cards| cards.iter().any(makes_commit)),
        chosen => *chosen == Flow::Dev,
    };
    if job.options.quick && !job.resumed && (job.plan.is_some() || !dev) {
        let cause = if job.plan.is_some() {
            "takes a goal and no plan"
        } else {
            "needs the dev flow, in a git repository"
        };
        return Err(format!("`quick` {cause}; pass `--quick off`"));
    }
    let undecided = job.options.flow == Flow::Auto && cards.is_none();
    admit_judges(job.options.judges.len(), dev && !undecided)?;
    if !dev || job.finish_only {
        return Ok(());
    }
    admit_repository(git, origin.as_ref())?;
    let faults = job.plan.as_ref().map(Plan::dev_faults).unwrap_or_default();
    if faults.is_empty() {
        return Ok(());
    }
    let faults = text::bullets(&faults);
    Err(format!("the plan does not fit the dev flow; mend it, or pass `--flow plain`:{faults}"))
}

/// The options that the orchestrator acts on. It only passes the others on.
fn admit_options(options: &Options) -> Result<(), String> {
    let (option, value) = match options {
        Options { flow: Flow::Other(value), .. } => ("flow", value),
        Options { isolation: Isolation::Other(value), .. } => ("isolation", value),
        Options { schedule: Schedule::Other(value), .. } => ("schedule", value),
        Options { suite_at: SuiteAt::Other(value), .. } => ("suite_at", value),
        _ => return Ok(()),
    };
    Err(format!("the built-in orchestrator does not know `{option}={value}`; give another value"))
}

fn admit_judges(judges: usize, dev: bool) -> Result<(), String> {
    let (most, flow) = if dev { (7, Flow::Dev) } else { (8, Flow::Plain) };
    if judges <= most {
        return Ok(());
    }
    Err(format!("{judges} judges are too many; name at most {most} in the {flow} flow"))
}

fn admit_repository(git: &dyn Git, origin: Option<&Origin>) -> Result<(), String> {
    let (cause, fix) = match origin {
        None => ("this folder is in no git repository", "run `git init` and make a commit"),
        Some(Origin { commit: None, .. }) => ("the repository has no commit", "make one"),
        Some(Origin { branch: None, .. }) => {
            ("HEAD is detached", "check out a branch with `git switch`")
        }
        Some(_) => return git.check_repository().map_err(|error| error.message().to_owned()),
    };
    Err(format!(
        "{cause}, and the dev flow needs a branch to start from; {fix}, \
         or pass `--flow plain` to work without commits"
    ))
}

/// In the dev flow, makes the run branch, its worktree and the baseline, where they are missing.
pub fn prepare_branch(cx: Context, state: &mut RunState, suite: &mut SuiteCache) -> Result<()> {
    if state.is_dev() && state.branch.is_none() {
        create_branch(cx, state)?;
    }
    if state.is_dev() { suite.take_baseline(cx, state) } else { Ok(()) }
}

/// Gets the run's worktree ready for leads to start.
pub fn prepare_worktree(cx: Context, state: &mut RunState) -> Result<()> {
    sync_run_worktree(cx.branch, state)?;
    // Leads prepare worktrees of their own, but must not race to prepare one that they share.
    if cx.branch.is_shared(state) && state.commands().has(Purpose::Setup) {
        cx.supervisor.set_up(state.commands(), Workdir::Worktree(Branch::Run))?;
    }
    Ok(())
}

fn create_branch(cx: Context, state: &mut RunState) -> Result<()> {
    let (git, base) = (cx.branch.git, state.base().cloned().unwrap_or_default());
    admit_judges(cx.job.options.judges.len(), true)
        .and_then(|()| admit_repository(git, state.origin.as_ref()))
        .map_err(Error::Unavailable)?;
    state.commands = cx.supervisor.detect(&state.commands, state.base())?;
    let name = git.claim(&cx.job.goal)?;
    if git.tip(Branch::Run)?.is_none() {
        git.move_to(Branch::Run, None, &base)?;
    }
    cx.board.user.say(&format!("{} works on {name}", cx.board.run));
    (state.branch, state.synced) = (Some(name), base);
    run_ticket::update(cx.board, cx.job, state, Edit::default())?;
    run_ticket::show_worktree(cx.board, cx.job, state, git.make_worktree()?)
}
