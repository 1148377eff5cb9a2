//! Keeps what each phase did, and does it again for `replay:`.
//!
//! A take is the n-th call of one phase for one ticket, such as `slug.code.2`. It has a
//! transcript (`.log`), and once it has ended a description (`.json`) and a folder with the
//! files that it wrote. Names hold no keys, since those differ from run to run.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use cap_std::fs::Dir;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::call::{Call, Outcome};
use super::secrets::Secrets;
use super::{Context, Phase, PhaseName, Reply, run_folder};
use crate::fs::{self, Listing, Worktree};
use crate::policy::{Grant, Role};
use crate::store::Key;
use crate::{Error, Result, text};

/// The most that one take's files may hold.
const SIZE_LIMIT: usize = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Take {
    /// The run that it was recorded in.
    run: Option<Key>,
    output: String,
    changes: BTreeMap<String, Change>,
    document: Option<Value>,
    failure: Option<String>,
}

/// What a path had become. The content of a file is in the take's folder.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Written,
    Executable,
    Link(PathBuf),
    Removed,
}

/// The takes of one phase for one ticket.
struct Series {
    folder: PathBuf,
    name: String,
}

impl Series {
    fn new(folder: PathBuf, phase: &Phase, context: &Context) -> Self {
        let subject = match (context.subtask(), context.item) {
            (None, _) => "run".to_owned(),
            (Some(_), "") => file_name(context.title),
            (Some(_), item) => file_name(item),
        };
        let judge = phase.judge.map(|index| format!("-{}", index + 1)).unwrap_or_default();
        Self { folder, name: format!("{subject}.{}{judge}", phase.name) }
    }

    fn take(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{}.{number}", self.name))
    }

    /// The takes that reached their end, in order. One that was stopped has only a transcript.
    fn ended(&self) -> impl Iterator<Item = PathBuf> {
        let has = |take: &Path, extension| take.with_added_extension(extension).exists();
        let takes = (1..).map(|number| self.take(number));
        let begun = takes.take_while(move |take| has(take, "json") || has(take, "log"));
        begun.filter(move |take| has(take, "json"))
    }
}

/// `text` itself if every file system takes it as it is, and otherwise a likeness and a digest.
fn file_name(text: &str) -> String {
    let plain = |letter: &char| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_');
    let likeness: String =
        text.to_lowercase().replace(' ', "-").chars().filter(plain).take(40).collect();
    if likeness == text && !text.is_empty() {
        return likeness;
    }
    format!("{likeness}-{}", hex::encode(&Sha256::digest(text)[..4]))
}

/// The worktree with the rights that an agent has in it, which its caller need not hold.
fn as_agent(worktree: &Worktree) -> Worktree {
    worktree.narrow(&Grant::from(Role::Worker))
}

pub struct Recorder {
    run: Key,
    take: PathBuf,
    /// Absent where the agent cannot write, or only gives an opinion.
    before: Option<Listing>,
}

impl Recorder {
    /// Claims the next take. Outside a run there is none.
    pub async fn start(phase: &Phase, context: &Context<'_>) -> Result<Option<Self>> {
        let Some(run) = context.run else { return Ok(None) };
        let series = Series::new(run_folder(context.board, run), phase, context);
        let failed = || format!("cannot write a transcript in {}", series.folder.display());
        std::fs::create_dir_all(&series.folder).with_context(failed)?;
        let mut number = 1;
        while let Err(error) = File::create_new(series.take(number).with_added_extension("log")) {
            if error.kind() != ErrorKind::AlreadyExists {
                return Err(anyhow::Error::new(error).context(failed()).into());
            }
            number += 1;
        }
        let worktree = context.worktree;
        let changes_count = !worktree.is_read_only() && phase.name.role() == "lead";
        let before = if changes_count { Some(worktree.listing().await?) } else { None };
        Ok(Some(Self { run, take: series.take(number), before }))
    }

    pub fn transcript_path(&self) -> PathBuf {
        self.take.with_added_extension("log")
    }

    pub fn transcript(&self) -> Result<File> {
        Ok(File::options().append(true).open(self.transcript_path())?)
    }

