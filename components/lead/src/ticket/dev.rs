//! The effects of a ticket that ends in a commit.

use deepwork_proof::Change;
use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{Finding, Remedy, TestFiles};
use deepwork_sdk::Result;
use deepwork_sdk::documents::Work;
use deepwork_sdk::host::git::{Committed, Repository};
use deepwork_sdk::host::log;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{CheckJob, Gate, fingerprint};
use deepwork_sdk::plan::{Card, Kind};
use deepwork_sdk::prompt::shorten;
use serde_json::{Value, json};

use super::check::Checkouts;
use super::evidence::record_change;
use super::handles::Handles;
use super::message::message;
use super::prompts::Briefing;
use super::workspace::Workspace;
use crate::attempts::{Attempt, Evidence, Gated, Phase, ProvedCommit, TicketType};
use crate::error::required;
use crate::executor::Executor;
use crate::gates::{self, Candidate, GateResults, RedClaim, Stage};

/// The code's author runs the tests anyway, and needs only to know what to expect.
const RED_BYTES: usize = 2000;

pub struct DevTicket<'a> {
    handles: &'a Handles<'a>,
    repository: &'a Repository,
    executor: Executor<'a>,
    base: &'a CommitId,
    pub workspace: Workspace<'a>,
    /// The Red gate's finding, while the tests stay as it saw them.
    red: Option<Finding>,
    /// Why files that the `tests` phase listed cannot be held out.
    unfit: Vec<String>,
    /// The commit that passed its gates, and the mutants that survived there.
    proved: Option<ProvedCommit>,
    survivors: Vec<String>,
    evidence: Evidence,
}

impl<'a> DevTicket<'a> {
    pub fn open(handles: &'a Handles<'a>, card: &Card) -> Result<Self> {
        let workspace = Workspace::open(handles, &card.files)?;
        let Workspace { repository, base, .. } = workspace;
        let executor = Executor::new(repository, &handles.job.commands);
        Ok(Self {
            handles,
            repository,
            executor,
            base,
            workspace,
            red: None,
            unfit: Vec::new(),
            proved: None,
            survivors: Vec::new(),
            evidence: Evidence::default(),
        })
    }

    pub fn has_tests(&self, attempt: &Attempt) -> bool {
        let asked = [asked_of_tests(&attempt.card), self.asked_of_draft(attempt)];
        self.workspace.state.red_for.as_ref().is_some_and(|it| asked.contains(it))
    }

    /// Tests that came with their card are written again after any word of the user's.
    fn asked_of_draft(&self, attempt: &Attempt) -> String {
        let words = [&*attempt.requirements, &self.handles.job.requests].concat();
        fingerprint("", &asked_of_tests(&attempt.card), &words)
    }

    /// Takes the tests as written for the card that came with them, or returns why not.
    pub fn settle_tests(&mut self, attempt: &Attempt) -> Result<Vec<String>> {
        let mut faults = std::mem::take(&mut self.unfit);
        let hides_values =
            |card: &Card| self.workspace.hidden_values(card).map(|it| !it.is_empty());
        if hides_values(&Card::default())? && !hides_values(&attempt.card)? {
            faults
                .push("the card gives away the held-out tests' values; give those new ones".into());
        }
        let is_settled = faults.is_empty() && attempt.card.kind == Kind::Feature;
        self.workspace.state.red_for = is_settled.then(|| self.asked_of_draft(attempt));
        self.workspace.store_state().map(|()| faults)
    }

    /// Readies the worktree for a phase, and returns what its agent should know of it.
    pub fn before(&mut self, phase: Phase, attempt: &Attempt) -> Result<Briefing> {
        if attempt.writes_red(phase) {
            self.red = None;
        }
        let notes = self.workspace.ready(phase, attempt, &self.executor)?;
        let mut briefing = Briefing { notes, ..Briefing::default() };
        if phase == Phase::Code {
            self.workspace.describe_tests(&mut briefing)?;
            // The reasons for a retry have newer output.
            let red = self.red.as_ref().map_or("", |red| match attempt.reasons.is_empty() {
                true if !red.output.is_empty() => &red.output,
                _ => &red.summary,
            });
            briefing.red = shorten(red, RED_BYTES);
        }
        Ok(briefing)
    }

    /// Keeps the agent's files.
    pub fn after(&mut self, phase: Phase, attempt: &Attempt, work: Option<&Work>) -> Result<()> {
        let declared = &mut self.workspace.state.extra_files;
        for extra in work.iter().flat_map(|work| &work.extra_files) {
            declared.retain(|known| known.path != extra.path);
            declared.push(extra.clone());
        }
        if attempt.writes_red(phase) {
            self.unfit = self.workspace.hold_out(&attempt.card, work)?;
            self.workspace.end_tests()?
        } else {
            self.workspace.save()?
        }
        record_change(self.handles.job, attempt, &self.workspace.latest);
        Ok(())
    }

