//! Gradle. Init scripts fetch the dependencies and report on the tests.

use std::collections::BTreeSet;

use deepwork_sdk::plan::{Package, Words};

use super::java;
use crate::TestRun;
use crate::ecosystems::adapter::{after, has_flag, package};
use crate::ecosystems::{Ecosystem, Launch, Layout};
use crate::files::Folder;
use crate::paths::file_name;
use crate::syntax::jvm::statements;
use crate::syntax::manifest::ini_settings;

const PROGRAMS: [&str; 2] = ["gradle", "gradlew"];
const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const BUILDS: [&str; 2] = ["build.gradle", "build.gradle.kts"];

/// With a cached configuration, no init script would run. Gradle ignores a property that it does
/// not know, and would refuse such a flag.
const ALWAYS: [&str; 7] = [
    "--no-daemon",
    "--continue",
    "--console=plain",
    "-Dorg.gradle.configuration-cache=false",
    "-Dorg.gradle.unsafe.configuration-cache=false",
    "-Dorg.gradle.unsafe.isolated-projects=false",
    "-Dorg.gradle.problems.report=false",
];

pub struct Gradle;

impl Ecosystem for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn layout(&self) -> Layout {
        Layout {
            manifests: &[
                "*.gradle",
                "*.gradle.kts",
                "gradle.properties",
                "gradle-wrapper.properties",
                "*.versions.toml",
            ],
            locks: &[("gradle.lockfile", "build.gradle")],
            runner_config: &["gradlew", "gradle-wrapper.jar"],
            build: &["gradle.*", "buildsrc/", "build-logic/"],
            ..java::LAYOUT
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        SETTINGS.iter().chain(&BUILDS).find(|name| folder.has(name))?;
        // These serve another build, or are the shell of an app that is written in another language.
        let is_helper = matches!(file_name(folder.path), "build-logic" | "android");
        if is_helper && !folder.paths().any(java::is_case) {
            return None;
        }
        let wrapper = java::find_wrapper(folder, "gradlew", "gradle/wrapper/gradle-wrapper.jar");
        let program = wrapper.as_deref().unwrap_or("gradle");
        package([&format!("{program} dependencies"), &format!("{program} --offline test"), ""])
    }

    /// Gradle refuses a project under settings that do not have it, unless it has its own.
    fn includes(&self, outer: &Folder, inner: &Folder) -> bool {
        let has_settings = |folder: &Folder| SETTINGS.iter().any(|name| folder.has(name));
        (has_settings(outer) && !has_settings(inner))
            || inner.path.split('/').any(|part| matches!(part, "buildSrc" | "resources"))
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        let start = after(words, &PROGRAMS)?;
        let runs_tests = |word: &String| {
            let task = word.rsplit(':').next().unwrap_or(word);
            matches!(task, "test" | "check" | "build") || task.ends_with("Test")
        };
        words[start..].iter().any(runs_tests).then_some(start)
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        let names_method = |filter: &str| {
            let last = filter.rsplit('.').next().unwrap_or(filter);
            last.trim_start_matches('*').starts_with(char::is_lowercase)
        };
        after(words, &PROGRAMS).is_some() && arguments(words).filter_map(filter).any(names_method)
    }

    fn without_targets(&self, words: &[String], new: &[&str]) -> Option<Words> {
        after(words, &PROGRAMS)?;
        let is_new = |argument| filter(argument).is_some_and(|it| java::names_class_of(it, new));
        let kept: Vec<String> =
            arguments(words).filter(|it| !is_new(it)).flatten().cloned().collect();
        let has_target =
            kept.len() == words.len() || arguments(&kept).any(|it| filter(it).is_some());
        Some(Words(if has_target { kept } else { Vec::new() }))
    }

    fn activate(&self, folder: &Folder, launch: &mut Launch) {
        java::lead_to_wrapper(folder, launch, "gradlew");
    }

