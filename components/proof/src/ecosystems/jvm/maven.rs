//! Maven, with Surefire and Failsafe. Results come from their XML reports.

use deepwork_sdk::plan::{Package, Words};

use super::java;
use super::pom::{Element, POM, reactor};
use crate::ecosystems::adapter::{after, between, has_flag, package};
use crate::ecosystems::{Ecosystem, Launch, Layout};
use crate::files::Folder;
use crate::paths::{file_name, join, parent, within};
use crate::{Cause, Status, TestRun};

const PROGRAMS: [&str; 2] = ["mvn", "mvnw"];

/// A filter names a class of one module, or one that the base lacks.
const ALWAYS: [&str; 4] = [
    "--batch-mode",
    "--fail-at-end",
    "-DfailIfNoTests=false",
    "-Dsurefire.failIfNoSpecifiedTests=false",
];
/// Without it, Maven skips the modules that depend on one whose test fails.
const PAST_FAILURES: &str = "-Dmaven.test.failure.ignore=true";

/// It also answers for the JVM's sources and tests' names, whichever tool builds them.
pub struct Maven;

impl Ecosystem for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn layout(&self) -> Layout {
        Layout {
            manifests: &[POM],
            // Service files, which register extensions and listeners, are named after an interface.
            runner_config: &[
                ".mvn/",
                "mvnw",
                "junit-platform.properties",
                "testng*.xml",
                "org.junit.*",
                "org.testng.*",
            ],
            build: &["pom.*"],
            ..java::LAYOUT
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        folder.has(POM).then_some(())?;
        let wrapper = java::find_wrapper(folder, "mvnw", ".mvn/wrapper/maven-wrapper.properties");
        let program = wrapper.as_deref().unwrap_or("mvn");
        // Plugins fetch much only once they run, and Surefire only once it has a class to look at.
        let setup = format!("{program} test '-Dtest=*#noTestAtAll'");
        package([&setup, &format!("{program} --offline test"), ""])
    }

    /// A manifest among a module's sources is a template, or a test's data.
    fn includes(&self, outer: &Folder, inner: &Folder) -> bool {
        let holds = |module: &String| {
            module == inner.path || within(&join(module, "src"), inner.path).is_some()
        };
        reactor(outer).iter().any(holds)
    }

    fn package_name(&self, folder: &Folder) -> Option<String> {
        Some(Element::parse(&folder.text(POM))?.child_text("artifactId")?.to_owned())
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        const GOALS: [&str; 5] = ["test", "package", "integration-test", "verify", "install"];
        let start = after(words, &PROGRAMS)?;
        let runs_tests =
            |word: &String| word.rsplit(':').next().is_some_and(|it| GOALS.contains(&it));
        let skips = has_flag(words, &["-DskipTests", "-Dmaven.test.skip"]);
        (words[start..].iter().any(runs_tests) && !skips).then_some(start)
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        let names_method = |word: &String| filter(word).is_some_and(|it| it.contains('#'));
        after(words, &PROGRAMS).is_some()
            && (words.iter().any(names_method)
                || has_flag(words, &["-Dgroups", "-DexcludedGroups"]))
    }

    fn without_targets(&self, words: &[String], new: &[&str]) -> Option<Words> {
        after(words, &PROGRAMS)?;
        let shorten = |word: &String| {
            let Some(filter) = filter(word) else { return Some(word.clone()) };
            let old: Vec<&str> =
                filter.split(',').filter(|it| !java::names_class_of(it.trim(), new)).collect();
            (!old.is_empty()).then(|| format!("-Dtest={}", old.join(",")))
        };
        Some(Words(words.iter().map(shorten).collect::<Option<_>>().unwrap_or_default()))
    }

    fn activate(&self, folder: &Folder, launch: &mut Launch) {
        java::lead_to_wrapper(folder, launch, "mvnw");
    }

    fn prepare_set_up(&self, launch: &mut Launch) {
        if let Some(start) = self.runner(&launch.words) {
            launch
                .words
                .splice(start..start, ALWAYS.into_iter().chain([PAST_FAILURES]).map(String::from));
        }
    }

    fn excuses_set_up(&self, output: &str) -> bool {
        let mut failures =
            output.lines().filter(|line| line.contains("] Failed to execute goal")).peekable();
        failures.peek().is_some() && failures.all(is_compile_failure)
    }

    fn instrument(&self, folder: &Folder, launch: &mut Launch) {
        let Some(start) = self.runner(&launch.words) else { return };
        let mut own = launch.words.split_off(start);
        own.retain(|word| {
            !matches!(&**word, "-q" | "--quiet" | "-ff" | "--fail-fast" | "-fn" | "--fail-never")
        });
        let is_placed = has_flag(&own, &["-f", "--file", "-pl", "--projects"]);
        let place = from_whole_build(folder).filter(|_| !is_placed);
        // Where it can, the exit status stays a second witness.
        let has_modules = is_placed || place.is_some() || reactor(folder).len() > 1;
        let flags =
            ALWAYS.into_iter().chain(has_modules.then_some(PAST_FAILURES)).map(String::from);
        launch.words.extend(flags.chain(place.into_iter().flatten()).chain(own));
    }

