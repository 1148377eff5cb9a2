//! A Python package's commands.

use deepwork_sdk::plan::Package;

use super::environment::{INSTALLER, MANIFEST, MANIFESTS, VENV};
use super::source;
use crate::ecosystems::Layout;
use crate::ecosystems::adapter::package;
use crate::files::Folder;
use crate::paths::{
    TEST_FOLDERS, above, covers, file_name, folders_of, is_named_like_tests, is_sample, join,
    parent, within,
};
use crate::syntax::manifest::{names_linter, toml_settings, toml_strings};

pub fn detect(folder: &Folder) -> Option<Package> {
    let config: String = manifests(folder).map(|path| folder.text(path)).collect();
    let runner = runner(folder, &config);
    let lints =
        config.contains("[tool.ruff") || folder.has("ruff.toml") || folder.has(".ruff.toml");
    let needs_pytest = runner.as_deref() == Some("-m pytest");
    let (setup, run) = if folder.ancestors().any(|outer| has_member(&outer, folder)) {
        (String::new(), "uv run --no-sync ")
    } else if folder.has("uv.lock") || config.contains("[tool.uv") {
        (uv_sync(folder), "uv run --no-sync ")
    } else if (runner.is_some() || has_code(folder)) && has_something_to_install(folder) {
        let words = [("--poetry", uses_poetry(folder)), ("pytest", needs_pytest), ("ruff", lints)];
        let words = words.into_iter().filter_map(|(word, applies)| applies.then_some(word));
        (format!("python3 -m {INSTALLER} {}", Vec::from_iter(words).join(" ")), "")
    } else {
        (String::new(), "")
    };
    let is_bare = setup.is_empty() && run.is_empty();
    let path = if is_bare && needs_src(folder) { "env PYTHONPATH=src " } else { "" };
    let suite = runner.map(|runner| format!("{path}{run}python3 {runner}"));
    let lint = lints.then(|| format!("{run}ruff check"));
    package([&setup, &suite.unwrap_or_default(), &lint.unwrap_or_default()])
}

/// The folder's own, with the lists in `requirements/` and in its tests' folder.
fn manifests<'f>(folder: &Folder<'f>) -> impl Iterator<Item = &'f str> + use<'f> {
    let is_own = |path: &&str| match parent(path) {
        "" | "requirements" => true,
        other => TEST_FOLDERS.contains(&other) && file_name(path) == "requirements.txt",
    };
    folder
        .paths()
        .filter(is_own)
        .filter(|path| Layout::lists(MANIFESTS, &path.to_ascii_lowercase()))
}

/// Whether the manifest only configures a formatter or builds the docs, as in any language's project.
fn is_for_tools(folder: &Folder, manifest: &str) -> bool {
    let is_more = |keys: &[&str]| match keys {
        ["tool", name] => !names_linter(name) && !matches!(*name, "black" | "isort"),
        _ => keys.first().is_some_and(|table| *table != "tool"),
    };
    match manifest {
        MANIFEST => toml_settings(&folder.text(MANIFEST), is_more).is_empty(),
        _ => manifest.contains("doc"),
    }
}

fn has_code(folder: &Folder) -> bool {
    folder.paths().any(|path| {
        file_name(path) == "__init__.py"
            || (parent(path).is_empty() && path.ends_with(".py") && path != "setup.py")
    })
}

fn uses_poetry(folder: &Folder) -> bool {
    folder.has("poetry.lock") || folder.text(MANIFEST).contains("[tool.poetry")
}

/// Whether it has dependencies, or is a package that its tests may need installed.
fn has_something_to_install(folder: &Folder) -> bool {
    let is_in_src = folder.paths().any(|path| path.starts_with("src/") && path.ends_with(".py"));
    let tells = |path: &str| {
        let text = folder.text(path);
        match path {
            MANIFEST => {
                let has_needs = |keys: &[&str]| {
                    keys.iter().any(|key| key.contains("dependenc") || *key == "deps")
                        || matches!(keys, ["build-system", ..] | ["project", "scripts", ..])
                };
                !toml_settings(&text, has_needs).is_empty()
                    || (is_in_src && text.contains("[project]"))
            }
            "setup.py" => true,
            "Pipfile" | "environment.yml" | "pytest.ini" => false,
            "setup.cfg" => text.contains("[options"),
            "tox.ini" | "tox.toml" => text.contains("deps"),
            _ => text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#')),
        }
    };
    // Some tools keep an environment's name in a file of that name.
    !folder.has(VENV) && manifests(folder).any(tells)
}

/// Whether `folder` is a member of the uv workspace at `root`.
fn has_member(root: &Folder, folder: &Folder) -> bool {
    let (text, path) = (root.text(MANIFEST), within(root.path, folder.path).unwrap_or_default());
    let is_listed = |key| {
        let globs = toml_strings(&text, &["tool", "uv", "workspace", key]).into_iter();
        let globs =
            Vec::from_iter(globs.map(|it| format!("{}/{MANIFEST}", it.trim_end_matches('/'))));
        covers(&globs, &format!("{path}/{MANIFEST}"))
    };
    folder.has(MANIFEST) && is_listed("members") && !is_listed("exclude")
}

