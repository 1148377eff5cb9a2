//! The effects of a ticket that ends in a commit.

use deepwork_proof::excerpt::{around_failure, list};
use deepwork_proof::gates::{self, Breach, Remedy, TestFiles};
use deepwork_proof::trailers::Trailers;
use deepwork_sdk::Result;
use deepwork_sdk::documents::{ExtraFile, Work};
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Committed;
use deepwork_sdk::host::log;
use deepwork_sdk::jobs::{CheckJob, Gate};
use deepwork_sdk::options::Isolation;
use deepwork_sdk::plan::{Card, Kind};
use serde_json::json;

use super::{Handles, record_gate};
use crate::attempts::{Attempt, Gated, Phase, Proved, Shape};
use crate::bench::Bench;
use crate::given;
use crate::prover::{Green, Prover, RedTests};
use crate::workspace::{Neighbours, Workspace};

pub struct Dev<'a> {
    handles: &'a Handles<'a>,
    pub bench: Bench<'a>,
    base: &'a str,
    workspace: Workspace<'a>,
    tests: Option<RedTests>,
    /// The commit that passed its gates, and its checkout, until `check` takes them.
    proved: Option<(Proved, Worktree)>,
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
        let workspace = Workspace::open(repository, &handles.worktree, scope, base, neighbours)?;
        let bench = Bench { repository, setup: job.commands.setup.as_deref().unwrap_or_default() };
        Ok(Self { handles, bench, base, workspace, tests: None, proved: None })
    }

    fn prover<'c>(&self, card: &'c Card) -> Prover<'c>
    where
        'a: 'c,
    {
        Prover { bench: self.bench, base: self.base, card }
    }

    pub fn has_tests(&self, card: &Card) -> bool {
        self.workspace.memory.red_for == Some(asked_of_tests(card))
    }

    /// Readies the worktree for a phase, and returns what its agent should know of it.
    pub fn before(&mut self, phase: Phase, attempt: &Attempt) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if let Some(neighbours) = &mut self.workspace.neighbours {
            neighbours.own_files.clone_from(&attempt.card.files);
            notes.push("Other tickets are at work in it too. Leave their files alone.".into());
        }
        if writes_red(phase, attempt) {
            self.tests = None;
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
        if let Some(tests) = &self.tests {
            notes.push(format!(
                "This {}\n{}",
                tests.red.summary(),
                around_failure(&tests.red.run.output)
            ));
        }
        Ok(notes)
    }

    pub fn after(&mut self, phase: Phase, attempt: &Attempt, work: Option<&Work>) -> Result<()> {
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
        Ok(())
    }

    pub fn prove_red(&mut self, attempt: &Attempt) -> Gated<()> {
        if self.tests.is_some() && self.has_tests(&attempt.card) {
            return Ok(());
        }
        log::progress("red");
        self.workspace.memory.red_for = None;
        let prover = self.prover(&attempt.card);
        let tests = match &self.handles.job.fixes {
            Some(failures) => prover.red_of_fix(failures)?,
            None => {
                let commit = self.workspace.memory.tests.as_deref().unwrap_or(self.base);
                let changes = prover.changes(commit)?;
                gates::scope(&changes, &attempt.card, &self.workspace.memory.extra_files)
                    .map_err(|breach| breach.needing(Remedy::RewriteTests))?;
                prover.red(commit, &changes, TestFiles::new(&changes, &attempt.card))?
            }
        };
        self.passed(
            attempt,
            Breach::new(Gate::Red, tests.red.summary()).showing(&tests.red.run.output),
        );
        self.tests = Some(tests);
        self.workspace.memory.red_for = Some(asked_of_tests(&attempt.card));
        Ok(self.workspace.remember()?)
    }

    pub fn prove_commit(&mut self, attempt: &Attempt) -> Gated<Proved> {
        log::progress("green");
        if attempt.card.kind != Kind::Feature {
            self.tests = None;
        }
        let mut proved = self.commit(attempt)?;
        if self.bench.repository.tree(&proved.commit)?
            != self.bench.repository.tree(&self.workspace.latest)?
        {
            proved = self.follow_hooks(attempt, &proved.commit)?;
        }
        if self.workspace.neighbours.is_none() {
            self.bench.repository.keep(&self.handles.worktree, &proved.commit)?;
        }
        let Green { run, checkout } =
            self.prover(&attempt.card).green(&proved.commit, self.tests.as_ref())?;

        let files = self.workspace.paths(self.base, &proved.commit)?;
        self.passed(
            attempt,
            Breach::new(Gate::Scope, "only the card's files and declared ones changed")
                .blaming(files),
        );
        if let Some(tests) = &self.tests {
            let finding = Breach::new(Gate::Frozen, "the tests are as they were written");
            self.passed(attempt, finding.blaming(tests.paths().cloned().collect()));
        }
        self.passed(attempt, Breach::new(Gate::Kept, "the tests that ran on the base still run"));
        self.passed(
            attempt,
            Breach::new(Gate::Green, format!("tests passed: {}", run.passes()))
                .showing(&run.output),
        );
        self.record_change(attempt, &proved.commit);
        if let Some(weakness) = gates::weakness(&run) {
            self.handles.ticket.comment(weakness)?;
        }
        self.proved = Some((proved.clone(), checkout));
        Ok(proved)
    }

    /// Scope and Frozen come first, so that no hook runs on work that they refuse.
    fn commit(&self, attempt: &Attempt) -> Gated<Proved> {
        let latest = &self.workspace.latest;
        let extra_files = self.inspect(attempt, latest)?;
        let message = self.message(attempt, &extra_files)?;
        let paths = self.workspace.paths(self.base, latest)?;
        match self.bench.repository.commit(&self.handles.worktree, self.base, &paths, &message)? {
            Committed::Made(commit) => Ok(Proved { commit, extra_files }),
            Committed::Rejected(output) => {
                Err(Breach::new(Gate::Hook, "a commit hook refused the work")
                    .showing(&output)
                    .into())
            }
        }
    }

    fn inspect(&self, attempt: &Attempt, commit: &str) -> Gated<Vec<ExtraFile>> {
        self.prover(&attempt.card).inspect(
            commit,
            self.tests.as_ref(),
            &self.workspace.memory.extra_files,
        )
    }

    /// A hook has rewritten files. Tests that it reformatted must be red in their new form, and
    /// the trailers must name that form.
    fn follow_hooks(&mut self, attempt: &Attempt, commit: &str) -> Gated<Proved> {
        let mut rewritten = self.workspace.paths(&self.workspace.latest, commit)?;
        if let Some(tests) = self
            .tests
            .take_if(|tests| tests.files.whole.iter().any(|file| rewritten.contains(&file.path)))
        {
            rewritten.retain(|path| tests.files.whole.iter().any(|file| file.path == *path));
            self.workspace.memory.tests =
                Some(self.workspace.compose(&tests.commit, commit, rewritten)?);
            self.prove_red(attempt)?;
        }
        self.workspace.save()?;
        let proved = self.commit(attempt)?;
        self.inspect(attempt, &proved.commit)?;
        Ok(proved)
    }

    fn message(&self, attempt: &Attempt, extra_files: &[ExtraFile]) -> Result<String> {
        let (job, card) = (self.handles.job, &attempt.card);
        let fields = self.handles.ticket.read()?;
        let mut trailers = Trailers {
            ticket: fields.key(),
            run: fields.parent().unwrap_or_default(),
            base: self.base.into(),
            card: card.clone(),
            setup: self.bench.setup.to_vec(),
            fixes: job.fixes.clone().unwrap_or_default(),
            extra_files: extra_files.to_vec(),
            ..Trailers::default()
        };
        // A commit claims only what was checked.
        if !job.options.verify {
            trailers.card.verify.clear();
        }
        if let Some(tests) = &self.tests {
            trailers.record_tests(&tests.files);
        } else if card.kind == Kind::Correction {
            trailers.record_tests(&TestFiles::new(
                &self.prover(card).changes(&self.workspace.latest)?,
                card,
            ));
        }
        Ok(trailers.message(if card.commit.trim().is_empty() { &card.title } else { &card.commit }))
    }

    /// Fills in what a verifier must know of the proved commit, and returns its checkout.
    pub fn hand_over(&mut self, job: &mut CheckJob) -> Result<Worktree> {
        let (proved, checkout) = given(self.proved.take(), "a proved commit")?;
        job.changed = self.workspace.paths(self.base, &proved.commit)?;
        job.base = Some(self.base.into());
        job.commit = Some(proved.commit);
        job.work.extra_files = proved.extra_files;
        Ok(checkout)
    }

    /// Has the next phase start without the changes to `files`.
    pub fn refuse(&mut self, files: &[String]) -> Result<()> {
        self.workspace.memory.put_back = files.to_vec();
        self.workspace.remember()
    }

    pub fn park(&mut self) -> Result<Option<String>> {
        self.workspace.park()
    }

    fn passed(&self, attempt: &Attempt, finding: Breach) {
        record_gate(self.handles.job, attempt, true, &finding);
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
