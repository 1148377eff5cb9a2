//! pip asks its index even for what it has in its cache, so its packages go to a folder of wheels.

use std::collections::BTreeSet;
use std::path::Path;

use toml::{Table, Value};

use super::fetcher::{Fetcher, Files};
use crate::sandbox::caches::WHEELS;

const LIST: &str = "requirements.txt";
const INDEX_OPTIONS: [&str; 4] = ["-i ", "--index-url", "--extra-index-url", "--trusted-host"];

pub const FETCHER: Fetcher = Fetcher {
    name: "pip",
    settings: &[".config/pip", ".pip/", "PIP_"],
    manifest: LIST,
    locks: &[],
    stage,
    command: |_, _| wheel("--only-binary=:all:"),
    // These are the user's own choice, so they may be built.
    for_baseline: Some(|| wheel("")),
    from_cache: ("PIP_NO_INPUT", "1"),
};

fn wheel(option: &str) -> Vec<String> {
    let folder = format!("\"$PIP_CACHE_DIR/{WHEELS}\"");
    let line =
        format!("python3 -m pip wheel --no-input {option} -w {folder} -f {folder} -r {LIST}");
    vec!["sh".into(), "-c".into(), line]
}

/// Whether `path` is one of the project's own lists, such as `requirements-dev.txt`.
pub fn is_list(path: &Path) -> bool {
    path.to_str().is_some_and(|path| path.starts_with("requirements") && path.ends_with(".txt"))
}

/// The packages in the project's lists that are named without a path or a URL.
pub fn listed(files: &Files) -> BTreeSet<String> {
    lines(files).filter_map(by_name).collect()
}

fn by_name(line: String) -> Option<String> {
    let line = line.split(" #").next()?.split(" --").next()?.trim_end_matches([' ', '\\']);
    let is_name = line.starts_with(|it: char| it.is_ascii_alphanumeric())
        && !line.contains(['@', '/', ':', '\n']);
    is_name.then(|| line.to_owned())
}

/// One list of those and of the manifest's.
fn stage(worktree: &Files, users: &Files) -> Files {
    let mut named = listed(worktree);
    named.extend(of_manifest(worktree).into_iter().filter_map(by_name));
    // Those managers read caches of their own.
    if named.is_empty() || worktree.has_any(&["uv.lock", "poetry.lock"]) {
        return Files::default();
    }
    let indexes = lines(users).filter(|line| INDEX_OPTIONS.iter().any(|it| line.starts_with(it)));
    Files([(LIST.into(), indexes.chain(named).map(|line| line + "\n").collect())].into())
}

fn lines(files: &Files) -> impl Iterator<Item = String> {
    let lists = files.0.keys().filter(|path| is_list(path)).filter_map(|path| files.get(path));
    lists.flat_map(|text| text.split(['\n', '\r'])).map(|line| line.trim().to_owned())
}

fn of_manifest(files: &Files) -> Vec<String> {
    let manifest: Table =
        files.get("pyproject.toml").unwrap_or_default().parse().unwrap_or_default();
    let at = |table: &str, key: &str| manifest.get(table)?.get(key);
    let extras = at("project", "optional-dependencies").and_then(Value::as_table);
    let lists =
        [at("project", "dependencies"), at("build-system", "requires")].into_iter().flatten();
    let items = lists.chain(extras.into_iter().flat_map(Table::values)).filter_map(Value::as_array);
    items.flatten().filter_map(|item| Some(item.as_str()?.to_owned())).collect()
}
