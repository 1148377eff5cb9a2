//! A JavaScript package's commands.

use deepwork_sdk::plan::Package;

use super::source::{is_built_in, uncommented};
use super::workspace::{
    MANIFEST, PNPM_WORKSPACE, has_member, manifest, only_delegates, package_manager, test_script,
};
use crate::ecosystems::adapter::package;
use crate::ecosystems::make;
use crate::files::Folder;
use crate::paths::{
    TEST_FOLDERS, above, file_name, folders_of, is_named_like_tests, is_sample, parent,
};

const BUILT_IN: &str = "node --test";

/// A workspace's members are installed from its root, with the root's package manager.
pub fn detect(folder: &Folder) -> Option<Package> {
    let own = manifest(folder);
    if !own.is_object() {
        return package(["", BUILT_IN, ""]).filter(|_| has_built_in_tests(folder));
    }
    let root = folder.ancestors().find(|outer| has_member(outer, folder));
    let (tool, install) = package_manager(root.as_ref().unwrap_or(folder));
    let keys = ["dependencies", "devDependencies", "optionalDependencies", "workspaces"];
    let installs = keys.iter().any(|key| !own[key].is_null()) || folder.has(PNPM_WORKSPACE);
    let script = |name: &str| match own["scripts"][name].as_str() {
        Some(script) if !script.contains("no test specified") => format!("{tool} run {name}"),
        _ => String::new(),
    };
    let setup =
        if installs && root.is_none() { format!("{tool} {install}") } else { String::new() };
    // Each member is then judged alone, so that an old failure in one hides nothing of the next.
    let suite = match script("test") {
        none if none.is_empty() && has_built_in_tests(folder) => BUILT_IN.into(),
        _ if only_delegates(&test_script(folder)) => String::new(),
        suite => suite,
    };
    package([&with_browsers(folder, setup), &suite, &script("lint")])
}

/// `setup`, and then Playwright's download of the browsers that its config names. The tests may do
/// with a browser of the machine's, so a failed download is left for them to tell.
fn with_browsers(folder: &Folder, setup: String) -> String {
    const BROWSERS: [(&str, &[&str]); 2] =
        [("firefox", &["firefox"]), ("webkit", &["webkit", "safari", "iphone", "ipad"])];
    if !test_script(folder).split_whitespace().any(|word| word == "playwright") {
        return setup;
    }
    let configs = folder.paths().filter(|path| path.starts_with("playwright.config."));
    let config = configs.map(|path| folder.text(path).to_lowercase()).collect::<String>();
    let is_named =
        |mark: &&str| uncommented(&config).any(|it| !it.starts_with("//") && it.contains(mark));
    let more = BROWSERS.iter().filter(|(_, marks)| marks.iter().any(is_named));
    let browsers: String = more.map(|(name, _)| format!(" {name}")).collect();
    let first = if setup.is_empty() { setup } else { setup + " && " };
    format!("sh -c '{first}{{ npx --no playwright install chromium{browsers} || true; }}'")
}

pub fn root_of(path: &str) -> &str {
    above(path, &TEST_FOLDERS).unwrap_or(parent(path))
}

/// Whether it has tests that Node's own runner finds, and that no script may be meant to run.
fn has_built_in_tests(folder: &Folder) -> bool {
    let is_found = |path: &&str| {
        let (stem, extension) = file_name(path).rsplit_once('.').unwrap_or_default();
        let words: Vec<&str> = stem.split(['.', '-', '_']).collect();
        matches!(extension, "js" | "mjs" | "cjs")
            && (words.last() == Some(&"test")
                || stem.starts_with("test-")
                || (is_named_like_tests(path) && above(path, &["test"]).is_some()))
    };
    let is_own = |path: &&str| {
        (folder.has(MANIFEST) || root_of(path).is_empty())
            && !is_sample(path)
            && !folders_of(path).any(|inner| folder.has(&format!("{inner}/{MANIFEST}")))
    };
    !folder.ancestors().any(|outer| outer.has(MANIFEST))
        && !make::runs_tests(folder)
        && folder.paths().filter(is_found).filter(is_own).any(|it| is_built_in(&folder.text(it)))
}
