//! `replay:`, which does again what the takes of an earlier run did.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use regex::{Captures, Regex};

use super::call::{Call, Outcome};
use super::take::{Change, SIZE_LIMIT, Series, Take};
use crate::fs::{self, Worktree};
use crate::policy::{Grant, Role};
use crate::runs::record::run_folder;
use crate::{Error, Key, Result, text};

/// The folder of an earlier run.
pub struct Replay(PathBuf);

impl Replay {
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

    pub async fn run(&self, call: &Call<'_>) -> Result<Outcome> {
        let Call { phase, context, journal, .. } = call;
        call.prompt("A recording answers this prompt.")?;
        // Counted on disk, so that a resumed replay goes on where it was.
        let own =
            context.run.map(|run| Series::new(run_folder(context.board, run), phase, context));
        let played = own.map_or(0, |own| own.ended().count());
        let series = Series::new(self.0.clone(), phase, context);
        let Some(path) = series.ended().nth(played) else {
            return Ok(Outcome::failed(format!(
                "the recording has no take {} of `{}`; replay it with the plan and the options \
                 that it was made with",
                played + 1,
                series.name
            )));
        };
        let take = load(&path.with_added_extension("json"), context.run)?;
        let mut worktree = as_agent(context.worktree);
        if journal.shared.sandbox.policy().process.read_only {
            worktree = worktree.read_only();
        }
        journal.output(&take.output);
        Ok(match apply(&take.changes, &path, &worktree).await {
            Ok(()) => Outcome { document: take.document, failure: take.failure },
            Err(error) => Outcome::failed(format!("cannot replay {}: {error}", path.display())),
        })
    }
}

fn load(file: &Path, run: Option<Key>) -> Result<Take> {
    let json = text::read_file(file, "recording", SIZE_LIMIT as u64)?;
    let mut take: Take = serde_json::from_str(&json).map_err(|error| {
        Error::Invalid(format!("the recording {} is damaged: {error}", file.display()))
    })?;
    if let (Some(document), Some(then), Some(now)) = (&mut take.document, take.run, run) {
        *document = serde_json::from_str(&renumber(&document.to_string(), then, now)?)?;
    }
    Ok(take)
}

/// Turns the keys of the run `then` into those of the run `now`, which count up the same way.
fn renumber(text: &str, then: Key, now: Key) -> Result<String> {
    let keys = Regex::new(r"KAN-([0-9]{1,9})\b").map_err(anyhow::Error::new)?;
    let renumbered = keys.replace_all(text, |key: &Captures| {
        let offset = key[1].parse().ok().and_then(|number: u32| number.checked_sub(then.number()));
        offset.map_or(key[0].to_owned(), |offset| format!("KAN-{}", now.number() + offset))
    });
    Ok(renumbered.into_owned())
}

/// Every path goes through the worktree's own checks first: a recording may come from anyone.
async fn apply(
    changes: &BTreeMap<String, Change>,
    files: &Path,
    worktree: &Worktree,
) -> Result<()> {
    for path in changes.keys() {
        match worktree.remove(path).await {
            // It is new, or lies under a file that has gone or is about to.
            Ok(()) | Err(Error::NotFound(_) | Error::Invalid(_)) => {}
            Err(error) => return Err(error),
        }
    }
    let open = |folder: &Path| Dir::open_ambient_dir(folder, cap_std::ambient_authority());
    let root = open(worktree.root())?;
    for (path, change) in changes {
        let content = match change {
            Change::Removed => continue,
            Change::Link(_) => Vec::new(),
            _ => fs::read_regular(&open(files)?, path.as_ref(), SIZE_LIMIT as u64)?,
        };
        worktree.create(path, content).await?;
        match change {
            Change::Executable => {
                root.open(path)?.into_std().set_permissions(PermissionsExt::from_mode(0o755))?;
            }
            Change::Link(target) => {
                root.remove_file(path)?;
                root.symlink_contents(target, path)?;
            }
            Change::Written | Change::Removed => {}
        }
    }
    Ok(())
}

/// The worktree with the rights that an agent has in it, which its caller need not hold.
fn as_agent(worktree: &Worktree) -> Worktree {
    worktree.narrow(&Grant::from(Role::Worker))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_recorded_runs_keys_are_renumbered() {
        let [then, now] = ["KAN-5", "KAN-20"].map(|key| key.parse().unwrap());
        assert_eq!(renumber("[KAN-6] KAN-4 KAN-5", then, now).unwrap(), "[KAN-21] KAN-4 KAN-20");
    }
}
