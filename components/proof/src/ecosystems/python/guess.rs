//! How to run a Python test file that no suite runs.

use deepwork_sdk::plan::Words;

use super::source;
use crate::files::Folder;
use crate::paths::{TEST_FOLDERS, above, file_name, folders_of, parent, within};

pub fn guess<'p>(top: &Folder, path: &'p str) -> (&'p str, Words) {
    let text = top.text(path);
    let root = root_of(top, path, &text);
    let is_unittest =
        text.contains("TestCase") && !text.contains("pytest") && !text.contains("\ndef test");
    let beside = within(root, parent(path)).unwrap_or_default();
    let search = format!("PYTHONPATH=.:src:./{beside}");
    let words = ["env", &search, "python3", "-m", if is_unittest { "unittest" } else { "pytest" }];
    (root, Words(words.map(String::from).into()))
}

/// The folder above its tests' folder, above its package, and above any on its way that it imports.
fn root_of<'p>(top: &Folder, path: &'p str, text: &str) -> &'p str {
    let is_package = |folder: &&str| {
        let name = file_name(folder);
        let is_imported = source::imports(text).any(|module| module == name)
            && !source::is_module(top, &format!("{folder}/{name}"));
        is_imported || top.has(&format!("{folder}/__init__.py"))
    };
    let roots = [above(path, &TEST_FOLDERS), folders_of(path).find(is_package).map(parent)];
    roots.into_iter().flatten().min_by_key(|root| root.len()).unwrap_or(parent(path))
}
