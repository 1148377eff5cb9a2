//! The jobs that run the project's whole suite, and their answers.

use super::GateReport;
use crate::contract::ids::CommitId;
use crate::contract::plan::{Commands, Words};

closed_enums! {
    /// How the suite ended.
    #[derive(Default)]
    pub enum SuiteState {
        /// It passed.
        Green,
        /// It failed.
        Red,
        /// It did not run.
        #[default]
        NotRun,
    }

    /// What a command lacks when it proves nothing.
    #[derive(Default)]
    pub enum Lack {
        /// Set-up failed, or the runner or linter did not start.
        #[default]
        Tools,
        /// The runner found no test.
        Tests,
        /// No test passed, or the runner died halfway.
        Passes,
        /// It failed or never ended, and some or all of its tests have no result.
        Results,
    }
}

objects! {
    /// What the suite showed on one commit.
    pub struct SuiteReport {
        /// How it ended.
        pub state: SuiteState,
        /// The failing tests. Where the runner names none, one entry stands for the whole suite.
        pub failures: Vec<String>,
        /// The tests that were seen both to fail and to pass.
        pub flaky: Vec<String>,
        /// Whether no test runner was recognised, so that only the exit status is known.
        pub by_exit_status: bool,
        /// The output around the failures, or why the suite did not run.
        pub detail: String,
        /// The linter's output, if it ran and failed.
        pub lint_failure: Option<String>,
        /// What each package's suite showed. It is left out if the only suite runs at the top.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub packages: Vec<PackageReport>,
        /// If it passed, up to 20 files of tests that it was not seen to run. It is left out if none.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub unreached: Vec<String>,
    }

    /// What one package's suite showed.
    pub struct PackageReport {
        /// The package's folder.
        pub folder: String,
        /// Its suite.
        pub suite: Words,
        /// How that ended.
        pub state: SuiteState,
        /// Its part of the failures.
        pub failures: Vec<String>,
    }

    /// Why the project's commands prove nothing on a commit.
    pub struct Obstacle {
        /// What is missing.
        pub lack: Lack,
        /// The folder of the command's package. The top is the empty string.
        pub folder: String,
        /// On one line.
        pub cause: String,
        /// The output that shows it.
        pub output: String,
        /// The paths that the command or its output names.
        pub paths: Vec<String>,
    }

    /// A lead's answer to [`super::LeadJob::Baseline`].
    pub struct Baseline {
        /// What the suite showed.
        pub suite: SuiteReport,
        /// Why the commands prove nothing, if they do not.
        pub obstacle: Option<Obstacle>,
        /// Why those of some packages prove nothing. Work in the others can still be checked.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub package_obstacles: Vec<Obstacle>,
        /// For the next job.
        pub memo: Memo,
    }

    /// A branch that is about to move.
    pub struct Advance {
        /// Where it is.
        pub base: CommitId,
        /// Where it would be.
        pub commit: CommitId,
        /// A gate whose command is left out does not apply.
        pub commands: Commands,
        /// The tests that may stop running.
        pub drops: Vec<String>,
        /// Whether the commit is to mend a base on which the commands cannot run.
        pub mends: bool,
        /// From the last job, to save a run of the suite.
        pub memo: Memo,
    }

    /// A lead's answer to [`super::LeadJob::Land`] and [`super::LeadJob::Merge`].
    pub struct AdvanceReport {
        /// Up to the first that does not pass.
        pub gates: Vec<GateReport>,
        /// Why that one does not, with its output.
        pub reason: String,
        /// Whether no attempt at the work can mend that.
        pub needs_person: bool,
        /// What else a reader should weigh, such as a weaker proof.
        pub notes: Vec<String>,
        /// The suite on the commit, if it passed.
        pub suite: Option<SuiteReport>,
        /// For the next job.
        pub memo: Memo,
    }
}

/// The suite's results in the lead's own form. Handed to its next job, they save a run.
pub type Memo = Option<String>;

impl SuiteReport {
    /// How many of the project's suites did not run.
    pub fn unrun(&self) -> usize {
        let packages = self.packages.iter().filter(|it| it.state == SuiteState::NotRun);
        packages.count().max(usize::from(self.state == SuiteState::NotRun))
    }
}

impl AdvanceReport {
    /// Whether the branch may move.
    pub fn passes(&self) -> bool {
        !self.gates.is_empty() && self.gates.iter().all(|gate| gate.result.passes())
    }
}
