//! Imports in `host/src` point only down the layers that `lib.rs` lists.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

const RUNTIME_LAYER: u32 = 3;

#[test]
fn imports_point_only_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layers = layers(&std::fs::read_to_string(source.join("lib.rs")).unwrap());
    assert_eq!((layers["cli"], layers["runtime"], layers["store"]), (1, RUNTIME_LAYER, 5));

    let path = Regex::new(r"\bcrate::(\w+|\{[^;]*\})").unwrap();
    let name = Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap();
    let files = WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
        let top = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let Some(&layer) = layers.get(top.trim_end_matches(".rs")) else { continue };
        let text = std::fs::read_to_string(&file).unwrap();
        for import in path.captures_iter(&text) {
            for module in name.captures_iter(&import[1]) {
                let theirs = layers.get(&module[1]).copied().unwrap_or(layer);
                assert!(theirs >= layer, "{} imports `{}`", file.display(), &module[1]);
            }
        }
        assert!(layer == RUNTIME_LAYER || !text.contains("wasmtime::"), "{}", file.display());
    }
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
