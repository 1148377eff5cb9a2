//! The effects of a ticket that ends in a commit.

use deepwork_proof::excerpt::{around_failure, list};
use deepwork_proof::gates::{Finding, TestFiles};
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::documents::{ExtraFile, Work};
use deepwork_sdk::host::git::Committed;
use deepwork_sdk::host::log;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{CheckJob, Gate};
use deepwork_sdk::options::Isolation;
use deepwork_sdk::plan::{Card, Kind};
use serde_json::json;

use super::{Handles, record_gate};
use crate::attempts::{Attempt, Gated, Phase, Proved, Seen, Shape};
use crate::bench::Bench;
use crate::changes::changes;
use crate::gates::{Claim, Occasion, Record, Trial};
use crate::given;
use crate::workspace::{Neighbours, Workspace};

pub struct Dev<'a> {
    handles: &'a Handles<'a>,
    bench: Bench<'a>,
    base: &'a str,
    workspace: Workspace<'a>,
    /// The Red gate's finding, while the tests stay as it saw them.
    red: Option<Finding>,
    /// The commit that passed its gates.
    proved: Option<Proved>,
    seen: Seen,
}

impl<'a> Dev<'a> {
    pub fn open(handles: &'a Handles<'a>, card: &Card) -> Result<Self> {
        let job = handles.job;
        let repository = given(handles.repository.as_ref(), "a repository")?;
        let scope = given(handles.scope.as_ref(), "a state scope")?;
        let base = given(job.base.as_deref(), "a base")?;
        let neighbours = (job.options.isolation == Isolation::Shared).then(|| Neighbours {
            own_files: card.files.clone(),
            their_files: &job.others_files,
            found: Vec::new(),
        });
        repository.name_files(&handles.worktree, &card.files)?;
        let workspace = Workspace::open(repository, &handles.worktree, scope, base, neighbours)?;
        let bench = Bench::new(repository, &job.commands, None);
        Ok(Self { handles, bench, base, workspace, red: None, proved: None, seen: Seen::default() })
    }

    pub fn has_tests(&self, card: &Card) -> bool {
        self.workspace.memory.red_for == Some(asked_of_tests(card))
    }

