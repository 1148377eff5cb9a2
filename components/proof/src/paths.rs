//! What a file is to the gates, by its path.

use glob::{MatchOptions, Pattern};

/// The part that a file plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It declares tests.
    Case,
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

const LOCKS: [&str; 14] = [
    "cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pipfile.lock",
    "go.sum",
    "go.work.sum",
    "gemfile.lock",
    "composer.lock",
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

const TEST_FOLDERS: [&str; 8] = [
    "test",
    "tests",
    "testdata",
    "fixtures",
    "__tests__",
    "__mocks__",
    "__fixtures__",
    "__snapshots__",
];

impl Class {
    pub fn of(path: &str) -> Self {
        let path = path.to_ascii_lowercase();
        let name = file_name(&path);
        let within =
            |folders: &[&str]| path.rsplit('/').skip(1).any(|part| folders.contains(&part));
        if LOCKS.contains(&name) {
            Self::Lock
        } else if CONFIG_NAMES.iter().any(|start| name.starts_with(start))
            || name.ends_with(".pth")
            || within(&CONFIG_FOLDERS)
        {
            Self::RunnerConfig
        } else if is_case(name) {
            Self::Case
        } else if within(&TEST_FOLDERS) || name.ends_with(".snap") {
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
    pub fn under(command: &[String], path: &str) -> Self {
        if crate::runners::script(command) == Some(path) { Self::Case } else { Self::of(path) }
    }

    /// Whether the whole file belongs to the tests.
    pub fn is_test(self) -> bool {
        matches!(self, Self::Case | Self::Support | Self::RunnerConfig)
    }
}

fn is_case(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    let marked = matches!(stem, "test" | "tests")
        || ["test_", "test-"].iter().any(|start| stem.starts_with(start))
        || ["_test", "_tests", "-test", ".test", ".spec", "_spec"]
            .iter()
            .any(|end| stem.ends_with(end));
    matches!(extension, "t" | "bats") || (marked && is_program(name))
}

/// Whether the file is source code.
pub fn is_program(path: &str) -> bool {
    const EXTENSIONS: [&str; 22] = [
        "py", "rs", "go", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rb", "sh", "c",
        "cc", "cpp", "h", "java", "kt", "php", "pl", "lua",
    ];
    path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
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