/// By itself it leaves out extras, all groups but `dev`, and the members of a workspace.
fn uv_sync(root: &Folder) -> String {
    let inner = root.paths().filter(|path| file_name(path) == MANIFEST).map(parent);
    let inner = Vec::from_iter(inner.map(|path| join(root.path, path)));
    let members = inner.iter().map(|path| root.at(path)).filter(|it| has_member(root, it));
    let members = Vec::from_iter(members.filter(|it| it.path != root.path));
    let texts = Vec::from_iter(members.iter().chain([root]).map(|it| it.text(MANIFEST)));
    let names = |table: &[&str], name: &str| {
        texts.iter().any(|text| !toml_strings(text, &[table, &[name]].concat()).is_empty())
    };
    let mut line = format!("uv sync{}", if members.is_empty() { "" } else { " --all-packages" });
    let (extras, groups) = (["project", "optional-dependencies"], ["dependency-groups"]);
    for name in ["test", "tests", "testing"] {
        line.extend(names(&extras, name).then(|| format!(" --extra {name}")));
        line.extend(names(&groups, name).then(|| format!(" --group {name}")));
    }
    if !line.contains("test") && names(&extras, "dev") {
        line.push_str(" --extra dev");
    }
    let is_named = texts.iter().any(|text| text.contains("\"pytest") || text.contains("'pytest"));
    let runs_pytest =
        |it: &Folder| runner(it, &it.text(MANIFEST)).is_some_and(|it| it == "-m pytest");
    if is_named || !members.iter().chain([root]).any(runs_pytest) {
        return line;
    }
    format!("sh -c '{line} && uv pip install pytest'")
}

/// Python's arguments that run the folder's tests.
fn runner(folder: &Folder, config: &str) -> Option<String> {
    let (own, inner): (Vec<&str>, Vec<&str>) = cases(folder).partition(|it| is_own(folder, it));
    let is_configured = config.contains("[tool.pytest") || config.contains("pytest]");
    if is_configured || folder.has("pytest.ini") || folder.has("conftest.py") {
        return Some("-m pytest".into());
    }
    // A project may await its first test, but a list alone may be a benchmark's or a tool's.
    let is_new = inner.is_empty() && (folder.has(MANIFEST) || folder.has("setup.cfg"));
    if config.contains("pytest") && (is_new || !own.is_empty()) {
        return Some("-m pytest".into());
    }
    let home =
        ["", "tests", "test"].into_iter().find(|home| own.iter().any(|it| parent(it) == *home));
    // Without a manifest, a stray script deep in another language's project is no suite.
    let is_usual = |path: &&str| parent(path).is_empty() || above(path, &TEST_FOLDERS) == Some("");
    let is_package =
        manifests(folder).any(|it| own.iter().any(is_usual) || !is_for_tools(folder, it));
    let own = Vec::from_iter(own.into_iter().filter(|it| is_package || Some(parent(it)) == home));
    let texts = Vec::from_iter(own.iter().take(20).map(|path| folder.text(path)));
    let starts_at = home.filter(|home| !is_importable(folder, "", home)).unwrap_or_default();
    let is_found = |path: &&str| is_importable(folder, starts_at, parent(path));
    Some(if own.is_empty() {
        return None;
    } else if texts.iter().any(|text| text.contains("import pytest")) {
        "-m pytest".into()
    } else if folder.text("manage.py").contains("django") {
        "manage.py test".into()
    } else if !texts.iter().all(|text| text.contains("unittest")) || !own.iter().all(is_found) {
        "-m pytest".into()
    } else if !own.iter().all(|path| file_name(path).starts_with("test")) {
        let start = if starts_at.is_empty() { "." } else { starts_at };
        format!("-m unittest discover -s {start} -p '*test*.py'")
    } else if starts_at.is_empty() {
        "-m unittest".into()
    } else {
        format!("-m unittest discover -s {starts_at}")
    })
}

fn cases<'f>(folder: &Folder<'f>) -> impl Iterator<Item = &'f str> + use<'f> {
    folder.paths().filter(|it| it.ends_with(".py") && is_named_like_tests(it) && !is_sample(it))
}

/// Whether its tests import what lies in `src`, which nothing else puts on the path.
fn needs_src(folder: &Folder) -> bool {
    let is_in_src = |name: &str| source::is_module(folder, &format!("src/{name}"));
    let mut texts = cases(folder).take(20).map(|path| folder.text(path));
    manifests(folder).next().is_none() && texts.any(|text| source::imports(&text).any(is_in_src))
}

/// Whether no package further in holds the file.
fn is_own(folder: &Folder, path: &str) -> bool {
    let mut folders = folders_of(path).take_while(|it| !TEST_FOLDERS.contains(&file_name(it)));
    let names = [MANIFEST, "setup.py", "setup.cfg", "requirements.txt"];
    !folders.any(|inner| names.iter().any(|name| folder.has(&format!("{inner}/{name}"))))
}

/// Whether unittest gets from `start` to `inner`: it looks only into packages.
fn is_importable(folder: &Folder, start: &str, inner: &str) -> bool {
    inner == start
        || (!inner.is_empty()
            && folder.has(&format!("{inner}/__init__.py"))
            && is_importable(folder, start, parent(inner)))
}
