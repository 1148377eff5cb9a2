//! The one sequence of gates, for a ticket, a landing, a merge and `deepwork prove`.
//!
//! Each step fetches files and runs, and has `deepwork_proof` judge them.

mod frozen;
mod green;
mod kept;
mod lint;
mod red;
mod repeats;
mod scope;
mod secret;
mod suite;
mod verify;

use deepwork_proof::gates::{Finding, TestFiles};
use deepwork_proof::paths::{Class, is_build};
use deepwork_proof::{Change, runners};
use deepwork_sdk::Result;
use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::host::git::Source;
use deepwork_sdk::jobs::{GateReport, SuiteReport};
use deepwork_sdk::plan::{Card, Words};

use crate::attempts::{Gated, Refusal};
use crate::bench::Bench;
use crate::changes::changes;
use Occasion::{Draft, Landing, Merge, Prove, Recheck, Tests, Ticket};

/// When gates are decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// The tests are written, and `code` is not yet paid for.
    Tests,
    /// The work is done, and no commit hook has run on it.
    Draft,
    /// The ticket's commit is made, and no reviewer is yet paid for.
    Ticket,
    /// The commit has been put on other tickets' work.
    Recheck,
    Landing,
    Merge,
    Prove,
}

type Step = fn(&Case, &mut Record) -> Gated<Finding>;

/// The cheapest first. A ticket's Verify lines are left to its `check`, which plain work has too.
const SEQUENCE: [(Step, &[Occasion]); 10] = [
    (secret::decide, &[Tests, Draft, Ticket, Prove]),
    (scope::decide, &[Tests, Draft, Ticket, Prove]),
    (red::decide, &[Tests, Ticket, Prove]),
    (frozen::by_text, &[Draft, Ticket, Prove]),
    (green::decide, &[Ticket, Recheck, Prove]),
    (frozen::by_running, &[Ticket, Prove]),
    (kept::decide, &[Ticket, Recheck, Prove]),
    (lint::decide, &[Ticket, Landing, Prove]),
    (suite::decide, &[Landing, Merge, Prove]),
    (verify::decide, &[Recheck, Prove]),
];

/// What a commit says was red before it.
pub enum Claim {
    Nothing,
    /// The tests at `commit`, which is the base plus the changes of the `tests` phase.
    Tests {
        commit: String,
        files: TestFiles,
    },
    /// These failures of the base.
    Fixes(Vec<String>),
}

/// A commit to judge against its base. The card's `test` is the command to run.
pub struct Trial<'a> {
    pub bench: &'a Bench<'a>,
    pub base: &'a str,
    pub commit: &'a str,
    pub card: &'a Card,
    pub claim: &'a Claim,
    pub declared: &'a [ExtraFile],
    /// An earlier commit whose tests must not have been weakened either.
    pub origin: Option<&'a str>,
    /// Whether the commit is to mend a base on which the commands cannot run.
    pub mends: bool,
    /// Failures of the suite that a later commit answers for.
    pub left_to_fixes: &'a [String],
}

/// What the gates saw, up to the first that does not pass.
#[derive(Default)]
pub struct Record {
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    pub flaky: Vec<String>,
    /// Those of the declared files that the commit relies on.
    pub extra_files: Vec<ExtraFile>,
    /// Once the suite has passed.
    pub suite: Option<SuiteReport>,
}

impl Record {
    /// The finding that stops the work.
    pub fn stop(&self) -> Option<&Finding> {
        self.findings.last().filter(|finding| !finding.result.passes())
    }

    pub fn reports(&self) -> Vec<GateReport> {
        let mut reports = Vec::new();
        self.findings.iter().for_each(|finding| finding.report().enter(&mut reports));
        reports
    }

    fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }
}

impl<'a> Trial<'a> {
    pub fn new(bench: &'a Bench<'a>, base: &'a str, commit: &'a str, card: &'a Card) -> Self {
        let (claim, origin, mends) = (&Claim::Nothing, None, false);
        Self { bench, base, commit, card, claim, declared: &[], origin, mends, left_to_fixes: &[] }
    }

    pub fn decide(self, occasion: Occasion) -> Result<Record> {
        let changes = changes(self.bench.repository, self.base, self.commit)?;
        let (case, mut record) = (Case { trial: self, occasion, changes }, Record::default());
        for (step, _) in SEQUENCE.iter().filter(|(_, occasions)| occasions.contains(&occasion)) {
            let finding = match step(&case, &mut record) {
                Ok(finding) | Err(Refusal::Gate(finding)) => finding,
                Err(Refusal::Host(error)) => return Err(error),
            };
            record.findings.retain(|earlier| earlier.gate != finding.gate);
            record.findings.push(finding);
            if record.stop().is_some() {
                break;
            }
        }
        Ok(record)
    }
}

/// A trial under way.
struct Case<'a> {
    trial: Trial<'a>,
    occasion: Occasion,
    /// From the base to the commit.
    changes: Vec<Change>,
}

impl<'a> std::ops::Deref for Case<'a> {
    type Target = Trial<'a>;

    fn deref(&self) -> &Trial<'a> {
        &self.trial
    }
}

impl Case<'_> {
    fn between(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        changes(self.bench.repository, from, to)
    }

    fn class(&self, path: &str) -> Class {
        match Class::under(self.bench.suite, path) {
            Class::Case => Class::Case,
            _ => Class::under(&self.card.test, path),
        }
    }

    /// Those of `changes` that can decide which tests run: to a build file, or a script that one calls.
    fn steering<'c>(&self, changes: &'c [Change]) -> Result<Vec<&'c Change>> {
        let is_script = |change: &Change| {
            change.path.ends_with(".sh")
                && change.old.is_some()
                && !Class::of(&change.path).is_test()
        };
        let mut callers = self.bench.suite.join(" ");
        if changes.iter().any(is_script) {
            let files = self.bench.repository.files(self.base)?;
            for path in files.iter().filter(|path| !path.contains('/') && is_build(path)) {
                let text = self.bench.repository.blob(self.base, path)?.unwrap_or_default();
                callers += &String::from_utf8_lossy(&text);
            }
        }
        let steers =
            |it: &&Change| is_build(&it.path) || (is_script(it) && callers.contains(&it.path));
        Ok(changes.iter().filter(steers).collect())
    }

    /// A probe: `parent`, with the changed files as the commit `from` has them.
    fn with_files_of(&self, parent: &str, from: &str, changes: &[&Change]) -> Result<String> {
        let taken = |change: &&Change| (change.path.clone(), Source::TakenFrom(from.into()));
        self.probe(parent, &changes.iter().map(taken).collect::<Vec<_>>())
    }

    /// A commit that exists only to be run: `parent` with these files.
    fn probe(&self, parent: &str, files: &[(String, Source)]) -> Result<String> {
        self.bench.repository.compose(parent, files, "Probe the tests")
    }
}

/// The command for a commit that lacks the files which `changes` add. Empty if nothing is left.
fn before(words: &[String], changes: &[Change]) -> Words {
    let new = changes.iter().filter(|change| change.old.is_none());
    let new: Vec<&str> = new.map(|change| change.path.as_str()).collect();
    runners::on_base(words, &new).unwrap_or_default()
}
