//! Parks what is left, and leaves no worktree but the run's and a stuck ticket's.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::Outcome;

use crate::branch::{RunBranch, Worktrees, sync_run_worktree, ticket_suffix};
use crate::host::{Branch, Edit, Lane};
use crate::state::RunState;
use crate::text;

pub fn tidy(branch: RunBranch, state: &mut RunState, why: &str) -> Result<()> {
    let park = Edit::moving(Lane::Backlog, Some(Outcome::Unfinished))
        .saying(format!("unfinished: {}", text::clip(why, 2_000)));
    Worktrees::of(branch, state).release_abandoned(&park)?;
    for ticket in branch.board.kanban.items()?.iter().filter(|ticket| !ticket.deleted) {
        let queued = ticket.lane == Lane::Todo;
        // One that a person has moved since it was done is where that person wants it.
        if ticket.outcome.is_some_and(Outcome::passes) && !queued {
            continue;
        }
        let stored = branch.board.ticket_state(ticket.key)?;
        if branch.has_landed(state, &stored)? {
            branch.mark_landed(ticket, stored)?;
        } else if queued {
            branch.board.try_apply(ticket.key, park.clone().only_from(Lane::Todo))?;
        }
    }
    if state.branch.is_some() { tidy_branches(branch, state) } else { Ok(()) }
}

fn tidy_branches(branch: RunBranch, state: &mut RunState) -> Result<()> {
    let (git, sides) = (branch.git, branch.git.side_branches()?);
    for ticket in branch.board.kanban.items()? {
        let suffix = ticket_suffix(ticket.key);
        if !sides.contains(&suffix) || ticket.outcome == Some(Outcome::Stuck) {
            continue;
        }
        git.close(&suffix)?;
        let work = git.tip(Branch::Side(&suffix))?;
        let work = branch.board.ticket_state(ticket.key)?.commit.or(work);
        if work.map_or(Ok(false), |commit| branch.contains(state, &commit))? {
            git.delete(&suffix)?;
        }
    }
    git.tip(Branch::Run)?.map_or(Ok(()), |_| sync_run_worktree(branch, state))
}
