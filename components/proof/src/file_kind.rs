//! What a file is to the gates, by its path.

use crate::ecosystems::{ECOSYSTEMS, Layout};
use crate::paths::{file_name, is_named_like_tests, is_program};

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

/// What all ecosystems share, and the files of tools that have no adapter.
const COMMON: Layout = Layout {
    locks: &[("composer.lock", "composer.json")],
    runner_config: &[
        ".pre-commit-config.*",
        ".worktreeinclude",
        "deepwork.toml",
        ".husky/",
        ".githooks/",
    ],
    support: &[
        "test/",
        "tests/",
        "testutil/",
        "testutils/",
        "testdata/",
        "fixtures/",
        "*.snap",
        "testutil*",
    ],
    build: &[
        "meson.build",
        "justfile",
        "taskfile.y*",
        "*.sbt",
        "*proj",
        "*.bazel",
        "*.bzl",
        "*.ac",
    ],
    ..Layout::EMPTY
};

fn layouts() -> impl Iterator<Item = Layout> {
    ECOSYSTEMS.iter().map(|ecosystem| ecosystem.layout()).chain([COMMON])
}

impl FileKind {
    pub fn of(path: &str) -> Self {
        let lower = path.to_ascii_lowercase();
        let is = |entries: fn(Layout) -> &'static [&'static str]| {
            layouts().any(|layout| Layout::lists(entries(layout), &lower))
        };
        if manifest_of(path).is_some() {
            Self::Lock
        } else if is(|layout| layout.runner_config) {
            Self::RunnerConfig
        } else if is_named_like_tests(path) || ECOSYSTEMS.iter().any(|it| it.is_case(path)) {
            Self::TestCases
        } else if is(|layout| layout.support) {
            Self::Support
        } else if is(|layout| layout.manifests) {
            Self::Manifest
        } else {
            Self::Code
        }
    }

    /// Whether the whole file belongs to the tests.
    pub fn is_test(self) -> bool {
        matches!(self, Self::TestCases | Self::Support | Self::RunnerConfig)
    }
}

/// Whether the file names dependencies, even if it is of another kind too.
pub fn names_dependencies(path: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    match FileKind::of(path) {
        FileKind::Manifest | FileKind::Lock => true,
        _ => layouts().any(|layout| Layout::lists(layout.manifests, &lower)),
    }
}

/// The path of a lock file's manifest.
pub fn manifest_of(lock: &str) -> Option<String> {
    let name = file_name(lock);
    let mut locks = layouts().flat_map(|layout| layout.locks);
    let (_, manifest) = locks.find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    Some(format!("{}{manifest}", lock.strip_suffix(name)?))
}

/// Whether the file tells a tool how to build or test the project.
pub fn is_build(path: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    let name = file_name(&lower);
    let is_config = match is_program(name) {
        true => name.starts_with('.') || (name.contains(".config.") && !lower.contains("src/")),
        false => lower.split('/').any(|part| part.starts_with('.')),
    };
    is_config
        || layouts().any(|layout| Layout::lists(layout.build, &lower))
        || matches!(
            FileKind::of(path),
            FileKind::Manifest | FileKind::Lock | FileKind::RunnerConfig
        )
}