    fn installers(&self) -> &'static [(&'static str, &'static str)] {
        &[("fetch.gradle", include_str!("../../../installers/fetch.gradle"))]
    }

    fn prepare_set_up(&self, launch: &mut Launch) {
        // Tests would change what set-up left in `.gradle`, and it would have to run again.
        let cache = format!("--project-cache-dir={}/gradle", launch.exchange);
        load(launch, "fetch.gradle", &cache);
    }

    fn excuses_set_up(&self, output: &str) -> bool {
        has_compile_failure(output) && !output.contains("Could not resolve")
    }

    fn reporters(&self) -> &'static [(&'static str, &'static str)] {
        &[("report.gradle", include_str!("../../../reporters/report.gradle"))]
    }

    fn instrument(&self, _: &Folder, launch: &mut Launch) {
        // For a Gradle that a script starts. Without the cache, a clean checkout runs every test.
        let options =
            "-Dorg.gradle.daemon=false -Dorg.gradle.caching=false -Dorg.gradle.continue=true";
        launch.prepend("GRADLE_OPTS", options, " ");
        // An earlier run's code could have put classes in the cache.
        load(launch, "report.gradle", "--no-build-cache");
    }

    fn report_folders(&self, folder: &Folder) -> Vec<String> {
        let projects = folder.paths().filter_map(|path| Some(path.split_once("/src/test/")?.0));
        let projects: BTreeSet<&str> = projects.chain([""]).collect();
        projects.iter().map(|project| format!("{project}/build/test-results/test")).collect()
    }

    fn read(&self, output: &str, run: &mut TestRun) {
        if !run.succeeded() && has_compile_failure(output) {
            let errors = output.lines().map(|line| line.trim_start_matches("e: "));
            java::read_compilers(errors, run);
        }
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        if file_name(path) == "gradle.properties" {
            ini_settings(text, |_, line| line.split([' ', '=']).next().is_some_and(names_tests))
        } else if path.ends_with(".gradle") || path.ends_with(".gradle.kts") {
            statements(text, |start| start.iter().any(|it| names_tests(it)), lists_dependencies)
        } else {
            Vec::new()
        }
    }
}

/// Has a command that starts Gradle load one of our init scripts.
fn load(launch: &mut Launch, script: &str, flag: &str) {
    let Some(start) = after(&launch.words, &PROGRAMS) else { return };
    // `gradle` is also the usual name of a folder, as in `pytest gradle`.
    let starts_it =
        |word: &String| matches!(file_name(word), "env" | "sh" | "bash") || word.contains('=');
    if !launch.words[..start - 1].iter().all(starts_it) {
        return;
    }
    let mut own = launch.words.split_off(start);
    own.retain(|word| {
        !matches!(&**word, "--daemon" | "--build-cache" | "--configuration-cache" | "--fail-fast")
    });
    // Gradle refuses a second value.
    let is_new = |flag: &&str| !has_flag(&own, &[flag.split('=').next().unwrap_or(flag)]);
    launch.words.extend(ALWAYS.into_iter().chain([flag]).filter(is_new).map(String::from));
    launch.words.push(format!("--init-script={}/{script}", launch.exchange));
    launch.words.append(&mut own);
}

/// Each word, and `--tests` together with its value.
fn arguments(words: &[String]) -> impl Iterator<Item = &[String]> {
    words.chunk_by(|word, _| word == "--tests")
}

fn filter(argument: &[String]) -> Option<&str> {
    match argument {
        [word] => word.strip_prefix("--tests="),
        _ => argument.last().map(String::as_str),
    }
}

fn has_compile_failure(output: &str) -> bool {
    output.contains("> Compilation failed") || output.contains("> Compilation error")
}

/// As `test`, `"integrationTest"`, `testing` and `junit.jupiter` do.
fn names_tests(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    !text.contains(['/', ' ', '-'])
        && words
            .any(|word| matches!(word, "test" | "testing" | "jupiter") || word.ends_with("Test"))
}

fn lists_dependencies(start: &[&str]) -> bool {
    matches!(start, ["dependencies" | "plugins" | "repositories"])
}
