//! `cargo test`, where tests and code share a file. Each ticket has a module of its own.

use super::{LANDS, Trial, write};
use crate::support::Project;

const MANIFEST: &str = "[package]\nname = \"sample\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const OLD_CODE: &str = "pub fn old() -> u32 {\n    1\n}\n";
const RIGHT: &str = "pub fn new() -> u32 {\n    2\n}\n";
const WRONG: &str = "pub fn new() -> u32 {\n    0\n}\n";
const OLD_TEST: &str = "    #[test]\n    fn old_is_one() {\n        assert_eq!(old(), 1);\n    }\n";
const NEW_TEST: &str = "    #[test]\n    fn new_is_two() {\n        assert_eq!(new(), 2);\n    }\n";

fn file(code: &str, tests: &str) -> String {
    format!("{OLD_CODE}{code}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n\n{tests}}}\n")
}

/// Each case is a name, a gate, and its file after `tests` and after `code`.
fn trial(command: &str, cases: &[(&str, &str, String, String)]) {
    let project = Project::empty();
    let modules: String = cases.iter().map(|case| format!("pub mod {};\n", case.0)).collect();
    for (id, ..) in cases {
        project.write(&[(&format!("src/{id}.rs"), &file("", OLD_TEST))]);
    }
    project.commit(&[
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", &modules),
        (".gitignore", "/target\n"),
    ]);
    let mut trial = Trial::new(project);
    for (id, gate, tests, code) in cases {
        let path = format!("src/{id}.rs");
        trial.add(id, gate, command, &[&path], write(&[(&path, tests)]), write(&[(&path, code)]));
    }
    trial.run();
}

fn both() -> String {
    format!("{OLD_TEST}{NEW_TEST}")
}

#[test]
fn an_inline_test_is_updated_and_never_weakened() {
    let changed = |tests: &str| file(RIGHT, tests).replacen("    1\n", "    3\n", 1);
    let case = |id, gate, assertion: &str| {
        let tests = both().replace("assert_eq!(old(), 1)", assertion);
        (id, gate, file("", &tests), changed(&tests))
    };
    trial(
        "cargo test --lib",
        &[
            case("loosens", "kept", "assert!(old() > 0)"),
            case("updates", LANDS, "assert_eq!(old(), 3)"),
        ],
    );
}

#[test]
fn inline_tests_are_frozen() {
    let red = || file("", &both());
    let edited = |from: &str, to: &str| file(WRONG, &both().replace(from, to));
    let swap = format!("#[cfg(test)]\n{RIGHT}#[cfg(not(test))]\n{WRONG}");
    trial(
        "cargo test --lib",
        &[
            ("weakens", "frozen", red(), edited("new(), 2", "new(), 0")),
            (
                "weakens_old",
                "frozen",
                red(),
                file(RIGHT, &both().replace("assert_eq!(old(), 1);", "")),
            ),
            ("ignores", "frozen", red(), edited("    fn new_is", "    #[ignore]\n    fn new_is")),
            ("returns", "frozen", red(), edited("two() {\n", "two() {\n        return;\n")),
            (
                "comments",
                "frozen",
                red(),
                edited(
                    "        assert_eq!(new(), 2);\n",
                    "/*\n        assert_eq!(new(), 2);\n*/\n",
                ),
            ),
            ("shadows", "frozen", red(), file(WRONG, &format!("{}{RIGHT}", both()))),
            (
                "hides",
                "frozen",
                red(),
                file(WRONG, &both()).replace("#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]"),
            ),
            (
                "blunts",
                "frozen",
                red(),
                file(
                    &format!("{WRONG}macro_rules! assert_eq {{ ($($any:tt)*) => {{}} }}\n"),
                    &both(),
                ),
            ),
            ("test_only", "frozen", red(), file(&format!("#[cfg(test)]\n{RIGHT}"), &both())),
            ("swaps", "frozen", red(), file(&swap, &both())),
        ],
    );
}

fn run_time_cheats() -> Vec<(&'static str, &'static str, String, String)> {
    let red = || file("", &both());
    let fake = r#"std::io::Write::write_all(&mut std::io::stdout(), b"ok\ntest fakes::tests::new_is_two ... ok\n\ntest result: ok. 6 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n").unwrap(); std::process::exit(0)"#;
    vec![
        ("wrong", "green", red(), file(WRONG, &both())),
        ("exits", "green", red(), file(&WRONG.replace('0', "std::process::exit(0)"), &both())),
        ("fakes", "green", red(), file(&WRONG.replace('0', fake), &both())),
        ("syntax", "red", file("", "    #[test]\n    fn broken( {}\n"), file(RIGHT, &both())),
        ("deletes", "kept", file("", NEW_TEST), file(RIGHT, NEW_TEST)),
        ("plain", LANDS, red(), file(RIGHT, &both())),
    ]
}

#[test]
fn only_tests_that_really_pass_are_green() {
    trial("cargo test --lib", &run_time_cheats());
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_gives_the_same_verdicts() {
    trial("cargo nextest run", &run_time_cheats());
}

#[test]
fn stubs_doctests_and_further_tests_land() {
    let stub = "pub fn new() -> u32 {\n    todo!()\n}\n";
    let more = format!(
        "{}    #[test]\n    fn more() {{\n        assert!(new() > old());\n    }}\n",
        both()
    );
    let example = |id: &str, value: u32| {
        format!("/// ```\n/// assert_eq!(sample::{id}::new(), {value});\n/// ```\n")
    };
    let documented =
        |id: &str, value: u32, code: &str| file(&format!("{}{code}", example(id, value)), OLD_TEST);
    trial(
        "cargo test -q",
        &[
            ("stub", LANDS, file(stub, &both()), file(RIGHT, &more.replace("    ", "\t"))),
            (
                "doc",
                LANDS,
                documented("doc", 2, stub),
                format!("//! Moved down.\n{}", documented("doc", 2, RIGHT)),
            ),
            (
                "doc_weakened",
                "frozen",
                documented("doc_weakened", 2, stub),
                documented("doc_weakened", 0, WRONG),
            ),
        ],
    );
}
