//! The packages of one commit, and how they bear on each other.

use std::cell::OnceCell;

use deepwork_sdk::plan::{Card, Commands, Package, Purpose, Words};

use super::detect::detect;
use super::mentions::Mentions;
use crate::command::Command;
use crate::ecosystems::{self, Layout};
use crate::file_kind::{FileKind, is_build, names_dependencies};
use crate::files::Files;
use crate::paths::{file_name, join, parent, within};

pub struct Project<'a> {
    pub files: Files<'a>,
    /// The first stands for the commands that were named.
    pub packages: Vec<Package>,
    /// Each package's, read when first needed.
    mentions: Vec<OnceCell<Mentions>>,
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
            let at = packages.iter().position(|it| it.is_same(&found)).unwrap_or_else(|| {
                packages.push(Package { setup: None, suite: None, lint: None, ..found.clone() });
                packages.len() - 1
            });
            let suites = packages[at].suite.as_ref().zip(found.suite.as_ref());
            let is_outgrown = suites
                .zip(ecosystems::named(&found.ecosystem))
                .is_some_and(|((known, found), it)| it.is_outgrown(known, found));
            for &purpose in &open {
                let words = packages[at].get_mut(purpose);
                *words = words
                    .take()
                    .filter(|_| !is_outgrown || purpose == Purpose::Lint)
                    .or_else(|| found.get(purpose).clone());
            }
        }
        packages.sort_by(|one, other| one.folder.cmp(&other.folder));
        Self { files, mentions: packages.iter().map(|_| OnceCell::new()).collect(), packages }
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
        let layout = self
            .owner(suite)
            .and_then(|it| ecosystems::named(&self.packages[it].ecosystem))
            .map(|it| it.layout());
        let is_case = |path: &&String| {
            FileKind::of(path) == FileKind::TestCases && layout.is_none_or(|it| it.has_source(path))
        };
        self.files
            .paths()
            .iter()
            .filter(is_case)
            .any(|path| self.suite_of(path).as_ref() == Some(suite))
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
    fn owner(&self, command: &Command) -> Option<usize> {
        let checks = |package: &Package| {
            [Purpose::Suite, Purpose::Lint]
                .iter()
                .any(|&it| Command::of_package(package, it).as_ref() == Some(command))
        };
        self.packages.iter().position(checks)
    }

    /// Whether a change to these paths can change what the command shows.
    pub fn is_affected(&self, command: &Command, changed: &[String]) -> bool {
        match self.owner(command) {
            Some(index) => self.depends_on(index, changed),
            None => !changed.is_empty(),
        }
    }

    /// Whether the package uses one of the paths, itself or through other packages.
    fn depends_on(&self, index: usize, paths: &[String]) -> bool {
        // The usual case needs no file to be read.
        if paths.iter().any(|path| self.owns(&self.packages[index], path)) {
            return true;
        }
        let any_used = |user| paths.iter().any(|path| self.uses(user, path));
        !paths.is_empty() && self.reach(index).into_iter().any(any_used)
    }

    /// The package, and then all that it mentions, itself or through others.
    fn reach(&self, index: usize) -> Vec<usize> {
        let (mut reached, mut next) = (vec![index], 0);
        while let Some(&user) = reached.get(next) {
            for (other, Package { folder, .. }) in self.packages.iter().enumerate() {
                // Anything may be said to use the top, and that it does is seen path by path.
                if !folder.is_empty()
                    && !reached.contains(&other)
                    && self.is_mentioned(user, folder)
                {
                    reached.push(other);
                }
            }
            next += 1;
        }
        reached
    }

    /// A package has all that lies in its folder, but for inner packages of other ecosystems. Its
    /// own language's files it has there too, since its runner may find them.
    fn owns(&self, package: &Package, path: &str) -> bool {
        let layout = ecosystems::named(&package.ecosystem).map_or(Layout::EMPTY, |it| it.layout());
        let is_foreign = || {
            let inner = self.innermost(path);
            inner.iter().all(|it| it.folder != package.folder && it.ecosystem != package.ecosystem)
        };
        within(&package.folder, path).is_some()
            && (layout.languages.is_empty() || layout.has_source(path) || !is_foreign())
    }

    fn uses(&self, index: usize, path: &str) -> bool {
        let package = &self.packages[index];
        // Tools look for their config in every folder above.
        let visible =
            path.split('/').take_while(|part| !part.starts_with('.')).collect::<Vec<_>>().join("/");
        let configured = if visible == path { parent(path) } else { &visible };
        self.owns(package, path)
            || (is_build(path) && within(configured, &package.folder).is_some())
            || self.is_mentioned(index, path)
    }

    fn is_mentioned(&self, index: usize, path: &str) -> bool {
        let package = &self.packages[index];
        let mentions = self.mentions[index].get_or_init(|| self.read_mentions(package));
        let is_named = |holder: &&Package| {
            let name = || {
                ecosystems::named(&holder.ecosystem)?
                    .package_name(&self.files.folder(&holder.folder))
            };
            mentions.has_name(&holder.folder) || name().is_some_and(|name| mentions.has_name(&name))
        };
        turn(&package.folder, path).is_some_and(|part| mentions.has_name(part))
            || mentions.has_folder_of(path, &package.folder)
            || self.innermost(path).iter().any(is_named)
    }

    /// Those of its own files, and of the files outside any inner package that these lead to.
    fn read_mentions(&self, package: &Package) -> Mentions {
        let paths = self.files.paths().iter().filter(|path| Mentions::are_read_from(path));
        let (mut due, mut loose): (Vec<_>, Vec<_>) =
            paths.partition(|path| self.owns(package, path));
        // A build file names every package, and nothing imports a file of test cases.
        loose.retain(|path| {
            let is_around = |it: &&Package| within(&it.folder, &package.folder).is_some();
            self.innermost(path).iter().all(is_around)
                && !is_build(path)
                && FileKind::of(path) != FileKind::TestCases
        });
        let mut mentions = Mentions::default();
        while !due.is_empty() {
            for path in due {
                let bytes = self.files.bytes(path).unwrap_or_default();
                if !bytes.contains(&0) {
                    mentions.add(path, &String::from_utf8_lossy(&bytes));
                }
            }
            (due, loose) = loose.into_iter().partition(|path| {
                turn(&package.folder, path).is_some_and(|it| mentions.has_name(it))
            });
        }
        mentions
    }

    /// The packages of the nearest folder that holds the path.
    fn innermost(&self, path: &str) -> Vec<&Package> {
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
            let layout = ecosystems::named(&package.ecosystem).map(|it| it.layout());
            let runs_any = layout.is_none_or(|layout| layout.languages.is_empty());
            (layout.is_some_and(|layout| layout.has_source(path)), package.folder.len(), runs_any)
        };
        Command::of_package(holders.rev().max_by_key(fit)?, Purpose::Suite)
    }

    /// Whether the package's set-up must have run before the command: it lies around the command's
    /// folder or around a suite below that, or is mentioned from one of those.
    pub fn needs(&self, command: &Command, package: &Package) -> bool {
        let (here, nearest) = (&command.folder, self.innermost(&command.folder));
        let may_run = |it: &Package| it.suite.is_some() && within(here, &it.folder).is_some();
        let is_user = |it: &Package| !it.is_named() && (nearest.contains(&it) || may_run(it));
        let mut users = (0..self.packages.len()).filter(|&it| is_user(&self.packages[it]));
        // A named suite may run the tests of any package.
        let serves = |it: &Package| {
            may_run(it) && (it.is_named() || within(&package.folder, &it.folder).is_some())
        };
        within(&package.folder, here).is_some()
            || self.packages.iter().any(serves)
            || users
                .any(|user| self.reach(user).iter().any(|&it| self.packages[it].is_same(package)))
    }

    /// Whether the command proves nothing once the package's set-up has failed. Otherwise it runs,
    /// and may fail for itself.
    pub fn relies_on(&self, command: &Command, package: &Package) -> bool {
        let own = match self.owner(command) {
            Some(index) => vec![&self.packages[index]],
            None => self.innermost(&command.folder),
        };
        let serves_others =
            package.folder == command.folder && package.command(Purpose::Suite).is_none();
        let is_alike = |it: &&Package| it.ecosystem == package.ecosystem || it.is_named();
        within(&package.folder, &command.folder).is_some()
            && (package.is_named() || serves_others || own.iter().any(is_alike))
    }

    /// The files whose change calls for set-up again.
    pub fn setup_inputs(&self) -> impl Iterator<Item = &String> {
        let setups = self.commands(Purpose::Setup);
        let words = |it: &Command| -> Vec<String> {
            it.words
                .iter()
                .flat_map(|word| word.split(' '))
                .map(|word| join(&it.folder, word))
                .collect()
        };
        let named: Vec<String> = setups.iter().flat_map(words).collect();
        let manifests =
            self.files.paths().iter().filter(|path| FileKind::of(path) == FileKind::Manifest);
        let copies = |folder: &str| -> Vec<String> {
            let paths = ecosystems::ECOSYSTEMS
                .iter()
                .flat_map(|it| it.copied_by_set_up(&self.files.folder(folder)));
            paths.map(|path| join(folder, &path)).collect()
        };
        let copied: Vec<String> = manifests.flat_map(|path| copies(parent(path))).collect();
        let runs_make = setups.iter().any(|setup| setup.words[0] == "make");
        self.files.paths().iter().filter(move |path| {
            let only_builds = file_name(path).eq_ignore_ascii_case("makefile") && !runs_make;
            named.contains(path)
                || copied.iter().any(|it| within(it, path).is_some())
                || (names_dependencies(path) && !only_builds)
        })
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

/// The first part of the path that leaves the way to `folder`.
fn turn<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    let mut way = folder.split('/');
    path.split('/').find(|part| way.next() != Some(part))
}

/// Whether it has a manifest left, or tests that no folder further in has a manifest for.
fn has_traces(package: &Package, files: &Files) -> bool {
    let layout = ecosystems::named(&package.ecosystem).map_or(Layout::EMPTY, |it| it.layout());
    let folder = files.folder(&package.folder);
    let holder = |path: &str| {
        layout.folder_of_manifest(&path.to_ascii_lowercase()).map(|it| path[..it.len()].to_owned())
    };
    let holders: Vec<String> = folder.paths().filter_map(holder).collect();
    let is_own = |path: &str| holders.iter().all(|it| within(it, path).is_none());
    holders.contains(&String::new())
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