    pub async fn save(
        mut self,
        reply: &Reply,
        worktree: &Worktree,
        secrets: &Secrets,
    ) -> Result<()> {
        let paths = match self.before.take() {
            Some(before) => worktree.changed_since(before).await?,
            None => Vec::new(),
        };
        let Reply { document, failure, output, .. } = reply.clone();
        let (root, secrets) = (worktree.root().to_owned(), secrets.clone());
        tokio::task::spawn_blocking(move || {
            let changes = self.copy(&root, paths, &secrets)?;
            let take = Take { run: Some(self.run), output, changes, document, failure };
            // Renamed into place, so that a crash leaves no half of it.
            let draft = self.take.with_added_extension("draft");
            std::fs::write(&draft, serde_json::to_string_pretty(&take)? + "\n")?;
            Ok(std::fs::rename(draft, self.take.with_added_extension("json"))?)
        })
        .await?
    }

    fn copy(
        &self,
        root: &Path,
        paths: Vec<String>,
        secrets: &Secrets,
    ) -> Result<BTreeMap<String, Change>> {
        let root = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        let (mut changes, mut room) = (BTreeMap::new(), SIZE_LIMIT);
        for path in paths {
            let change = match root.symlink_metadata(&path) {
                Ok(entry) if entry.is_symlink() => Change::Link(root.read_link_contents(&path)?),
                Ok(entry) if entry.is_file() => {
                    let content = fs::read_regular(&root, path.as_ref(), room as u64)
                        .with_context(|| {
                            format!("`{path}` does not fit in {} MB", SIZE_LIMIT >> 20)
                        })?;
                    room -= content.len();
                    self.keep(&path, &content, secrets)?;
                    let mode = cap_std::fs::MetadataExt::mode(&entry);
                    if mode & 0o100 == 0 { Change::Written } else { Change::Executable }
                }
                _ => Change::Removed,
            };
            changes.insert(path, change);
        }
        Ok(changes)
    }

    fn keep(&self, path: &str, content: &[u8], secrets: &Secrets) -> Result<()> {
        let hidden = std::str::from_utf8(content).map(|text| secrets.hide(text));
        let copy = self.take.join(path);
        std::fs::create_dir_all(copy.parent().unwrap_or(&self.take))?;
        Ok(std::fs::write(copy, hidden.as_ref().map_or(content, String::as_bytes))?)
    }
}

/// Adds a take to the recording in `folder`, as if the agent of the ticket `item`, or of the run,
/// had written `files` and handed in `document`.
pub fn script_take(
    folder: &Path,
    item: Option<&str>,
    phase: PhaseName,
    files: &BTreeMap<String, String>,
    document: Option<Value>,
) -> Result<()> {
    let judge = if phase == PhaseName::Judge { "-1" } else { "" };
    let name = format!("{}.{phase}{judge}", item.map_or("run".into(), file_name));
    let series = Series { folder: folder.to_owned(), name };
    let place = series.take(series.ended().count() as u32 + 1);
    std::fs::create_dir_all(&place)?;
    let copies = Dir::open_ambient_dir(&place, cap_std::ambient_authority())?;
    for (path, text) in files {
        let made = copies.create_dir_all(Path::new(path).with_file_name(""));
        made.and_then(|()| copies.write(path, text))
            .with_context(|| format!("cannot write `{path}`"))?;
    }
    let changes = files.keys().map(|path| (path.clone(), Change::Written)).collect();
    let take = serde_json::to_vec(&Take { changes, document, ..Take::default() })?;
    Ok(std::fs::write(place.with_added_extension("json"), take)?)
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_title_gives_a_name_of_its_own() {
        assert_eq!(file_name("add-slug_2"), "add-slug_2");
        let names = ["Fix: a/b", "fix: a/b", "..", "", "🙂", &"字".repeat(300)].map(file_name);
        assert!(names.iter().all(|name| name.len() < 50 && !name.contains(['/', '.'])));
        assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), names.len());
    }

    #[test]
    fn only_the_recorded_runs_keys_are_renumbered() {
        let [then, now] = ["KAN-5", "KAN-20"].map(|key| key.parse().unwrap());
        assert_eq!(renumber("[KAN-6] KAN-4 KAN-5", then, now).unwrap(), "[KAN-21] KAN-4 KAN-20");
    }
}
