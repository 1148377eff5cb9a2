//! A ticket's held-out tests, as the board keeps them where no agent can read.

use deepwork_proof::gates::{Finding, Remedy, has_cases, unfit_to_hold_out};
use deepwork_proof::paths::join;
use deepwork_proof::values::Values;
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Card;
use serde::{Deserialize, Serialize};

use crate::executor::TextFile;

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
    /// Whether any code has failed them.
    have_failed: bool,
    /// How often, since their author last saw them.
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
        let each = self.files.iter().map(|(path, text)| Values::of(path, text).unknown_in(known));
        each.fold(Values::default(), Values::and)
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
                    if fault.is_none() && files.iter().all(|(known, _)| *known != path) {
                        files.push((path, text));
                    }
                    fault
                }
            };
            faults.extend(fault.map(|fault| format!("`{entry}` cannot be held out: {fault}")));
        }
        // Tests that the code fails may be corrected, but not withdrawn.
        let has_tests = files.iter().any(|(path, text)| has_cases(path, text));
        if (has_tests || !self.have_failed) && files != self.files {
            (self.files, self.were_exposed) = (files, false);
        }
        self.is_revealed = false;
        Ok(faults)
    }

    /// For when their author has looked at them again.
    pub fn were_reviewed(&mut self) {
        (self.failures, self.withheld) = Default::default();
    }

    /// Keeps what a finding withholds, and turns to the tests' author after a second failure.
    pub fn weigh(&mut self, finding: Finding) -> Finding {
        self.withheld = finding.withheld.to_string();
        if (&finding.gate, finding.remedy) != (&Gate::HeldOut, Remedy::Retry) {
            return finding;
        }
        (self.have_failed, self.failures) = (true, self.failures + 1);
        if self.failures < FAILURES_FOR_CODE {
            finding
        } else {
            finding.needing(Remedy::RewriteTests)
        }
    }
}