    /// Why git lacks some of the agent's files, unless that is since they may be held out.
    pub fn refused(&self) -> Result<Vec<String>> {
        if self.unfit.is_empty() { self.workspace.refused() } else { Ok(Vec::new()) }
    }

    pub fn prove_red(&mut self, attempt: &Attempt) -> Gated<()> {
        log::progress("red");
        self.workspace.state.red_for = None;
        if !self.unfit.is_empty() {
            let summary = std::mem::take(&mut self.unfit).join("; ");
            return Err(Finding::breached(Gate::HeldOut, summary)
                .needing(Remedy::RewriteTests)
                .into());
        }
        let tests = self.workspace.tests().clone();
        let findings = self.decide(attempt, Stage::Tests, &tests)?.findings;
        self.red = findings.into_iter().find(|finding| finding.gate == Gate::Red);
        self.workspace.state.red_for = Some(asked_of_tests(&attempt.card));
        Ok(self.workspace.store_state()?)
    }

    pub fn prove_commit(&mut self, attempt: &Attempt) -> Gated<ProvedCommit> {
        log::progress("green");
        if attempt.ticket_type != TicketType::Feature {
            self.workspace.give_up_held_out()?;
        }
        self.name_left_out()?;
        let proved = self.commit_past_hooks(attempt)?;
        self.prove(attempt, &proved)?;
        if self.workspace.state.held_out.were_exposed {
            let note = "The held-out tests were where the code's author could have read them.";
            self.evidence.note(&self.handles.ticket, note.into())?;
        }
        Ok(proved)
    }

    /// Makes the commit that lands, once the one without the held-out tests has passed all else.
    pub fn add_held_out(&mut self, attempt: &Attempt) -> Gated<Option<ProvedCommit>> {
        let hidden = self.workspace.state.held_out.hidden().to_vec();
        let Some(checked) = self.proved.clone().filter(|_| !hidden.is_empty()) else {
            return Ok(None);
        };
        self.workspace.reveal()?;
        let proved = self.commit_past_hooks(attempt)?;
        let added = self.executor.changes(&checked.commit, &proved.commit)?;
        let is_as_proved = |it: &Change| hidden.contains(&(it.path.clone(), it.new_text().into()));
        // A hook, a filter or an ignore rule may have made other files of those that were proved.
        if added.len() != hidden.len() || !added.iter().all(is_as_proved) {
            self.prove(attempt, &proved)?;
        }
        record_change(self.handles.job, attempt, &proved.commit);
        self.proved = Some(proved.clone());
        Ok(Some(proved))
    }

    fn commit_past_hooks(&mut self, attempt: &Attempt) -> Gated<ProvedCommit> {
        let mut proved = self.commit(attempt)?;
        if self.repository.tree(&proved.commit)? != self.repository.tree(&self.workspace.latest)? {
            proved = self.follow_hooks(attempt, &proved.commit)?;
        }
        if self.workspace.neighbours.is_none() {
            self.repository.keep(&self.handles.worktree, &proved.commit)?;
        }
        if self.repository.has_hooks()? {
            let finding = Finding::held(Gate::Hook, "the commit hooks took the work");
            self.evidence.add(self.handles.job, attempt, &finding);
        }
        Ok(proved)
    }

    fn prove(&mut self, attempt: &Attempt, proved: &ProvedCommit) -> Gated<()> {
        let results = self.decide(attempt, Stage::Ticket, &proved.commit)?;
        record_change(self.handles.job, attempt, &proved.commit);
        for note in results.notes {
            self.evidence.note(&self.handles.ticket, note)?;
        }
        (self.evidence.flaky, self.survivors) = (results.flaky, results.survivors);
        self.proved = Some(proved.clone());
        Ok(())
    }

    /// Takes `commit` through the stage's gates, and keeps what those that pass it saw.
    fn decide(&mut self, attempt: &Attempt, stage: Stage, commit: &CommitId) -> Gated<GateResults> {
        let (job, held_out) = (self.handles.job, &self.workspace.state.held_out);
        let mut results = gates::decide(Candidate {
            whole: &self.executor.veil(commit, held_out.hidden())?,
            held_out: &held_out.paths(),
            options: job.options.clone().into(),
            claim: &self.claim(attempt)?,
            declared: &self.workspace.state.extra_files,
            origin: job.origin.as_ref(),
            mends: job.mends,
            ..Candidate::new(&self.executor, stage, self.base, commit, &attempt.card)?
        })?;
        let stop = results.findings.pop_if(|finding| !finding.result.passes());
        // The other findings before the commit are of a part of the work.
        let is_final = |finding: &&Finding| stage == Stage::Ticket || finding.gate == Gate::Red;
        results.findings.iter().filter(is_final).for_each(|it| self.evidence.add(job, attempt, it));
        let Some(finding) = stop else { return Ok(results) };
        let finding = self.workspace.state.held_out.weigh(finding);
        self.workspace.store_state()?;
        Err(finding.into())
    }

