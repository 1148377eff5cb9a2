//! Paths from the repository's top, which is itself the empty path.

use glob::{MatchOptions, Pattern};

/// Whether the file is source code.
pub fn is_program(path: &str) -> bool {
    const LANGUAGES: [&str; 17] = [
        "py", "rs", "go", "js", "rb", "sh", "c", "java", "php", "pl", "lua", "cs", "swift", "ex",
        "exs", "dart", "zig",
    ];
    LANGUAGES.contains(&language(path))
}

/// Whether the file has a name that most runners take for one of test cases.
pub fn is_named_like_tests(path: &str) -> bool {
    const ENDINGS: [&str; 6] = ["_test", "_tests", "-test", ".test", ".spec", "_spec"];
    let name = &file_name(path).to_ascii_lowercase();
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    let marked = matches!(stem, "test" | "tests")
        || ["test_", "test-"].iter().any(|start| stem.starts_with(start))
        || ENDINGS.iter().any(|end| stem.ends_with(end));
    matches!(extension, "t" | "bats") || (marked && is_program(name))
}

/// The usual names of a folder of tests.
pub const TEST_FOLDERS: [&str; 3] = ["tests", "test", "__tests__"];

/// Whether it is a sample, a test's data or other people's code, or a folder of such.
pub fn is_sample(path: &str) -> bool {
    const FOLDERS: [&str; 19] = [
        "bench",
        "benches",
        "benchmark",
        "benchmarks",
        "doc",
        "docs",
        "example",
        "examples",
        "fixtures",
        "__fixtures__",
        "fuzz",
        "sample",
        "samples",
        "template",
        "templates",
        "testdata",
        "third_party",
        "third-party",
        "vendor",
    ];
    // Below `src`, the folders of a JVM source spell its package, such as `com/example`.
    let mut names = path.split('/').take_while(|name| *name != "src" || language(path) != "java");
    names.any(|name| FOLDERS.contains(&name) || name.starts_with('.'))
}

/// The folder that holds the first of the path's folders that has one of these names.
pub fn above<'p>(path: &'p str, names: &[&str]) -> Option<&'p str> {
    folders_of(path).find(|folder| names.contains(&file_name(folder))).map(parent)
}

/// The folders that the path lies in, the outermost first and without the top.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// The file's extension, or one for all of those that a runner mixes.
pub fn language(path: &str) -> &str {
    match file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension) {
        "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => "js",
        "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" => "c",
        "kt" | "scala" | "groovy" => "java",
        extension => extension,
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The name without its extensions.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.split('.').next().unwrap_or(name)
}

/// The folder that the path lies in.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Where `relative` leads from `folder`. It never leads above the top.
pub fn join(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The path from `folder`, if it is that folder or lies in it.
pub fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether `place`, which a runner gave from some folder, is the file at `path`.
pub fn is_same_file(path: &str, place: &str) -> bool {
    path.strip_suffix(place).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// Whether `place` is the file at `path`, or what a compiler has made of it.
pub fn is_source_of(path: &str, place: &str) -> bool {
    let [source, output] = [path, place].map(|it| file_name(it).rsplit_once('.'));
    let is_compiled = source.zip(output).is_some_and(|(it, made)| it.0 == made.0 && it.1 != made.1);
    is_same_file(path, place) || (is_compiled && language(path) == language(place))
}

/// Whether one of a card's `Files:` covers the path: as the path itself, a folder above it, or
/// a glob in which only `**` crosses folders.
pub fn covers(files: &[String], path: &str) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    files.iter().any(|entry| {
        let entry = entry.trim_start_matches("./").trim_end_matches('/');
        entry == "."
            || path.strip_prefix(entry).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || Pattern::new(entry).is_ok_and(|glob| glob.matches_with(path, options))
    })
}
