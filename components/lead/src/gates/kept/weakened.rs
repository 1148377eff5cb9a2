//! If a changed test's old form fails on the new code, its new form must fail on the old code.
//! Otherwise it has only stopped looking at what changed.

use std::collections::BTreeSet;
use std::rc::Rc;

use deepwork_proof::excerpt::list;
use deepwork_proof::forms::{self, Side, touches_old_tests};
use deepwork_proof::gates::{self, Finding, Remedy, family, is_dropped, names};
use deepwork_proof::paths::{Class, is_same_file};
use deepwork_proof::{Change, Run, Source, Status, runners};
use deepwork_sdk::Result;
use deepwork_sdk::host::git;
use deepwork_sdk::jobs::Gate;

use crate::attempts::Gated;
use crate::gates::{Case, Claim, before};

/// How many tests get runs of their own when their file does not load with the other code.
const SINGLE_TESTS: usize = 12;

/// The old and new forms of the tests, between the commit and one `earlier`.
pub struct Comparison<'a> {
    case: &'a Case<'a>,
    earlier: &'a str,
    changes: &'a [Change],
    drops: &'a [String],
    /// The changes that can alter an old test.
    touching: Vec<&'a Change>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        case: &'a Case,
        earlier: &'a str,
        changes: &'a [Change],
        drops: &'a [String],
    ) -> Self {
        let touches = |change: &&Change| touches_old_tests(change, case.class(&change.path));
        Self { case, earlier, changes, drops, touching: changes.iter().filter(touches).collect() }
    }

    /// Returns what to add to the gate's summary.
    pub fn decide(&self) -> Gated<String> {
        if self.touching.is_empty() {
            return Ok(String::new());
        }
        let words = self.command()?;
        let on_earlier = before(words, self.changes);
        if on_earlier.is_empty() {
            return Ok(String::new());
        }
        let runs = Runs { comparison: self, words, on_earlier: &on_earlier };
        let old = runs.of(Side::Old, &self.forms(Side::Old, self.changes.iter())?, 0)?;
        if old.is_clean() && old.ran() > 0 {
            return Ok(", and pass in their old form".into());
        }
        let past = self.case.bench.run(self.earlier, &on_earlier, 0)?;
        if past.fault.is_some() && self.case.mends {
            return Ok(String::new());
        }
        if let Some((fault, run)) =
            [&old, &past].iter().find_map(|run| Some((run.fault.as_ref()?, run)))
        {
            let summary = format!("the old form of the tests has no results: {fault}");
            return Err(Finding::could_not_run(Gate::Kept, summary).showing(&run.output).into());
        }
        let (mut weakened, untried) = match past.source {
            Source::ExitStatus => (Vec::new(), 0),
            _ => runs.weakened_tests(&past, &old)?,
        };
        let is_bare = past.source == Source::ExitStatus || old.is_unexplained();
        if is_bare && past.succeeded() && !old.succeeded() {
            weakened.extend(runs.weakened_files(&past)?);
        }
        if !weakened.is_empty() {
            let summary = format!(
                "these tests fail in their old form and pass on the old code in their new one, so \
                 they were weakened: {}; keep what they guard, pin the new behaviour, or answer \
                 `blocked` and ask to have them under the card's `Drops:`",
                list(weakened)
            );
            return Err(self
                .for_the_author(Finding::breached(Gate::Kept, summary).showing(&old.output))
                .into());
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
        match self.case.claim {
            Claim::Tests { .. } => finding.needing(Remedy::RewriteTests),
            _ => finding,
        }
    }

    /// The card's command if that runs all of the changed files, and else the suite.
    fn command(&self) -> Result<&'a [String]> {
        let (own, suite) = (&self.case.card.test[..], self.case.bench.suite);
        if suite.is_empty() || own == suite {
            return Ok(own);
        }
        if own.is_empty() || runners::selects_tests(own) {
            return Ok(suite);
        }
        let run = self.case.bench.run(self.case.commit, own, 0)?;
        let is_run = |change: &&Change| {
            self.case.class(&change.path) == Class::Case
                && run.tests.values().any(|test| is_same_file(&change.path, &test.file))
        };
        Ok(if self.touching.iter().all(is_run) { own } else { suite })
    }

    /// The commit whose code goes with the tests of `side`, and the commit that has those.
    fn commits(&self, side: Side) -> (&str, &str) {
        match side {
            Side::Old => (self.case.commit, self.earlier),
            Side::New => (self.earlier, self.case.commit),
        }
    }

    /// The tests that `changes` hold on one `side`, on the code of the other.
    fn forms<'c>(&self, side: Side, changes: impl Iterator<Item = &'c Change>) -> Result<String> {
        let (code, tests) = self.commits(side);
        let source = |change: &Change| match self.case.class(&change.path) {
            class if class.is_test() => Some(git::Source::TakenFrom(tests.into())),
            class if touches_old_tests(change, class) => {
                Some(git::Source::Content(forms::mix(change, side).into_bytes()))
            }
            _ => None,
        };
        let files: Vec<_> = changes.filter_map(|it| Some((it.path.clone(), source(it)?))).collect();
        self.case.probe(code, &files)
    }
}

/// A comparison with its command.
struct Runs<'a> {
    comparison: &'a Comparison<'a>,
    words: &'a [String],
    on_earlier: &'a [String],
}

