//! What a plain ticket wrote in the user's folder, as two commits for the added checks.
//!
//! A file is the ticket's if it changed while the ticket's agent worked. So what people and other
//! tickets write before, between or after its phases is not held against it.

use std::collections::BTreeMap;

use deepwork_sdk::host::git::Repository;
use deepwork_sdk::host::tasks;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::CheckJob;
use deepwork_sdk::{Error, Result, Task};
use serde::{Deserialize, Serialize};

use super::handles::Handles;
use crate::error::required;
use crate::git;

const STATE_KEY: &str = "plain";
const MESSAGE: &str = "Show a ticket's work to its checks";

/// Runs `phase`, whose agent may write the folder, and notes what changed meanwhile. `files` are
/// the card's.
pub fn watch<T>(
    handles: &Handles,
    files: &[String],
    phase: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (task, since_ms) = (handles.task, tasks::now_ms());
    let mut snapshots =
        handles.load(STATE_KEY)?.unwrap_or(Snapshots { since_ms, ..Snapshots::default() });
    // A snapshot copies the folder, which is too much to pay where no check will read it.
    if tasks::checks().is_empty() {
        handles.store(STATE_KEY, &Snapshots { unwatched: true, ..snapshots })?;
        return phase();
    }
    let before = match snapshots.open.clone() {
        Some(interrupted) => interrupted,
        None => CommitId(task.snapshot(files, snapshots.since_ms)?),
    };
    snapshots.open = Some(before.clone());
    handles.store(STATE_KEY, &snapshots)?;

    let outcome = phase();
    let after = CommitId(task.snapshot(files, snapshots.since_ms)?);
    for path in git::paths(&repository(task)?, &before, &after)? {
        snapshots.origins.entry(path).or_insert_with(|| before.clone());
    }
    handles.store(STATE_KEY, &Snapshots { open: None, ..snapshots })?;
    outcome
}

/// Gives `job` the work of all the ticket's attempts and rounds so far. A ticket that never had
/// a phase under [`watch`] has written nothing.
pub fn show(handles: &Handles, job: &mut CheckJob) -> Result<()> {
    let (task, snapshots) = (handles.task, handles.load::<Snapshots>(STATE_KEY)?);
    let Some(snapshots) = snapshots.filter(|_| !tasks::checks().is_empty()) else { return Ok(()) };
    if snapshots.unwatched {
        return Err(Error::Unavailable(
            "the added checks cannot be shown what this ticket wrote before they were added; \
             look at its files yourself, or undo them and file it as a new ticket"
                .into(),
        ));
    }
    let paths: Vec<String> = snapshots.origins.keys().cloned().collect();
    let (now, repository) =
        (CommitId(task.snapshot(&paths, snapshots.since_ms)?), repository(task)?);
    let old = snapshots.origins.iter().flat_map(|(path, origin)| git::taken_from(origin, [path]));
    let base = CommitId(repository.compose(&now, &Vec::from_iter(old), MESSAGE)?);
    let commit = CommitId(repository.compose(&base, &git::taken_from(&now, &paths), MESSAGE)?);
    job.changed = git::paths(&repository, &base, &commit)?;
    (job.base, job.commit) = (Some(base), Some(commit));
    Ok(())
}

/// Outside git there is one only after a snapshot.
fn repository(task: &Task) -> Result<Repository> {
    required(task.repository(), "a repository")
}

/// What outlasts a round and a crash.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Snapshots {
    /// When the ticket's first phase began.
    since_ms: u64,
    /// Each path that the ticket changed, and a snapshot from before it first did.
    origins: BTreeMap<String, CommitId>,
    /// The snapshot from before a phase that has not been seen to end.
    open: Option<CommitId>,
    /// Whether a phase ran with no snapshot.
    unwatched: bool,
}
