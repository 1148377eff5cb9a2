//! Finds a project's packages and their commands from its files.

use std::collections::BTreeSet;

use deepwork_sdk::plan::{Commands, Package, Purpose};
use toml::de::{DeTable, DeValue};

use crate::ecosystems::{self, ECOSYSTEMS, Ecosystem};
use crate::file_kind::FileKind;
use crate::files::{Files, Folder};
use crate::paths::{TEST_FOLDERS, folders_of, is_sample, parent, stem, within};

/// What lies in these was installed or built, and is not the project's.
const GENERATED: [&str; 5] = ["node_modules", "site-packages", "target", "venv", "__pycache__"];

/// Whether [`detect`] has any use for what lies in a folder of this name.
pub fn is_searched(name: &str) -> bool {
    !name.starts_with('.') && !GENERATED.contains(&name)
}

/// Every package's commands, the outermost first.
pub fn detect(files: &Files) -> Commands {
    let mut packages: Vec<Package> = Vec::new();
    for (path, index) in candidates(files) {
        packages.extend(package_in(&files.folder(path), ECOSYSTEMS[index], &packages));
    }
    drop_strays(&mut packages, &files.folder(""));
    packages.sort_by_key(|package| (package.folder.clone(), package.suite.is_none()));
    Commands::of(packages)
}

/// Beside a manifest's suite, tests with neither a manifest nor code of their own language are
/// loose, lest they stop all work.
fn drop_strays(packages: &mut Vec<Package>, top: &Folder) {
    let has_manifest = |it: &Package| ecosystems::layout(&it.ecosystem).has_manifest(top);
    let has_code = |it: &Package| {
        let layout = ecosystems::layout(&it.ecosystem);
        let mut code =
            top.paths().filter(|it| layout.has_source(it) && FileKind::of(it) == FileKind::Code);
        code.any(|path| {
            let first = folders_of(path).next();
            matches!(first, None | Some("src" | "lib")) || stem(path) == "__init__"
        })
    };
    let is_main = |it: &Package| it.folder.is_empty() && it.suite.is_some() && has_manifest(it);
    if packages.iter().any(is_main) {
        let strays = packages
            .iter_mut()
            .filter(|it| it.folder.is_empty() && !has_manifest(it) && !has_code(it));
        strays.for_each(|it| it.suite = None);
        packages.retain(has_commands);
    }
}

/// The packages at or around `folder` that [`detect`] leaves out, the outermost first.
pub(super) fn left_out(folder: &Folder, known: &[Package]) -> Vec<Package> {
    let mut found = Vec::new();
    for folder in folder.upward().filter(|it| is_left_out(it.path)) {
        let is_needless = |ecosystem: &dyn Ecosystem| {
            let mut alike =
                known.iter().filter(|it| it.ecosystem == ecosystem.name() && it.setup.is_some());
            alike.any(|it| match within(&it.folder, folder.path) {
                Some("") => true,
                inside => inside.is_some() && ecosystem.hides_outer_set_up(),
            })
        };
        let fitting = ECOSYSTEMS
            .into_iter()
            .filter(|it| it.layout().has_manifest(&folder) && !is_needless(*it));
        found.splice(..0, fitting.filter_map(|it| package_in(&folder, it, known)));
    }
    found
}

/// What lies among tests is most often their data.
fn is_left_out(folder: &str) -> bool {
    is_sample(folder) || folder.split('/').any(|name| TEST_FOLDERS.contains(&name))
}

/// Each folder that may be a package, after those around it, with the index of an ecosystem to ask.
fn candidates<'f>(files: &'f Files) -> BTreeSet<(&'f str, usize)> {
    let paths = files.paths().iter().filter(|path| parent(path).split('/').all(is_searched));
    let paths = Vec::from_iter(paths.map(String::as_str));
    let mut found = BTreeSet::new();
    for (index, ecosystem) in ECOSYSTEMS.iter().enumerate() {
        let layout = ecosystem.layout();
        let holders = paths.iter().filter_map(|path| layout.folder_of_manifest(path));
        let holders =
            holders.filter(|it| !is_left_out(it) || ecosystem.is_member(&files.folder(it)));
        found.extend(holders.chain([""]).map(|folder| (folder, index)));
    }
    found
}

/// The ecosystem's package in `folder`, unless one of those `known` stands for it.
fn package_in(folder: &Folder, ecosystem: &dyn Ecosystem, known: &[Package]) -> Option<Package> {
    let around = || known.iter().filter(|other| within(&other.folder, folder.path).is_some());
    let stands_for_it = |it: &Package| {
        it.ecosystem == ecosystem.name() && ecosystem.includes(&folder.at(&it.folder), folder)
    };
    if around().any(stands_for_it) {
        return None;
    }
    let mut package = ecosystem.detect(folder)?;
    // A tool with no language of its own most often wraps the others, so it only fills their gaps.
    if ecosystem.layout().runs_any() {
        let is_inner = around().any(|other| other.folder != folder.path && other.suite.is_some());
        for purpose in Purpose::known() {
            let is_known = around().any(|it| it.folder == folder.path && it.get(purpose).is_some());
            package.get_mut(purpose).take_if(|_| is_inner || is_known);
        }
    }
    (package.folder, package.ecosystem) = (folder.path.into(), ecosystem.name().into());
    Some(package).filter(has_commands)
}

fn has_commands(package: &Package) -> bool {
    Purpose::known().any(|purpose| package.get(purpose).is_some())
}

/// The commands that the project's own config names. The host reads only the checkout's config,
/// and a merge needs that of other commits.
pub fn configured(files: &Files) -> Commands {
    let text = files.folder("").text("deepwork.toml");
    let Ok(table) = DeTable::parse(&text) else {
        return Commands::default();
    };
    let command = |key: &str| match table.get_ref().get(key)?.get_ref() {
        DeValue::String(line) => line.parse().ok(),
        DeValue::Array(words) => {
            words.iter().map(|word| Some(word.get_ref().as_str()?.to_owned())).collect()
        }
        _ => None,
    };
    Commands::new(command("setup"), command("suite"), command("lint"))
}
