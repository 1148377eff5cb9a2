//! `replay:`, which does again what the calls of an earlier run did.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use regex::Captures;

use crate::agent::call::Call;
use crate::agent::phase::Reply;
use crate::agent::recording::{CallSeries, FileChange, RecordedCall, SIZE_LIMIT};
use crate::fs::{self, Worktree};
use crate::policy::{Grant, Role};
use crate::store::run_folder;
use crate::{Error, Key, Result, text};

/// The folder of an earlier run.
pub struct ReplayAgent(PathBuf);

impl ReplayAgent {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        if entries.map(|entry| entry.path()).any(|path| path.extension() == Some("json".as_ref())) {
            return Ok(Self(folder));
        }
        Err(Error::NotFound(format!(
            "{} holds no recorded phases; a run's are in .git/deepwork/runs/KEY",
            folder.display()
        )))
    }

    pub async fn run(&self, call: &Call<'_>) -> Result<Reply> {
        let Call { phase, context, journal, .. } = call;
        call.prompt("A recording answers this prompt.")?;
        // Counted on disk, so that a resumed replay goes on where it was.
        let own = CallSeries::new(run_folder(context.board, context.run), phase, context);
        let played = own.ended().count();
        let series = CallSeries::new(self.0.clone(), phase, context);
        let Some(path) = series.ended().nth(played) else {
            return Ok(Reply::failed(format!(
                "the recording has no take {} of `{}`; replay it with the plan and the options \
                 that it was made with",
                played + 1,
                series.name
            )));
        };
        let recorded = load(&path.with_added_extension("json"), context.run)?;
        // An agent's rights in the worktree, which the task that asks need not hold.
        let mut worktree = context.worktree.narrow(&Grant::from(Role::Worker));
        if journal.run.sandbox.policy().process.read_only {
            worktree = worktree.read_only();
        }
        journal.output(&recorded.output);
        Ok(match apply(&recorded, &path, &worktree).await {
            Ok(()) => Reply { failure: recorded.failure, ..Reply::with(recorded.document) },
            Err(error) => Reply::failed(format!("cannot replay {}: {error}", path.display())),
        })
    }
}

fn load(file: &Path, now: Key) -> Result<RecordedCall> {
    let json = text::read_file(file, "recording", SIZE_LIMIT as u64)?;
    let mut recorded: RecordedCall = text::parse_json(&json).map_err(|fault| {
        Error::Invalid(format!("the recording {} is damaged: {fault}", file.display()))
    })?;
    if let (Some(document), Some(then)) = (&mut recorded.document, recorded.run) {
        *document = serde_json::from_str(&renumber(&document.to_string(), then, now))?;
    }
    Ok(recorded)
}

/// Turns the keys of the run `then` into those of the run `now`, which count up the same way.
fn renumber(text: &str, then: Key, now: Key) -> String {
    let renumbered = text::pattern(r"KAN-([0-9]{1,9})\b").replace_all(text, |key: &Captures| {
        let offset = key[1].parse().ok().and_then(|number: u32| number.checked_sub(then.number()));
        offset.map_or(key[0].to_owned(), |offset| format!("KAN-{}", now.number() + offset))
    });
    renumbered.into_owned()
}

/// Every path goes through the worktree's own checks first: a recording may come from anyone.
async fn apply(recorded: &RecordedCall, files: &Path, worktree: &Worktree) -> Result<()> {
    for path in recorded.changes.keys() {
        match worktree.remove(path).await {
            // It is new, or lies under a file that has gone or is about to.
            Ok(()) | Err(Error::NotFound(_) | Error::Invalid(_)) => {}
            Err(error) => return Err(error),
        }
    }
    let open = |folder: &Path| Dir::open_ambient_dir(folder, cap_std::ambient_authority());
    let root = open(worktree.root())?;
    for (path, change) in &recorded.changes {
        let content = match change {
            FileChange::Removed => continue,
            FileChange::Link(_) => Vec::new(),
            _ => fs::read_regular(&open(files)?, path.as_ref(), SIZE_LIMIT as u64)?,
        };
        worktree.create(path, content).await?;
        match change {
            FileChange::Executable => {
                root.open(path)?.into_std().set_permissions(PermissionsExt::from_mode(0o755))?;
            }
            FileChange::Link(target) => {
                root.remove_file(path)?;
                root.symlink_contents(target, path)?;
            }
            FileChange::Written | FileChange::Removed => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_recorded_runs_keys_are_renumbered() {
        let [then, now] = ["KAN-5", "KAN-20"].map(|key| key.parse().unwrap());
        assert_eq!(renumber("[KAN-6] KAN-4 KAN-5", then, now), "[KAN-21] KAN-4 KAN-20");
    }
}
