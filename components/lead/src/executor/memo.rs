//! The results that one job hands to the next, so that a suite is not run twice on the same files.

use deepwork_proof::excerpt::around_failure;
use deepwork_proof::linters::LintRun;
use deepwork_proof::{Command, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::plan::Words;
use serde::{Deserialize, Serialize};

/// A larger memo would cost more than the runs that it saves, and may not fit a document.
const MOST_BYTES: usize = 2 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memo {
    /// The set-up commands that the results hold for.
    pub setups: Vec<(String, Words)>,
    pub runs: Vec<Entry<TestRun>>,
    pub lints: Vec<Entry<LintRun>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry<T> {
    pub commit: CommitId,
    pub command: Command,
    pub result: T,
}

impl Memo {
    pub fn read(text: Option<&str>, setups: &[(String, Words)]) -> Self {
        let memo = text.and_then(|text| serde_json::from_str::<Self>(text).ok());
        memo.filter(|memo| memo.setups == setups).unwrap_or_default()
    }

    /// With the results of `earlier` for the commands of which it has none.
    pub fn write(mut self, earlier: &Self) -> Result<Option<String>> {
        pass_on(&earlier.runs, &mut self.runs);
        pass_on(&earlier.lints, &mut self.lints);
        self.runs.iter_mut().for_each(|it| it.result.output = around_failure(&it.result.output));
        self.lints.iter_mut().for_each(|it| it.result.output = around_failure(&it.result.output));
        self.runs.sort_by_key(|entry| entry.result.tests.len());
        loop {
            let text = crate::json::text(&self)?;
            if text.len() <= MOST_BYTES {
                return Ok(Some(text));
            }
            if self.runs.pop().is_none() {
                return Ok(None);
            }
        }
    }
}

fn pass_on<T: Clone>(earlier: &[Entry<T>], entries: &mut Vec<Entry<T>>) {
    let is_untouched = |old: &&Entry<T>| entries.iter().all(|new| new.command != old.command);
    let untouched: Vec<_> = earlier.iter().filter(is_untouched).cloned().collect();
    entries.extend(untouched);
}
