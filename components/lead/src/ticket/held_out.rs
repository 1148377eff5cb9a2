//! A ticket's held-out tests, from the `tests` phase to the commit that lands.
//!
//! They are kept on the board, which no agent can read. The worktree has them only while their
//! author works, and once all else has passed.

use deepwork_proof::gates::{Finding, Remedy, stand_in, unfit_to_hold_out};
use deepwork_proof::paths::join;
use deepwork_proof::values::Values;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Card;
use deepwork_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::executor::{TextFile, write};

/// After this many failures the tests are doubted, and not only the code.
const FAILURES_FOR_CODE: u32 = 2;

/// Stored, so its keys stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HeldOutTests {
    files: Vec<TextFile>,
    /// Whether they are ordinary files of the worktree and of git, as they are once all has passed.
    pub is_revealed: bool,
    /// Whether the code's author had a way to read them.
    pub were_exposed: bool,
    /// Since their author last saw them.
    failures: u32,
    /// What the code's author was not told, for theirs.
    pub withheld: String,
}

impl HeldOutTests {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(|(path, _)| path.clone()).collect()
    }

    /// Those that git must not have.
    pub fn hidden(&self) -> &[TextFile] {
        if self.is_revealed { &[] } else { &self.files }
    }

    /// Their values that `known` does not give away.
    pub fn values(&self, known: &str) -> Values {
        let mut values = Values::default();
        self.files
            .iter()
            .for_each(|(path, text)| values.add_unknown(Values::of(path, text), known));
        values
    }

    /// Puts them in the worktree. A draft that a crash has left there stays.
    pub fn bring_back(&self, worktree: &Worktree) -> Result<()> {
        for (path, text) in self.hidden() {
            let found = worktree.read(path).ok().map(|file| file.content);
            if found.is_none() || found == stand_in(path, text).map(String::into_bytes) {
                write(worktree, path, text.as_bytes())?;
            }
        }
        Ok(())
    }

    /// Reads the files that their author has `listed` now or before. Returns why some cannot be
    /// held out.
    pub fn read(
        &mut self,
        worktree: &Worktree,
        listed: &[String],
        card: &Card,
        is_new: &dyn Fn(&str) -> Result<bool>,
    ) -> Result<Vec<String>> {
        let (mut files, mut faults) = (Vec::<TextFile>::new(), Vec::new());
        let (earlier, top) = (self.paths(), worktree.path());
        for entry in earlier.iter().chain(listed) {
            let from_top = entry.strip_prefix(&top).unwrap_or(entry);
            let places = [join("", from_top), join(&card.folder(), from_top)];
            let found =
                places.into_iter().find_map(|it| Some((worktree.read(&it).ok()?.content, it)));
            let fault = match found.map(|(bytes, path)| (String::from_utf8(bytes), path)) {
                None if earlier.contains(entry) => None,
                None => Some("there is no such file"),
                Some((Err(_), _)) => Some("it is not UTF-8 text"),
                Some((Ok(text), path)) => {
                    let fault = unfit_to_hold_out(&path, &text, is_new(&path)?, card);
                    let is_first = files.iter().all(|(known, _)| *known != path);
                    files.extend((fault.is_none() && is_first).then_some((path, text)));
                    fault
                }
            };
            faults.extend(fault.map(|fault| format!("`{entry}` cannot be held out: {fault}")));
        }
        // Tests that the code fails may be corrected, but not withdrawn.
        if files.is_empty() && self.failures > 0 {
            files = std::mem::take(&mut self.files);
        }
        *self = Self { files, ..Self::default() };
        Ok(faults)
    }

    /// Leaves stand-ins in the worktree.
    pub fn take_out(&self, worktree: &Worktree) -> Result<()> {
        for (path, text) in self.hidden() {
            match stand_in(path, text) {
                Some(empty) => write(worktree, path, empty.as_bytes())?,
                None => match worktree.remove(path) {
                    Err(Error::NotFound(_)) => {}
                    removed => removed?,
                },
            }
        }
        Ok(())
    }

    /// Keeps what a finding withholds, and turns to the tests' author after a second failure.
    pub fn weigh(&mut self, finding: Finding) -> Finding {
        self.withheld.clone_from(&finding.withheld);
        if (&finding.gate, finding.remedy) != (&Gate::HeldOut, Remedy::Retry) {
            return finding;
        }
        self.failures += 1;
        if self.failures < FAILURES_FOR_CODE {
            finding
        } else {
            finding.needing(Remedy::RewriteTests)
        }
    }
}
