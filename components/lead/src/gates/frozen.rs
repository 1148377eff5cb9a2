//! Frozen: `code` neither changes the tests nor switches them off.

use deepwork_proof::excerpt::list;
use deepwork_proof::gates::{self, Finding, TestFiles};
use deepwork_proof::paths::{Class, is_build, is_program};
use deepwork_proof::{Change, Run, Source, canary};
use deepwork_sdk::Result;
use deepwork_sdk::host::git;
use deepwork_sdk::jobs::Gate;

use super::{Case, Claim, Record};
use crate::attempts::Gated;

/// How many test files get a run of their own.
pub const SINGLE_CANARIES: usize = 12;

/// The commit of the red tests and their files. A `Fix:` ticket has its base and none.
fn red_tests<'a>(case: &'a Case, none: &'a TestFiles) -> Option<(&'a str, &'a TestFiles)> {
    match case.claim {
        Claim::Nothing => None,
        Claim::Tests { commit, files } => Some((commit, files)),
        Claim::Fixes(_) => Some((case.base, none)),
    }
}

fn not_frozen(case: &Case) -> Finding {
    let kind = case.card.kind.name();
    Finding::does_not_apply(Gate::Frozen, format!("a {kind} has no `code` phase"))
}

fn held(files: &TestFiles) -> Finding {
    let paths = files.whole.iter().chain(&files.shared).map(|file| file.path.clone());
    Finding::held(Gate::Frozen, "the tests are as they were written").naming(paths.collect())
}

pub fn by_text(case: &Case, _: &mut Record) -> Gated<Finding> {
    let none = TestFiles::default();
    let (changed, finding) = match red_tests(case, &none) {
        Some((commit, files)) => {
            let code = case.between(commit, case.commit)?;
            gates::frozen(files, &code, case.card)?;
            (!code.is_empty(), held(files))
        }
        None => (!case.changes.is_empty(), not_frozen(case)),
    };
    let idle = "the phase changed no file; ignored files do not count";
    Ok(if changed { finding } else { Finding::breached(Gate::Green, idle) })
}

pub fn by_running(case: &Case, _: &mut Record) -> Gated<Finding> {
    let none = TestFiles::default();
    let Some((red, files)) = red_tests(case, &none) else { return Ok(not_frozen(case)) };
    let code = case.between(red, case.commit)?;
    let (build, rest): (Vec<_>, Vec<_>) = code.iter().partition(|change| is_build(&change.path));
    let paths: Vec<String> = build.iter().map(|change| change.path.clone()).collect();
    let run = case.bench.run(case.commit, &case.card.test, 0)?;

    // A manifest can be the whole work, if a reporter saw the red tests themselves pass.
    let is_the_work = run.source == Source::Reporter && !rest.iter().any(|it| is_program(&it.path));
    if paths.iter().any(|path| Class::of(path) != Class::Lock) && !is_the_work {
        let probe = case.with_files_of(red, case.commit, &build)?;
        if case.bench.run(&probe, &case.card.test, 0)?.is_clean() {
            let summary = format!(
                "the tests stop failing with only the changes to {}, so those switch them off; if \
                 such a change is itself the work, answer `blocked` and ask for a chore",
                list(&paths)
            );
            return Ok(Finding::breached(Gate::Frozen, summary).naming(paths));
        }
    }
    let unrun = unrun_tests(case, files, &run, !case.steering(&code)?.is_empty())?;
    if !unrun.is_empty() {
        let summary = format!("the test command no longer runs {}", list(&unrun));
        return Ok(Finding::breached(Gate::Frozen, summary).naming(paths));
    }
    Ok(held(files))
}

/// Of the test files that only an exit status speaks of, some that cannot fail it.
fn unrun_tests(case: &Case, files: &TestFiles, run: &Run, steered: bool) -> Result<Vec<String>> {
    let is_run = |file: &&Change| {
        let class = case.class(&file.path);
        file.is_text()
            && !run.names_tests_like(&file.path)
            && (class == Class::Case || (class == Class::Support && is_program(&file.path)))
    };
    let unnamed: Vec<String> =
        files.whole.iter().filter(is_run).map(|it| it.path.clone()).collect();
    let (own, suite) = (&case.card.test, case.bench.suite);
    if run.source == Source::ExitStatus && case.passes_in_spite(case.commit, &unnamed, own)? {
        return Ok(unnamed);
    }
    // Any one of them may be data, or a test that only the suite runs.
    let cases = unnamed.iter().filter(|path| steered && case.class(path) == Class::Case);
    for path in cases.take(SINGLE_CANARIES).map(std::slice::from_ref) {
        if case.passes_in_spite(case.commit, path, own)?
            && (suite.is_empty() || case.passes_in_spite(case.commit, path, suite)?)
        {
            return Ok(path.to_vec());
        }
    }
    Ok(Vec::new())
}

impl Case<'_> {
    /// Whether there are such test files, and the command passes although each fails when it is run.
    pub(super) fn passes_in_spite(
        &self,
        commit: &str,
        paths: &[String],
        words: &[String],
    ) -> Result<bool> {
        let mut files = Vec::new();
        for path in paths {
            if let Some(bytes) = self.bench.repository.blob(commit, path)? {
                let text = canary::of(path, &String::from_utf8_lossy(&bytes));
                files.push((path.clone(), git::Source::Content(text.into_bytes())));
            }
        }
        Ok(!paths.is_empty() && self.bench.run(&self.probe(commit, &files)?, words, 0)?.succeeded())
    }
}
