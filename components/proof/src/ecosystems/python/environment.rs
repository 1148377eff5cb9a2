//! The virtual environment that set-up makes in the worktree, and how commands get into it.

use std::collections::BTreeSet;

use deepwork_sdk::plan::Words;

use crate::ecosystems::{Launch, Layout};
use crate::files::Folder;
use crate::paths::{join, parent, within};

pub const MANIFEST: &str = "pyproject.toml";
pub const MANIFESTS: &[&str] = &[
    MANIFEST,
    "setup.cfg",
    "setup.py",
    "pipfile",
    "environment.yml",
    "pytest.ini",
    "tox.ini",
    "tox.toml",
    "requirements*.txt",
    "*requirements.txt",
    "requirements/*.txt",
];

pub const VENV: &str = ".venv";
/// The module that makes it for projects without uv.
pub const INSTALLER: &str = "deepwork_venv";
pub const SCRIPTS: &[(&str, &str)] = &[
    ("deepwork_venv.py", include_str!("../../../installers/deepwork_venv.py")),
    ("deepwork_manifests.py", include_str!("../../../installers/deepwork_manifests.py")),
];

/// Whether the command has pip install into whichever Python is active. The user's is read-only.
fn needs_environment(words: &[String]) -> bool {
    const PLACES: [&str; 8] =
        ["venv", "virtualenv", "uv ", "poetry ", "--target", " -t ", "--user", "--prefix"];
    let line = words.join(" ");
    ["pip install", "pip3 install"].iter().any(|call| line.contains(call))
        && !PLACES.iter().any(|place| line.contains(place))
}

pub fn before_set_up(words: &[String]) -> Option<Words> {
    let empty = ["python3", "-m", INSTALLER, "--empty"];
    needs_environment(words).then(|| Words(empty.map(String::from).into()))
}

pub fn prepare_set_up(launch: &mut Launch) {
    if needs_environment(&launch.words) {
        launch.prepend("PATH", &format!("{}/{VENV}/bin", launch.cwd), ":");
    }
    // One in the home would be the same for all worktrees, and lead to the code of the first.
    launch.set("POETRY_VIRTUALENVS_IN_PROJECT", "true");
    launch.set("PIPENV_VENV_IN_PROJECT", "1");
    if launch.words.get(1..3).is_some_and(|words| words == ["-m", INSTALLER]) {
        // With `-m`, the project's modules would come before those of Python itself.
        launch.words.splice(1..3, [format!("{}/{INSTALLER}.py", launch.exchange)]);
        launch.is_optional = true;
    }
}

/// The path from `folder` to the nearest environment that set-up has made around it. Failing that,
/// it is the only one further in, or the only one of those that the command's `words` lead to.
pub fn find(folder: &Folder, words: &[String]) -> Option<String> {
    let is_made = |it: &Folder| {
        it.read(&format!("{VENV}/pyvenv.cfg")).is_some()
            // What a commit brings along could stand in for the runner.
            && it.paths().all(|path| within(VENV, path).is_none())
    };
    if let Some(depth) = folder.upward().position(|it| is_made(&it)) {
        return Some(format!("{}{VENV}", "../".repeat(depth)));
    }
    let manifests = folder.paths().filter(|path| Layout::lists(MANIFESTS, path));
    let mut inner: BTreeSet<&str> =
        manifests.map(|path| parent(path).trim_end_matches("/requirements")).collect();
    inner.retain(|path| is_made(&folder.at(&join(folder.path, path))));
    if inner.len() > 1 {
        let paths = || words.iter().flat_map(|word| word.split([' ', '='])).map(|it| join("", it));
        inner.retain(|holder| paths().any(|path| within(holder, &path).is_some()));
    }
    inner.first().filter(|_| inner.len() == 1).map(|holder| join(holder, VENV))
}

pub fn activate(folder: &Folder, launch: &mut Launch) {
    let Some(path) = find(folder, &launch.words) else { return };
    let venv = format!("/{}", join(&launch.cwd, &path));
    launch.prepend("PATH", &format!("{venv}/bin"), ":");
    launch.set("VIRTUAL_ENV", venv);
}

/// The installer lists them in the environment.
pub fn unmet(folder: &Folder) -> Vec<String> {
    let list = folder.read(&format!("{VENV}/deepwork-unmet.txt")).unwrap_or_default();
    list.lines().map(str::to_owned).collect()
}
