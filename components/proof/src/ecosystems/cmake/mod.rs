//! C and C++: CMake with CTest.
//!
//! `ctest` builds nothing, so `build` puts the steps that do before it. `errors` reads why one of
//! those failed, `includes` which headers are missing, and `report` what CTest saw. `script`
//! parses CMake's language, `settings` finds what a project says in it about tests, and `source`
//! knows the tests' own text.

mod build;
mod errors;
mod includes;
mod report;
mod script;
mod settings;
mod source;
#[cfg(test)]
mod tests;

use deepwork_sdk::plan::{Package, Words};

use super::adapter::{Ecosystem, has_flag};
use super::launch::Launch;
use super::layout::Layout;
use super::make;
use crate::TestRun;
use crate::files::Folder;
use crate::paths::{file_name, join, language};
use script::{MANIFEST, is_script};
use settings::Settings;

pub struct CMake;

impl Ecosystem for CMake {
    fn name(&self) -> &'static str {
        "cmake"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["c"],
            manifests: &["cmakelists.txt"],
            runner_config: &["ctestcustom.*", "ctesttestfile.cmake"],
            build: &["cmakelists.*", "cmakepresets.*", "*.cmake"],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        let is_outermost = folder.has(MANIFEST) && !folder.ancestors().any(|it| it.has(MANIFEST));
        let settings = (is_outermost && !make::runs_tests(folder)).then(|| Settings::of(folder))?;
        let tree = build::default_tree(folder);
        let tests = join(tree, settings.test_folder.as_ref()?);
        let suite = ["ctest", "--test-dir", &tests, "--output-on-failure"];
        Some(Package {
            setup: settings.downloads.then(|| Words(build::configure(tree, &settings))),
            suite: Some(Words(suite.map(String::from).into())),
            ..Package::default()
        })
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        let is_ctest = file_name(words.first()?) == "ctest";
        (is_ctest && !has_flag(words, &["-S", "-SP", "--script", "--build-and-test"])).then_some(1)
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        let filters = ["-R", "-E", "-L", "-I", "--tests-regex", "--exclude", "--label", "--preset"];
        let is_filter = |word: &String| filters.iter().any(|flag| word.starts_with(flag));
        self.runner(words).is_some() && words.iter().any(is_filter)
    }

    /// Downloads are part of configuring. A source file that is yet to be written stops CMake later.
    fn excuses_set_up(&self, output: &str) -> bool {
        output.contains("-- Configuring done") && output.contains("CMake Generate step failed")
    }

    fn advice(&self, folder: &Folder) -> Option<String> {
        folder.read(MANIFEST)?;
        let tree = build::default_tree(folder);
        let configure = shell_words::join(build::configure(tree, &Settings::of(folder)));
        Some(format!(
            "`ctest` builds nothing, so the host configures and builds before it. Do the same: \
             `{configure}`, then `cmake --build {tree}`. Register new tests when you write them, \
             since the `code` phase may only add code to the build."
        ))
    }

    fn activate(&self, folder: &Folder, launch: &mut Launch) {
        if self.runner(&launch.words).is_some() {
            build::add_steps(folder, launch);
        }
    }

    fn instrument(&self, _: &Folder, launch: &mut Launch) {
        if self.runner(&launch.words).is_none() {
            return;
        }
        let report = launch.junit_report();
        launch.words.retain(|word| word != "--stop-on-failure");
        // GoogleTest names its cases in the output, which CTest would cut.
        let whole = ["--test-output-size-passed", "0", "--test-output-size-failed", "0"];
        launch.words.extend(whole.into_iter().chain(["--output-junit", &report]).map(String::from));
    }

    fn read_failed_step(&self, output: &str, run: &mut TestRun) {
        errors::read(output, run);
    }

    fn read_report(&self, xml: &str, run: &mut TestRun) {
        report::read(xml, run);
    }

    fn list_imports(&self, folder: &Folder, launch: &Launch, place: &str) -> Option<Words> {
        includes::command(folder, launch, place)
    }

    fn read_imports(&self, folder: &Folder, place: &str, output: &str, run: &mut TestRun) {
        // The compiler names a file of the project by its absolute path, so `place` is from the top.
        includes::missing(output, &folder.at("").text(place))
            .into_iter()
            .for_each(|header| run.add_missing(place, header));
    }

    fn stand_in(&self, _: &str, text: &str) -> Option<String> {
        Some(if text.contains("main(") { "int main(void) { return 0; }\n" } else { "" }.into())
    }

    fn canary(&self, path: &str, text: &str) -> Option<String> {
        source::is_compiled(path).then(|| source::canary(text))
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        match language(path) {
            "c" => source::assertion_switches(text),
            _ if is_script(path) => settings::about_tests(text),
            _ => Vec::new(),
        }
    }
}
