//! `wit/` can only grow.

use std::collections::BTreeSet;

use wit_parser::Type;

use super::{Contract, list};
use crate::components::top;

/// One line for each promise of version 1.0.0. It is never changed.
const RELEASED: &str = include_str!("../../fixtures/wit-1.0.0.txt");

impl Contract {
    /// What components rely on. Whatever cannot grow, such as a record, is all on one line.
    fn promises(&self) -> BTreeSet<String> {
        let (_, package) = self.0.packages.iter().next().unwrap();
        let (id, major) = (&package.name, package.name.version.as_ref().unwrap().major);
        let mut lines = BTreeSet::from([format!("package {}:{}@{major}", id.namespace, id.name)]);
        for (name, interface) in self.interfaces() {
            for (id, def) in self.types(interface) {
                let (keyword, members) = self.members(def);
                let members = list(members.into_iter().map(|(member, _)| member));
                lines.insert(format!(
                    "{name}: {keyword} {} {{{members}}}",
                    self.name(&Type::Id(id))
                ));
            }
            for function in interface.functions.values() {
                let owner =
                    function.kind.resource().map(|id| format!(".{}", self.name(&Type::Id(id))));
                lines.insert(format!(
                    "{name}{}: {}",
                    owner.unwrap_or_default(),
                    self.signature(function)
                ));
            }
        }
        for (_, world) in self.0.worlds.iter() {
            let exports = list(Self::exports(world).map(|function| self.signature(function)));
            lines.insert(format!("world {} exports {{{exports}}}", world.name));
            lines.extend(
                self.imports(world)
                    .iter()
                    .map(|name| format!("world {} imports {name}", world.name)),
            );
        }
        lines
    }

    fn broken_promises(&self) -> Vec<&'static str> {
        let kept = self.promises();
        RELEASED.lines().filter(|line| !kept.contains(*line)).collect()
    }
}

#[test]
fn the_wit_keeps_every_promise_of_its_first_release() {
    let contract = Contract::read(&top().join("wit"));
    assert_eq!(contract.broken_promises(), [""; 0], "components built for 1.0.0 would not load");
}

#[test]
fn a_breaking_change_is_noticed_and_an_addition_is_not() {
    for (file, old, new, breaks) in [
        ("types.wit", "complete: bool,", "complete: bool, cached: u64,", true),
        ("tasks.wit", "stuck,", "stuck, lost,", true),
        ("kanban.wit", "canceled,", "canceled, review,", true),
        ("log.wit", "say: func(message: string)", "say: func(message: string, level: u8)", true),
        ("log.wit", "say: func", "tell: func", true),
        ("tasks.wit", "now-ms: func() -> u64", "now-ms: func() -> u32", true),
        ("worlds.wit", "export plan:", "export replan: func(); export plan:", true),
        ("worlds.wit", "import log;", "", true),
        ("log.wit", "say: func", "warn: func(); say: func", false),
        ("fs.wit", "remove: func", "size: func() -> u64; remove: func", false),
    ] {
        let copy = tempfile::tempdir().unwrap();
        for entry in std::fs::read_dir(top().join("wit")).unwrap().map(Result::unwrap) {
            let mut text = std::fs::read_to_string(entry.path()).unwrap();
            if entry.file_name() == file {
                assert!(text.contains(old), "{file} has no `{old}`");
                text = text.replace(old, new);
            }
            std::fs::write(copy.path().join(entry.file_name()), text).unwrap();
        }
        assert_eq!(!Contract::read(copy.path()).broken_promises().is_empty(), breaks, "{new}");
    }
}
