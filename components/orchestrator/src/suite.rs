//! The project's whole suite: the baseline, and what landings break.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{LeadJob, SuiteReport, SuiteState};
use deepwork_sdk::plan::{Card, Commands};

use crate::effects::{Branch, Edit, Lane, Place, Role, Spawn};
use crate::filing::ticket_for;
use crate::run::Run;
use crate::text;

impl Run<'_> {
    pub fn take_baseline(&mut self, base: &str) -> Result<()> {
        if self.progress.baseline.is_some() {
            return Ok(());
        }
        let baseline = self.run_suite(base, false)?;
        let remark = format!("baseline: {}", in_short(&baseline));
        self.progress.baseline = Some(baseline);
        self.announce(&remark)
    }

    /// Runs the suite if work has landed since it last ran. Returns whether that filed a `Fix:`.
    pub fn watch_suite(&mut self) -> Result<bool> {
        let Some(baseline) = self.progress.baseline.clone() else { return Ok(false) };
        let tip = self.tip()?;
        if self.progress.suite.as_ref().map(|(commit, _)| &**commit).or(self.base()) == Some(&tip) {
            return Ok(false);
        }
        // The critic wants the linter's word on the last commit, and any round may be the last.
        let report = self.run_suite(&tip, self.job.options.critic)?;
        let mut failing = report.failures.clone();
        failing.retain(|failure| !baseline.failures.contains(failure));
        if !failing.is_empty() {
            let again = self.run_suite(&tip, false)?.failures;
            let flaky: Vec<_>;
            (failing, flaky) = failing.into_iter().partition(|failure| again.contains(failure));
            self.progress.flaky.retain(|known| !flaky.contains(known));
            self.progress.flaky.extend(flaky);
        }
        let detail = report.detail.clone();
        self.host.say(&format!("suite: {}", in_short(&report)));
        self.progress.suite = Some((tip, report));
        self.progress.failing = failing;
        let needs_fix = self.has_failure_without_ticket()?;
        if needs_fix {
            self.file_fix(&detail)?
        } else {
            self.save()?
        }
        Ok(needs_fix)
    }

    /// What is wrong with the suite on the run branch, that was not with the baseline.
    pub fn suite_problem(&self) -> Option<String> {
        let (baseline, (_, latest)) =
            (self.progress.baseline.as_ref()?, self.progress.suite.as_ref()?);
        if !self.progress.failing.is_empty() {
            return Some(format!(
                "the suite fails on the run branch: {}",
                names(&self.progress.failing)
            ));
        }
        let broken = latest.state == SuiteState::NotRun && baseline.state != SuiteState::NotRun;
        broken.then(|| format!("the suite no longer runs: {}", text::line(&latest.detail, 300)))
    }

    fn has_failure_without_ticket(&self) -> Result<bool> {
        let items = self.host.items()?;
        let open = items.iter().filter(|ticket| ticket.lane != Lane::Done);
        let covered: Vec<_> =
            open.filter_map(|ticket| self.progress.fixed_by(&ticket.title)).flatten().collect();
        Ok(self.progress.failing.iter().any(|failure| !covered.contains(&failure)))
    }

    fn file_fix(&mut self, detail: &str) -> Result<()> {
        let failing = self.progress.failing.clone();
        let round = self.progress.round;
        let subject = text::line(&names(&failing), 120);
        let card = Card {
            title: text::title(&format!("Fix: {subject} (failing since round {round})")),
            deliverable: format!("These tests pass again:{}", text::bullets(&failing)),
            files: vec!["**".into()],
            test_first: format!(
                "They fail on the run branch:\n{}",
                text::clip(detail.trim(), 8_000)
            ),
            test: self.progress.commands.suite.clone().unwrap_or_default(),
            implement: "Find which landed change broke them, and mend the code.".into(),
            commit: "fix: make the suite pass again".into(),
            out_of_scope: "Changing, skipping or removing tests.".into(),
            ..Card::default()
        };
        self.progress.fixes.push((card.title.clone(), failing));
        let state = Some(self.progress.document()?);
        self.host.create(Edit { state, ..ticket_for(&card) }).map(drop)
    }

    /// Leads prepare worktrees of their own, but must not race to prepare one that they share.
    pub fn set_up_shared_worktree(&self) -> Result<()> {
        let setup = self.progress.commands.setup.clone().filter(|words| !words.is_empty());
        if self.shares_worktree() && setup.is_some() {
            let commands = Commands { setup, ..Commands::default() };
            self.run_commands(commands, false, Place::Worktree(Branch::Run))?;
        }
        Ok(())
    }

    fn run_suite(&self, commit: &str, lint: bool) -> Result<SuiteReport> {
        self.run_commands(self.progress.commands.clone(), lint, Place::Checkout(commit))
    }

    fn run_commands(
        &self,
        commands: Commands,
        lint: bool,
        place: Place<'_>,
    ) -> Result<SuiteReport> {
        let job = serde_json::to_string(&LeadJob::Suite { commands, lint })?;
        let report = self.call(Spawn::new(Role::BuiltInLead, job, &self.key, place))?;
        Ok(report.unwrap_or_else(|detail| SuiteReport { detail, ..SuiteReport::default() }))
    }
}

/// `green`, `red: …` or `not run: …`.
pub fn in_short(report: &SuiteReport) -> String {
    match report.state {
        SuiteState::Green => "green".into(),
        SuiteState::Red => format!("red: {}", names(&report.failures)),
        SuiteState::NotRun => format!("not run: {}", text::line(&report.detail, 500)),
    }
}

/// The first few of these tests.
pub fn names(tests: &[String]) -> String {
    let (shown, rest) = tests.split_at(tests.len().min(5));
    let shown = text::line(&shown.join(", "), 600);
    if rest.is_empty() { shown } else { format!("{shown} and {} more", rest.len()) }
}
