//! The sessions that one task's later phases may continue.

use std::any::Any;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::contract::jobs::PhaseName;
use crate::sync::lock;

/// What a back end needs to go on. Only that back end knows its type.
pub type Session = Box<dyn Any + Send>;

/// Each name of a phase has one place, and each judge has its own.
type Place = (String, Option<usize>);

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<Place, (Owner, Session)>>);

/// Who alone may continue a session.
#[derive(Clone, PartialEq)]
pub struct Owner {
    place: Place,
    agent: String,
    worktree: PathBuf,
}

impl Owner {
    pub fn new(phase: &PhaseName, judge: Option<usize>, agent: &str, worktree: &Path) -> Self {
        let place = (phase.name().to_owned(), judge);
        Self { place, agent: agent.to_owned(), worktree: worktree.to_owned() }
    }
}

impl Sessions {
    /// Empties the owner's place, since a session that has missed a phase is out of date. Returns
    /// what was there if it is the owner's, and there is a `follow_up` for it.
    pub(in crate::agent) fn take(&self, owner: &Owner, follow_up: Option<&str>) -> Option<Session> {
        let (kept_for, session) = lock(&self.0).remove(&owner.place)?;
        (!follow_up?.trim().is_empty() && kept_for == *owner).then_some(session)
    }

    pub(in crate::agent) fn keep(&self, owner: Owner, session: Session) {
        lock(&self.0).insert(owner.place.clone(), (owner, session));
    }
}

#[cfg(test)]
mod tests {
    use super::PhaseName::{Code, Review, Tests};
    use super::*;

    #[test]
    fn only_the_same_phase_agent_and_worktree_continue_a_session_and_only_next() {
        let (own, again) = (Owner::new(&Tests, None, "a", "/one".as_ref()), Some("Again"));
        for (phase, judge, agent, root, follow_up, continues, is_left) in [
            (Tests, None, "a", "/one", again, true, false),
            (Tests, None, "a", "/one", Some(""), false, false),
            (Tests, None, "a", "/one", None, false, false),
            (Tests, None, "b", "/one", again, false, false),
            (Tests, None, "a", "/two", again, false, false),
            (Tests, Some(1), "a", "/one", again, false, true),
            (Code, None, "a", "/one", again, false, true),
            (Review, None, "a", "/one", again, false, true),
        ] {
            let sessions = Sessions::default();
            sessions.keep(own.clone(), Box::new(()));
            let asker = Owner::new(&phase, judge, agent, root.as_ref());
            assert_eq!(sessions.take(&asker, follow_up).is_some(), continues);
            assert_eq!(sessions.take(&own, again).is_some(), is_left);
        }
    }
}
