//! What the words of a test command tell.

use deepwork_sdk::plan::Words;

use crate::paths::{file_name, script};

/// The index of the runner in `python -m unittest` or `python -m pytest`.
pub fn python_module(words: &[String]) -> Option<usize> {
    let runs = |pair: &[String]| pair[0] == "-m" && matches!(&*pair[1], "unittest" | "pytest");
    words.windows(2).position(runs).map(|flag| flag + 1)
}

/// Whether the command starts a runner that is read per test, so that its exit status alone
/// proves nothing.
pub fn is_runner(words: &Words) -> bool {
    let words: Vec<&str> =
        words.iter().flat_map(|word| word.split_whitespace()).map(file_name).collect();
    // These take a target's name, which tells nothing of what it runs.
    if matches!(words.first(), Some(&("make" | "just" | "task" | "tox" | "nox"))) {
        return false;
    }
    let has = |wanted: &str| words.contains(&wanted);
    ["unittest", "pytest", "py.test", "jest", "vitest", "nextest"].into_iter().any(has)
        || ((has("cargo") || has("go")) && has("test"))
        || (has("node") && has("--test"))
}

/// Whether the command may run more than one program, and stop at the first that fails.
pub fn has_steps(words: &Words) -> bool {
    !is_runner(words) || words.iter().any(|word| word.contains("&&"))
}

/// Whether one of the command's own words is this file or Python module.
pub fn targets(words: &Words, place: &str) -> bool {
    let absent = place.strip_prefix("unittest.loader._FailedTest.");
    words.iter().skip(1).filter_map(|word| word.trim_start_matches("./").split("::").next()).any(
        |word| {
            word == place
                || format!("{}.py", word.replace('.', "/")) == place
                || absent.is_some_and(|module| word.rsplit('.').next() == Some(module))
        },
    )
}

/// Whether the command may run only some of a file's tests.
pub fn selects_tests(words: &Words) -> bool {
    const FLAGS: [&str; 9] = [
        "-k",
        "-t",
        "-E",
        "-run",
        "--skip",
        "--test-only",
        "--testNamePattern",
        "--test-name-pattern",
        "--test-skip-pattern",
    ];
    let is_flag = |word: &String| FLAGS.contains(&word.split('=').next().unwrap_or(word));
    let names_class = |word: &String| {
        word.contains("::")
            || word.split('.').skip(1).any(|part| part.starts_with(char::is_uppercase))
    };
    words.iter().any(|word| is_flag(word) || names_class(word)) || has_cargo_filter(words)
}

fn has_cargo_filter(words: &[String]) -> bool {
    const WITH_VALUE: [&str; 7] =
        ["--test", "-p", "--package", "--features", "-F", "--bin", "--manifest-path"];
    let mut pairs = words.windows(2).skip_while(|pair| !matches!(&*pair[0], "test" | "run"));
    words.iter().any(|word| file_name(word) == "cargo")
        && pairs.any(|pair| !pair[1].starts_with('-') && !WITH_VALUE.contains(&&*pair[0]))
}

/// The command for the base, which lacks the `new` files. Some runners refuse to start when one
/// of their targets is missing, so those are left out. `None` if no target is left.
pub fn on_base(words: &Words, new: &[&str]) -> Option<Words> {
    if script(words).is_some_and(|script| new.contains(&script)) {
        return None;
    }
    let is_new = |index: usize| {
        let target = words[index].trim_start_matches("./").split("::").next().unwrap_or_default();
        new.iter().any(|&path| match index.checked_sub(1).map(|flag| words[flag].as_str()) {
            Some("--test") if path.ends_with(".rs") => {
                path.ends_with(&format!("tests/{target}.rs"))
            }
            Some(_) => path == target || path == format!("{}.py", target.replace('.', "/")),
            None => false,
        })
    };
    let is_cargo_flag = |index: usize| {
        words[index] == "--test" && file_name(&words[0]) == "cargo" && index + 1 < words.len()
    };
    let kept: Words = (0..words.len())
        .filter(|&index| !(is_new(index) || (is_cargo_flag(index) && is_new(index + 1))))
        .map(|index| words[index].clone())
        .collect();
    (kept.len() == words.len() || has_target(&kept)).then_some(kept)
}

/// Whether a path, a test module or a Cargo target follows the runner.
fn has_target(words: &[String]) -> bool {
    let is_runner = |word: &String| {
        ["unittest", "pytest", "jest", "vitest", "node", "test"].contains(&file_name(word))
    };
    let is_cargo = file_name(&words[0]) == "cargo";
    words.iter().skip_while(|word| !is_runner(word)).skip(1).any(|word| {
        match word.starts_with('-') {
            true => is_cargo && matches!(&**word, "--test" | "--lib" | "--doc" | "--bins"),
            false => word.contains(['/', '.']) || word.contains("test"),
        }
    })
}