    /// Readies the worktree for a phase, and returns what its agent should know of it.
    pub fn before(&mut self, phase: Phase, attempt: &Attempt) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        self.bench.repository.name_files(&self.handles.worktree, &attempt.card.files)?;
        if let Some(neighbours) = &mut self.workspace.neighbours {
            neighbours.own_files.clone_from(&attempt.card.files);
            notes.push("Other tickets are at work in it too. Leave their files alone.".into());
        }
        if writes_red(phase, attempt) {
            self.red = None;
        }
        let put_back = self.workspace.put_back()?;
        if !put_back.is_empty() {
            notes.push(format!(
                "The rejected changes to these files were undone: {}",
                list(put_back)
            ));
        }
        if writes_red(phase, attempt) {
            self.workspace.begin_tests()?;
        }
        // The run's own set-up has prepared a shared worktree.
        if self.workspace.neighbours.is_none()
            && let Some(run) = self.bench.prepare(&self.handles.worktree, &self.workspace.latest)?
        {
            notes.push(format!(
                "{}\n{}",
                run.fault.unwrap_or_default(),
                around_failure(&run.output)
            ));
        }
        if let Some(branch) = &self.handles.job.earlier_work {
            notes.push(format!("Earlier work on this ticket conflicted with what has landed since. Read it with `git show {branch}`."));
        }
        if let Some(red) = self.red.as_ref().filter(|_| phase == Phase::Code) {
            notes.push(format!("This {}", red.text()));
        }
        Ok(notes)
    }

    /// Keeps the agent's files. Returns why git would not store some, if so.
    pub fn after(
        &mut self,
        phase: Phase,
        attempt: &Attempt,
        work: Option<&Work>,
    ) -> Result<Vec<String>> {
        let declared = &mut self.workspace.memory.extra_files;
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
        self.workspace.refused()
    }

    pub fn prove_red(&mut self, attempt: &Attempt) -> Gated<()> {
        log::progress("red");
        self.workspace.memory.red_for = None;
        let tests = self.workspace.memory.tests.clone().unwrap_or_else(|| self.base.into());
        self.red = self.decide(attempt, Occasion::Tests, &tests)?.findings.pop();
        self.workspace.memory.red_for = Some(asked_of_tests(&attempt.card));
        Ok(self.workspace.remember()?)
    }

    pub fn prove_commit(&mut self, attempt: &Attempt) -> Gated<Proved> {
        log::progress("green");
        self.name_left_out()?;
        let mut proved = self.commit(attempt)?;
        if self.bench.repository.tree(&proved.commit)?
            != self.bench.repository.tree(&self.workspace.latest)?
        {
            proved = self.follow_hooks(attempt, &proved.commit)?;
        }
        if self.workspace.neighbours.is_none() {
            self.bench.repository.keep(&self.handles.worktree, &proved.commit)?;
        }
        if self.bench.repository.has_hooks()? {
            self.passed(attempt, &Finding::held(Gate::Hook, "the commit hooks took the work"));
        }
        let record = self.decide(attempt, Occasion::Ticket, &proved.commit)?;
        self.record_change(attempt, &proved.commit);
        for note in record.notes {
            self.note(note)?;
        }
        self.seen.flaky = record.flaky;
        self.proved = Some(proved.clone());
        Ok(proved)
    }

    /// Takes `commit` through the occasion's gates, and keeps what those that pass it saw.
    fn decide(&mut self, attempt: &Attempt, occasion: Occasion, commit: &str) -> Gated<Record> {
        let job = self.handles.job;
        let mut record = Trial {
            claim: &self.claim(attempt)?,
            declared: &self.workspace.memory.extra_files,
            origin: job.origin.as_deref(),
            mends: job.mends,
            ..Trial::new(&self.bench, self.base, commit, &attempt.card)
        }
        .decide(occasion)?;
        let stop = record.findings.pop_if(|finding| !finding.result.passes());
        // The other findings before the commit are of a part of the work.
        let is_final =
            |finding: &&Finding| occasion == Occasion::Ticket || finding.gate == Gate::Red;
        record.findings.iter().filter(is_final).for_each(|finding| self.passed(attempt, finding));
        stop.map_or(Ok(record), |finding| Err(finding.into()))
    }

    fn claim(&self, attempt: &Attempt) -> Result<Claim> {
        Ok(match (&attempt.shape, &self.handles.job.fixes) {
            (Shape::Fix, Some(failures)) => Claim::Fixes(failures.clone()),
            (Shape::Dev(Kind::Feature), _) => {
                let commit = self.workspace.memory.tests.as_deref().unwrap_or(self.base);
                Claim::Tests { commit: commit.into(), files: self.test_files(attempt, commit)? }
            }
            _ => Claim::Nothing,
        })
    }

    fn test_files(&self, attempt: &Attempt, commit: &str) -> Result<TestFiles> {
        Ok(TestFiles::new(&changes(self.bench.repository, self.base, commit)?, &attempt.card))
    }

    fn name_left_out(&mut self) -> Result<()> {
        let paths = self.bench.repository.left_out(&self.handles.worktree)?;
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
        self.seen.notes.push(note);
        Ok(())
    }

    /// Scope and Frozen come first, so that no hook runs on work that they refuse.
    fn commit(&mut self, attempt: &Attempt) -> Gated<Proved> {
        let latest = self.workspace.latest.clone();
        let extra_files = self.decide(attempt, Occasion::Draft, &latest)?.extra_files;
        let message = self.message(attempt, &extra_files)?;
        let paths = self.workspace.paths(self.base, &latest)?;
        match self.bench.repository.commit(&self.handles.worktree, self.base, &paths, &message)? {
            Committed::Made(commit) => Ok(Proved { commit: CommitId(commit), extra_files }),
            Committed::Rejected(output) => {
                Err(Finding::breached(Gate::Hook, "a commit hook refused the work")
                    .showing(&output)
                    .into())
            }
        }
    }

    /// A hook has rewritten files. Tests that it reformatted must be red in their new form, and
    /// the trailers must name that form.
    fn follow_hooks(&mut self, attempt: &Attempt, commit: &str) -> Gated<Proved> {
        if let Claim::Tests { commit: tests, files } = self.claim(attempt)? {
            let mut rewritten = self.workspace.paths(&self.workspace.latest, commit)?;
            rewritten.retain(|path| files.whole.iter().any(|file| file.path == *path));
            if !rewritten.is_empty() {
                self.workspace.memory.tests =
                    Some(self.workspace.compose(&tests, commit, rewritten)?);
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
            ticket: fields.key(),
            run: fields.parent().unwrap_or_default(),
            base: self.base.into(),
            card: card.clone(),
            setup: self.bench.setup.iter().collect(),
            extra_files: extra_files.to_vec(),
            ..Trailers::default()
        };
        // A commit claims only what was checked.
        if !job.options.verify {
            trailers.card.verify.clear();
        }
        match self.claim(attempt)? {
            Claim::Tests { files, .. } => trailers.record_tests(&files),
            Claim::Fixes(failures) => trailers.fixes = failures,
            Claim::Nothing if card.kind == Kind::Correction => {
                trailers.record_tests(&self.test_files(attempt, &self.workspace.latest)?);
            }
            Claim::Nothing => {}
        }
        Ok(trailers.message(if card.commit.trim().is_empty() { &card.title } else { &card.commit }))
    }

    /// Fills in what a verifier must know of the proved commit, and returns what checks it out.
    pub fn hand_over(&self, job: &mut CheckJob) -> Result<&Bench<'a>> {
        let proved = given(self.proved.clone(), "a proved commit")?;
        job.changed = self.workspace.paths(self.base, &proved.commit)?;
        job.base = Some(CommitId(self.base.into()));
        job.commit = Some(proved.commit);
        job.work.extra_files = proved.extra_files;
        Ok(&self.bench)
    }

    /// Ends an attempt.
    pub fn take_seen(&mut self) -> Seen {
        self.bench.forget_faults();
        self.proved = None;
        std::mem::take(&mut self.seen)
    }

    /// Has the next phase start without the changes to `files`.
    pub fn refuse(&mut self, files: &[String]) -> Result<()> {
        self.workspace.memory.put_back = files.to_vec();
        self.workspace.remember()
    }

    pub fn park(&mut self) -> Result<Option<CommitId>> {
        Ok(self.workspace.park()?.map(CommitId))
    }

    fn passed(&mut self, attempt: &Attempt, finding: &Finding) {
        let report = finding.report();
        if !self.seen.gates.contains(&report) {
            record_gate(self.handles.job, attempt, finding);
            report.enter(&mut self.seen.gates);
        }
    }

    fn record_change(&self, attempt: &Attempt, commit: &str) {
        let (base, round) = (self.base, self.handles.job.round);
        let data =
            json!({ "base": base, "commit": commit, "round": round, "attempt": attempt.number });
        log::evidence("change", &data.to_string());
    }
}

fn writes_red(phase: Phase, attempt: &Attempt) -> bool {
    phase == Phase::Tests && attempt.shape == Shape::Dev(Kind::Feature)
}

/// When a person changes this part of the card, the tests are written again.
fn asked_of_tests(card: &Card) -> String {
    json!([card.deliverable, card.test_first, card.test, card.drops]).to_string()
}
