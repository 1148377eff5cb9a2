//! Part of Red: tests that import what nobody is going to supply are not red, but cannot run.

use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::{Card, Purpose};

use super::finding::{Finding, Remedy};
use super::written::{WrittenTests, is_named};
use crate::TestRun;
use crate::ecosystems::ECOSYSTEMS;
use crate::excerpt::list;
use crate::file_kind::FileKind;
use crate::packages::Project;
use crate::paths::{TEST_FOLDERS, covers, file_name, is_same_file, parent, stem, within};

/// A manifest that lists the sources, and so is on the card of every ticket that adds a file.
const SOURCE_LIST: &str = "CMakeLists.txt";

/// Judges `run`, on a `project` that has the tests and no code yet.
pub fn imports_exist(
    [base, run]: [&TestRun; 2],
    written: &WrittenTests,
    project: &Project,
    card: &Card,
    declared: &[ExtraFile],
) -> Result<(), Finding> {
    let is_written = |place: &str| written.files.iter().any(|file| is_same_file(&file.path, place));
    let new =
        run.missing.iter().filter(|entry| is_written(&entry.0) || !base.missing.contains(entry));
    let files: Vec<&str> =
        card.files.iter().chain(declared.iter().map(|it| &it.path)).map(String::as_str).collect();
    let supply = Supply { files, written, project, card };
    let mut lacking: Vec<String> = new
        .filter(|(place, name)| !supply.has(place, name))
        .map(|(_, name)| format!("`{name}`"))
        .collect();
    lacking.sort();
    lacking.dedup();
    if lacking.is_empty() {
        return Ok(());
    }
    let setups = project.commands(Purpose::Setup);
    let setups = setups.iter().filter(|setup| within(&setup.folder, &card.folder()).is_some());
    let cause = match list(setups.map(|setup| format!("`{setup}`"))) {
        none if none.is_empty() => "no set-up command installs".to_owned(),
        setups => format!("set-up ({setups}) does not install"),
    };
    let summary = format!(
        "the tests need {}, which {cause} and the card's `Files:` cannot supply. That is not a failing test: add the \
         dependency to the project's manifest, or do without it. If this ticket is to create it, declare its file under `extra_files`",
        list(lacking)
    );
    Err(Finding::breached(Gate::Red, summary).showing(&run.output).needing(Remedy::RewriteTests))
}

/// Where a missing import could come from.
struct Supply<'a> {
    /// What the ticket may change.
    files: Vec<&'a str>,
    written: &'a WrittenTests,
    project: &'a Project<'a>,
    card: &'a Card,
}

impl Supply<'_> {
    fn has(&self, place: &str, name: &str) -> bool {
        let name = ECOSYSTEMS.iter().find_map(|it| it.without_domain(place, name)).unwrap_or(name);
        // An import such as `app/models/user` is the project's if it starts or ends with its files.
        let mut parts =
            name.trim_start_matches('@').split(['/', '.', ':']).filter(|part| !part.is_empty());
        let first = parts.next().unwrap_or(name);
        // Every project has a folder that `rack/test` ends with.
        let ends = [first, stem(name), parts.next_back().unwrap_or(first)]
            .map(|end| if TEST_FOLDERS.contains(&end) { first } else { end });
        let has_part = |path: &str, names: &[&str]| {
            path.split('/').any(|part| names.iter().any(|name| same(stem(part), name)))
        };
        let is_own = |own: &String| same(own, name) || within(own, name).is_some();
        let is_open = |entry: &&str| entry.contains('*') || !file_name(entry).contains('.');

        let may_add = |entry: &str| {
            FileKind::of(entry) == FileKind::Manifest
                && (file_name(entry) != SOURCE_LIST
                    || self.is_announced(first)
                    || self.is_in_build(first))
        };

        self.files.iter().any(|entry| has_part(entry, &ends) || may_add(entry))
            || self
                .project
                .files
                .paths()
                .iter()
                .any(|path| has_part(parent(path), &[first]) || is_same_file(path, name))
            || (self.files.iter().any(is_open) && ends.iter().any(|name| self.is_announced(name)))
            || self.adds_dependency()
            || self.project.own_names().iter().any(is_own)
    }

    /// Whether the card speaks of a new dependency, and one of its folders has a manifest.
    fn adds_dependency(&self) -> bool {
        let is_its_manifest = |path: &&String| {
            covers(&self.card.files, path) && FileKind::of(path) == FileKind::Manifest
        };
        let mut manifests = self.project.files.paths().iter().filter(is_its_manifest);
        manifests.any(|path| {
            let name = Some(file_name(path)).filter(|name| *name != SOURCE_LIST);
            name.into_iter().chain(["dependency", "dependencies"]).any(|it| self.is_announced(it))
        })
    }

    /// Whether the build knows a package of that name, which the code may then be linked with.
    fn is_in_build(&self, name: &str) -> bool {
        let top = self.project.files.folder("");
        let mut lists = top.paths().filter(|path| file_name(path) == SOURCE_LIST);
        lists.any(|path| top.text(path).to_lowercase().contains(&name.to_lowercase()))
    }

    /// Whether the card speaks of it, or a test file is named after it.
    fn is_announced(&self, name: &str) -> bool {
        let Card { title, deliverable, test_first, implement, acceptance, .. } = self.card;
        let texts = [title, deliverable, test_first, implement, acceptance].into_iter();
        let mut texts = texts.chain(self.written.files.iter().map(|file| &file.path));
        texts.any(|text| is_named(&text.to_lowercase(), &name.to_lowercase()))
    }
}

fn same(one: &str, other: &str) -> bool {
    one.replace('-', "_").eq_ignore_ascii_case(&other.replace('-', "_"))
}
