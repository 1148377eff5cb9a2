//! The first checkout, from which all later ones start.

use std::rc::Rc;

use deepwork_proof::linters::LintRun;
use deepwork_proof::{Command, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::plan::Purpose;

use super::site::Site;
use super::{Executor, setup};

/// What the first checkout showed besides the suites' runs.
#[derive(Default)]
pub struct WarmUp {
    /// By the package's folder.
    pub failed_setups: Vec<(String, TestRun)>,
    pub linted: Vec<(Command, LintRun)>,
}

impl Executor<'_> {
    /// Runs every set-up, suite and linter on a commit of the user's, so that later checkouts start
    /// from what those fetch and build.
    pub fn warm_up(&self, commit: &CommitId) -> Result<WarmUp> {
        let (project, by_agent) = (self.project(commit)?, &self.commands.by_agent);
        if Purpose::known().all(|purpose| project.commands(purpose).is_empty()) {
            return Ok(WarmUp::default());
        }
        let checkout = self.repository.trusted_checkout(commit)?;
        if by_agent.setup {
            self.repository.distrust(&checkout)?;
        }
        let failures = setup::prepare_all(self.repository, &checkout, &project)?;
        let failure = |command: &Command| {
            failures
                .iter()
                .find(|(package, _)| project.relies_on(command, package))
                .map(|it| it.1.clone())
        };
        if by_agent.checks {
            self.repository.distrust(&checkout)?;
        }
        for suite in project.commands(Purpose::Suite) {
            let run = failure(&suite).map_or_else(
                || Site::new(&checkout, &project.files).test_in(&project, &suite),
                Ok,
            )?;
            self.runs.borrow_mut().insert(self.key(commit, &suite)?, vec![Rc::new(run)]);
        }
        let mut linted = Vec::new();
        for lint in project.commands(Purpose::Lint) {
            let run = match failure(&lint) {
                Some(failure) => LintRun::read(&failure, "", &[], &[]),
                None => self.lint_in(&checkout, commit, &lint)?,
            };
            linted.push((lint, run));
        }
        let failed_setups =
            failures.iter().map(|(package, run)| (package.folder.clone(), run.clone())).collect();
        Ok(WarmUp { failed_setups, linted })
    }
}
