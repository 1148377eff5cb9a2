//! Python: uv, Poetry, pip and tox, with unittest and pytest.
//!
//! `detect` finds a package's commands. Its set-up makes an `environment` in the worktree, which
//! every other command then runs in, though `tox` makes its own. `summary` reads unittest where the
//! reporter is hidden, and `source` the tests' own text. `guess` runs tests that are in no package.

mod detect;
mod environment;
mod guess;
mod source;
mod summary;
#[cfg(test)]
mod tests;
mod tox;

use deepwork_sdk::plan::{Package, Words};

use super::adapter::{Ecosystem, after, between, has_flag};
use super::launch::Launch;
use super::layout::Layout;
use crate::files::Folder;
use crate::paths::{file_name, join};
use crate::syntax::manifest::{
    ini_settings, names_linter, toml_linter_settings, toml_settings, toml_strings,
};
use crate::{ResultSource, TestRun};
use environment::{MANIFEST, MANIFESTS};

pub struct Python;

impl Ecosystem for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["py"],
            manifests: MANIFESTS,
            locks: &[
                ("uv.lock", MANIFEST),
                ("poetry.lock", MANIFEST),
                ("pdm.lock", MANIFEST),
                ("pipfile.lock", "Pipfile"),
            ],
            runner_config: &[
                "conftest.py",
                "pytest.*",
                ".pytest.*",
                "tox.ini",
                "tox.toml",
                "unittest.py",
                "sitecustomize.*",
                "usercustomize.*",
                "*.pth",
                "unittest/",
                "pytest/",
                "_pytest/",
            ],
            build: &["noxfile.py"],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        detect::detect(folder)
    }

    fn guess<'p>(&self, top: &Folder, path: &'p str) -> Option<(&'p str, Words)> {
        Some(guess::guess(top, path))
    }

    /// A command has only one environment, which is the nearest.
    fn hides_outer_set_up(&self) -> bool {
        true
    }

    /// pytest runs unittest's tests too.
    fn is_outgrown(&self, known: &[String], found: &[String]) -> bool {
        after(known, &["unittest"]).is_some() && after(found, &["pytest"]).is_some()
    }

    fn unmet(&self, folder: &Folder) -> Vec<String> {
        environment::unmet(folder)
    }

    fn package_name(&self, folder: &Folder) -> Option<String> {
        toml_strings(&folder.text(MANIFEST), &["project", "name"]).pop()
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        after(words, &["unittest", "pytest", "py.test"])
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        let names_class = |word: &String| {
            word.split('.').skip(1).any(|part| part.starts_with(char::is_uppercase))
        };
        has_flag(words, &["-k"]) || words.iter().any(names_class)
    }

    fn target<'w>(&self, word: &'w str, path: &str) -> Option<&'w str> {
        let module = path.strip_suffix(".py")?.replace('/', ".");
        let rest = word.strip_prefix(&module)?;
        (rest.is_empty() || rest.starts_with('.')).then(|| &word[..module.len()])
    }

    fn reporters(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("sitecustomize.py", include_str!("../../../reporters/sitecustomize.py")),
            ("deepwork_imports.py", include_str!("../../../reporters/deepwork_imports.py")),
        ]
    }

    fn installers(&self) -> &'static [(&'static str, &'static str)] {
        environment::SCRIPTS
    }

    fn prepare_set_up(&self, launch: &mut Launch) {
        environment::prepare_set_up(launch);
    }

    fn provision(&self, folder: &Folder, words: &[String]) -> Option<Words> {
        tox::provision(words).filter(|_| is_committed(folder))
    }

    fn before_set_up(&self, words: &[String]) -> Option<Words> {
        environment::before_set_up(words)
    }

    fn advice(&self, folder: &Folder) -> Option<String> {
        let venv = join(folder.path, &environment::find(folder, &[])?);
        Some(format!(
            "The project's Python packages are installed in `{venv}`, and the host runs every \
             command with that active. Do the same: put `{venv}/bin` first on `PATH`, as \
             `. {venv}/bin/activate` does, or start the programs there by their paths."
        ))
    }

    fn activate(&self, folder: &Folder, launch: &mut Launch) {
        if is_committed(folder) {
            environment::activate(folder, launch);
            tox::activate(launch);
        }
        // A cache from the same second and of the same size would pass for the new source.
        launch.set("PYTHONDONTWRITEBYTECODE", "1");
    }

    fn instrument(&self, _: &Folder, launch: &mut Launch) {
        let exchange = launch.exchange.clone();
        launch.prepend("PYTHONPATH", &exchange, ":");
        // For a command that hides the reporter.
        if !launch.is_retry {
            launch.prepend(
                "PYTEST_ADDOPTS",
                &format!("'--junitxml={}'", launch.junit_report()),
                " ",
            );
        }
        load_reporter(&mut launch.words, &exchange);
    }

    /// As with `-p no:junitxml`.
    fn wants_retry(&self, output: &str) -> bool {
        output.contains("unrecognized arguments: --junitxml=")
    }

    /// pytest gives up on its first `conftest.py` before any plugin hears of it.
    fn read(&self, output: &str, run: &mut TestRun) {
        if let Some((_, error)) = output.split_once("ImportError while loading conftest '")
            && let Some((file, _)) = error.split_once('\'')
            && let Some(name) = self.missing_package(error).filter(|_| !run.has_runner())
        {
            run.add_missing(file, name);
        }
    }

    fn read_summary(&self, output: &str, run: &mut TestRun) {
        summary::read(output, run);
    }

    fn missing_package<'m>(&self, error: &'m str) -> Option<&'m str> {
        between(error, "No module named '", "'")?.split('.').next()
    }

    fn expects(&self, text: &str) -> ResultSource {
        if text.contains("TestCase):") { ResultSource::Counts } else { ResultSource::ExitStatus }
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        match file_name(path) {
            MANIFEST => toml_settings(text, |path| {
                matches!(path, ["tool", "pytest", ..]) || path.contains(&"pytest11")
            }),
            "setup.cfg" | "setup.py" => ini_settings(text, |section, line| {
                section.contains("tool:pytest") || line.contains("pytest11")
            }),
            _ => Vec::new(),
        }
    }

    fn linter_settings(&self, path: &str, text: &str) -> Vec<String> {
        match file_name(path) {
            MANIFEST => toml_linter_settings(text),
            "setup.cfg" | "tox.ini" => ini_settings(text, |section, _| names_linter(section)),
            _ => Vec::new(),
        }
    }
}

/// Work that is no commit has no set-up. It may lie in the user's own folder.
fn is_committed(folder: &Folder) -> bool {
    folder.paths().next().is_some()
}

/// With `-I`, `-S` or `-E`, Python does not import the reporter, so it is run as the script.
fn load_reporter(words: &mut [String], exchange: &str) {
    let runs = |pair: &[String]| pair[0] == "-m" && matches!(&*pair[1], "unittest" | "pytest");
    let Some(module_flag) = words.windows(2).position(runs) else { return };
    let is_flag = |word: &&String| word.starts_with('-') && !word.starts_with("--");
    let mut flags = words[..module_flag].iter().rev().take_while(is_flag);
    if flags.any(|flag| !flag.starts_with("-W") && flag.contains(['I', 'S', 'E'])) {
        words[module_flag] = format!("{exchange}/sitecustomize.py");
    }
}
