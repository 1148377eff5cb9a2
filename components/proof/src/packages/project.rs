//! The packages of one commit, and which of them answers for a command or a file.

use std::cell::OnceCell;

use deepwork_sdk::plan::{Card, Commands, Package, Purpose, Words};

use super::detect::detect;
use super::mentions::Mentions;
use crate::command::Command;
use crate::ecosystems::{self, Layout};
use crate::file_kind::FileKind;
use crate::files::Files;
use crate::paths::{parent, within};

pub struct Project<'a> {
    pub files: Files<'a>,
    /// The first stands for the commands that were named.
    pub packages: Vec<Package>,
    /// What someone has named a command for, or has said that there is none for.
    pub(super) named: Vec<Purpose>,
    /// Each package's, read when first needed.
    pub(super) mentions: Vec<OnceCell<Mentions>>,
    pub(super) setup_digest: OnceCell<u64>,
}

impl<'a> Project<'a> {
    /// The packages of `known`, and those that have been added since. No commit can change a
    /// command that is known, but for a suite that would miss its tests.
    pub fn new(files: Files<'a>, known: &Commands) -> Self {
        // Where nothing was found, it is for the caller to say that a check applies.
        let is_open = |purpose: &Purpose| {
            !known.names(*purpose) && (*purpose == Purpose::Setup || !known.packages.is_empty())
        };
        let open: Vec<Purpose> = Purpose::known().filter(is_open).collect();
        let (mut packages, found) =
            (known.all(), if open.is_empty() { Vec::new() } else { detect(&files).packages });
        let is_there = |it: &Package| {
            it.is_named() || found.iter().any(|found| found.is_same(it)) || has_traces(it, &files)
        };
        packages.retain(is_there);
        for found in found {
            let package = found.entry_in(&mut packages);
            let suites = package.suite.as_ref().zip(found.suite.as_ref());
            let is_outgrown = suites
                .zip(ecosystems::named(&found.ecosystem))
                .is_some_and(|((known, found), it)| it.is_outgrown(known, found));
            for &purpose in &open {
                let words = package.get_mut(purpose);
                *words = words
                    .take()
                    .filter(|_| !is_outgrown || purpose == Purpose::Lint)
                    .or_else(|| found.get(purpose).clone());
            }
        }
        packages.sort_by(|one, other| one.folder.cmp(&other.folder));
        let mentions = packages.iter().map(|_| OnceCell::new()).collect();
        let named = Purpose::known().filter(|purpose| known.names(*purpose)).collect();
        Self { files, packages, named, mentions, setup_digest: OnceCell::new() }
    }

    pub fn commands(&self, purpose: Purpose) -> Vec<Command> {
        self.packages.iter().filter_map(|it| Command::of_package(it, purpose)).collect()
    }

    /// Whether the package that has this command in `earlier` is still there.
    pub fn has_package_of(&self, command: &Command, earlier: &Self) -> bool {
        earlier
            .owner(command)
            .is_none_or(|index| self.packages.iter().any(|it| it.is_same(&earlier.packages[index])))
    }

    /// Whether the suite is meant to run any file of test cases.
    pub fn has_cases(&self, suite: &Command) -> bool {
        let layout = self.layout_of(suite);
        let is_named = self.owner(suite).is_none_or(|it| self.packages[it].is_named());
        self.files.paths().iter().any(|path| {
            (is_named || layout.has_source(path))
                && FileKind::of(path) == FileKind::TestCases
                && self.suite_of(path).as_ref() == Some(suite)
        })
    }

    pub(super) fn layout_of(&self, command: &Command) -> Layout {
        ecosystems::layout(self.owner(command).map_or("", |it| &self.packages[it].ecosystem))
    }

    /// Whether it is a file of test cases that the suite of a package further in answers for.
    pub fn is_left_to_inner(&self, suite: &Command, path: &str) -> bool {
        let is_inner =
            |it: Command| it.folder != suite.folder && within(&suite.folder, &it.folder).is_some();
        self.owner(suite).is_some()
            && FileKind::of(path) == FileKind::TestCases
            && self.suite_of(path).is_some_and(is_inner)
    }

    /// The package whose suite or linter this is.
    pub(super) fn owner(&self, command: &Command) -> Option<usize> {
        let checks = |package: &Package| {
            [Purpose::Suite, Purpose::Lint]
                .iter()
                .any(|&it| Command::of_package(package, it).as_ref() == Some(command))
        };
        self.packages.iter().position(checks)
    }

    /// The packages of the nearest folder that holds the path.
    pub(super) fn innermost(&self, path: &str) -> Vec<&Package> {
        let holders = || self.packages.iter().filter(|it| within(&it.folder, path).is_some());
        let depth = holders().map(|package| package.folder.len()).max();
        holders().filter(|package| Some(package.folder.len()) == depth).collect()
    }

    /// The suite that is meant to run a test file: the nearest, and of its language if one is.
    pub fn suite_of(&self, path: &str) -> Option<Command> {
        let holders = self.packages.iter().filter(|it| {
            it.command(Purpose::Suite).is_some() && within(&it.folder, path).is_some()
        });
        let fit = |package: &&Package| {
            let layout = ecosystems::layout(&package.ecosystem);
            (layout.has_source(path), package.folder.len(), layout.runs_any())
        };
        Command::of_package(holders.rev().max_by_key(fit)?, Purpose::Suite)
    }

    /// The names by which the project's own packages are imported.
    pub fn own_names(&self) -> Vec<String> {
        let manifests =
            self.files.paths().iter().filter(|it| FileKind::of(it) == FileKind::Manifest);
        let names = |path: &'_ String| {
            let folder = self.files.folder(parent(path));
            ecosystems::ECOSYSTEMS
                .iter()
                .filter_map(|it| it.package_name(&folder))
                .collect::<Vec<_>>()
        };
        manifests.flat_map(names).collect()
    }
}

/// Whether it has a manifest left, or tests that no folder further in has a manifest for.
fn has_traces(package: &Package, files: &Files) -> bool {
    let (layout, folder) = (ecosystems::layout(&package.ecosystem), files.folder(&package.folder));
    let holders = Vec::from_iter(folder.paths().filter_map(|it| layout.folder_of_manifest(it)));
    let is_own = |path: &str| holders.iter().all(|it| within(it, path).is_none());
    holders.contains(&"")
        || folder.paths().any(|path| {
            layout.has_source(path) && FileKind::of(path) == FileKind::TestCases && is_own(path)
        })
}

/// The first command for this purpose that runs in the very folder. It is empty if there is none.
pub fn command_in(packages: &[Package], folder: &str, purpose: Purpose) -> Words {
    let mut there = packages.iter().filter(|package| package.folder == folder);
    there.find_map(|package| package.command(purpose)).cloned().unwrap_or_default()
}

/// A card that names no test has the suite of its folder.
pub fn take_suite(card: &mut Card, packages: &[Package]) {
    if card.test.is_empty() {
        card.test = command_in(packages, &card.folder(), Purpose::Suite);
    }
}
