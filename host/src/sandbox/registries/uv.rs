//! Even with `--no-build`, uv runs the build back end of an editable project. So it gets projects
//! that are no packages, and that depend only on each other and on the user's indexes.

use std::collections::BTreeMap;
use std::path::Path;

use toml::{Table, Value};

use super::fetcher::{Fetcher, Files};
use super::pip;

/// The keys of `[tool.uv]` that a ticket has a say in. The others can name an index.
const TICKETS_KEYS: [&str; 5] = [
    "dev-dependencies",
    "constraint-dependencies",
    "override-dependencies",
    "sources",
    "workspace",
];

pub const FETCHER: Fetcher = Fetcher {
    name: "uv",
    settings: &[".config/uv", "UV_"],
    manifest: "pyproject.toml",
    locks: &["uv.lock"],
    stage,
    command,
    for_baseline: None,
    from_cache: ("UV_OFFLINE", "1"),
};

fn command(folder: &Path, users: &Files) -> Vec<String> {
    // To compile, uv starts Python in the new environment, which runs the packages' `.pth` files.
    let mut args = vec!["uv", "sync", "--no-build", "--no-compile-bytecode", "--all-packages"];
    let manifest = table(users.get(folder.join("pyproject.toml")).unwrap_or_default());
    if !uv_table(&manifest).contains_key("conflicts") {
        args.extend(["--all-extras", "--all-groups"]);
    }
    let built = source_only(folder, users).map(|(name, _)| format!("--no-binary-package={name}"));
    args.into_iter().map(str::to_owned).chain(built).collect()
}

fn stage(worktree: &Files, users: &Files) -> Files {
    let manifests = worktree.named(&["pyproject.toml"]);
    let mut manifests: BTreeMap<_, _> =
        manifests.map(|(path, text)| (path, table(&text))).collect();
    // For `uv pip install -r requirements.txt`.
    let listed = pip::listed(worktree);
    if !listed.is_empty() && worktree.get("uv.lock").is_none() {
        let top = manifests.entry("pyproject.toml".into()).or_default();
        let groups = top.entry("dependency-groups").or_insert(Table::new().into());
        if let Value::Table(groups) = groups {
            groups.insert("listed".into(), Vec::from_iter(listed).into());
        }
    }
    let manifests = manifests.into_iter().map(|(path, it)| (inert(&path, it, users), path));
    let locks = worktree.named(&["uv.lock"]).map(|(path, text)| (preferences(&text), path));
    let staged = manifests.chain(locks).map(|(table, path)| (path, table.to_string()));
    Files(staged.chain(users.named(&["uv.toml", ".python-version"])).collect())
}

fn inert(path: &Path, manifest: Table, users: &Files) -> Table {
    let mut uv = uv_table(&table(users.get(path).unwrap_or_default()));
    uv.retain(|key, _| !TICKETS_KEYS.contains(&key));
    uv.extend(uv_table(&manifest).into_iter().filter(|(key, _)| TICKETS_KEYS.contains(&&**key)));
    uv.insert("package".into(), false.into());

    let mut elsewhere = Vec::new();
    if let Some(Value::Table(sources)) = uv.get_mut("sources") {
        elsewhere.extend(sources.iter().filter(|it| !is_at_hand(it.1)).map(|it| normal(it.0)));
        sources.retain(|_, source| is_at_hand(source));
    }
    let pins = source_only(&path.with_file_name(""), users);
    let constraints = uv.entry("constraint-dependencies").or_insert(Value::Array(Vec::new()));
    if let Value::Array(constraints) = constraints {
        constraints.extend(pins.map(|(name, version)| format!("{name}=={version}").into()));
    }

    let mut staged = manifest;
    staged.retain(|key, _| matches!(key, "project" | "dependency-groups"));
    if let Some(Value::Table(project)) = staged.get_mut("project") {
        let kept = ["name", "version", "requires-python", "dependencies", "optional-dependencies"];
        project.retain(|key, _| kept.contains(&key));
        project.entry("version").or_insert("0".into());
    }
    let tool_lists = uv.iter_mut().filter(|(key, _)| key.ends_with("-dependencies"));
    staged.iter_mut().chain(tool_lists).for_each(|(_, value)| drop_requirements(value, &elsewhere));
    staged.insert("tool".into(), Table::from_iter([("uv".to_owned(), uv.into())]).into());
    staged
}

/// Whether a source is an index or a member of the workspace, and no path, repository or URL.
fn is_at_hand(source: &Value) -> bool {
    match source {
        Value::Array(sources) => sources.iter().all(is_at_hand),
        _ => {
            ["path", "git", "url"].iter().all(|key| source.get(key).is_none())
                && source.get("workspace").is_none_or(Value::is_bool)
        }
    }
}

/// Takes out of every list the requirements that name a URL, or a package from `elsewhere`.
fn drop_requirements(value: &mut Value, elsewhere: &[String]) {
    match value {
        Value::Array(items) => items.retain(|item| {
            item.as_str().is_none_or(|it| !it.contains('@') && !elsewhere.contains(&normal(it)))
        }),
        Value::Table(table) => table.iter_mut().for_each(|it| drop_requirements(it.1, elsewhere)),
        _ => {}
    }
}

/// The name that a requirement starts with, in one spelling.
fn normal(requirement: &str) -> String {
    let is_name = |letter: &char| letter.is_alphanumeric() || "-_.".contains(*letter);
    let name: String = requirement.trim().chars().take_while(is_name).collect();
    name.to_lowercase().replace(['_', '.'], "-")
}

/// A lock file that only says which versions to prefer. A whole one can name a folder to build.
fn preferences(text: &str) -> Table {
    let mut lock = table(text);
    lock.remove("manifest");
    if let Some(Value::Array(packages)) = lock.get_mut("package") {
        let kept = ["name", "version", "source", "resolution-markers"];
        packages.retain(|it| it.get("source").is_some_and(|from| from.get("registry").is_some()));
        for package in packages.iter_mut().filter_map(Value::as_table_mut) {
            package.retain(|key, _| kept.contains(&key));
        }
    }
    lock
}

/// The names and versions in the user's own lock file that have no wheel. These may be built.
fn source_only(folder: &Path, users: &Files) -> impl Iterator<Item = (String, String)> + use<> {
    let mut lock = table(users.get(folder.join("uv.lock")).unwrap_or_default());
    let packages = lock.remove("package").and_then(|it| it.try_into::<Vec<Table>>().ok());
    packages.into_iter().flatten().filter_map(|package| {
        let text = |key| Some(package.get(key)?.as_str()?.to_owned());
        let is_source_only = package.contains_key("sdist") && !package.contains_key("wheels");
        text("name").zip(text("version")).filter(|_| is_source_only)
    })
}

/// Set-up reports a malformed file better than we could.
fn table(text: &str) -> Table {
    text.parse().unwrap_or_default()
}

fn uv_table(manifest: &Table) -> Table {
    manifest.get("tool").and_then(|tool| tool.get("uv")?.as_table()).cloned().unwrap_or_default()
}
