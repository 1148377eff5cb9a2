//! Which packages a change can affect.

use deepwork_sdk::plan::Package;

use super::mentions::Mentions;
use super::project::Project;
use crate::command::Command;
use crate::ecosystems;
use crate::file_kind::{FileKind, is_build};
use crate::paths::{parent, within};

impl Project<'_> {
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
    pub(super) fn reach(&self, index: usize) -> Vec<usize> {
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
        let layout = ecosystems::layout(&package.ecosystem);
        let is_foreign = || {
            let inner = self.innermost(path);
            inner.iter().all(|it| it.folder != package.folder && it.ecosystem != package.ecosystem)
        };
        within(&package.folder, path).is_some()
            && (layout.runs_any() || layout.has_source(path) || !is_foreign())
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
}

/// The first part of the path that leaves the way to `folder`.
fn turn<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    let mut way = folder.split('/');
    path.split('/').find(|part| way.next() != Some(part))
}
