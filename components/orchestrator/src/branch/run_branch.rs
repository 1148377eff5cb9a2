//! The run branch, and which tickets it holds. People may rebase or reset it, so git decides.

use deepwork_sdk::ids::{CommitId, Key};
use deepwork_sdk::jobs::Outcome;
use deepwork_sdk::options::Isolation;
use deepwork_sdk::plan::{Card, Kind};
use deepwork_sdk::{Error, Result};

use crate::board::Board;
use crate::host::{Branch, Edit, Git, Lane, Ticket};
use crate::state::{RunState, TicketState};
use crate::text;

/// What follows the run branch's name in a ticket's.
pub fn ticket_suffix(key: Key) -> String {
    key.to_string().to_ascii_lowercase()
}

#[derive(Clone, Copy)]
pub struct RunBranch<'a> {
    pub git: &'a dyn Git,
    pub board: Board<'a>,
    pub isolation: &'a Isolation,
}

impl RunBranch<'_> {
    /// Whether tickets work in the run's own worktree.
    pub fn is_shared(&self, state: &RunState) -> bool {
        state.is_dev() && *self.isolation == Isolation::Shared
    }

    /// Where it points, or an error that says what became of it.
    pub fn tip(&self, state: &RunState) -> Result<CommitId> {
        self.try_tip(state)?.ok_or_else(|| {
            let (name, last) = (state.branch.as_deref().unwrap_or_default(), &state.synced);
            Error::NotFound(match &state.fate {
                Some(how) => format!("the branch {name} was {how}; start a new run"),
                None => format!(
                    "the branch {name} is missing; bring it back with `git branch {name} COMMIT` \
                     (it last had {last}), or start a new run"
                ),
            })
        })
    }

    /// Where it points, if it exists.
    pub fn try_tip(&self, state: &RunState) -> Result<Option<CommitId>> {
        if state.branch.is_some() { self.git.tip(Branch::Run) } else { Ok(None) }
    }

    pub fn contains(&self, state: &RunState, commit: &CommitId) -> Result<bool> {
        self.try_tip(state)?.map_or(Ok(false), |tip| self.descends(&tip, commit))
    }

    /// Whether `commit` is `ancestor` or comes after it.
    pub fn descends(&self, commit: &CommitId, ancestor: &CommitId) -> Result<bool> {
        match self.git.merge_base(ancestor, commit) {
            Err(Error::NotFound(_)) => Ok(false),
            base => Ok(base? == *ancestor),
        }
    }

    /// Whether it holds the ticket's commit, whether or not the board has heard of that.
    pub fn has_landed(&self, state: &RunState, stored: &TicketState) -> Result<bool> {
        stored.landing.as_ref().map_or(Ok(false), |commit| self.contains(state, commit))
    }

    /// Whether any of the `wanted` tickets has landed.
    pub fn any_landed(&self, state: &RunState, wanted: fn(&TicketState) -> bool) -> Result<bool> {
        for ticket in self.board.kanban.items()? {
            let stored = self.board.ticket_state(ticket.key)?;
            if wanted(&stored) && self.has_landed(state, &stored)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Shows a ticket that has landed as done, wherever people have put it.
    pub fn mark_landed(&self, ticket: &Ticket, mut stored: TicketState) -> Result<()> {
        let Some(commit) = stored.landing.clone() else { return Ok(()) };
        let (kanban, key, card) = (self.board.kanban, ticket.key, ticket.card());
        if stored.commit.is_none() {
            let kind = &card.kind;
            let no_red = (*kind != Kind::Feature).then(|| format!("a {kind} has no red"));
            kanban.log_step(key, "RED", no_red.as_deref())?;
            kanban.log_step(key, "GREEN", None)?;
            kanban.log_step(key, "COMMIT", None)?;
        }
        let outcome = Some(stored.report.outcome).filter(|outcome| *outcome == Outcome::Accepted);
        let mut edit = Edit::moving(Lane::Done, outcome.or(Some(Outcome::Verified)));
        let extra = std::mem::take(&mut stored.report.extra_files);
        if !extra.is_empty() {
            let whys = Vec::from_iter(extra.iter().map(|it| format!("{}: {}", it.path, it.why)));
            let files = card.files.iter().cloned().chain(extra.into_iter().map(|file| file.path));
            edit.description = Some(Card { files: files.collect(), ..card }.render());
            edit = edit.saying(format!("added to `Files:`{}", text::bullets(&whys)));
        }
        (stored.commit, stored.dispatched_card) = (Some(commit.clone()), None);
        kanban.apply(key, edit.saying(format!("landed: {commit}")).storing(stored.document()?))?;
        self.board.user.say(&format!("{key} landed as {}", text::short(&commit)));
        self.git.delete(&ticket_suffix(key))
    }
}
