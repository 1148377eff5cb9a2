//! A JavaScript package's commands.

use deepwork_sdk::plan::Package;

use super::source::uncommented;
use super::workspace::{
    PNPM_WORKSPACE, has_member, manifest, only_delegates, package_manager, test_script,
};
use crate::ecosystems::adapter::package;
use crate::files::Folder;

/// A workspace's members are installed from its root, with the root's package manager.
pub fn detect(folder: &Folder) -> Option<Package> {
    let own = manifest(folder);
    own.as_object()?;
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
    let suite = if only_delegates(&test_script(folder)) { String::new() } else { script("test") };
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
