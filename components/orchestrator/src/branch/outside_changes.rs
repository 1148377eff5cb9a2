//! Follows what people have done in git: rewritten the run branch, merged it, or repaired its base.

use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::Outcome;

use super::run_branch::RunBranch;
use crate::board::Board;
use crate::host::{Branch, Edit, Git, Lane, Ticket};
use crate::state::{BranchFate, RunState, TicketState};
use crate::text::{self, add_new};

/// Follows each ticket's commit to its rewritten copy, and parks the ticket while there is none.
/// Returns whether it has parked any.
pub fn follow_rewrites(branch: RunBranch, state: &mut RunState) -> Result<bool> {
    let (Some(tip), Some(base)) = (branch.try_tip(state)?, state.base()) else { return Ok(false) };
    let (board, commits) = (branch.board, branch.git.log(base, &tip)?);
    let mut any_lost = false;
    for ticket in board.kanban.items()? {
        let mut stored = board.ticket_state(ticket.key)?;
        let Some(old) = stored.landing.clone() else { continue };
        let is_there = commits.contains(&old) || adopt_copy(branch, &commits, &mut stored)?;
        let parked = ticket.is_in(Lane::Backlog) && ticket.outcome == Some(Outcome::Blocked);
        if is_there && stored.commit.is_none() && parked {
            board.reopen(state)?;
            stored.report.reasons.clear();
            branch.mark_landed(&ticket, stored)?;
        } else if !is_there && stored.commit.is_some() {
            board.reopen(state)?;
            mark_lost(board, &ticket, stored, &old)?;
            any_lost = true;
        }
    }
    Ok(any_lost)
}

/// Makes the copy of its commit among `commits` the ticket's. Returns whether there is one.
fn adopt_copy(branch: RunBranch, commits: &[CommitId], stored: &mut TicketState) -> Result<bool> {
    // Keys repeat between boards, and a rebase may have brought in another board's commits.
    let is_copy = |(_, trailers): &(_, Trailers)| {
        trailers.ticket == Some(stored.key) && stored.base.as_ref() == Some(&trailers.base)
    };
    let found = ticket_commits(branch, commits)?.into_iter().rfind(is_copy);
    let (Some(old), Some((copy, _))) = (&stored.landing, found) else { return Ok(false) };
    stored.altered |= !is_same_change(branch.git, old, &copy)?;
    add_new(&mut stored.report.notes, ["its commit was rewritten after its gates had run".into()]);
    stored.commit = stored.commit.as_ref().map(|_| copy.clone());
    stored.landing = Some(copy);
    branch.board.save_ticket(stored).map(|()| true)
}

/// Whether `copy` is what picking `commit` gives. Git may have pruned that.
fn is_same_change(git: &dyn Git, commit: &CommitId, copy: &CommitId) -> Result<bool> {
    if git.resolve(commit)?.is_none() {
        return Ok(false);
    }
    let (old, new) = (git.parents(commit)?, git.parents(copy)?);
    let (Some(base), Some(onto)) = (old.first(), new.first()) else { return Ok(false) };
    git.pick(base, commit, onto)?.map_or(Ok(false), |it| Ok(git.tree(&it)? == git.tree(copy)?))
}

/// Those of `commits` whose trailers name this run.
fn ticket_commits(branch: RunBranch, commits: &[CommitId]) -> Result<Vec<(CommitId, Trailers)>> {
    let mut found = Vec::new();
    for commit in commits {
        let trailers = Trailers::parse(&branch.git.message(commit)?).ok().flatten();
        let ours = trailers.filter(|trailers| trailers.run == Some(branch.board.run));
        found.extend(ours.map(|trailers| (commit.clone(), trailers)));
    }
    Ok(found)
}

fn mark_lost(board: Board, ticket: &Ticket, mut stored: TicketState, old: &CommitId) -> Result<()> {
    let cause = format!(
        "its commit {} has left the run branch; cherry-pick it back and resume, or move the ticket \
         to `todo` to have it done again",
        text::short(old)
    );
    let remark = format!("blocked: {cause}");
    // `landing` stays, so that the commit is known if it comes back.
    (stored.commit, stored.report.reasons) = (None, vec![cause]);
    let edit = match ticket.lane {
        Lane::Done => Edit::moving(Lane::Backlog, Some(Outcome::Blocked)),
        Lane::InProgress => Edit::default(),
        // It is where a person wants it.
        lane => Edit::moving(lane, None),
    };
    board.kanban.apply(ticket.key, edit.storing(stored.document()?).saying(&remark))?;
    board.user.say(&format!("{} {remark}", ticket.key));
    Ok(())
}

/// Notes a merge that the run has not recorded: a person's, or one that a failure followed.
pub fn notice_merge(branch: RunBranch, state: &mut RunState) -> Result<()> {
    let is_open = state.branch.is_some() && state.fate.is_none();
    let has_landed = state.ended.is_some() && state.base() != Some(&state.synced);
    if let Some(target) = state.user_branch().filter(|_| is_open && has_landed)
        && branch.try_tip(state)?.is_none()
        && let Some(tip) = branch.git.resolve(&format!("refs/heads/{target}"))?
        && branch.descends(&tip, &state.synced)?
    {
        state.fate = Some(BranchFate::Merged(format!("merged into {target}")));
        (state.merged_tip, state.awaits_choice) = (Some(state.synced.clone()), false);
        branch.board.save(state)?;
    }
    Ok(())
}

/// After a baseline that could not run, starts from what the user has committed since, on the
/// run branch or on their own. Only while nothing has landed, since a baseline trusts its commit.
pub fn start_from_repair(branch: RunBranch, state: &mut RunState) -> Result<()> {
    let Some(base) = state.base().filter(|_| state.obstructed) else { return Ok(()) };
    let tip = branch.try_tip(state)?;
    let commits = tip.as_ref().map_or(Ok(Vec::new()), |tip| branch.git.log(base, tip))?;
    if branch.any_landed(state, |_| true)? || !ticket_commits(branch, &commits)?.is_empty() {
        return Ok(());
    }
    let mut start = tip.as_ref().unwrap_or(base).clone();
    if let Some(name) = state.user_branch()
        && let Some(theirs) = branch.git.resolve(&format!("refs/heads/{name}"))?
        && theirs != start
        && (tip.is_none() || branch.descends(&theirs, &start)?)
    {
        if tip.is_some() {
            branch.git.move_to(Branch::Run, tip.as_ref(), &theirs)?;
        }
        start = theirs;
    }
    if start == *base {
        return Ok(());
    }
    let remark = format!("the run now starts from your commit {}", text::short(&start));
    state.start = Some(start);
    branch.board.announce(state, &remark)
}
