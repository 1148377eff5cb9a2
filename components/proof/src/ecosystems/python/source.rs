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
