//! The effects of a ticket that ends in a commit.

use deepwork_proof::Command;
use deepwork_proof::excerpt::{around_failure, list};
use deepwork_proof::gates::{Finding, TestFiles};
use deepwork_proof::packages::command_in;
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::documents::{ExtraFile, Work};
use deepwork_sdk::host::git::{Committed, Repository};
use deepwork_sdk::host::log;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{CheckJob, Gate, TicketJob};
use deepwork_sdk::plan::{Card, Kind, Purpose};
use serde_json::{Value, json};

use super::handles::Handles;
use super::workspace::Workspace;
use crate::attempts::{Attempt, Evidence, Gated, Phase, ProvedCommit, TicketType};
use crate::error::required;
use crate::executor::{Executor, Site};
use crate::gates::{self, Candidate, GateResults, RedClaim, Stage};
use crate::git::changes;

pub struct DevTicket<'a> {
    handles: &'a Handles<'a>,
    repository: &'a Repository,
    executor: Executor<'a>,
    base: &'a CommitId,
    pub workspace: Workspace<'a>,
    /// The Red gate's finding, while the tests stay as it saw them.
    red: Option<Finding>,
    /// The commit that passed its gates.
    proved: Option<ProvedCommit>,
    evidence: Evidence,
}

impl<'a> DevTicket<'a> {
    pub fn open(handles: &'a Handles<'a>, card: &Card) -> Result<Self> {
        let workspace = Workspace::open(handles, &card.files)?;
        let Workspace { repository, base, .. } = workspace;
        let executor = Executor::new(repository, &handles.job.commands);
        let (red, proved, evidence) = Default::default();
        Ok(Self { handles, repository, executor, base, workspace, red, proved, evidence })
    }

    pub fn has_tests(&self, card: &Card) -> bool {
        self.workspace.state.red_for == Some(asked_of_tests(card))
    }

