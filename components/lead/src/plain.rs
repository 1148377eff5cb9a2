//! What a plain ticket wrote in the user's folder, as two commits for the added checks.
//!
//! A file is the ticket's if it changed while the ticket's agent worked. So what people and other
//! tickets write before, between or after its phases is not held against it.

use std::collections::BTreeMap;

use deepwork_sdk::host::git::{Repository, Source};
use deepwork_sdk::host::state::Scope;
use deepwork_sdk::host::tasks;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::CheckJob;
use deepwork_sdk::{Error, Result, Task};
use serde::{Deserialize, Serialize};

use crate::given;

const MEMORY: &str = "plain";
const MESSAGE: &str = "Show a ticket's work to its checks";

/// Runs `phase`, whose agent may write the folder, and notes what changed meanwhile. `files` are
/// the card's.
pub fn watch<T>(task: &Task, files: &[String], phase: impl FnOnce() -> Result<T>) -> Result<T> {
    let scope = given(task.scope(), "a state scope")?;
    let since_ms = tasks::now_ms();
    let mut memory = Memory::load(&scope)?.unwrap_or(Memory { since_ms, ..Memory::default() });
    // A snapshot copies the folder, which is too much to pay where no check will read it.
    if tasks::checks().is_empty() {
        Memory { unwatched: true, ..memory }.save(&scope)?;
        return phase();
    }
    let before = match memory.open.clone() {
        Some(interrupted) => interrupted,
        None => task.snapshot(files, memory.since_ms)?,
    };
    memory.open = Some(before.clone());
    memory.save(&scope)?;

    let outcome = phase();
    let after = task.snapshot(files, memory.since_ms)?;
    for change in repository(task)?.changes(&before, &after)? {
        memory.origins.entry(change.path).or_insert_with(|| before.clone());
    }
    Memory { open: None, ..memory }.save(&scope)?;
    outcome
}

/// Gives `job` the work of all the ticket's attempts and rounds so far. A ticket that never had
/// a phase under [`watch`] has written nothing.
pub fn show(task: &Task, job: &mut CheckJob) -> Result<()> {
    let memory = Memory::load(&given(task.scope(), "a state scope")?)?;
    let Some(memory) = memory.filter(|_| !tasks::checks().is_empty()) else { return Ok(()) };
    if memory.unwatched {
        return Err(Error::Unavailable(
            "the added checks cannot be shown what this ticket wrote before they were added; \
             look at its files yourself, or undo them and file it as a new ticket"
                .into(),
        ));
    }
    let paths: Vec<String> = memory.origins.keys().cloned().collect();
    let (now, repository) = (task.snapshot(&paths, memory.since_ms)?, repository(task)?);
    let taken = |path: &String, commit: &str| (path.clone(), Source::TakenFrom(commit.into()));
    let old: Vec<_> = memory.origins.iter().map(|(path, origin)| taken(path, origin)).collect();
    let new: Vec<_> = paths.iter().map(|path| taken(path, &now)).collect();
    let base = repository.compose(&now, &old, MESSAGE)?;
    let commit = repository.compose(&base, &new, MESSAGE)?;
    job.changed = repository.changes(&base, &commit)?.into_iter().map(|it| it.path).collect();
    (job.base, job.commit) = (Some(CommitId(base)), Some(CommitId(commit)));
    Ok(())
}

/// Outside git there is one only after a snapshot.
fn repository(task: &Task) -> Result<Repository> {
    given(task.repository(), "a repository")
}

/// What outlasts a round and a crash.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    /// When the ticket's first phase began.
    since_ms: u64,
    /// Each path that the ticket changed, and a snapshot from before it first did.
    origins: BTreeMap<String, String>,
    /// The snapshot from before a phase that has not been seen to end.
    open: Option<String>,
    /// Whether a phase ran with no snapshot.
    unwatched: bool,
}

impl Memory {
    fn load(scope: &Scope) -> Result<Option<Self>> {
        Ok(scope.get(MEMORY)?.map(|document| serde_json::from_str(&document.value)).transpose()?)
    }

    fn save(&self, scope: &Scope) -> Result<()> {
        scope.put(MEMORY, &serde_json::to_string(self)?)
    }
}
