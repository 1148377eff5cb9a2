//! A ticket's commit message, whose trailers let `deepwork prove` repeat the gates.
//!
//! A value is words as a shell quotes them, or a JSON list where a word holds a control
//! character. So no text of a card or an agent can start a line.

use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::ids::{CommitId, Key};
use deepwork_sdk::plan::{Card, Kind, VerifyLine, Words};

use crate::gates::TestFiles;
use crate::patch::Hunk;
use crate::paths::is_program;
use crate::{Blob, Change};

const PREFIX: &str = "Deepwork-";

/// Stands for the blob of a file that does not exist.
const ABSENT: &str = "none";

/// A file as the `tests` phase left it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestFile {
    pub path: String,
    /// The start of its blob's id on the ticket's base.
    pub old: String,
    pub new: String,
}

/// What the `tests` phase did to a file that it shares with code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestLines {
    pub path: String,
    /// They apply to the file on the ticket's base.
    pub hunks: Vec<Hunk>,
}

/// Everything that a commit says of its own proof.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trailers {
    /// `None` if it names no ticket of a board. No proof depends on these two.
    pub ticket: Option<Key>,
    pub run: Option<Key>,
    /// The commit that the ticket was built on.
    pub base: CommitId,
    /// Its `id`, `kind`, `files`, `cwd`, `test`, `verify` and `drops`.
    pub card: Card,
    pub setup: Words,
    /// For a `Fix:` ticket, the failures that were its red.
    pub fixes: Vec<String>,
    pub extra_files: Vec<ExtraFile>,
    pub test_files: Vec<TestFile>,
    pub test_lines: Vec<TestLines>,
    /// The lock files that the `tests` phase changed.
    pub test_locks: Vec<String>,
    /// Those of the test files that `code` did not see.
    pub held_out: Vec<String>,
}

/// How the trailers name a blob.
pub fn short_id(blob: Option<&Blob>) -> String {
    blob.map_or(ABSENT, |blob| blob.id.get(..12).unwrap_or(&blob.id)).to_owned()
}

impl Trailers {
    pub fn record_tests(&mut self, tests: &TestFiles) {
        let whole = |change: &Change| TestFile {
            path: change.path.clone(),
            old: short_id(change.old.as_ref()),
            new: short_id(change.new.as_ref()),
        };
        let shared =
            |change: &Change| TestLines { path: change.path.clone(), hunks: change.hunks() };
        self.test_files = tests.whole.iter().map(whole).collect();
        self.test_lines = tests.shared.iter().map(shared).collect();
        self.test_locks.clone_from(&tests.locks);
    }

    /// The files with tests that `code` saw.
    pub fn shown_tests(&self) -> impl Iterator<Item = &String> {
        let whole = self.test_files.iter().map(|file| &file.path);
        let all = whole.chain(self.test_lines.iter().map(|file| &file.path));
        all.filter(|path| !self.held_out.contains(path) && is_program(path))
    }

    /// The whole message. `subject` is made one line.
    pub fn message(&self, subject: &str) -> String {
        let words = subject.split(char::is_control).flat_map(str::split_whitespace);
        let subject = words.collect::<Vec<_>>().join(" ");
        let [ticket, run] =
            [self.ticket, self.run].map(|key| key.map(String::from).unwrap_or_default());
        let forges = subject.to_ascii_lowercase().starts_with(&PREFIX.to_ascii_lowercase());
        let quote = if forges { "\"" } else { "" };
        let mut message = Message(format!("{quote}{subject}{quote} ({ticket})\n\n"));
        let card = &self.card;
        message.add("Ticket", &[ticket]);
        message.add("Run", &[run]);
        message.add("Item", &[&card.id]);
        message.add("Kind", &[card.kind.name()]);
        message.add("Base", &[&*self.base]);
        message.add("Files", &card.files);
        message.add("Folder", &[card.folder()]);
        message.add("Setup", &self.setup);
        message.add("Test", &card.test);
        message.add("Drops", &card.drops);
        message.add("Fixes", &self.fixes);
        for line in &card.verify {
            message.add("Verify", &verify_words(line));
        }
        for extra in &self.extra_files {
            message.add("Extra-File", &[&extra.path, &extra.why]);
        }
        for file in &self.test_files {
            message.add("Test-File", &[&file.path, &file.old, &file.new]);
        }
        message.add("Held-Out", &self.held_out);
        message.add("Test-Locks", &self.test_locks);
        for file in &self.test_lines {
            message.add("Test-Lines", &[&file.path]);
            file.hunks.iter().for_each(|hunk| message.add_hunk(hunk));
        }
        message.0
    }

    /// `None` if the message has no trailer of ours. The error quotes the line at fault.
    pub fn parse(message: &str) -> Result<Option<Self>, String> {
        let (mut trailers, mut found, mut has_kind, mut in_lines) =
            (Self::default(), false, false, false);
        for line in message.lines().skip(1) {
            let unreadable = || format!("the trailer `{line}` cannot be read");
            if let Some(folded) = line.strip_prefix(' ').filter(|_| in_lines) {
                let file = trailers.test_lines.last_mut().ok_or_else(unreadable)?;
                read_hunk_line(folded, &mut file.hunks).ok_or_else(unreadable)?;
                continue;
            }
            let trailer = line.strip_prefix(PREFIX).and_then(|rest| rest.split_once(':'));
            in_lines = matches!(trailer, Some(("Test-Lines", _)));
            if let Some((key, value)) = trailer {
                found = true;
                has_kind |= key == "Kind";
                read_words(value.trim())
                    .and_then(|words| trailers.set(key, words))
                    .ok_or_else(unreadable)?;
            }
        }
        if found && !has_kind {
            return Err(format!("the trailer `{PREFIX}Kind` is missing"));
        }
        Ok(found.then_some(trailers))
    }

