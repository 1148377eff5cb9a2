//! Frozen: `code` neither changes the tests nor switches them off.

use deepwork_proof::excerpt::list;
use deepwork_proof::file_kind::{FileKind, is_build};
use deepwork_proof::gates::{self, Finding, TestFiles, is_named};
use deepwork_proof::paths::{is_program, stem};
use deepwork_proof::{Change, ResultSource, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::Gate;

use super::candidate::SINGLE_CANARIES;
use super::{Candidate, GateResults, RedClaim};
use crate::error::Gated;

/// The commit of the red tests and their files. A `Fix:` ticket has its base and none.
fn red_tests<'a>(work: &'a Candidate) -> Option<(&'a CommitId, &'a TestFiles)> {
    static NONE: TestFiles = TestFiles { whole: Vec::new(), shared: Vec::new(), locks: Vec::new() };
    match work.claim {
        RedClaim::Nothing => None,
        RedClaim::Tests { commit, files } => Some((commit, files)),
        RedClaim::Fixes(_) => Some((work.base, &NONE)),
    }
}

fn not_frozen(work: &Candidate) -> Finding {
    Finding::does_not_apply(Gate::Frozen, format!("a {} has no `code` phase", work.card.kind))
}

fn held(files: &TestFiles) -> Finding {
    Finding::held(Gate::Frozen, "the tests are as they were written")
        .naming(files.paths().collect())
}

pub fn by_text(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    let (changed, finding) = match red_tests(work) {
        Some((commit, files)) => {
            let code = work.between(commit, work.commit)?;
            gates::frozen(files, &code, work.card)?;
            (!code.is_empty(), held(files))
        }
        None => (!work.changes.is_empty(), not_frozen(work)),
    };
    let idle = "the phase changed no file; ignored files do not count";
    Ok(if changed { finding } else { Finding::breached(Gate::Green, idle) })
}

pub fn by_running(work: &Candidate, _: &mut GateResults) -> Gated<Finding> {
    let Some((red, files)) = red_tests(work) else { return Ok(not_frozen(work)) };
    let code = work.between(red, work.commit)?;
    let (build, rest): (Vec<_>, Vec<_>) = code.iter().partition(|change| is_build(&change.path));
    let paths: Vec<String> = build.iter().map(|change| change.path.clone()).collect();
    let run = work.run(work.commit, &work.test())?;

    // A manifest can be the whole work, if a reporter saw the red tests themselves pass.
    let is_the_work =
        run.source == ResultSource::Reporter && !rest.iter().any(|it| is_program(&it.path));
    if paths.iter().any(|path| FileKind::of(path) != FileKind::Lock) && !is_the_work {
        let probe = work.with_files_of(red, work.commit, &build)?;
        if work.run(&probe, &work.test())?.is_clean() {
            let summary = format!(
                "the tests stop failing with only the changes to {}, so those switch them off; if \
                 such a change is itself the work, answer `blocked` and ask for a chore",
                list(&paths)
            );
            return Ok(Finding::breached(Gate::Frozen, summary).naming(paths));
        }
    }
    let unrun = unrun_tests(work, files, &run, !work.steering(&code).is_empty())?;
    if !unrun.is_empty() {
        let summary =
            format!("the test command no longer runs {}, or not to the end", list(&unrun));
        return Ok(Finding::breached(Gate::Frozen, summary).naming(paths));
    }
    Ok(held(files))
}

/// Of the test files that only an exit status speaks of, some that cannot fail it.
fn unrun_tests(
    work: &Candidate,
    files: &TestFiles,
    run: &TestRun,
    steered: bool,
) -> Result<Vec<String>> {
    let is_run = |file: &&Change| {
        let kind = work.kind(&file.path);
        file.is_text()
            && !run.names_tests_like(&file.path)
            && (kind == FileKind::TestCases
                || (kind == FileKind::Support && is_program(&file.path)))
    };
    let unnamed: Vec<String> =
        files.whole.iter().filter(is_run).map(|it| it.path.clone()).collect();
    let own = &work.test();
    if !run.has_runner() && work.passes_in_spite(work.commit, &unnamed, own)? {
        return Ok(unnamed);
    }
    // Any one of them may be data, or a test that only the suite runs.
    let is_suspect = |path: &&String| match work.kind(path) {
        FileKind::TestCases => steered || run.programs().next().is_some(),
        _ => run.programs().any(|name| is_named(name, stem(path))),
    };
    let cases = unnamed.iter().filter(is_suspect);
    for path in cases.take(SINGLE_CANARIES).map(std::slice::from_ref) {
        let suite = work.suite_of(&path[0]).unwrap_or_else(|| own.clone());
        if work.passes_in_spite(work.commit, path, own)?
            && work.passes_in_spite(work.commit, path, &suite)?
        {
            return Ok(path.to_vec());
        }
    }
    Ok(Vec::new())
}