    fn report_folders(&self, folder: &Folder) -> Vec<String> {
        let up = "../".repeat(folder.ancestors().count());
        let top = folder.ancestors().last().unwrap_or(*folder);
        let modules = top.paths().filter(|path| file_name(path) == POM).map(parent);
        let both =
            |module| ["surefire", "failsafe"].map(|it| format!("{up}{module}/target/{it}-reports"));
        modules.flat_map(both).collect()
    }

    fn read(&self, output: &str, run: &mut TestRun) {
        if !run.succeeded() && output.lines().any(is_compile_failure) {
            java::read_compilers(
                output.lines().filter_map(|line| line.strip_prefix("[ERROR] ")),
                run,
            );
        }
    }

    fn review(&self, paths: &[String], output: &str, run: &mut TestRun) {
        if paths.iter().any(|path| file_name(path) == POM) {
            check_reports(output, run);
        }
        java::locate_tests(paths, run);
    }

    fn without_domain<'n>(&self, place: &str, name: &'n str) -> Option<&'n str> {
        java::without_domain(place, name)
    }

    fn is_case(&self, path: &str) -> bool {
        java::is_case(path)
    }

    fn takes_over(&self, path: &str, text: &str) -> bool {
        java::takes_over(path, text)
    }

    fn canary(&self, path: &str, text: &str) -> Option<String> {
        java::canary(path, text)
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        if file_name(path) != POM {
            return Vec::new();
        }
        let Some(pom) = Element::parse(text) else { return vec![text.to_owned()] };
        pom.find(configures_tests).into_iter().map(Element::outline).collect()
    }
}

fn filter(word: &str) -> Option<&str> {
    word.strip_prefix("-Dtest=")
}

fn is_compile_failure(line: &str) -> bool {
    line.contains("] Failed to execute goal") && line.contains("Compilation failure")
}

/// Alone, a module would look for its siblings in a registry. These arguments build them too.
fn from_whole_build(folder: &Folder) -> Option<[String; 5]> {
    let outer = folder.ancestors().enumerate().filter(|(_, it)| reactor(it).contains(folder.path));
    let (index, root) = outer.last()?;
    let modules = reactor(folder);
    let modules: Vec<&str> = modules.iter().filter_map(|it| within(root.path, it)).collect();
    let file = format!("{}{POM}", "../".repeat(index + 1));
    Some(["--file", &file, "--projects", &modules.join(","), "--also-make"].map(String::from))
}

/// The code under test can rewrite a report, but cannot take back what Maven has printed.
fn check_reports(output: &str, run: &mut TestRun) {
    let announced = output.lines().filter_map(failures_in_summary).fold(0, usize::saturating_add);
    if run.has_runner() && announced > run.with(Status::Failed).count() {
        run.add_breakage(
            Cause::Tampered,
            "Surefire's reports",
            "they lack failures that Maven counted",
        );
    }
    let has_ended = ["BUILD SUCCESS", "BUILD FAILURE"].iter().any(|end| output.contains(end));
    let is_cut_short = output.contains("The forked VM terminated without properly saying goodbye")
        || output.contains("[ERROR] There was a timeout")
        || (output.contains("Scanning for projects...")
            && output.contains(" T E S T S")
            && !has_ended);
    if is_cut_short {
        run.cut_short("Surefire");
    }
    // Told to go on after a failure, Maven exits as if there had been none.
    let has_failed =
        announced > 0 || is_cut_short || output.contains("[ERROR] There are test failures");
    if has_failed && run.succeeded() {
        run.exit = Some(1);
    }
}

/// A module's summary counts each test once, by its last run. That of a class tells its time.
fn failures_in_summary(line: &str) -> Option<usize> {
    let counts = line.trim_start_matches("[ERROR] ").strip_prefix("Tests run: ");
    let counts = counts.filter(|_| !line.contains("Time elapsed"))?;
    let count = |label| between(counts, label, ",")?.parse::<usize>().ok();
    Some(count("Failures: ")?.saturating_add(count("Errors: ")?))
}

fn configures_tests(outer: &Element, element: &Element) -> bool {
    const PROPERTIES: [&str; 7] =
        ["test", "it.test", "skipTests", "skipITs", "groups", "excludedGroups", "argLine"];
    let name = &*element.name;
    match &*outer.name {
        "plugins" => matches!(
            element.child_text("artifactId"),
            Some("maven-surefire-plugin" | "maven-failsafe-plugin")
        ),
        "properties" => {
            PROPERTIES.contains(&name)
                || ["maven.test.", "surefire.", "failsafe."].iter().any(|it| name.starts_with(it))
        }
        _ => matches!(
            name,
            "testSourceDirectory"
                | "testOutputDirectory"
                | "testResources"
                | "testIncludes"
                | "testExcludes"
        ),
    }
}
