//! What the text of a Python test file tells.

use crate::files::Folder;

/// The first part of each module that it imports at its top level.
pub fn imports(text: &str) -> impl Iterator<Item = &str> {
    let lines =
        text.lines().filter_map(|line| line.strip_prefix("from ").or(line.strip_prefix("import ")));
    lines.filter_map(|rest| rest.split([' ', '.', ',']).next())
}

/// Whether a module or a package lies at the path, which has no extension.
pub fn is_module(folder: &Folder, path: &str) -> bool {
    folder.has(&format!("{path}.py")) || folder.has(&format!("{path}/__init__.py"))
}

pub fn declared(text: &str) -> Vec<&str> {
    let (mut names, mut in_string, mut is_fixture) = (Vec::new(), false, false);
    // unittest runs only methods, and pytest only those of classes named `Test…`.
    let mut collected = !text.contains("TestCase");
    for line in text.lines() {
        let code = line.trim_start();
        let name = code.trim_start_matches("async ").strip_prefix("def ");
        let name = name.and_then(|rest| rest.split('(').next()).filter(|_| !in_string);
        if !in_string && (line.starts_with("class ") || line.starts_with("def ")) {
            collected = line.contains("Test") || (name.is_some() && !text.contains("TestCase"));
        }
        let shallow = line.len() - code.len() <= 4;
        names.extend(
            name.filter(|name| name.starts_with("test") && collected && shallow && !is_fixture),
        );
        is_fixture = code.starts_with('@') && (is_fixture || code.contains("fixture"));
        in_string ^= (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
    }
    names
}
