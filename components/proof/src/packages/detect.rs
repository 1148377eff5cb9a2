//! Finds a project's packages and their commands from its files.

use std::collections::BTreeSet;

use deepwork_sdk::plan::{Commands, Package, Purpose};
use toml::de::{DeTable, DeValue};

use crate::ecosystems::{ECOSYSTEMS, Ecosystem};
use crate::files::{Files, Folder};
use crate::paths::{parent, within};

/// What lies in these was installed or built, and is not the project's.
const GENERATED: [&str; 4] = ["node_modules", "target", "venv", "__pycache__"];

/// A manifest in one of these is a sample, a test's data or someone else's code.
const NO_PACKAGES: [&str; 22] = [
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "example",
    "examples",
    "sample",
    "samples",
    "template",
    "templates",
    "doc",
    "docs",
    "test",
    "tests",
    "__tests__",
    "testdata",
    "fixtures",
    "__fixtures__",
    "vendor",
    "third_party",
    "third-party",
    "fuzz",
];

/// Whether [`detect`] has any use for what lies in a folder of this name.
pub fn is_searched(name: &str) -> bool {
    !name.starts_with('.') && !GENERATED.contains(&name)
}

/// Every package's commands, the outermost first.
pub fn detect(files: &Files) -> Commands {
    let mut packages: Vec<Package> = Vec::new();
    for (path, ecosystems) in candidates(files) {
        let folder = files.folder(path);
        for ecosystem in ecosystems {
            let is_outer = |it: &&Package| {
                it.ecosystem == ecosystem.name() && within(&it.folder, path).is_some()
            };
            if !packages
                .iter()
                .filter(is_outer)
                .any(|it| ecosystem.includes(&files.folder(&it.folder), &folder))
            {
                packages.extend(package_in(&folder, ecosystem, &packages));
            }
        }
    }
    packages.sort_by_key(|package| (package.folder.clone(), package.suite.is_none()));
    Commands::of(packages)
}

/// Each folder that may be a package, after those around it, with the ecosystems to ask.
fn candidates<'f>(files: &'f Files) -> Vec<(&'f str, Vec<&'static dyn Ecosystem>)> {
    let mut found: BTreeSet<(&str, usize)> =
        (0..ECOSYSTEMS.len()).map(|index| ("", index)).collect();
    for path in files.paths().iter().filter(|path| parent(path).split('/').all(is_searched)) {
        let lower = path.to_ascii_lowercase();
        for (index, ecosystem) in ECOSYSTEMS.iter().enumerate() {
            let Some(folder) =
                ecosystem.layout().folder_of_manifest(&lower).map(|it| &path[..it.len()])
            else {
                continue;
            };
            let is_sample = folder.split('/').any(|name| NO_PACKAGES.contains(&name));
            if !is_sample || ecosystem.is_member(&files.folder(folder)) {
                found.insert((folder, index));
            }
        }
    }
    let found = Vec::from_iter(found);
    let by_folder = found.chunk_by(|one, next| one.0 == next.0);
    by_folder.map(|chunk| (chunk[0].0, chunk.iter().map(|it| ECOSYSTEMS[it.1]).collect())).collect()
}

fn package_in(folder: &Folder, ecosystem: &dyn Ecosystem, known: &[Package]) -> Option<Package> {
    let mut package = ecosystem.detect(folder)?;
    // A tool with no language of its own most often wraps the others, so it only fills their gaps.
    if ecosystem.layout().languages.is_empty() {
        let around = || known.iter().filter(|other| within(&other.folder, folder.path).is_some());
        let is_inner = around().any(|other| other.folder != folder.path && other.suite.is_some());
        for purpose in Purpose::known() {
            let is_known = around().any(|it| it.folder == folder.path && it.get(purpose).is_some());
            package.get_mut(purpose).take_if(|_| is_inner || is_known);
        }
    }
    (package.folder, package.ecosystem) = (folder.path.into(), ecosystem.name().into());
    Purpose::known().any(|purpose| package.get(purpose).is_some()).then_some(package)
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