    fn set(&mut self, key: &str, words: Vec<String>) -> Option<()> {
        match (key, words.as_slice()) {
            ("Ticket", [key]) => self.ticket = key.parse().ok(),
            ("Run", [key]) => self.run = key.parse().ok(),
            ("Item", [id]) => self.card.id.clone_from(id),
            ("Base", [commit]) => self.base = CommitId(commit.clone()),
            ("Kind", [name]) => self.card.kind = Kind::known().find(|kind| kind.name() == name)?,
            ("Files", _) => self.card.files = words,
            ("Folder", [folder]) => self.card.cwd = Some(folder.clone()),
            ("Setup", _) => self.setup = Words(words),
            ("Test", _) => self.card.test = Words(words),
            ("Drops", _) => self.card.drops = words,
            ("Fixes", _) => self.fixes = words,
            ("Held-Out", _) => self.held_out = words,
            ("Test-Locks", _) => self.test_locks = words,
            ("Verify", _) => self.card.verify.push(read_verify(&words)?),
            ("Extra-File", [path, why]) => {
                let (path, why) = (path.clone(), why.clone());
                self.extra_files.push(ExtraFile { path, why, ..ExtraFile::default() });
            }
            ("Test-File", [path, old, new]) => {
                let [path, old, new] = [path, old, new].map(String::clone);
                self.test_files.push(TestFile { path, old, new });
            }
            ("Test-Lines", [path]) => {
                self.test_lines.push(TestLines { path: path.clone(), hunks: Vec::new() });
            }
            // A trailer that this version does not know may be one that a proof depends on.
            _ => return None,
        }
        Some(())
    }
}

struct Message(String);

impl Message {
    /// Leaves an empty value out.
    fn add(&mut self, key: &str, words: &[impl AsRef<str>]) {
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        if words.iter().all(|word| word.is_empty()) {
            return;
        }
        // A shell's quoting never starts with a bracket, so the two forms cannot be confused.
        let value = match words.iter().all(|word| is_plain(word) && !word.contains('\t')) {
            true => shell_words::join(words),
            false => serde_json::Value::from(words).to_string(),
        };
        self.0 += &format!("{PREFIX}{key}: {value}\n");
    }

    /// As the folded lines of the last trailer.
    fn add_hunk(&mut self, hunk: &Hunk) {
        self.0 += &format!(" @@ {} {}\n", hunk.at, hunk.removed);
        for line in &hunk.added {
            self.0 += &match line.strip_suffix('\n').filter(|text| is_plain(text)) {
                Some(text) => format!(" +{text}\n"),
                None => format!(" {}\n", serde_json::Value::from(line.as_str())),
            };
        }
    }
}

/// Whether the text survives on one line of a message, whose line ends git trims.
fn is_plain(text: &str) -> bool {
    !text.ends_with(char::is_whitespace)
        && !text.contains(|c: char| c != '\t' && (c.is_control() || c.is_whitespace() && c != ' '))
}

fn read_words(value: &str) -> Option<Vec<String>> {
    if value.starts_with('[') {
        serde_json::from_str(value).ok()
    } else {
        shell_words::split(value).ok()
    }
}

fn read_hunk_line(line: &str, hunks: &mut Vec<Hunk>) -> Option<()> {
    if let Some(place) = line.strip_prefix("@@ ") {
        let (at, removed) = place.split_once(' ')?;
        let (at, removed) = (at.parse().ok()?, removed.parse().ok()?);
        hunks.push(Hunk { at, removed, added: Vec::new() });
    } else {
        let plain = line.strip_prefix('+').map(|text| format!("{text}\n"));
        hunks.last_mut()?.added.push(plain.or_else(|| serde_json::from_str(line).ok())?);
    }
    Some(())
}

/// `exit 0 contains OK -- python3 -m unittest`.
fn verify_words(line: &VerifyLine) -> Words {
    let exit = line.exit.to_string();
    let settings =
        [("exit", Some(&exit)), ("contains", line.contains.as_ref()), ("cwd", line.cwd.as_ref())];
    let settings =
        settings.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?.clone()]));
    settings.flatten().chain(["--".to_owned()]).chain(line.run.iter().cloned()).collect()
}

fn read_verify(mut words: &[String]) -> Option<VerifyLine> {
    let mut line = VerifyLine::default();
    loop {
        let (name, rest) = words.split_first()?;
        match (name.as_str(), rest.first()) {
            ("--", Some(_)) => return Some(VerifyLine { run: Words(rest.to_vec()), ..line }),
            ("exit", Some(status)) => line.exit = status.parse().ok()?,
            ("contains", Some(text)) => line.contains = Some(text.clone()),
            ("cwd", Some(path)) => line.cwd = Some(path.clone()),
            _ => return None,
        }
        words = &rest[1..];
    }
}
