//! What a project's CMake files say about its tests.

use std::collections::BTreeSet;

use super::script::{Call, MANIFEST, calls, is_script};
use crate::files::Folder;
use crate::paths::{file_name, language, parent};

/// Other projects lie in these, with tests and options of their own.
const BORROWED: [&str; 8] =
    ["3rdparty", "deps", "extern", "external", "googletest", "third_party", "thirdparty", "vendor"];

#[derive(Default)]
pub struct Settings {
    /// The outermost folder in which CTest finds tests, if there are any.
    pub test_folder: Option<String>,
    /// The variables that must be on for the tests to be built.
    pub switches: BTreeSet<String>,
    /// Whether configuring needs the network.
    pub downloads: bool,
}

impl Settings {
    pub fn of(folder: &Folder) -> Self {
        let is_own = |path: &&str| !path.split('/').any(|part| BORROWED.contains(&part));
        let paths = folder.paths().filter(|path| is_script(path)).filter(is_own);
        let texts: Vec<(&str, String)> = paths.map(|path| (path, folder.text(path))).collect();
        let mut all: Vec<(&str, Call)> = Vec::new();
        for (path, text) in &texts {
            // Any folder may include a `.cmake` file, and most often the top does.
            let place = if file_name(path) == MANIFEST { parent(path) } else { "" };
            all.extend(calls(text).into_iter().map(|call| (place, call)));
        }
        let enabling = all.iter().filter(|(_, call)| enables_tests(call)).map(|(place, _)| *place);
        let top = enabling.min_by_key(|place| place.len());
        let has_tests = all.iter().any(|(_, call)| adds_tests(call));
        Self {
            test_folder: top.filter(|_| has_tests).map(String::from),
            switches: switches(&all, top.unwrap_or_default()),
            downloads: all.iter().any(|(_, call)| downloads(call)),
        }
    }
}

fn enables_tests(call: &Call) -> bool {
    call.name == "enable_testing" || (call.name == "include" && call.arguments == ["CTest"])
}

fn adds_tests(call: &Call) -> bool {
    ["add_test", "add_tests", "discover_tests"].iter().any(|end| call.name.ends_with(end))
}

fn downloads(call: &Call) -> bool {
    matches!(&*call.name, "fetchcontent_declare" | "cpmaddpackage" | "cpmfindpackage")
        || (call.name == "file" && call.arguments.first() == Some(&"DOWNLOAD"))
}

/// Only what all tests stand under. A switch for some, such as fuzz tests, may need other tools.
fn switches(all: &[(&str, Call)], top: &str) -> BTreeSet<String> {
    let project = all.iter().find(|(place, call)| place.is_empty() && call.name == "project");
    let project = project.and_then(|(_, call)| call.arguments.first()).unwrap_or(&"");
    let guards = |call: &Call| -> BTreeSet<String> {
        let befores = std::iter::once(&"").chain(&call.conditions);
        let wanted = call.conditions.iter().zip(befores).filter(|(_, before)| **before != "NOT");
        let names = wanted.map(|(word, _)| word.replace("${PROJECT_NAME}", project));
        let names = names.map(|name| name.trim_matches(['$', '{', '}']).to_owned());
        let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        names.filter(|name| name != "TEST" && names_tests(name) && is_plain(name)).collect()
    };
    let leads_to_tests = |(place, call): &&(&str, Call)| {
        let entered = call.arguments.first().filter(|_| call.name == "add_subdirectory");
        let is_home = |path: &&str| matches!(file_name(path), "test" | "tests" | "unittests");
        (enables_tests(call) && *place == top) || (place.is_empty() && entered.is_some_and(is_home))
    };
    let tests = all.iter().filter(|(_, call)| adds_tests(call)).map(|(_, call)| guards(call));
    let mut found = tests.reduce(|one, other| &one & &other).unwrap_or_default();
    found.extend(all.iter().filter(leads_to_tests).flat_map(|(_, call)| guards(call)));
    found
}

fn names_tests(word: &str) -> bool {
    word.to_ascii_lowercase().replace("latest", "").contains("test")
}

/// The calls that decide which tests run and when they pass, without the code that they list.
pub fn about_tests(text: &str) -> Vec<String> {
    calls(text).iter().filter_map(setting).collect()
}

fn setting(call: &Call) -> Option<String> {
    // Code comes into a test's program through these, so only the tests' own files count there.
    const LISTS: [&str; 9] = [
        "add_dependencies",
        "add_executable",
        "add_library",
        "include_directories",
        "install",
        "message",
        "target_include_directories",
        "target_link_libraries",
        "target_sources",
    ];
    const ASSERTIONS: [&str; 3] = ["NDEBUG", "CMAKE_BUILD_TYPE", "assert"];
    let is_list = LISTS.contains(&&*call.name);
    let counts = |word: &&str| match language(word) {
        "c" => names_tests(word),
        _ => !is_list,
    };
    let arguments: Vec<&str> = call.arguments.iter().copied().filter(counts).collect();
    let bears = |word: &&str| names_tests(word) || ASSERTIONS.iter().any(|it| word.contains(it));
    let matters = call.name == "return" || names_tests(&call.name) || arguments.iter().any(bears);
    matters.then(|| format!("{:?} {} {arguments:?}", call.conditions, call.name))
}
