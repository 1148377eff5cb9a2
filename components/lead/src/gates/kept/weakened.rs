//! If a changed test's old form fails on the new code, its new form must fail on the old code.
//! Otherwise it has only stopped looking at what changed.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use deepwork_proof::excerpt::list;
use deepwork_proof::file_kind::FileKind;
use deepwork_proof::gates::{self, Finding, Remedy, family, is_dropped, is_named};
use deepwork_proof::paths::is_same_file;
use deepwork_proof::test_versions::{
    Side, changed_tests, isolate, touches_old_tests, with_tests_of,
};
use deepwork_proof::{Change, Command, Status, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::host::git::Source;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::Gate;

use super::loose;
use crate::error::Gated;
use crate::gates::candidate::on_earlier;
use crate::gates::{Candidate, RedClaim};

/// How many tests get runs of their own when their file does not load with the other code.
const SINGLE_TESTS: usize = 12;

/// Compares the tests of the candidate with those of an `earlier` commit, to which it is `changes`.
/// Returns what to add to the gate's summary.
pub fn decide(
    work: &Candidate,
    earlier: &CommitId,
    changes: &[Change],
    drops: &[String],
) -> Gated<String> {
    let touches = |change: &&Change| touches_old_tests(change, work.kind(&change.path));
    let touching: Vec<_> = changes.iter().filter(touches).collect();
    if touching.is_empty() {
        return Ok(String::new());
    }
    let (own, suites, guesses) = (work.test(), work.suites_for(changes), loose::surviving(work));
    let mut groups: BTreeMap<Command, Vec<&Change>> = BTreeMap::new();
    for change in touching {
        let own_suite = work.suite_of(&change.path).filter(|suite| suites.contains(suite));
        // A helper or a runner's config may serve the tests of several packages.
        let is_shared =
            matches!(work.kind(&change.path), FileKind::Support | FileKind::RunnerConfig);
        let uses = |suite: &&Command| is_shared && work.affect(std::slice::from_ref(change), suite);
        let mut commands: BTreeSet<_> =
            suites.iter().filter(uses).cloned().chain(own_suite).collect();
        commands.extend(commands.is_empty().then(|| own.clone()));
        commands.extend(loose::commands_for(work, &guesses, &change.path, is_shared)?);
        commands.into_iter().for_each(|command| groups.entry(command).or_default().push(change));
    }
    let (project, mut summaries) = (work.executor.project(earlier)?, BTreeSet::new());
    for (suite, touching) in groups {
        let command = if suite == own || runs_all(work, &own, &touching)? { &own } else { &suite };
        let on_earlier = on_earlier(&project, command, changes);
        if !on_earlier.is_empty() {
            summaries.insert(
                Comparison { work, earlier, changes, drops, touching, command, on_earlier }
                    .decide()?,
            );
        }
    }
    // The first says least.
    Ok(summaries.into_iter().find(|summary| !summary.is_empty()).unwrap_or_default())
}

/// Whether the card's command runs all of the changed files, so that no suite has to.
fn runs_all(work: &Candidate, own: &Command, touching: &[&Change]) -> Result<bool> {
    if own.is_empty() || own.selects_tests() {
        return Ok(false);
    }
    let run = work.run(work.commit, own)?;
    let is_run = |change: &&Change| {
        work.kind(&change.path) == FileKind::TestCases
            && run.tests.values().any(|test| is_same_file(&change.path, &test.file))
    };
    Ok(touching.iter().all(is_run))
}

/// The old and new forms of the tests, between the commit and one `earlier`.
struct Comparison<'a> {
    work: &'a Candidate<'a>,
    earlier: &'a CommitId,
    changes: &'a [Change],
    drops: &'a [String],
    /// The changes that can alter an old test.
    touching: Vec<&'a Change>,
    command: &'a Command,
    on_earlier: Command,
}