    /// Readies the worktree for a phase, and returns what its agent should know of it.
    pub fn before(&mut self, phase: Phase, attempt: &Attempt) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        self.repository.name_files(&self.handles.worktree, &attempt.card.files)?;
        if let Some(neighbours) = &mut self.workspace.neighbours {
            neighbours.own_files.clone_from(&attempt.card.files);
            notes.push("Other tickets are at work in it too. Leave their files alone.".into());
        }
        if let Some(folder) = &attempt.card.cwd {
            notes.push(format!(
                "The ticket's commands run in `{folder}`. Its `Files:` are from the top."
            ));
        }
        if writes_red(phase, attempt) {
            self.red = None;
        }
        let put_back = self.workspace.put_back()?;
        if !put_back.is_empty() {
            let files = list(put_back);
            notes.push(format!("The rejected changes to these files were undone: {files}"));
        }
        if writes_red(phase, attempt) {
            self.workspace.begin_tests()?;
        }
        // The run's own set-up has prepared a shared worktree.
        if self.workspace.neighbours.is_none()
            && let Some(run) = self.executor.prepare(
                &self.handles.worktree,
                &self.workspace.latest,
                &Command::of_card(&attempt.card),
            )?
        {
            let fault = run.fault.unwrap_or_default();
            notes.push(format!("{fault}\n{}", around_failure(&run.output)));
        }
        let project = self.executor.project(&self.workspace.latest)?;
        let site = Site::new(&self.handles.worktree, &project.files);
        notes.extend(site.advice(&attempt.card.folder()));
        if let Some(branch) = &self.handles.job.earlier_work {
            notes.push(format!(
                "Earlier work on this ticket conflicted with what has landed since. Read it with \
                 `git show {branch}`."
            ));
        }
        if let Some(red) = self.red.as_ref().filter(|_| phase == Phase::Code) {
            notes.push(format!("This {}", red.text()));
        }
        Ok(notes)
    }

    /// Keeps the agent's files.
    pub fn after(&mut self, phase: Phase, attempt: &Attempt, work: Option<&Work>) -> Result<()> {
        let declared = &mut self.workspace.state.extra_files;
        for extra in work.iter().flat_map(|work| &work.extra_files) {
            declared.retain(|known| known.path != extra.path);
            declared.push(extra.clone());
        }
        if writes_red(phase, attempt) {
            self.workspace.end_tests()?
        } else {
            self.workspace.save()?
        }
        self.record_change(attempt, &self.workspace.latest);
        Ok(())
    }

    pub fn prove_red(&mut self, attempt: &Attempt) -> Gated<()> {
        log::progress("red");
        self.workspace.state.red_for = None;
        let tests = self.workspace.tests().clone();
        self.red = self.decide(attempt, Stage::Tests, &tests)?.findings.pop();
        self.workspace.state.red_for = Some(asked_of_tests(&attempt.card));
        Ok(self.workspace.store_state()?)
    }

    pub fn prove_commit(&mut self, attempt: &Attempt) -> Gated<ProvedCommit> {
        log::progress("green");
        self.name_left_out()?;
        let mut proved = self.commit(attempt)?;
        if self.repository.tree(&proved.commit)? != self.repository.tree(&self.workspace.latest)? {
            proved = self.follow_hooks(attempt, &proved.commit)?;
        }
        if self.workspace.neighbours.is_none() {
            self.repository.keep(&self.handles.worktree, &proved.commit)?;
        }
        if self.repository.has_hooks()? {
            self.passed(attempt, &Finding::held(Gate::Hook, "the commit hooks took the work"));
        }
        let results = self.decide(attempt, Stage::Ticket, &proved.commit)?;
        self.record_change(attempt, &proved.commit);
        for note in results.notes {
            self.note(note)?;
        }
        self.evidence.flaky = results.flaky;
        self.proved = Some(proved.clone());
        Ok(proved)
    }

    /// Takes `commit` through the stage's gates, and keeps what those that pass it saw.
    fn decide(&mut self, attempt: &Attempt, stage: Stage, commit: &CommitId) -> Gated<GateResults> {
        let job = self.handles.job;
        let mut results = gates::decide(Candidate {
            claim: &self.claim(attempt)?,
            declared: &self.workspace.state.extra_files,
            origin: job.origin.as_ref(),
            mends: job.mends,
            ..Candidate::new(&self.executor, stage, self.base, commit, &attempt.card)?
        })?;
        let stop = results.findings.pop_if(|finding| !finding.result.passes());
        // The other findings before the commit are of a part of the work.
        let is_final = |finding: &&Finding| stage == Stage::Ticket || finding.gate == Gate::Red;
        results.findings.iter().filter(is_final).for_each(|finding| self.passed(attempt, finding));
        stop.map_or(Ok(results), |finding| Err(finding.into()))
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
        Ok(TestFiles::new(&changes(self.repository, self.base, commit)?, &attempt.card))
    }

    fn name_left_out(&mut self) -> Result<()> {
        let paths = self.repository.left_out(&self.handles.worktree)?;
        if paths.is_empty() {
            return Ok(());
        }
        self.note(format!(
            "Left out of the commit, as litter or because git ignores them: {}. To keep litter, \
             name it under `Files:`.",
            list(paths)
        ))
    }

    /// Tells the report and the ticket.
    fn note(&mut self, note: String) -> Result<()> {
        self.handles.ticket.comment(&note)?;
        self.evidence.notes.push(note);
        Ok(())
    }

    /// Scope and Frozen come first, so that no hook runs on work that they refuse.
    fn commit(&mut self, attempt: &Attempt) -> Gated<ProvedCommit> {
        let latest = self.workspace.latest.clone();
        let extra_files = self.decide(attempt, Stage::Draft, &latest)?.extra_files;
        let message = self.message(attempt, &extra_files)?;
        let paths = self.workspace.paths(self.base, &latest)?;
        match self.repository.commit(&self.handles.worktree, self.base, &paths, &message)? {
            Committed::Made(commit) => Ok(ProvedCommit { commit: CommitId(commit), extra_files }),
            Committed::Rejected(output) => {
                let finding = Finding::breached(Gate::Hook, "a commit hook refused the work");
                Err(finding.showing(&output).into())
            }
        }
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

    fn message(&self, attempt: &Attempt, extra_files: &[ExtraFile]) -> Result<String> {
        let (job, card) = (self.handles.job, &attempt.card);
        let fields = self.handles.ticket.read()?;
        let mut trailers = Trailers {
            ticket: Some(fields.key().parse()?),
            run: fields.parent().map(|key| key.parse()).transpose()?,
            base: self.base.clone(),
            card: card.clone(),
            setup: command_in(&job.commands.all(), &card.folder(), Purpose::Setup),
            extra_files: extra_files.to_vec(),
            ..Trailers::default()
        };
        // A commit claims only what was checked.
        if !job.options.verify {
            trailers.card.verify.clear();
        }
        match self.claim(attempt)? {
            RedClaim::Tests { files, .. } => trailers.record_tests(&files),
            RedClaim::Fixes(failures) => trailers.fixes = failures,
            RedClaim::Nothing if card.kind == Kind::Correction => {
                trailers.record_tests(&self.test_files(attempt, &self.workspace.latest)?);
            }
            RedClaim::Nothing => {}
        }
        Ok(trailers.message(if card.commit.trim().is_empty() { &card.title } else { &card.commit }))
    }

    /// Fills in what a verifier must know of the proved commit, and returns what checks it out.
    pub fn hand_over(&self, job: &mut CheckJob) -> Result<&Executor<'a>> {
        let proved = required(self.proved.clone(), "a proved commit")?;
        job.changed = self.workspace.paths(self.base, &proved.commit)?;
        job.base = Some(self.base.clone());
        job.commit = Some(proved.commit);
        job.work.extra_files = proved.extra_files;
        Ok(&self.executor)
    }

    /// Ends an attempt.
    pub fn take_evidence(&mut self) -> Evidence {
        self.executor.forget_faults();
        self.proved = None;
        std::mem::take(&mut self.evidence)
    }

    fn passed(&mut self, attempt: &Attempt, finding: &Finding) {
        let report = finding.report();
        if !self.evidence.gates.contains(&report) {
            record_gate(self.handles.job, attempt, finding);
            report.enter(&mut self.evidence.gates);
        }
    }

    fn record_change(&self, attempt: &Attempt, commit: &CommitId) {
        let (base, round) = (self.base, self.handles.job.round);
        let data =
            json!({ "base": base, "commit": commit, "round": round, "attempt": attempt.number });
        log::evidence("change", &data.to_string());
    }
}

fn writes_red(phase: Phase, attempt: &Attempt) -> bool {
    phase == Phase::Tests && attempt.ticket_type == TicketType::Feature
}

/// When a person changes this part of the card, the tests are written again.
fn asked_of_tests(card: &Card) -> String {
    let asked =
        [json!(card.deliverable), json!(card.test_first), json!(card.test), json!(card.drops)];
    Value::from_iter(asked.into_iter().chain(card.cwd.as_deref().map(Value::from))).to_string()
}

/// Keeps what a gate saw.
pub fn record_gate(job: &TicketJob, attempt: &Attempt, finding: &Finding) {
    let data = json!({
        "gate": finding.gate, "round": job.round, "attempt": attempt.number,
        "result": finding.result, "passed": finding.result.passes(),
        "summary": finding.summary, "output": finding.output, "files": finding.files,
    });
    log::evidence("gate", &data.to_string());
}
