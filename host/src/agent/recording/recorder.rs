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
use crate::runs::record::run_folder;
use crate::secrets::Secrets;
use crate::{Key, Result};

pub struct Recorder {
    run: Key,
    stem: PathBuf,
    /// Absent where the agent cannot write, or only gives an opinion.
    before: Option<Listing>,
}

impl Recorder {
    /// Claims the next number in the series.
    pub async fn start(phase: &Phase, context: &PhaseContext<'_>) -> Result<Self> {
        let run = context.run;
        let series = CallSeries::new(run_folder(context.board, run), phase, context);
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
        Ok(Self { run, stem: series.stem(number), before })
    }

    pub fn transcript_path(&self) -> PathBuf {
        self.stem.with_added_extension("log")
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
            let call = RecordedCall { run: Some(self.run), output, changes, document, failure };
            // Renamed into place, so that a crash leaves no half of it.
            let draft = self.stem.with_added_extension("draft");
            std::fs::write(&draft, serde_json::to_string_pretty(&call)? + "\n")?;
            Ok(std::fs::rename(draft, self.stem.with_added_extension("json"))?)
        })
        .await?
    }

    fn copy(
        &self,
        root: &Path,
        paths: Vec<String>,
        secrets: &Secrets,
    ) -> Result<BTreeMap<String, FileChange>> {
        let root = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        let (mut changes, mut room) = (BTreeMap::new(), SIZE_LIMIT);
        for path in paths {
            let name = secrets.remove_in_text(&path);
            let change = match root.symlink_metadata(&path) {
                Ok(entry) if entry.is_symlink() => {
                    let target = root.read_link_contents(&path)?;
                    FileChange::Link(secrets.remove_in_text(&target.to_string_lossy()).into())
                }
                Ok(entry) if entry.is_file() => {
                    let content = fs::read_regular(&root, path.as_ref(), room as u64)
                        .with_context(|| {
                            format!("`{path}` does not fit in {} MB", SIZE_LIMIT >> 20)
                        })?;
                    room -= content.len();
                    self.keep(&name, &content, secrets)?;
                    let mode = cap_std::fs::MetadataExt::mode(&entry);
                    if mode & 0o100 == 0 { FileChange::Written } else { FileChange::Executable }
                }
                _ => FileChange::Removed,
            };
            changes.insert(name, change);
        }
        Ok(changes)
    }

    fn keep(&self, path: &str, content: &[u8], secrets: &Secrets) -> Result<()> {
        let copy = self.stem.join(path);
        std::fs::create_dir_all(copy.parent().unwrap_or(&self.stem))?;
        Ok(std::fs::write(copy, secrets.remove(content))?)
    }
}
