//! Imports point one way: down the host's layers, and never in a circle among a folder's files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use syn::visit::Visit;
use syn::{Item, UseTree};
use walkdir::WalkDir;

/// A module's path from its crate's root.
type Module = Vec<String>;

const TOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const RUNTIME_LAYER: u32 = 3;

#[test]
fn the_hosts_imports_point_only_down_its_layers() {
    let lib = std::fs::read_to_string(format!("{TOP}/host/src/lib.rs")).unwrap();
    let layers = layers(&lib);
    assert_eq!((layers["cli"], layers["runtime"], layers["store"]), (1, RUNTIME_LAYER, 5));
    let layer = |module: &Module| module.first().and_then(|top| layers.get(top)).copied();
    let host = Crate::read("host/src");
    for (from, to) in host.imports() {
        assert!(layer(&from) <= layer(&to), "{from:?} imports {to:?}");
    }
    for (module, file) in &host.files {
        let names_wasmtime = file.mentions.iter().any(|path| path[0] == "wasmtime");
        assert!(!names_wasmtime || layer(module) == Some(RUNTIME_LAYER), "{module:?}");
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let sources = ["host", "components/orchestrator", "components/lead", "components/proof"];
    let circles = sources.map(|name| Crate::read(&format!("{name}/src")).circles());
    // A task calls the host, which starts a task: that recursion is the runtime's whole job.
    let is_tasks = |circle: &String| circle.starts_with("runtime:");
    let (expected, others): (Vec<_>, Vec<_>) = circles.concat().into_iter().partition(is_tasks);
    assert!(!expected.is_empty(), "the search no longer finds the runtime's circle");
    assert!(others.is_empty(), "{}", others.join("\n"));
}

/// Each module with the number of the comment above it, such as `// 2. Jobs.`
fn layers(lib: &str) -> BTreeMap<String, u32> {
    let item = Regex::new(r"(?m)^// (\d)\.|^(?:pub )?mod (\w+);").unwrap();
    let mut layer = 0;
    let mut layers = BTreeMap::new();
    for found in item.captures_iter(lib) {
        match found.get(1) {
            Some(number) => layer = number.as_str().parse().unwrap(),
            None => drop(layers.insert(found[2].to_owned(), layer)),
        }
    }
    layers
}

struct Crate {
    files: BTreeMap<Module, SourceFile>,
}

impl Crate {
    fn read(folder: &str) -> Self {
        let root = Path::new(TOP).join(folder);
        let entries = WalkDir::new(&root).follow_links(true).into_iter().map(Result::unwrap);
        let mut files = BTreeMap::new();
        for entry in entries.filter(|entry| entry.path().extension() == Some("rs".as_ref())) {
            let path = entry.path().strip_prefix(&root).unwrap().with_extension("");
            let parts = path.iter().map(|part| part.to_str().unwrap().to_owned());
            let module: Module = parts.filter(|part| part != "mod" && part != "lib").collect();
            if !module.iter().any(|part| part == "tests") {
                let mut file = SourceFile::default();
                let text = std::fs::read_to_string(entry.path()).unwrap();
                file.visit_file(&syn::parse_file(&text).unwrap());
                files.insert(module, file);
            }
        }
        Self { files }
    }

    /// The file that defines what `path` names in `from`, if it is one of this crate's.
    fn resolve(&self, from: &Module, path: &[String]) -> Module {
        let mut at = from.clone();
        for (index, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ if self.files.contains_key(&child) => at = child,
                _ => {
                    let import = self.files[&at].imported.get(name).filter(|to| to[0] != *name);
                    let rest = &path[index + 1..];
                    return import.map_or(at.clone(), |to| self.resolve(&at, &[to, rest].concat()));
                }
            }
        }
        at
    }

    /// Which file uses what another defines. A re-export is no use.
    fn imports(&self) -> BTreeSet<(Module, Module)> {
        let uses = self.files.iter().flat_map(|(module, file)| {
            file.mentions.iter().map(|path| (module.clone(), self.resolve(module, path)))
        });
        uses.filter(|(from, to)| from != to).collect()
    }

    /// Within each folder, a subfolder counts as one of its parts, and so does its own `mod.rs`.
    fn circles(&self) -> Vec<String> {
        let mut folders = BTreeMap::<String, BTreeSet<(String, String)>>::new();
        for (from, to) in self.imports() {
            let depth = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
            let part = |module: &Module| module.get(depth).map_or("mod", String::as_str).to_owned();
            folders.entry(from[..depth].join("/")).or_default().insert((part(&from), part(&to)));
        }
        let circle = |(folder, mut edges): (String, BTreeSet<(String, String)>)| {
            // What remains once no edge starts at a source or ends in a sink is in circles.
            while let Some(loose) = edges.iter().find(|(from, to)| {
                !edges.iter().any(|edge| edge.1 == *from) || !edges.iter().any(|edge| edge.0 == *to)
            }) {
                edges.remove(&loose.clone());
            }
            let edges: Vec<_> = edges.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
            (!edges.is_empty()).then(|| format!("{folder}: {}", edges.join(", ")))
        };
        folders.into_iter().filter_map(circle).collect()
    }
}

#[derive(Default)]
struct SourceFile {
    /// What each name that `use` brings in stands for.
    imported: BTreeMap<String, Vec<String>>,
    /// The paths in its code and in its private imports.
    mentions: Vec<Vec<String>>,
}

impl SourceFile {
    fn import(&mut self, tree: &UseTree, prefix: &[String], is_private: bool) {
        let under = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(tree) => return self.import(&tree.tree, &under(&tree.ident), is_private),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(tree, prefix, is_private));
            }
            UseTree::Name(tree) => (tree.ident.to_string(), under(&tree.ident)),
            UseTree::Rename(tree) => (tree.rename.to_string(), under(&tree.ident)),
            UseTree::Glob(_) => ("*".into(), prefix.to_vec()),
        };
        self.mentions.extend(is_private.then(|| path.clone()));
        self.imported.insert(name, path);
    }
}

impl Visit<'_> for SourceFile {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(it) => {
                self.import(&it.tree, &[], matches!(it.vis, syn::Visibility::Inherited))
            }
            Item::Mod(_) => {}
            other => syn::visit::visit_item(self, other),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Vec<_> = path.segments.iter().map(|part| part.ident.to_string()).collect();
        // A lone word in lower case is a variable.
        if names.len() > 1 || names[0].starts_with(char::is_uppercase) {
            self.mentions.push(names);
        }
        syn::visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
