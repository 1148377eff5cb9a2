//! Has test runners report on each test, and reads what they left.
//!
//! Output is the last resort, since the code under test can print anything. So [`instrument`] puts
//! a reporter inside each runner that allows one, and [`read`] prefers what that wrote.

use crate::command::Command;
use crate::ecosystems::{ECOSYSTEMS, Launch};
use crate::excerpt::{relative, strip_ansi};
use crate::files::Folder;
use crate::formats::{junit, reporter, tap};
use crate::paths::{is_same_file, join};
use crate::{Cause, TestRun};

/// The files that must be in a test command's exchange folder.
pub fn reporters() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.reporters())
}

/// Switches per-test reporting on.
pub fn instrument(folder: &Folder, launch: &mut Launch) {
    launch.set("DEEPWORK_REPORT", format!("{}/{}", launch.exchange, Launch::REPORT));
    // Snapshot libraries write what is missing, and pass, unless this is set.
    launch.set("CI", "true");
    ECOSYSTEMS.iter().for_each(|ecosystem| ecosystem.instrument(folder, launch));
}

/// Whether the runner refused the way in which it was instrumented, and there is another.
pub fn wants_retry(run: &TestRun) -> bool {
    !run.succeeded() && ECOSYSTEMS.iter().any(|ecosystem| ecosystem.wants_retry(&run.output))
}

/// The folders in which runners leave JUnit reports unasked, from the top.
pub fn report_folders(folder: &Folder) -> Vec<String> {
    let usual = ["", "test-results", "reports"].map(String::from);
    let own = ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.report_folders(folder));
    usual.into_iter().chain(own).map(|path| join(folder.path, &path)).collect()
}

/// The XML files that a command names, as in `--junitxml=out/report.xml`, from the top.
pub fn named_reports(command: &Command) -> impl Iterator<Item = String> {
    let values = command.words.iter().filter_map(|word| word.rsplit(['=', ' ', '>']).next());
    let paths = values.filter(|path| path.ends_with(".xml") && !path.starts_with('/'));
    paths.map(|path| join(&command.folder, path))
}

/// What a test command left behind.
#[derive(Clone, Debug, Default)]
pub struct RawOutput {
    pub exit: Option<i32>,
    /// Both streams, in order.
    pub output: String,
    /// The output of the one of its [`Launch::steps`] that failed.
    pub failed_step: Option<String>,
    /// The file [`Launch::REPORT`].
    pub report: String,
    /// The XML files that it wrote.
    pub junit: Vec<String>,
    /// The worktree that it ran in. Runs are compared across worktrees, so no result may name it.
    pub root: String,
    /// Where in that it ran.
    pub folder: String,
    /// Those of the project's files.
    pub paths: Vec<String>,
}

/// The results in what a command left.
pub fn read(raw: &RawOutput) -> TestRun {
    let plain = |text: &str| relative(&strip_ansi(text), &raw.root);
    let (output, step) = (plain(&raw.output), raw.failed_step.as_deref().map(plain));
    let mut run = TestRun { exit: raw.exit, ..TestRun::default() };
    let armed = reporter::read(&raw.report, &mut run);
    if step.is_some() && run.succeeded() {
        run.exit = Some(1);
    }
    for ecosystem in ECOSYSTEMS {
        step.iter().for_each(|output| ecosystem.read_failed_step(output, &mut run));
        raw.junit.iter().for_each(|xml| ecosystem.read_report(&plain(xml), &mut run));
        ecosystem.read(&output, &mut run);
    }
    if !run.has_runner() {
        for xml in raw.junit.iter().map(String::as_str).chain([output.as_str()]) {
            junit::read(xml, &raw.root, &mut run);
        }
    }
    if !run.has_runner() {
        tap::read(&output, &mut run);
    }
    // Where a reporter was loaded and saw no run, a summary is an imitation.
    for ecosystem in ECOSYSTEMS.iter().filter(|it| !armed.contains(&it.name())) {
        if !run.has_runner() {
            ecosystem.read_summary(&output, &mut run);
        }
    }
    for breakage in run.broken.clone() {
        let missing = ECOSYSTEMS.iter().find_map(|it| it.missing_package(&breakage.message));
        missing.inspect(|name| run.add_missing(&breakage.place, name));
    }
    ECOSYSTEMS.iter().for_each(|ecosystem| ecosystem.review(&raw.paths, &output, &mut run));
    name_from_the_top(&mut run, &raw.folder);
    TestRun { output: step.unwrap_or_default() + &output, ..run }
}

/// Two packages may each have a test of one name.
fn name_from_the_top(run: &mut TestRun, folder: &str) {
    let tests = std::mem::take(&mut run.tests).into_iter();
    for (name, test) in tests {
        let rest = name.trim_start_matches("./").strip_prefix(folder);
        let has_it = folder.is_empty() || rest.is_some_and(|rest| rest.starts_with(['/', ':']));
        run.add_test(&if has_it { name } else { format!("{folder}/{name}") }, test);
    }
}

/// Takes out the places that did not load and are not the command's concern, and with the last
/// failure its exit status.
pub fn forget_breakages(run: &mut TestRun, is_others: impl Fn(&str) -> bool) {
    let count = run.broken.len();
    run.broken.retain(|breakage| breakage.cause == Cause::Tampered || !is_others(&breakage.place));
    if run.broken.len() < count && run.failures().is_empty() {
        run.exit = Some(0);
    }
}

/// The run without what its runner said of the empty files that stood in for new ones.
pub fn without_stand_ins(mut run: TestRun, stand_ins: &[String]) -> TestRun {
    let is_stand_in = |place: &str| stand_ins.iter().any(|path| is_same_file(path, place));
    run.tests.retain(|_, test| !is_stand_in(&test.file));
    forget_breakages(&mut run, is_stand_in);
    let is_void =
        run.fault.is_none() && run.tests.is_empty() && run.broken.is_empty() && run.unnamed == 0;
    if is_void && !stand_ins.is_empty() { TestRun::default() } else { run }
}
