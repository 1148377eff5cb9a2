//! The commit that the gates judge, the runs and probes that they share, and what they saw of it.

use std::rc::Rc;

use deepwork_proof::file_kind::{FileKind, is_build};
use deepwork_proof::gates::{Finding, Remedy, TestFiles};
use deepwork_proof::packages::Project;
use deepwork_proof::paths::{file_name, parent};
use deepwork_proof::test_versions::canary;
use deepwork_proof::{Change, Command, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::host::git::{Repository, Source};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{GateReport, SuiteReport};
use deepwork_sdk::options::Options;
use deepwork_sdk::plan::{Card, Package, Purpose, plain_folder};

use crate::executor::Executor;
use crate::git;

/// How many test files get a run of their own.
pub const SINGLE_CANARIES: usize = 12;

/// When gates are decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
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

impl Stage {
    /// For a fault in the files of the phase that has just ended.
    pub(super) fn remedy(self) -> Remedy {
        if self == Self::Tests { Remedy::RewriteTests } else { Remedy::Retry }
    }
}

/// What a commit says was red before it.
pub enum RedClaim {
    /// As for a chore, a correction or a merge.
    Nothing,
    /// The tests at `commit`, which is the base plus the changes of the `tests` phase.
    Tests { commit: CommitId, files: TestFiles },
    /// These failures of the base.
    Fixes(Vec<String>),
}

/// A commit to judge against its base.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub executor: &'a Executor<'a>,
    pub repository: &'a Repository,
    /// The base's packages, and the commit's.
    pub before: Rc<Project<'static>>,
    pub after: Rc<Project<'static>>,
    pub stage: Stage,
    pub base: &'a CommitId,
    pub commit: &'a CommitId,
    /// The commit with its held-out tests. While those are hidden, `commit` has only stand-ins.
    pub whole: &'a CommitId,
    pub held_out: &'a [String],
    pub options: Rc<Options>,
    /// From the base to the commit.
    pub changes: Vec<Change>,
    pub card: &'a Card,
    pub claim: &'a RedClaim,
    pub declared: &'a [ExtraFile],
    /// An earlier commit whose tests must not have been weakened either.
    pub origin: Option<&'a CommitId>,
    /// Whether the commit is to mend a base on which the commands cannot run.
    pub mends: bool,
    /// Failures of the suite that a later commit answers for.
    pub left_to_fixes: &'a [String],
}

impl<'a> Candidate<'a> {
    pub fn new(
        executor: &'a Executor<'a>,
        stage: Stage,
        base: &'a CommitId,
        commit: &'a CommitId,
        card: &'a Card,
    ) -> Result<Self> {
        Ok(Self {
            executor,
            repository: executor.repository,
            before: executor.project(base)?,
            after: executor.project(commit)?,
            stage,
            base,
            commit,
            whole: commit,
            held_out: &[],
            options: Rc::default(),
            changes: executor.changes(base, commit)?,
            card,
            claim: &RedClaim::Nothing,
            declared: &[],
            origin: None,
            mends: false,
            left_to_fixes: &[],
        })
    }

    /// The same work with its held-out tests.
    pub(super) fn with_held_out(&self) -> Result<Self> {
        if !self.hides_tests() {
            return Ok(self.clone());
        }
        let (after, changes) =
            (self.executor.project(self.whole)?, self.between(self.base, self.whole)?);
        Ok(Self { commit: self.whole, after, changes, ..self.clone() })
    }

    /// Whether the code's author must not learn what a run of `whole` prints.
    pub(super) fn hides_tests(&self) -> bool {
        self.whole != self.commit
    }

    /// The card, where a package's folder under `Drops:` stands for that package alone.
    pub(super) fn anchored_card(&self) -> Card {
        let anchor = |entry: &String| {
            let folder = plain_folder(entry);
            let is_package =
                !folder.is_empty() && self.before.packages.iter().any(|it| it.folder == folder);
            if is_package { format!("./{folder}/") } else { entry.clone() }
        };
        Card { drops: self.card.drops.iter().map(anchor).collect(), ..self.card.clone() }
    }

    /// The card's command. It is empty if it is the suite of a package that the commit removes.
    pub(super) fn test(&self) -> Command {
        Some(Command::of_card(self.card)).filter(|it| self.is_left(it)).unwrap_or_default()
    }

    /// The suites of the base's packages, and of those that the commit gives one.
    pub fn all_suites(&self) -> Vec<Command> {
        let has_one = |new: &&Package| {
            self.before.packages.iter().any(|old| old.is_same(new) && old.suite.is_some())
        };
        let new = self.after.packages.iter().filter(|package| !has_one(package));
        let packages = self.before.packages.iter().chain(new);
        packages.filter_map(|package| Command::of_package(package, Purpose::Suite)).collect()
    }

    /// Whether the changes can alter what one of the project's commands shows.
    pub(super) fn affect(&self, changes: &[Change], command: &Command) -> bool {
        let paths: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
        self.before.is_affected(command, &paths)
    }

    /// The suites that the commit can affect, but for those of packages that it removes.
    pub(super) fn suites(&self) -> Vec<Command> {
        self.suites_for(&self.changes)
    }

    pub(super) fn suites_for(&self, changes: &[Change]) -> Vec<Command> {
        let mut suites = self.all_suites();
        suites.retain(|suite| self.is_left(suite) && self.affect(changes, suite));
        suites
    }

