//! The Python interpreter, and the smallest modules and tests that it runs.

use std::process::Command;
use std::sync::LazyLock;

static FOUND: LazyLock<(String, String)> = LazyLock::new(|| {
    let query = "import os, sys; print(os.path.realpath(sys.executable)); print(sys.base_prefix)";
    let output = Command::new("python3").args(["-c", query]).output().expect("tests need python3");
    let text = String::from_utf8(output.stdout).unwrap();
    let (program, prefix) = text.trim().split_once('\n').unwrap();
    (program.to_owned(), prefix.to_owned())
});

/// The interpreter itself, behind any version manager's shim.
pub fn program() -> &'static str {
    &FOUND.0
}

/// The folder that it is installed in.
pub fn prefix() -> &'static str {
    &FOUND.1
}

/// The command that runs these modules' tests, or all if there are none.
pub fn unittest(modules: &[&str]) -> Vec<String> {
    [program(), "-m", "unittest"].iter().chain(modules).map(|word| word.to_string()).collect()
}

/// A module whose `answer()` returns `value`.
pub fn module(value: i32) -> String {
    format!("def answer():\n    return {value}\n")
}

/// A test that `name.answer()` is `value`.
pub fn test_of(name: &str, value: i32) -> String {
    format!(
        "import unittest\n\nimport {name}\n\n\nclass Answer(unittest.TestCase):\n    \
         def test_{name}(self):\n        self.assertEqual({name}.answer(), {value})\n"
    )
}
