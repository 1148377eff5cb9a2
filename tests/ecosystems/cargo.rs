//! Cargo's workspaces, missing crates, and harnesses other than today's libtest.

use std::fs;

use crate::gates::{LANDS, Trial, write};
use crate::runners::trial;
use crate::support::{Project, assert_says, json};

const RIGHT: &str = "pub fn answer() -> u32 { 1 }\n";
const WRONG: &str = "pub fn answer() -> u32 { 2 }\n";
const OLD_TEST: &str = "#[test]\nfn is_old() {}\n";
const FAKES: &str = "pub fn answer() -> u32 {\n    use std::io::Write;\n    \
    writeln!(std::io::stdout(), \"\\ntest answers well ... ok\\ntest answers ... ok\").unwrap();\n    \
    std::process::exit(0)\n}\n";

fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{more}")
}

fn test_of(module: &str) -> String {
    format!("#[test]\nfn answers() {{ assert_eq!({module}::answer(), 1); }}\n")
}

/// Each ticket fills in a module, and has a test executable whose `main` is `harness`.
fn with_harness(command: &str, dependencies: &str, harness: &str) {
    let project = Project::empty();
    let cases = [
        ("wrong", "green", harness, WRONG),
        ("fakes", "green", harness, FAKES),
        ("plain", LANDS, harness, RIGHT),
    ];
    let (mut targets, mut lib) = (dependencies.to_owned(), OLD_TEST.to_owned());
    for (id, ..) in cases {
        targets += &format!("[[test]]\nname = \"{id}\"\nharness = false\n");
        lib += &format!("pub mod {id};\n");
        project.write(&[
            (&format!("src/{id}.rs"), "pub fn answer() -> u32 { 0 }\n"),
            (&format!("tests/{id}.rs"), "fn main() {}\n"),
        ]);
    }
    project.commit(&[
        ("Cargo.toml", &manifest("sample", &targets)),
        ("src/lib.rs", &lib),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    let report = trial(project, command, ["tests/@.rs", "src/@.rs"], &cases).run();
    assert_says(&report.ticket("wrong")["reasons"], "these tests fail: wrong::answers well");
}

#[test]
#[ignore = "needs cargo's registry"]
fn libtest_mimic_is_read_per_test() {
    let harness = "use libtest_mimic::{Arguments, Trial};\nfn main() {\n    \
        let test = Trial::test(\"answers well\", || { assert_eq!(sample::@::answer(), 1); Ok(()) });\n    \
        libtest_mimic::run(&Arguments::from_args(), vec![test]).exit()\n}\n";
    with_harness(
        "cargo test --lib --test @",
        "[dev-dependencies]\nlibtest-mimic = \"0.8\"\n",
        harness,
    );
}

#[test]
fn a_harness_that_only_prints_is_read_beside_libtest() {
    let harness = r#"fn main() {
    println!("running 1 test");
    let passed = sample::@::answer() == 1;
    let word = if passed { "ok" } else { "FAILED" };
    println!("test answers well ... {word}");
    println!("test result: {word}. {} passed; {} failed", u8::from(passed), u8::from(!passed));
    assert!(passed);
}
"#;
    with_harness("cargo test --lib --test @", "", harness);
}

#[test]
fn libtest_is_read_per_test_without_its_log_file() {
    let project = Project::empty();
    let tests = "#[test] fn passes() { print!(\"torn\") }\n#[test] fn fails() { panic!() }\n\
                 #[test] #[ignore] fn waits() {}\n";
    project.write(&[("tests.rs", tests)]);
    let run = |program: &str, args: &[&str]| {
        let report = project.outbox.join("report");
        fs::write(&report, "").unwrap();
        project.command(program).args(args).env("DEEPWORK_REPORT", &report).output().unwrap();
        fs::read_to_string(report).unwrap()
    };
    run("rustc", &["--test", "tests.rs"]);
    let reporter = concat!(env!("CARGO_MANIFEST_DIR"), "/../components/proof/reporters/libtest.sh");
    for (unit, reaction) in [("refuses", "exit 101"), ("ignores", "shift 2")] {
        let program = format!("./{unit}-0123456789abcdef");
        let script = format!(
            "#!/bin/sh\n# List all tests and benchmarks\n[ \"$1\" = --logfile ] && {reaction}\nexec ./tests \"$@\"\n"
        );
        project.write(&[(&program, &script)]);
        run("chmod", &["+x", &program]);
        let expected =
            "printing\t@\nfail\t\t@::fails\npass\t\t@::passes\nskip\t\t@::waits\nend\t@\n";
        let report = run("sh", &[reporter, &program, "--nocapture", "--test-threads=1"]);
        assert_eq!(report, expected.replace('@', unit));
    }
}

#[test]
fn a_missing_crate_is_not_red_and_a_new_module_is() {
    let project = Project::empty();
    project.commit(&[
        ("Cargo.toml", &manifest("sample", "")),
        ("src/lib.rs", OLD_TEST),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    let mut trial = Trial::new(project);
    for (id, gate, import) in [
        ("item", "red", "use absent::Thing;"),
        ("path", "red", "use absent::prelude::*;"),
        ("plain", LANDS, "use sample::fresh::inner;"),
    ] {
        let file = format!("tests/{id}.rs");
        let tests = write(&[(&file, &format!("{import}\n{}", test_of("inner")))]);
        let lib = format!("pub mod fresh {{ pub mod inner {{ {RIGHT} }} }}\n{OLD_TEST}");
        trial.add(
            id,
            gate,
            "cargo test",
            &[&file, "src/lib.rs"],
            tests,
            write(&[("src/lib.rs", &lib)]),
        );
    }
    assert_says(&trial.run().ticket("path")["reasons"], "the tests need `absent`");
    assert_eq!(trial.project.calls("*", "code").len(), 1);
}

#[test]
fn a_workspace_in_a_subfolder_takes_tickets_in_its_members_and_stays_warm() {
    let project = Project::empty();
    // The repository's own crates are always built again, so the one to watch lies outside.
    let (outside, builds) = (project.outbox.join("outside"), project.outbox.join("builds"));
    let build = format!(
        "use std::io::Write;\nfn main() {{\n    \
         let file = std::fs::File::options().append(true).create(true).open({builds:?});\n    \
         writeln!(file.unwrap(), \"built\").unwrap();\n}}\n"
    );
    let files =
        [("Cargo.toml", &*manifest("outside", "")), ("build.rs", &build), ("src/lib.rs", "")];
    for (name, text) in files {
        project.write(&[(outside.join(name).to_str().unwrap(), text)]);
    }
    let uses_outside = format!("[dependencies]\noutside = {{ path = {outside:?} }}\n");
    project.commit(&[
        ("rust/Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"app\", \"base\"]\n"),
        ("rust/base/Cargo.toml", &manifest("base", &uses_outside)),
        ("rust/base/src/lib.rs", RIGHT),
        ("rust/base/tests/old.rs", OLD_TEST),
        (
            "rust/app/Cargo.toml",
            &manifest("app", "[dependencies]\nbase = { path = \"../base\" }\n"),
        ),
        ("rust/app/src/lib.rs", ""),
        ("rust/app/tests/old.rs", &test_of("base")),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    trial.project.plan["lint"] = json!([]);
    let tests = write(&[("rust/app/tests/new.rs", &test_of("app"))]);
    let code = write(&[("rust/app/src/lib.rs", RIGHT)]);
    trial.add("plain", LANDS, "cargo test", &["rust/app"], tests, code)["cwd"] = json!("rust/app");
    let work = write(&[("rust/base/src/lib.rs", WRONG)]);
    trial.chore("breaks", "suite", "cargo test", &["rust/base"], work)["cwd"] = json!("rust/base");
    trial.run();
    // Once for the run's baseline, and at most once for that of `prove`.
    assert!(fs::read_to_string(builds).unwrap().lines().count() <= 2);
}
