//! Even with `--ignore-scripts`, npm prepares a package that comes from git or from a folder. So it
//! gets neither a shell nor git.

use serde_json::{Map, Value};

use super::fetcher::{Fetcher, Files};

const LOCKS: &[&str] = &["package-lock.json", "npm-shrinkwrap.json"];
const DEPENDENCIES: [&str; 4] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
const OTHER_KEYS: [&str; 5] =
    ["name", "version", "workspaces", "overrides", "peerDependenciesMeta"];

pub const FETCHER: Fetcher = Fetcher {
    name: "npm",
    settings: &[".npmrc", "NPM_", "NODE_AUTH_TOKEN"],
    manifest: "package.json",
    locks: LOCKS,
    stage,
    command: |_, _| {
        let words = "npm install --ignore-scripts --script-shell=false --git=false --no-bin-links \
                     --no-audit --no-fund";
        words.split(' ').map(str::to_owned).collect()
    },
    for_baseline: None,
    from_cache: ("npm_config_prefer_offline", "true"),
};

fn stage(worktree: &Files, users: &Files) -> Files {
    // Those managers read caches of their own.
    if worktree.has_any(&["pnpm-lock.yaml", "yarn.lock"]) {
        return Files::default();
    }
    let manifests = worktree.named(&["package.json"]);
    let manifests = manifests.filter_map(|(path, text)| Some((path, inert(&text)?)));
    Files(manifests.chain(worktree.named(LOCKS)).chain(users.named(&[".npmrc"])).collect())
}

/// A manifest with only what decides which packages a registry is asked for.
fn inert(text: &str) -> Option<String> {
    let mut manifest: Map<String, Value> = serde_json::from_str(text).ok()?;
    manifest.retain(|key, _| DEPENDENCIES.contains(&&**key) || OTHER_KEYS.contains(&&**key));
    for key in DEPENDENCIES {
        if let Some(Value::Object(packages)) = manifest.get_mut(key) {
            packages.retain(|_, wanted| wanted.as_str().is_some_and(needs_no_git_or_archive));
        }
    }
    Some(Value::Object(manifest).to_string())
}

fn needs_no_git_or_archive(wanted: &str) -> bool {
    let is_archive = wanted.ends_with(".tgz") || wanted.ends_with(".tar.gz");
    match wanted.split_once(':') {
        None => !wanted.contains('/') && !is_archive,
        Some(("npm", _)) => true,
        Some(("file", _)) => !is_archive,
        Some(("http" | "https", _)) => is_archive,
        Some(_) => false,
    }
}
