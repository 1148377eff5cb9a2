//! Which set-ups a command needs, and which files those go by.

use std::hash::{DefaultHasher, Hash, Hasher};

use deepwork_sdk::plan::{Package, Purpose};

use super::detect::left_out;
use super::project::Project;
use crate::command::Command;
use crate::ecosystems;
use crate::file_kind::{FileKind, names_dependencies};
use crate::paths::{file_name, join, parent, within};

impl Project<'_> {
    /// The packages that have a set-up. One that is left out, as `docs` is, counts for a command
    /// that runs in its `folder`.
    pub fn with_setup(&self, folder: &str) -> Vec<Package> {
        let mut packages = self.packages.clone();
        if !self.named.contains(&Purpose::Setup) {
            packages.extend(left_out(&self.files.folder(folder), &self.packages));
        }
        packages.retain(|package| package.command(Purpose::Setup).is_some());
        packages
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
        // No baseline has shown that a package which is left out can be set up at all.
        self.packages.iter().any(|it| it.is_same(package))
            && within(&package.folder, &command.folder).is_some()
            && (package.is_named() || serves_others || own.iter().any(is_alike))
    }

    /// The files whose change calls for set-up again.
    pub(super) fn setup_inputs(&self) -> impl Iterator<Item = &String> {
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

    /// Of the set-ups and the files that they go by. It is compared only within one build of the
    /// lead, so any hash will do.
    pub fn setup_digest(&self) -> u64 {
        *self.setup_digest.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            self.packages.iter().for_each(|it| (&it.folder, &it.setup).hash(&mut hasher));
            self.setup_inputs().for_each(|path| (self.files.bytes(path), path).hash(&mut hasher));
            hasher.finish()
        })
    }
}