    fn claim(&self, attempt: &Attempt) -> Result<RedClaim> {
        Ok(match (attempt.ticket_type, &self.handles.job.fixes) {
            (TicketType::Fix, Some(failures)) => RedClaim::Fixes(failures.clone()),
            (TicketType::Feature, _) => {
                let commit = self.workspace.tests();
                RedClaim::Tests { commit: commit.clone(), files: self.test_files(attempt, commit)? }
            }
            _ => RedClaim::Nothing,
        })
    }

    fn test_files(&self, attempt: &Attempt, commit: &CommitId) -> Result<TestFiles> {
        Ok(TestFiles::new(&self.executor.changes(self.base, commit)?, &attempt.card))
    }

    fn name_left_out(&mut self) -> Result<()> {
        let paths = self.repository.left_out(&self.handles.worktree)?;
        if paths.is_empty() {
            return Ok(());
        }
        self.evidence.note(&self.handles.ticket, format!(
            "Left out of the commit, as litter or because git ignores them: {}. To keep litter, \
             name it under `Files:`.",
            list(paths)
        ))
    }

    /// Scope and Frozen come first, so that no hook runs on work that they refuse.
    fn commit(&mut self, attempt: &Attempt) -> Gated<ProvedCommit> {
        let latest = self.workspace.latest.clone();
        let extra_files = self.decide(attempt, Stage::Draft, &latest)?.extra_files;
        let tests = match self.claim(attempt)? {
            RedClaim::Nothing if attempt.card.kind == Kind::Correction => RedClaim::Tests {
                files: self.test_files(attempt, &latest)?,
                commit: latest.clone(),
            },
            claim => claim,
        };
        let message = message(&self.workspace, self.handles, &attempt.card, tests, &extra_files)?;
        // Hooks are not to judge the stand-ins of held-out tests.
        let hidden = self.workspace.state.held_out.hidden();
        let (stand_ins, paths): (Vec<_>, Vec<_>) = (self.workspace.paths(self.base, &latest)?)
            .into_iter()
            .partition(|path| hidden.iter().any(|file| file.0 == *path));
        let commit =
            match self.repository.commit(&self.handles.worktree, self.base, &paths, &message)? {
                Committed::Made(commit) if stand_ins.is_empty() => CommitId(commit),
                Committed::Made(commit) => {
                    self.workspace.compose(&CommitId(commit), &latest, &stand_ins)?
                }
                Committed::Rejected(output) => {
                    let finding = Finding::breached(Gate::Hook, "a commit hook refused the work");
                    return Err(finding.showing(&output).into());
                }
            };
        Ok(ProvedCommit { commit, extra_files })
    }

    /// A hook has rewritten files. Tests that it reformatted must be red in their new form, and
    /// the trailers must name that form.
    fn follow_hooks(&mut self, attempt: &Attempt, commit: &CommitId) -> Gated<ProvedCommit> {
        if let RedClaim::Tests { commit: tests, files } = self.claim(attempt)? {
            let mut rewritten = self.workspace.paths(&self.workspace.latest, commit)?;
            rewritten.retain(|path| files.whole.iter().any(|file| file.path == *path));
            if !rewritten.is_empty() {
                self.workspace.state.tests =
                    Some(self.workspace.compose(&tests, commit, &rewritten)?);
                self.prove_red(attempt)?;
            }
        }
        self.workspace.save()?;
        self.commit(attempt)
    }

    /// Fills in what a verifier must know of the proved commit, and returns what checks it out.
    pub fn hand_over(&self, job: &mut CheckJob) -> Result<Checkouts<'_>> {
        let proved = required(self.proved.clone(), "a proved commit")?;
        job.changed = self.workspace.paths(self.base, &proved.commit)?;
        job.is_reviewed = true;
        job.base = Some(self.base.clone());
        job.commit = Some(proved.commit.clone());
        job.work.extra_files = proved.extra_files;
        (job.held_out, job.survivors) =
            (self.workspace.state.held_out.paths(), self.survivors.clone());
        let whole = self.executor.veil(&proved.commit, self.workspace.state.held_out.hidden())?;
        Ok(Checkouts { executor: &self.executor, shown: proved.commit, whole })
    }

    /// Ends an attempt.
    pub fn take_evidence(&mut self) -> Evidence {
        self.executor.end_attempt();
        self.proved = None;
        std::mem::take(&mut self.evidence)
    }
}

/// When a person changes this part of the card, the tests are written again.
fn asked_of_tests(card: &Card) -> String {
    let asked =
        [json!(card.deliverable), json!(card.test_first), json!(card.test), json!(card.drops)];
    Value::from_iter(asked.into_iter().chain(card.cwd.as_deref().map(Value::from))).to_string()
}
