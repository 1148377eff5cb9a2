//! What a file is to the gates, by its path.

use deepwork_sdk::plan::Words;
use glob::{MatchOptions, Pattern};

/// The part that a file plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// It declares tests.
    TestCases,
    /// Tests use it: a helper, a fixture, a snapshot.
    Support,
    /// It decides which tests run, or how.
    RunnerConfig,
    /// It names dependencies, and may have a part that configures the runner.
    Manifest,
    /// The build tool writes it.
    Lock,
    Code,
}

/// Each lock file, and the manifest that it is made from.
const LOCKS: [(&str, &str); 14] = [
    ("cargo.lock", "Cargo.toml"),
    ("package-lock.json", "package.json"),
    ("npm-shrinkwrap.json", "package.json"),
    ("pnpm-lock.yaml", "package.json"),
    ("yarn.lock", "package.json"),
    ("bun.lock", "package.json"),
    ("uv.lock", "pyproject.toml"),
    ("poetry.lock", "pyproject.toml"),
    ("pdm.lock", "pyproject.toml"),
    ("pipfile.lock", "Pipfile"),
    ("go.sum", "go.mod"),
    ("go.work.sum", "go.work"),
    ("gemfile.lock", "Gemfile"),
    ("composer.lock", "composer.json"),
];

const MANIFESTS: [&str; 11] = [
    "cargo.toml",
    "package.json",
    "pnpm-workspace.yaml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "go.mod",
    "go.work",
    "gemfile",
    "makefile",
    "gnumakefile",
];

/// How the names of runners' and hooks' config files start.
const CONFIG_NAMES: [&str; 19] = [
    "conftest.py",
    "pytest.",
    ".pytest.",
    "tox.ini",
    "unittest.py",
    "sitecustomize.",
    "usercustomize.",
    "jest.config.",
    "jest.setup.",
    "vitest.config.",
    "vitest.setup.",
    "vitest.workspace.",
    ".mocharc",
    ".npmrc",
    "node.config.json",
    "nextest.toml",
    ".pre-commit-config.",
    ".worktreeinclude",
    "deepwork.toml",
];

const CONFIG_FOLDERS: [&str; 7] =
    [".cargo", ".husky", ".githooks", "unittest", "pytest", "_pytest", "node_modules"];

const TEST_FOLDERS: [&str; 10] = [
    "test",
    "tests",
    "testutil",
    "testutils",
    "testdata",
    "fixtures",
    "__tests__",
    "__mocks__",
    "__fixtures__",
    "__snapshots__",
];

impl FileKind {
    pub fn of(path: &str) -> Self {
        let path = path.to_ascii_lowercase();
        let name = file_name(&path);
        let within =
            |folders: &[&str]| path.rsplit('/').skip(1).any(|part| folders.contains(&part));
        if LOCKS.iter().any(|(lock, _)| *lock == name) {
            Self::Lock
        } else if CONFIG_NAMES.iter().any(|start| name.starts_with(start))
            || name.ends_with(".pth")
            || within(&CONFIG_FOLDERS)
        {
            Self::RunnerConfig
        } else if is_case(name) {
            Self::TestCases
        } else if within(&TEST_FOLDERS) || name.ends_with(".snap") || name.starts_with("testutil") {
            Self::Support
        } else if MANIFESTS.contains(&name)
            || name.starts_with("requirements") && name.ends_with(".txt")
        {
            Self::Manifest
        } else {
            Self::Code
        }
    }

    /// Like [`Self::of`], but the script that the test command runs is a test whatever its name.
    pub fn under(command: &Words, path: &str) -> Self {
        if script(command) == Some(path) { Self::TestCases } else { Self::of(path) }
    }

    /// Whether the whole file belongs to the tests.
    pub fn is_test(self) -> bool {
        matches!(self, Self::TestCases | Self::Support | Self::RunnerConfig)
    }
}

/// The file of the project that the command runs as its script, as in `sh check.sh`.
pub fn script(words: &Words) -> Option<&str> {
    const INTERPRETERS: [&str; 6] = ["sh", "bash", "python", "node", "perl", "ruby"];
    let (program, args) = words.split_first()?;
    let name = file_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let script = if INTERPRETERS.contains(&name) {
        let inline = |word: &String| matches!(&**word, "-m" | "-c" | "-e");
        args.iter().take_while(|word| !inline(word)).find(|word| !word.starts_with('-'))?
    } else {
        Some(program).filter(|program| program.contains('/'))?
    };
    Some(script.trim_start_matches("./"))
}

fn is_case(name: &str) -> bool {
    const ENDINGS: [&str; 6] = ["_test", "_tests", "-test", ".test", ".spec", "_spec"];
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    let marked = matches!(stem, "test" | "tests")
        || ["test_", "test-"].iter().any(|start| stem.starts_with(start))
        || ENDINGS.iter().any(|end| stem.ends_with(end));
    matches!(extension, "t" | "bats") || (marked && is_program(name))
}

/// The path of a lock file's manifest.
pub fn manifest_of(lock: &str) -> Option<String> {
    let name = file_name(lock);
    let (_, manifest) = LOCKS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    Some(format!("{}{manifest}", lock.strip_suffix(name)?))
}

/// Whether the file tells a tool how to build or test the project.
pub fn is_build(path: &str) -> bool {
    const STEMS: [&str; 10] = [
        "makefile",
        "cmakelists",
        "cmakepresets",
        "pom",
        "gradle",
        "meson",
        "justfile",
        "rakefile",
        "taskfile",
        "tsconfig",
    ];
    const ENDINGS: [&str; 10] = [
        ".mk",
        ".mak",
        ".cmake",
        ".gradle",
        ".gradle.kts",
        ".sbt",
        "proj",
        ".bazel",
        ".bzl",
        ".ac",
    ];
    let lower = path.to_ascii_lowercase();
    let name = file_name(&lower);
    let by_name = match is_program(name) {
        true => {
            matches!(name, "build.rs" | "noxfile.py")
                || name.starts_with('.')
                || (name.contains(".config.") && !lower.contains("src/"))
        }
        false => {
            STEMS.contains(&stem(name))
                || ENDINGS.iter().any(|ending| name.ends_with(ending))
                || lower.split('/').any(|part| part.starts_with('.'))
        }
    };
    let kind = FileKind::of(path);
    by_name || matches!(kind, FileKind::Manifest | FileKind::Lock | FileKind::RunnerConfig)
}

/// Whether the file is source code.
pub fn is_program(path: &str) -> bool {
    const EXTENSIONS: [&str; 22] = [
        "py", "rs", "go", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rb", "sh", "c",
        "cc", "cpp", "h", "java", "kt", "php", "pl", "lua",
    ];
    path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

/// The file's extension, or one for all of those that a runner mixes.
pub fn language(path: &str) -> &str {
    match file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension) {
        "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => "js",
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

/// Whether `place`, which a runner gave from some folder, is the file at `path`.
pub fn is_same_file(path: &str, place: &str) -> bool {
    path.strip_suffix(place).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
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
