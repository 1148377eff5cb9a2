//! Make, whose targets may run anything.

use deepwork_sdk::plan::Package;

use super::adapter::{Ecosystem, package};
use super::layout::Layout;
use crate::files::Folder;
use crate::syntax::manifest::names_linter;

pub struct Make;

impl Ecosystem for Make {
    fn name(&self) -> &'static str {
        "make"
    }

    fn layout(&self) -> Layout {
        Layout {
            manifests: &["makefile", "gnumakefile"],
            build: &["makefile.*", "*.mk", "*.mak"],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        let makefile =
            ["GNUmakefile", "makefile", "Makefile"].map(|name| folder.text(name)).join("\n");
        let lines = makefile.lines().filter(|line| !line.starts_with('\t'));
        let rules = lines.filter_map(|line| line.split_once(':'));
        let rules = rules.filter(|(_, rest)| !rest.starts_with('='));
        let targets: Vec<&str> = rules.flat_map(|(targets, _)| targets.split(' ')).collect();
        let target = |names: &[&str]| {
            let name = names.iter().find(|name| targets.contains(name));
            name.map(|name| format!("make {name}")).unwrap_or_default()
        };
        package([&target(&["setup", "deps"]), &target(&["test", "check"]), &target(&["lint"])])
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        recipes(path, text, |name| name.starts_with("test") || name == "check")
    }

    fn linter_settings(&self, path: &str, text: &str) -> Vec<String> {
        recipes(path, text, names_linter)
    }
}

/// Whether a Makefile there runs the tests. It knows better than a guess how they want to be run.
pub fn runs_tests(folder: &Folder) -> bool {
    Make.detect(folder).is_some_and(|package| package.suite.is_some())
}

fn recipes(path: &str, text: &str, wanted: fn(&str) -> bool) -> Vec<String> {
    if !Layout::lists(Make.layout().manifests, &path.to_ascii_lowercase()) {
        return Vec::new();
    }
    let mut is_wanted = false;
    let mut picked = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with('\t') {
            let targets = line.split_once(':').map_or("", |(targets, _)| targets);
            is_wanted = targets.split(' ').any(wanted);
        } else if is_wanted {
            picked.push(line.trim().to_owned());
        }
    }
    picked
}
