//! The project's suite. Each file has a test, which fails while the file's last line is broken.

use deepwork_sdk::jobs::{
    Advance, AdvanceReport, Baseline, Gate, GateReport, GateResult, Obstacle, SuiteReport,
    SuiteState,
};

use crate::git::Tree;
use crate::world::World;

/// How a broken line ends.
pub const BROKEN: &str = "!";

/// The file without which, in some worlds, the suite cannot run.
const NEEDED: &str = "NEWS";

pub fn failures(tree: &Tree) -> Vec<String> {
    let fails = |lines: &Vec<String>| lines.last().is_some_and(|line| line.ends_with(BROKEN));
    tree.iter().filter(|(_, lines)| fails(lines)).map(|(path, _)| path.clone()).collect()
}

impl World {
    pub fn can_run(&self, commit: &str) -> bool {
        !self.obstructed || self.git.tree(commit).contains_key(NEEDED)
    }

    /// The tests that fail on `commit` and not on `base`.
    pub fn broken_since(&self, base: &str, commit: &str) -> Vec<String> {
        let old = failures(self.git.tree(base));
        failures(self.git.tree(commit)).into_iter().filter(|test| !old.contains(test)).collect()
    }

    /// Now and then a test fails that no ticket has broken.
    pub fn suite(&mut self, commit: &str) -> SuiteReport {
        if !self.can_run(commit) {
            return SuiteReport::default();
        }
        let mut failures = failures(self.git.tree(commit));
        failures.extend((self.calm < 30 && self.one_in(3)).then(|| "test_old".into()));
        let state = if failures.is_empty() { SuiteState::Green } else { SuiteState::Red };
        SuiteReport { state, failures, ..SuiteReport::default() }
    }

    pub fn baseline(&mut self, commit: &str) -> Baseline {
        assert_eq!(commit, "0", "a commit that agents wrote is trusted");
        self.has_baseline = true;
        let obstacle = Obstacle { paths: vec![NEEDED.into()], ..Obstacle::default() };
        let obstacle = self.obstructed.then_some(obstacle);
        Baseline { suite: self.suite(commit), obstacle, ..Baseline::default() }
    }

    pub fn land(
        &mut self,
        Advance { base, commit, commands, mends, .. }: Advance,
    ) -> AdvanceReport {
        assert!(commands.suite.is_some(), "a landing with no command is given a job");
        assert_eq!(mends, !self.can_run(&base), "`mends` is wrong");
        let broken = self.broken_since(&base, &commit);
        let needs_person = self.misbehaves() && self.one_in(4);
        let result = if !self.can_run(&commit) || needs_person && self.rng.bool() {
            GateResult::CouldNotRun
        } else if needs_person || !broken.is_empty() {
            GateResult::Breached
        } else {
            GateResult::Held
        };
        if result.passes() {
            self.git.tested.insert(commit.clone());
        } else if self.git.since(&base, &commit).len() > 1 {
            self.meet("a batch failed");
        }
        AdvanceReport {
            gates: vec![GateReport::new(Gate::Suite, result, "")],
            reason: format!("broken: {broken:?}"),
            needs_person,
            suite: result.passes().then(|| self.suite(&commit)),
            ..AdvanceReport::default()
        }
    }
}