impl Comparison<'_> {
    fn decide(&self) -> Gated<String> {
        let old = self.run(Side::Old, &self.swap_tests(Side::Old, |_| true)?, 0)?;
        if old.is_clean() && old.ran() > 0 {
            return Ok(", and pass in their old form".into());
        }
        let past = self.work.run(self.earlier, &self.on_earlier)?;
        if past.fault.is_some() && self.work.mends {
            return Ok(String::new());
        }
        if let Some((fault, run)) =
            [&old, &past].iter().find_map(|run| Some((run.fault.as_ref()?, run)))
        {
            let summary = format!("the old form of the tests has no results: {fault}");
            return Err(Finding::could_not_run(Gate::Kept, summary).showing(&run.output).into());
        }
        let (mut weakened, untried) =
            if past.has_runner() { self.weakened_tests(&past, &old)? } else { (Vec::new(), 0) };
        let is_bare = !past.has_runner() || old.is_unexplained();
        if is_bare && past.succeeded() && !old.succeeded() {
            weakened.extend(self.weakened_files(&past)?);
        }
        if !weakened.is_empty() {
            let summary = format!(
                "these tests fail in their old form and pass on the old code in their new one, so \
                 they were weakened: {}; keep what they guard, pin the new behaviour, or answer \
                 `blocked` and ask to have them under the card's `Drops:`",
                list(weakened)
            );
            let finding = Finding::breached(Gate::Kept, summary).showing(&old.output);
            return Err(self.for_the_author(finding).into());
        }
        Ok(match untried {
            0 => ", and none is weakened".into(),
            more => format!(
                ", and none is weakened; {more} changed ones fail on the base only as a whole"
            ),
        })
    }

    /// Only `tests` can change a feature's tests.
    fn for_the_author(&self, finding: Finding) -> Finding {
        match self.work.claim {
            RedClaim::Tests { .. } => finding.needing(Remedy::RewriteTests),
            _ => finding,
        }
    }

    /// The commit whose code goes with the tests of `side`, and the commit that has those.
    fn commits(&self, side: Side) -> (&CommitId, &CommitId) {
        match side {
            Side::Old => (self.work.commit, self.earlier),
            Side::New => (self.earlier, self.work.commit),
        }
    }

    /// The tests that the `wanted` changes hold on one `side`, on the code of the other.
    fn swap_tests(&self, side: Side, wanted: impl Fn(&Change) -> bool) -> Result<CommitId> {
        let (code, tests) = self.commits(side);
        let source = |change: &Change| match self.work.kind(&change.path) {
            kind if kind.is_test() => Some(Source::TakenFrom(tests.to_string())),
            kind if touches_old_tests(change, kind) => {
                Some(Source::Content(with_tests_of(change, side).into_bytes()))
            }
            _ => None,
        };
        let changes = self.changes.iter().filter(|change| wanted(change));
        let files: Vec<_> = changes.filter_map(|it| Some((it.path.clone(), source(it)?))).collect();
        self.work.probe(code, &files)
    }

    /// A run of a commit that has the test files of `side`.
    fn run(&self, side: Side, commit: &CommitId, nth: usize) -> Result<Rc<TestRun>> {
        let command = if side == Side::Old { &self.on_earlier } else { self.command };
        self.work.executor.run(commit, command, nth)
    }

    /// Where only the exit status is known, a file counts as one test.
    fn weakened_files(&self, past: &TestRun) -> Result<Vec<String>> {
        let Self { work, touching, drops, .. } = self;
        let mut weakened = Vec::new();
        let is_bare = |path| !is_dropped(drops, path) && !past.names_tests_like(path);
        for change in touching.iter().filter(|change| is_bare(&change.path)) {
            let old = self.swap_tests(Side::Old, |other| other.path == change.path)?;
            let fails = |nth| self.run(Side::New, &old, nth).map(|run| !run.succeeded());
            // The new form may need the new helpers, but other files' failures are not its own.
            let with_it = |other: &Change| {
                other.path == change.path
                    || (other.old.is_none() && work.kind(&other.path) == FileKind::Support)
            };
            if fails(0)? && fails(1)? {
                let new = self.swap_tests(Side::New, with_it)?;
                if self.run(Side::Old, &new, 0)?.succeeded() {
                    weakened.push(change.path.clone());
                }
            }
        }
        Ok(weakened)
    }

    /// The weakened tests, and how many changed ones were not tried alone.
    fn weakened_tests(&self, past: &TestRun, old: &TestRun) -> Gated<(Vec<String>, usize)> {
        let Self { work, drops, .. } = self;
        let file = |name: &str| past.tests.get(name).map_or("", |test| &test.file);
        let guards = |name: &&str| {
            past.passed(name) && !is_dropped(drops, name) && !is_dropped(drops, file(name))
        };
        let mut failing: Vec<&str> = old.with(Status::Failed).filter(guards).collect();
        let unloaded = past.with(Status::Passed).filter(|name| fails(old, name).is_none());
        let unloaded: Vec<&str> = unloaded.filter(guards).collect();
        if failing.is_empty() && unloaded.is_empty() {
            return Ok((Vec::new(), 0));
        }

        let now = work.run(work.commit, self.command)?;
        // A test that fails as it stands is for Green and Suite, which see it by name.
        failing.retain(|name| fails(&now, name) != Some(true));
        if now.fault.is_none() && now.broken.is_empty() {
            let mut suspects = past.clone();
            let families: BTreeSet<&str> =
                failing.iter().chain(&unloaded).map(|it| family(it)).collect();
            suspects.tests.retain(|name, _| families.contains(family(name)));
            gates::kept(&suspects, &now, drops).map_err(|lost| self.for_the_author(lost))?;
        }
        let (mut weakened, mut hidden) = (Vec::new(), unloaded);
        if !failing.is_empty() {
            let new = self.run(Side::New, &self.swap_tests(Side::New, |_| true)?, 0)?;
            for name in &failing {
                match fails(&new, name) {
                    Some(true) => {}
                    Some(false) => weakened.push((*name).to_owned()),
                    None => hidden.push(name),
                }
            }
        }
        if !weakened.is_empty() {
            let again = self.run(Side::Old, &self.swap_tests(Side::Old, |_| true)?, 1)?;
            weakened.retain(|name| fails(&again, name) != Some(false));
        }
        let untried = self.try_alone(past, &hidden, &failing, &mut weakened)?;
        Ok((weakened, untried))
    }

    /// A failed import or compile would make any new form look red, so each `hidden` test that
    /// has changed is tried without the rest of its file's changes.
    fn try_alone(
        &self,
        past: &TestRun,
        hidden: &[&str],
        failing: &[&str],
        weakened: &mut Vec<String>,
    ) -> Result<usize> {
        let Self { work, touching, .. } = self;
        let mut suspects = Vec::new();
        for change in touching.iter().filter(|change| change.is_text()) {
            for test in changed_tests(change) {
                let is_it = |name: &&&str| {
                    let file = past.tests.get(**name).map_or("", |test| &test.file);
                    is_named(name, test.name)
                        && (change.is_rust()
                            || !file.contains('.')
                            || is_same_file(&change.path, file))
                };
                let cases: Vec<&str> = hidden.iter().filter(is_it).copied().collect();
                suspects.extend((!cases.is_empty()).then_some((*change, test, cases)));
            }
        }
        let is_unchanged = |name: &&str| !suspects.iter().any(|(.., cases)| cases.contains(name));
        let unchanged: Vec<&str> = hidden.iter().copied().filter(is_unchanged).collect();
        weakened.extend(self.weakened_from_outside(&unchanged, failing)?);
        // One that calls something new is the least likely to pass on the old code.
        suspects.sort_by_key(|(_, test, _)| test.has_new_words);
        for (change, test, cases) in suspects.iter().take(SINGLE_TESTS) {
            let alone = |side, command| -> Result<Rc<TestRun>> {
                let text = isolate(change, work.kind(&change.path), Some(test), side);
                let file = (change.path.clone(), Source::Content(text.into_bytes()));
                self.run(command, &work.probe(self.commits(side).0, &[file])?, 0)
            };
            // The code's own commit has all the other test files, and so decides the command.
            let new = alone(Side::New, Side::Old)?;
            for name in cases.iter().filter(|name| fails(&new, name) == Some(false)) {
                if failing.contains(name)
                    || fails(&*alone(Side::Old, Side::New)?, name) != Some(false)
                {
                    weakened.push((*name).to_owned());
                }
            }
        }
        Ok(suspects.len().saturating_sub(SINGLE_TESTS))
    }

    /// A test whose own text is `unchanged` can be weakened through a helper or a table of cases.
    fn weakened_from_outside(&self, unchanged: &[&str], failing: &[&str]) -> Result<Vec<String>> {
        let Self { work, touching, .. } = self;
        let shared = |side, command| -> Result<Rc<TestRun>> {
            let (code, tests) = self.commits(side);
            let file = |change: &&Change| {
                let source = match change.is_text() && change.old.is_some() {
                    true => Source::Content(
                        isolate(change, work.kind(&change.path), None, side).into_bytes(),
                    ),
                    false => Source::TakenFrom(tests.to_string()),
                };
                (change.path.clone(), source)
            };
            let files: Vec<_> = touching.iter().map(file).collect();
            self.run(command, &work.probe(code, &files)?, 0)
        };
        let mut weakened = Vec::new();
        if !unchanged.is_empty() {
            let new = shared(Side::New, Side::Old)?;
            for name in unchanged.iter().filter(|name| new.status(name) == Some(Status::Passed)) {
                if failing.contains(name)
                    || fails(&*shared(Side::Old, Side::New)?, name) == Some(true)
                {
                    weakened.push((*name).to_owned());
                }
            }
        }
        Ok(weakened)
    }
}

/// Whether the run saw the test fail. `None` if it may not have been loaded.
fn fails(run: &TestRun, name: &str) -> Option<bool> {
    // A changed or added parameter changes the name of its case.
    let is_sibling = |other: &str| family(other) == family(name);
    match run.status(name) {
        Some(status) => Some(status == Status::Failed),
        None if run.with(Status::Failed).any(is_sibling) => Some(true),
        None => (run.broken.is_empty() && run.has_runner()).then_some(false),
    }
}