impl Runs<'_> {
    /// A run of a commit that has the test files of `side`.
    fn of(&self, side: Side, commit: &str, nth: usize) -> Result<Rc<Run>> {
        let words = if side == Side::Old { self.on_earlier } else { self.words };
        self.comparison.case.bench.run(commit, words, nth)
    }

    /// Where only the exit status is known, a file counts as one test.
    fn weakened_files(&self, past: &Run) -> Result<Vec<String>> {
        let Comparison { case, touching, changes, drops, .. } = self.comparison;
        let mut weakened = Vec::new();
        let is_bare = |path| !is_dropped(drops, path) && !past.names_tests_like(path);
        for change in touching.iter().filter(|change| is_bare(&change.path)) {
            let old = self.comparison.forms(Side::Old, [*change].into_iter())?;
            let fails = |nth| self.of(Side::New, &old, nth).map(|run| !run.succeeded());
            // The new form may need the new helpers, but other files' failures are not its own.
            let with_it = |other: &&Change| {
                other.path == change.path
                    || (other.old.is_none() && case.class(&other.path) == Class::Support)
            };
            if fails(0)? && fails(1)? {
                let new = self.comparison.forms(Side::New, changes.iter().filter(with_it))?;
                if self.of(Side::Old, &new, 0)?.succeeded() {
                    weakened.push(change.path.clone());
                }
            }
        }
        Ok(weakened)
    }

    /// The weakened tests, and how many changed ones were not tried alone.
    fn weakened_tests(&self, past: &Run, old: &Run) -> Gated<(Vec<String>, usize)> {
        let Comparison { case, changes, drops, .. } = self.comparison;
        let passed = |name: &str| match past.status(name) {
            None => past.source == Source::Counts,
            status => status == Some(Status::Passed),
        };
        let file = |name: &str| past.tests.get(name).map_or("", |test| &test.file);
        let guards = |name: &&str| {
            passed(name) && !is_dropped(drops, name) && !is_dropped(drops, file(name))
        };
        let mut failing: Vec<&str> = old.with(Status::Failed).filter(guards).collect();
        let unloaded = past.with(Status::Passed).filter(|name| fails(old, name).is_none());
        let unloaded: Vec<&str> = unloaded.filter(guards).collect();
        if failing.is_empty() && unloaded.is_empty() {
            return Ok((Vec::new(), 0));
        }

        let now = case.bench.run(case.commit, self.words, 0)?;
        // A test that fails as it stands is for Green and Suite, which see it by name.
        failing.retain(|name| fails(&now, name) != Some(true));
        if now.fault.is_none() && now.broken.is_empty() {
            let mut suspects = past.clone();
            let families: BTreeSet<&str> =
                failing.iter().chain(&unloaded).map(|it| family(it)).collect();
            suspects.tests.retain(|name, _| families.contains(family(name)));
            gates::kept(&suspects, &now, drops)
                .map_err(|lost| self.comparison.for_the_author(lost))?;
        }
        let (mut weakened, mut hidden) = (Vec::new(), unloaded);
        if !failing.is_empty() {
            let new = self.of(Side::New, &self.comparison.forms(Side::New, changes.iter())?, 0)?;
            for name in &failing {
                match fails(&new, name) {
                    Some(true) => {}
                    Some(false) => weakened.push((*name).to_owned()),
                    None => hidden.push(name),
                }
            }
        }
        if !weakened.is_empty() {
            let again =
                self.of(Side::Old, &self.comparison.forms(Side::Old, changes.iter())?, 1)?;
            weakened.retain(|name| fails(&again, name) != Some(false));
        }
        let untried = self.try_alone(past, &hidden, &failing, &mut weakened)?;
        Ok((weakened, untried))
    }

    /// A failed import or compile would make any new form look red, so each `hidden` test that
    /// has changed is tried without the rest of its file's changes.
    fn try_alone(
        &self,
        past: &Run,
        hidden: &[&str],
        failing: &[&str],
        weakened: &mut Vec<String>,
    ) -> Result<usize> {
        let Comparison { case, touching, .. } = self.comparison;
        let mut suspects = Vec::new();
        for change in touching.iter().filter(|change| change.is_text()) {
            for test in forms::changed_tests(change) {
                let is_it = |name: &&&str| {
                    let file = past.tests.get(**name).map_or("", |test| &test.file);
                    names(name, test.name)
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
            let alone = |side, command| -> Result<Rc<Run>> {
                let text = forms::alone(change, case.class(&change.path), Some(test), side);
                let file = (change.path.clone(), git::Source::Content(text.into_bytes()));
                self.of(command, &case.probe(self.comparison.commits(side).0, &[file])?, 0)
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
        let Comparison { case, touching, .. } = self.comparison;
        let shared = |side, command| -> Result<Rc<Run>> {
            let (code, tests) = self.comparison.commits(side);
            let file = |change: &&Change| {
                let source = match change.is_text() && change.old.is_some() {
                    true => git::Source::Content(
                        forms::alone(change, case.class(&change.path), None, side).into_bytes(),
                    ),
                    false => git::Source::TakenFrom(tests.into()),
                };
                (change.path.clone(), source)
            };
            let files: Vec<_> = touching.iter().map(file).collect();
            self.of(command, &case.probe(code, &files)?, 0)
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
fn fails(run: &Run, name: &str) -> Option<bool> {
    // A changed or added parameter changes the name of its case.
    let is_sibling = |other: &str| family(other) == family(name);
    match run.status(name) {
        Some(status) => Some(status == Status::Failed),
        None if run.with(Status::Failed).any(is_sibling) => Some(true),
        None => (run.broken.is_empty() && run.source > Source::ExitStatus).then_some(false),
    }
}
