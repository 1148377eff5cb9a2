//! The project's whole suite: what it shows on the run branch, and the `Fix:` tickets for that.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{LeadJob, SuiteReport, SuiteState};
use deepwork_sdk::plan::{Card, Commands};

use crate::effects::{Branch, Edit, Lane, Place, Role, Spawn};
use crate::filing::ticket_for;
use crate::memory::add_new;
use crate::run::Run;
use crate::text;

impl Run<'_> {
    /// The commands that check the run branch.
    pub fn commands(&self) -> Commands {
        self.progress.commands.clone().or(self.progress.found_later.clone())
    }

    /// A new project has no suite until a commit such as `tip` brings one.
    pub fn look_for_suite(&mut self, tip: &str) -> Result<()> {
        let has_looked = self.base() == Some(tip) || self.footing.looked_at == tip;
        if has_looked || self.commands().suite.is_some() {
            return Ok(());
        }
        let found = match self.detect_at(tip) {
            Err(_) if self.host.stop_requested() => return Ok(()),
            found => found?,
        };
        tip.clone_into(&mut self.footing.looked_at);
        let Some(suite) = found.suite.as_ref().map(|words| words.join(" ")) else { return Ok(()) };
        self.progress.found_later = found;
        self.announce(&format!("the project now has a suite: {suite}"))
    }

    /// Has the suite seen on the run branch's tip. Returns whether that filed a `Fix:`.
    pub fn watch_suite(&mut self) -> Result<bool> {
        let Some(tip) = self.head()?.filter(|tip| self.progress.watched.as_ref() != Some(tip))
        else {
            return Ok(false);
        };
        self.look_for_suite(&tip)?;
        if self.base() == Some(&tip) {
            (self.progress.suite, self.progress.failing) = (None, Vec::new());
        } else if self.suite_on(&tip).is_none() {
            // The critic wants the linter's word on the last commit, and any round may be the last.
            let report = self.run_suite(&tip, self.job.options.critic)?;
            self.saw_suite(&tip, report);
        }
        let latest = self.progress.suite.as_ref().map(|(_, report)| report);
        latest.inspect(|report| self.host.say(&format!("suite: {}", in_short(report))));
        let detail = latest.map(|report| report.detail.clone()).unwrap_or_default();
        self.progress.watched = Some(tip);
        let needs_fix = self.has_failure_without_ticket()?;
        if needs_fix {
            self.file_fix(&detail)?
        } else {
            self.save()?
        }
        Ok(needs_fix)
    }

    /// Takes in what the suite showed on the run branch's `tip`.
    pub fn saw_suite(&mut self, tip: &str, report: SuiteReport) {
        let progress = &mut self.progress;
        let old = progress.baseline.as_ref().map_or(&[][..], |baseline| &baseline.failures);
        progress.failing =
            report.failures.iter().filter(|failure| !old.contains(failure)).cloned().collect();
        add_new(&mut progress.flaky, report.flaky.iter().cloned());
        progress.suite = Some((tip.to_owned(), report));
    }

    /// What the suite showed on this very commit.
    pub fn suite_on(&self, commit: &str) -> Option<&SuiteReport> {
        match &self.progress.suite {
            _ if self.base() == Some(commit) => self.progress.baseline.as_ref(),
            Some((seen_on, report)) if seen_on == commit => Some(report),
            _ => None,
        }
    }

    /// What was last wrong with the suite on the run branch, that was not with the baseline.
    pub fn suite_problem(&self) -> Option<String> {
        let (baseline, (commit, latest)) =
            (self.progress.baseline.as_ref()?, self.progress.suite.as_ref()?);
        let (commit, failing) = (text::short(commit), &self.progress.failing);
        if !failing.is_empty() {
            return Some(format!(
                "the suite fails on the run branch at {commit}: {}",
                names(failing)
            ));
        }
        let broken = latest.state == SuiteState::NotRun && baseline.state != SuiteState::NotRun;
        broken.then(|| {
            format!("the suite no longer runs at {commit}: {}", text::line(&latest.detail, 300))
        })
    }

    fn has_failure_without_ticket(&self) -> Result<bool> {
        let items = self.host.items()?;
        let open = items.iter().filter(|ticket| ticket.lane != Lane::Done);
        let covered: Vec<_> =
            open.filter_map(|ticket| self.progress.fixed_by(ticket)).flatten().collect();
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
            test: self.commands().suite.unwrap_or_default(),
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
        let setup = self.commands().setup.filter(|words| !words.is_empty());
        if self.shares_worktree() && setup.is_some() {
            self.set_up(Place::Worktree(Branch::Run))?;
        }
        Ok(())
    }

    /// A failure shows in whatever runs there next.
    pub fn set_up(&self, place: Place<'_>) -> Result<()> {
        let commands = Commands { suite: None, lint: None, ..self.commands() };
        self.run_commands(commands, false, place).map(drop)
    }

    fn run_suite(&self, commit: &str, lint: bool) -> Result<SuiteReport> {
        self.run_commands(self.commands(), lint, Place::Checkout(commit))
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
        SuiteState::Green if report.by_exit_status => "green, by its exit status alone".into(),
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
