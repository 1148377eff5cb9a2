//! What the manifests say of a package, its package manager and the workspace around it.

use serde_json::Value;

use crate::ecosystems::adapter::{after, after_subcommand, has_flag};
use crate::files::Folder;
use crate::paths::{covers, within};

pub const MANIFEST: &str = "package.json";
pub const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

pub fn manifest(folder: &Folder) -> Value {
    serde_json::from_str(&folder.text(MANIFEST)).unwrap_or_default()
}

pub fn test_script(folder: &Folder) -> String {
    manifest(folder)["scripts"]["test"].as_str().unwrap_or_default().to_owned()
}

/// Whether one step of a script runs the `test` script of every member.
pub fn tests_members(step: &str) -> bool {
    const ALL: [&str; 6] = ["--workspaces", "-ws", "--ws", "workspaces", "-r", "--recursive"];
    const SOME: [&str; 7] =
        ["--filter", "-F", "--scope", "--projects", "--exclude", "--since", "affected"];
    let words: Vec<String> = step.split_whitespace().map(str::to_owned).collect();
    let fans_out = after(&words, &["turbo", "lerna", "nx"]).is_some()
        || ["npm", "pnpm", "yarn"]
            .iter()
            .any(|tool| after_subcommand(&words, tool, &ALL).is_some());
    fans_out
        && words.iter().any(|word| word == "test" || word.ends_with("=test"))
        && !has_flag(&words, &SOME)
}

pub fn only_delegates(script: &str) -> bool {
    tests_members(script)
        && !["&", ";", "|", "turbo", "nx "].iter().any(|more| script.contains(more))
}

/// The program, and its arguments that install.
pub fn package_manager(folder: &Folder) -> (&'static str, &'static str) {
    let manifest = manifest(folder);
    let named = manifest["packageManager"].as_str().unwrap_or_default();
    if folder.has("pnpm-lock.yaml") || folder.has(PNPM_WORKSPACE) || named.starts_with("pnpm") {
        ("pnpm", "install")
    } else if folder.has("yarn.lock") || named.starts_with("yarn") {
        ("yarn", "install")
    } else {
        // `npm ci` refuses a dependency that a ticket has added to the manifest alone.
        ("npm", "install --no-save --no-audit --no-fund")
    }
}

pub fn has_member(root: &Folder, folder: &Folder) -> bool {
    let (manifest, yaml) = (manifest(root), root.text(PNPM_WORKSPACE));
    let lists = [&manifest["workspaces"], &manifest["workspaces"]["packages"]];
    let listed = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    let globs: Vec<&str> = listed.chain(pnpm_members(&yaml)).collect();
    let path = within(root.path, folder.path).unwrap_or_default();
    // A folder inside a member is no member.
    let matches = |glob: &str| {
        covers(
            &[format!("{}/{MANIFEST}", glob.trim_end_matches('/'))],
            &format!("{path}/{MANIFEST}"),
        )
    };
    globs.iter().copied().any(matches)
        && !globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(matches)
}

/// The list under the key `packages`, in either of YAML's two forms.
fn pnpm_members(yaml: &str) -> impl Iterator<Item = &str> {
    let mut lines = yaml.lines().skip_while(|line| !line.starts_with("packages:"));
    let first = lines.next().and_then(|line| line.strip_prefix("packages:"));
    let rest = lines.take_while(|line| !line.starts_with(char::is_alphabetic));
    let items = first
        .into_iter()
        .chain(rest)
        .flat_map(|line| line.split('#').take(1))
        .flat_map(|line| line.split(','));
    items.map(|item| item.trim_matches(|c: char| c.is_whitespace() || "-[]'\"".contains(c)))
}
