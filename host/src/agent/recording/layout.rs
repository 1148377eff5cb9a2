//! How a recording is laid out.
//!
//! The n-th call of one phase for one ticket has a stem such as `slug.code.2`. It has a
//! transcript (`.log`), and once it has ended a description (`.json`) and a folder with the
//! files that it wrote. Names hold no keys, since those differ from run to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::agent::phase::{Phase, PhaseContext};
use crate::contract::jobs::PhaseName;
use crate::{Key, Result};

/// The most that one call's files may hold.
pub const SIZE_LIMIT: usize = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedCall {
    /// The run that it was recorded in.
    pub run: Option<Key>,
    pub output: String,
    pub changes: BTreeMap<String, FileChange>,
    pub document: Option<Value>,
    pub failure: Option<String>,
}

/// What a path had become. The content of a file is in the call's folder.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Written,
    Executable,
    Link(PathBuf),
    Removed,
}

/// The calls of one phase for one ticket.
pub struct CallSeries {
    pub folder: PathBuf,
    pub name: String,
}

impl CallSeries {
    pub fn new(folder: PathBuf, phase: &Phase, context: &PhaseContext) -> Self {
        let subject = match (context.ticket, context.item) {
            (None, _) => "run".to_owned(),
            (Some(_), "") => file_name(context.title),
            (Some(_), item) => file_name(item),
        };
        let judge = phase.judge.map(|index| format!("-{}", index + 1)).unwrap_or_default();
        Self { folder, name: format!("{subject}.{}{judge}", phase.name) }
    }

    pub fn stem(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{}.{number}", self.name))
    }

    /// The calls that reached their end, in order. One that was stopped has only a transcript.
    pub fn ended(&self) -> impl Iterator<Item = PathBuf> {
        let has = |stem: &Path, extension| stem.with_added_extension(extension).exists();
        let stems = (1..).map(|number| self.stem(number));
        let begun = stems.take_while(move |stem| has(stem, "json") || has(stem, "log"));
        begun.filter(move |stem| has(stem, "json"))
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

/// Adds a call to the recording in `folder`, as if the agent of the ticket `item`, or of the run,
/// had written `files` and handed in `document`.
pub fn add_scripted_call(
    folder: &Path,
    item: Option<&str>,
    phase: &PhaseName,
    files: &BTreeMap<String, String>,
    document: Option<Value>,
) -> Result<()> {
    let judge = if phase.is_vote() { "-1" } else { "" };
    let name = format!("{}.{phase}{judge}", item.map_or("run".into(), file_name));
    let series = CallSeries { folder: folder.to_owned(), name };
    let place = series.stem(series.ended().count() as u32 + 1);
    std::fs::create_dir_all(&place)?;
    let copies = Dir::open_ambient_dir(&place, cap_std::ambient_authority())?;
    for (path, text) in files {
        let made = copies.create_dir_all(Path::new(path).with_file_name(""));
        made.and_then(|()| copies.write(path, text))
            .with_context(|| format!("cannot write `{path}`"))?;
    }
    let changes = files.keys().map(|path| (path.clone(), FileChange::Written)).collect();
    let json = serde_json::to_vec(&RecordedCall { changes, document, ..RecordedCall::default() })?;
    Ok(std::fs::write(place.with_added_extension("json"), json)?)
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
}
