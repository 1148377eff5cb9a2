//! Keeps what one call did.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use cap_std::fs::Dir;

use super::layout::{CallSeries, FileChange, RecordedCall, SIZE_LIMIT};
use crate::agent::phase::{Phase, PhaseContext, Reply};
use crate::fs::{self, Listing, Worktree};
use crate::secrets::Secrets;
use crate::store::run_folder;
use crate::{Key, Result, disk};

pub struct Recorder {
    run: Key,
    stem: PathBuf,
    secrets: Secrets,
    /// Absent where the agent cannot write, or only gives an opinion.
    before: Option<Listing>,
}

impl Recorder {
    /// Claims the next number in the series.
    pub async fn start(phase: &Phase, context: PhaseContext<'_>, secrets: Secrets) -> Result<Self> {
        let run = context.run;
        let series = CallSeries::new(run_folder(context.board, run), phase, &context);
        let failed = || format!("cannot write a transcript in {}", series.folder.display());
        std::fs::create_dir_all(&series.folder).with_context(failed)?;
        let mut number = 1;
        while let Err(error) = File::create_new(series.stem(number).with_added_extension("log")) {
            if error.kind() != ErrorKind::AlreadyExists {
                return Err(anyhow::Error::new(error).context(failed()).into());
            }
            number += 1;
        }
        let worktree = context.worktree;
        let changes_count = !worktree.is_read_only() && phase.name.may_work();
        let before = if changes_count { Some(worktree.listing().await?) } else { None };
        Ok(Self { run, stem: series.stem(number), secrets, before })
    }

    pub fn transcript_path(&self) -> PathBuf {
        self.stem.with_added_extension("log")
    }

    pub async fn save(mut self, reply: &Reply, worktree: &Worktree) -> Result<()> {
        let paths = match self.before.take() {
            Some(before) => worktree.changed_since(before).await?,
            None => Vec::new(),
        };
        let Reply { document, failure, output, .. } = reply.clone();
        let root = worktree.root().to_owned();
        tokio::task::spawn_blocking(move || {
            let changes = self.copy(&root, paths)?;
            let call = RecordedCall { run: Some(self.run), output, changes, document, failure };
            // Renamed into place, so that a crash leaves no half of it.
            let [path, draft] = ["json", "draft"].map(|end| self.stem.with_added_extension(end));
            let json = serde_json::to_string_pretty(&call)? + "\n";
            Ok(disk::replace(&path, &draft, json.as_bytes())?)
        })
        .await?
    }

    fn copy(&self, root: &Path, paths: Vec<String>) -> Result<BTreeMap<String, FileChange>> {
        let root = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        let (mut changes, mut room) = (BTreeMap::new(), SIZE_LIMIT);
        for path in paths {
            let name = self.secrets.remove_in_text(&path);
            let change = match root.symlink_metadata(&path) {
                Ok(entry) if entry.is_symlink() => {
                    let target = root.read_link_contents(&path)?;
                    FileChange::Link(self.secrets.remove_in_text(&target.to_string_lossy()).into())
                }
                Ok(entry) if entry.is_file() => {
                    let limit = SIZE_LIMIT >> 20;
                    let content = fs::read_regular(&root, path.as_ref(), room as u64)
                        .with_context(|| format!("`{path}` does not fit in {limit} MB"))?;
                    room -= content.len();
                    self.keep(&name, &content)?;
                    let mode = cap_std::fs::MetadataExt::mode(&entry);
                    if mode & 0o100 == 0 { FileChange::Written } else { FileChange::Executable }
                }
                _ => FileChange::Removed,
            };
            changes.insert(name, change);
        }
        Ok(changes)
    }

    fn keep(&self, path: &str, content: &[u8]) -> Result<()> {
        let copy = self.stem.join(path);
        std::fs::create_dir_all(copy.parent().unwrap_or(&self.stem))?;
        Ok(std::fs::write(copy, self.secrets.remove(content))?)
    }
}
