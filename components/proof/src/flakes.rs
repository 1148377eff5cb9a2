//! What several runs on one commit show together.

use crate::gates::Expectation;
use crate::{Command, ResultSource, Status, TestRun};

/// How often new tests must pass, and how often an old one may be tried.
pub const RUNS: usize = 3;

/// Whether the run shows the test to pass. Where tests have no names, a clean run shows it of all.
pub fn saw_pass(run: &TestRun, name: &str) -> bool {
    match run.source {
        ResultSource::ExitStatus | ResultSource::Counts => run.is_clean(),
        _ => run.status(name) == Some(Status::Passed),
    }
}

/// What two runs agree on. A failure excuses a commit only if its base fails so both times, and a
/// test can be missed only if its name stays the same.
pub fn agreed(one: &TestRun, other: &TestRun) -> TestRun {
    if one.fault.is_some() || other.fault.is_some() {
        return if one.fault.is_some() { other } else { one }.clone();
    }
    let (mut run, other) =
        if other.is_clean() { (other.clone(), one) } else { (one.clone(), other) };
    let others_shift = other.with(Status::Failed).any(|name| run.status(name).is_none());
    run.broken.retain(|breakage| other.broken.iter().any(|b| b.place == breakage.place));
    for (name, mut test) in std::mem::take(&mut run.tests) {
        match (test.status, other.status(&name)) {
            (Status::Failed, None) if run.source == ResultSource::Counts => run.unnamed += 1,
            (Status::Failed, None) if others_shift => run.shifting.push(test.file),
            (_, None) if other.broken.is_empty() => {}
            (status, theirs) => {
                if status == Status::Failed && theirs == Some(Status::Passed) {
                    test.status = Status::Passed;
                }
                let parts = other.tests.get(&name).map_or(0, |theirs| theirs.failed_parts);
                test.failed_parts = test.failed_parts.max(parts);
                run.tests.insert(name, test);
            }
        }
    }
    run
}

/// The failures of `run` that may be flakes: of tests that passed on the base and are not the
/// ticket's own. Where no test has a name, `command` stands for all.
pub fn old_failures(
    base: &TestRun,
    run: &TestRun,
    expected: Expectation,
    command: &Command,
) -> Vec<String> {
    if !run.has_runner() {
        let is_old = matches!(expected, Expectation::Chore | Expectation::Merge) && base.is_clean();
        let fails = run.exit.is_some() && !run.succeeded() && run.broken.is_empty();
        return Vec::from_iter((is_old && fails).then(|| command.to_string()));
    }
    let is_own = |name: &str| match expected {
        Expectation::Feature(red, written) => {
            red.tests.iter().any(|red| red == name)
                || (base.status(name).is_none() && written.adds(name))
        }
        Expectation::Correction(written) | Expectation::Combined(written) => {
            base.status(name).is_none() && written.adds(name)
        }
        Expectation::Chore | Expectation::Merge => false,
    };
    let old = run.with(Status::Failed).filter(|name| base.passed(name) && !is_own(name));
    old.map(str::to_owned).collect()
}

/// `run` as it would be had `names` passed.
pub fn forgiving(run: &TestRun, names: &[String]) -> TestRun {
    let mut run = run.clone();
    for name in names {
        run.tests.entry(name.clone()).and_modify(|test| test.status = Status::Passed);
    }
    if !names.is_empty() && run.failures().is_empty() {
        run.exit = Some(0);
    }
    run
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gates::green;

    fn run(tests: &[(&str, Status)]) -> TestRun {
        let mut run = TestRun { source: ResultSource::Reporter, ..TestRun::default() };
        tests.iter().for_each(|(name, status)| run.add(name, "t.py", *status));
        TestRun { exit: Some(run.failures().len().min(1) as i32), ..run }
    }

    #[test]
    fn a_failure_that_the_base_shows_once_excuses_nothing() {
        let failing = run(&[("a", Status::Failed)]);
        let base = agreed(&failing, &run(&[("a", Status::Passed)]));
        assert!(green(&base, &failing, Expectation::Chore, &[]).is_err());
        assert!(green(&agreed(&failing, &failing), &failing, Expectation::Chore, &[]).is_ok());
    }

    #[test]
    fn names_that_change_on_the_base_excuse_as_many_failures_and_no_more() {
        let at = |time: &str, more: &[(&str, Status)]| {
            let (passes, fails) = (format!("up at {time}"), format!("down at {time}"));
            run(&[&[(&*passes, Status::Passed), (&*fails, Status::Failed)], more].concat())
        };
        let base = agreed(&at("1", &[]), &at("2", &[]));
        assert!(green(&base, &at("3", &[]), Expectation::Chore, &[]).is_ok());
        assert!(
            green(&base, &at("3", &[("new", Status::Failed)]), Expectation::Chore, &[]).is_err()
        );
    }
}