    /// Whether the commit still has the command's package.
    pub(super) fn is_left(&self, command: &Command) -> bool {
        self.after.has_package_of(command, &self.before)
    }

    /// The suite that is meant to run a test file.
    pub(super) fn suite_of(&self, path: &str) -> Option<Command> {
        self.before.suite_of(path).or_else(|| self.after.suite_of(path))
    }

    pub(super) fn on_base(&self, command: &Command) -> Command {
        on_earlier(&self.before, command, &self.changes)
    }

    pub(super) fn between(&self, from: &CommitId, to: &CommitId) -> Result<Vec<Change>> {
        self.executor.changes(from, to)
    }

    /// The first run of a test command on a commit. Asking again costs none.
    pub(super) fn run(&self, commit: &CommitId, command: &Command) -> Result<Rc<TestRun>> {
        self.executor.run(commit, command, 0)
    }

    /// The `nth` run on the base, where there is anything to run.
    pub(super) fn run_on_base(&self, command: &Command, nth: usize) -> Result<Rc<TestRun>> {
        if command.is_empty() {
            Ok(Rc::default())
        } else {
            self.executor.run(self.base, command, nth)
        }
    }

    pub(super) fn kind(&self, path: &str) -> FileKind {
        let mut commands = self.all_suites().into_iter().chain([self.test()]);
        let is_script = commands.any(|command| command.script().as_deref() == Some(path));
        if is_script { FileKind::TestCases } else { FileKind::of(path) }
    }

    /// The changes that can decide which tests run: to a build file, or a script that one calls.
    pub(super) fn steering<'c>(&self, changes: &'c [Change]) -> Vec<&'c Change> {
        let is_script = |change: &Change| {
            change.path.ends_with(".sh")
                && change.old.is_some()
                && !FileKind::of(&change.path).is_test()
        };
        let (suites, files) = (self.all_suites(), &self.before.files);
        let mut callers: String = suites.iter().map(|suite| suite.words.join(" ")).collect();
        if changes.iter().any(is_script) {
            let is_near = |path: &str| {
                parent(path).is_empty() || suites.iter().any(|it| it.folder == parent(path))
            };
            for path in files.paths().iter().filter(|path| is_near(path) && is_build(path)) {
                callers += &String::from_utf8_lossy(&files.bytes(path).unwrap_or_default());
            }
        }
        let steers = |it: &&Change| {
            is_build(&it.path) || (is_script(it) && callers.contains(file_name(&it.path)))
        };
        changes.iter().filter(steers).collect()
    }

    /// A probe: `parent`, with the changed files as the commit `from` has them.
    pub(super) fn with_files_of(
        &self,
        parent: &CommitId,
        from: &CommitId,
        changes: &[&Change],
    ) -> Result<CommitId> {
        self.probe(parent, &git::taken_from(from, changes.iter().map(|change| &change.path)))
    }

    /// A commit that exists only to be run: `parent` with these files.
    pub(super) fn probe(&self, parent: &CommitId, files: &[(String, Source)]) -> Result<CommitId> {
        self.repository.compose(parent, files, "Probe the tests").map(CommitId)
    }

    /// Whether there are such test files, and the command passes although each fails if run.
    pub(super) fn passes_in_spite(
        &self,
        commit: &CommitId,
        paths: &[String],
        command: &Command,
    ) -> Result<bool> {
        let mut files = Vec::new();
        for path in paths {
            if let Some(bytes) = self.repository.blob(commit, path)? {
                let text = canary(path, &String::from_utf8_lossy(&bytes));
                files.push((path.clone(), Source::Content(text.into_bytes())));
            }
        }
        Ok(!paths.is_empty() && self.run(&self.probe(commit, &files)?, command)?.succeeded())
    }
}

/// What the gates saw, up to the first that does not pass.
#[derive(Default)]
pub struct GateResults {
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    pub flaky: Vec<String>,
    /// The commands that run the held-out tests.
    pub held_out_commands: Vec<Command>,
    /// The mutants that no test noticed.
    pub survivors: Vec<String>,
    /// Those of the declared files that the commit relies on.
    pub extra_files: Vec<ExtraFile>,
    /// Once the suite has passed.
    pub suite: Option<SuiteReport>,
}

impl GateResults {
    /// The finding that stops the work.
    pub fn stop(&self) -> Option<&Finding> {
        self.findings.last().filter(|finding| !finding.result.passes())
    }

    pub fn reports(&self) -> Vec<GateReport> {
        let mut reports = Vec::new();
        self.findings.iter().for_each(|finding| finding.report().enter(&mut reports));
        reports
    }

    pub(super) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }
}

/// The command for an `earlier` commit, which lacks the files that `changes` add.
/// Empty if nothing is left to run.
pub fn on_earlier(earlier: &Project, command: &Command, changes: &[Change]) -> Command {
    let new = changes.iter().filter(|change| change.old.is_none());
    let new: Vec<&str> = new.map(|change| change.path.as_str()).collect();
    // Where there is no package yet, a tool would run the tests of the one around it.
    let folder = earlier.files.folder(&command.folder);
    let starts_package =
        |path: &&str| parent(path) == folder.path && FileKind::of(path) == FileKind::Manifest;
    let is_new = !folder.path.is_empty()
        && new.iter().any(starts_package)
        && folder.paths().all(|path| FileKind::of(path) == FileKind::Code);
    if folder.exists() && !is_new { command.on_base(&new) } else { Command::default() }
}
