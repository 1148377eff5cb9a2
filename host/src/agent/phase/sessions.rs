//! The sessions that one task's later phases may continue.

use std::any::Any;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use super::{Phase, PhaseContext};
use crate::sync::lock;

/// What a back end needs to go on. Only that back end knows its type.
pub type Session = Box<dyn Any + Send>;

/// Each name of a phase has one place, and each judge has its own.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<(String, Option<usize>), (Owner, Session)>>);

/// Who alone may continue a session.
#[derive(Clone, PartialEq)]
pub struct Owner {
    agent: String,
    worktree: PathBuf,
}

impl Owner {
    pub fn new(agent: &str, context: &PhaseContext) -> Self {
        Self { agent: agent.to_owned(), worktree: context.worktree.root().to_owned() }
    }
}

impl Sessions {
    /// Empties the phase's place, since a session that has missed a phase is out of date. Returns
    /// what was there if the phase is to continue it.
    pub(in crate::agent) fn take(&self, phase: &Phase, owner: &Owner) -> Option<Session> {
        let (kept_for, session) = lock(&self.0).remove(&place(phase))?;
        let has_follow_up = phase.follow_up.as_ref().is_some_and(|text| !text.trim().is_empty());
        (has_follow_up && kept_for == *owner).then_some(session)
    }

    pub(in crate::agent) fn keep(&self, phase: &Phase, owner: Owner, session: Session) {
        lock(&self.0).insert(place(phase), (owner, session));
    }
}

fn place(phase: &Phase) -> (String, Option<usize>) {
    (phase.name.name().to_owned(), phase.judge)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::jobs::PhaseName::{Code, Review, Tests};

    #[test]
    fn only_the_same_phase_agent_and_worktree_continue_a_session_and_only_next() {
        let phase = |name, follow_up: Option<&str>, judge| Phase {
            name,
            follow_up: follow_up.map(Into::into),
            judge,
            ..Phase::default()
        };
        let owner = |agent: &str, root: &str| Owner { agent: agent.into(), worktree: root.into() };
        let (retry, own) = (phase(Tests, Some("Again"), None), owner("a", "/one"));
        for (next, asker, continues, is_left) in [
            (phase(Tests, Some("Again"), None), own.clone(), true, false),
            (phase(Tests, Some(""), None), own.clone(), false, false),
            (phase(Tests, None, None), own.clone(), false, false),
            (phase(Tests, Some("Again"), None), owner("b", "/one"), false, false),
            (phase(Tests, Some("Again"), None), owner("a", "/two"), false, false),
            (phase(Tests, Some("Again"), Some(1)), own.clone(), false, true),
            (phase(Code, Some("Again"), None), own.clone(), false, true),
            (phase(Review, Some("Again"), None), own.clone(), false, true),
        ] {
            let sessions = Sessions::default();
            sessions.keep(&retry, own.clone(), Box::new(()));
            assert_eq!(sessions.take(&next, &asker).is_some(), continues);
            assert_eq!(sessions.take(&retry, &own).is_some(), is_left);
        }
    }
}
