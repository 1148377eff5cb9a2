//! `component new` and `component build`, outside the checkout and with an empty home.

use std::os::unix::fs::PermissionsExt;

use super::{assert_only_the_todo_is_rejected, build_and_test, two_tickets};
use crate::support::{Finished, Project, json, python};

const OTHER_ROLES: [&str; 4] = ["planner", "lead", "orchestrator", "worker"];

/// Makes, builds and tests a scaffold, and returns its folder.
#[track_caller]
fn scaffold(project: &Project, role: &str, language: &str) -> String {
    let folder = project.kit.join(format!("My {role}")).display().to_string();
    project.deepwork(&["component", "new", &folder, "--role", role, "--lang", language]).exits(0);
    assert_eq!(build_and_test(project, &folder)["world"], role);
    folder
}

/// The scaffold decides real tickets, and needs neither `agent` nor `shell`.
#[track_caller]
fn verifier_decides(language: &str) -> (Project, String) {
    let project = two_tickets();
    let folder = scaffold(&project, "verifier", language);
    let policy = project.kit_file("policy.toml", "version = 1\n[verifier]\nrights = ['git.read']");
    project.deepwork(&["component", "check", &folder, "--policy", &policy]).exits(0);
    assert_only_the_todo_is_rejected(&project, &["--check", &format!("{folder}/component.wasm")]);
    (project, folder)
}

#[test]
#[ignore = "needs a Rust with a wasm target (COMPONENT_RUSTC), and crates.io"]
fn rust_scaffolds_work() {
    let (project, folder) = verifier_decides("rust");
    for role in OTHER_ROLES {
        scaffold(&project, role, "rust");
    }
    let component = || std::fs::read(format!("{folder}/component.wasm")).unwrap();
    let before = component();
    project.write(&[(&format!("{folder}/Cargo.toml"), "broken")]);
    assert_ne!(project.deepwork(&["component", "build", &folder]).status, Some(0));
    assert!(component() == before, "a failed build must keep the last component");
}

#[test]
#[ignore = "needs componentize-py"]
fn the_python_verifier_works() {
    let (project, folder) = verifier_decides("python");
    assert!(project.root.join(folder).join("bindings/wit_world/imports/tasks.py").is_file());
}

#[test]
#[ignore = "needs componentize-py"]
fn the_manuals_verifier_reads_syntax_trees() {
    let mut project = Project::new();
    for (ticket, more) in [("clean", "# eval(a)\nA = 'eval(a)'\n"), ("risky", "A = eval(\n'1')\n")]
    {
        let code = python::module(1) + more;
        project.ticket(ticket);
        project.agent(ticket, "code", json!([{ "write": { format!("{ticket}.py"): code } }]));
    }
    let folder = project.kit.join("no-eval").display().to_string();
    project
        .deepwork(&["component", "new", &folder, "--role", "verifier", "--lang", "python"])
        .exits(0);
    let section =
        include_str!("../../docs/components.md").split("### Reading code").nth(1).unwrap();
    let code = section.split("```").nth(1).unwrap().trim_start_matches("python");
    let app = format!("{folder}/app.py");
    std::fs::write(&app, std::fs::read_to_string(&app).unwrap() + code).unwrap();
    super::build(&project, &folder);

    let check = ["--check", &format!("{folder}/component.wasm")];
    let report = project.assert_stopped_by("risky", "verify", &check);
    assert_eq!(report.ticket("risky")["reasons"][0], "risky.py:3 calls eval");
    assert_eq!(report.ticket("clean")["outcome"], "verified");
}

#[test]
#[ignore = "needs componentize-py"]
fn the_other_python_scaffolds_work() {
    let project = Project::outside_git();
    for role in OTHER_ROLES {
        scaffold(&project, role, "python");
    }
}

#[test]
#[ignore = "needs jco"]
fn javascript_scaffolds_work() {
    let (project, folder) = verifier_decides("js");
    assert!(
        project.root.join(folder).join("bindings/interfaces/deepwork-host-tasks.d.ts").is_file()
    );
    for role in OTHER_ROLES {
        scaffold(&project, role, "js");
    }
}

#[test]
#[ignore = "needs jco"]
fn a_project_that_names_an_earlier_version_of_the_wit_still_builds_and_decides() {
    let project = two_tickets();
    let folder = project.kit.join("old").display().to_string();
    project.deepwork(&["component", "new", &folder, "--lang", "js"]).exits(0);
    let addition = r"(\s*///.*)*\s*@since\(version = 1\.[1-9].*\n(interface (?s:.*?)\n\}|.*)";
    let addition = regex::Regex::new(addition).unwrap();
    let version = regex::Regex::new(r"@1\.\d+\.0").unwrap();
    let entries = walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let text = std::fs::read_to_string(file.path()).unwrap();
        let text = addition.replace_all(&text, "");
        std::fs::write(file.path(), &*version.replace_all(&text, "@1.0.0")).unwrap();
    }
    assert_eq!(build_and_test(&project, &folder)["version"], "1.0.0");
    assert_only_the_todo_is_rejected(&project, &["--check", &format!("{folder}/component.wasm")]);
}

fn without_tools() -> Project {
    let mut project = Project::outside_git();
    project.env.insert("PATH".into(), project.kit.clone().into());
    project
}

#[test]
fn a_missing_tool_comes_with_the_command_that_installs_it() {
    let project = without_tools();
    for (language, fix) in [
        ("rust", "https://rustup.rs"),
        ("python", "pip install componentize-py"),
        ("js", "npm install -g @bytecodealliance/jco"),
    ] {
        let made = project.deepwork(&["component", "new", language, "--lang", language]).exits(0);
        assert!(made.stderr.contains(fix), "{}", made.stderr);
        project.deepwork(&["component", "build", language]).refused(&[fix]);
        project.deepwork(&["component", "test", language]).refused(&["deepwork component build"]);
    }
    project.deepwork(&["component", "build"]).refused(&["deepwork component new"]);
}

#[test]
fn a_missing_target_comes_with_the_command_that_installs_it() {
    let project = Project::outside_git();
    project.deepwork(&["component", "new", "check", "--lang", "rust"]).exits(0);
    // Whatever targets this machine has, a Rust installed in the kit has none.
    let rustc = project.kit_file("rustc", format!("#!/bin/sh\necho '{}'\n", project.kit.display()));
    std::fs::set_permissions(&rustc, PermissionsExt::from_mode(0o755)).unwrap();
    let build = |flags: &[&str]| {
        let mut command = project.command(&project.binary);
        command.args(["component", "build", "check"]).args(flags).env("RUSTC", &rustc);
        Finished::from(command.output().unwrap())
    };
    build(&[]).refused(&["rustup target add wasm32-wasip2"]);
    build(&["--target", "wasm32-unknown-unknown"]).refused(&["target add wasm32-unknown-unknown"]);
}

#[test]
fn every_scaffold_is_filled_in() {
    let placeholder = regex::Regex::new(r"\{\{\w+\}\}").unwrap();
    let project = without_tools();
    for language in ["rust", "python", "js"] {
        for role in OTHER_ROLES.into_iter().chain(["Verifier"]) {
            let folder = format!("{role}-{language}");
            let made =
                project.json(&["component", "new", &folder, "--role", role, "--lang", language]);
            let files = made["files"].as_array().unwrap();
            assert!(
                files.contains(&json!("README.md")) && made["files"].to_string().contains("tests/")
            );
            for file in files.iter().map(|file| file.as_str().unwrap()) {
                let text = std::fs::read_to_string(project.root.join(&folder).join(file)).unwrap();
                assert!(!placeholder.is_match(&text), "{file}");
            }
        }
    }
}

#[test]
fn new_overwrites_nothing() {
    let project = without_tools();
    project.write(&[("docs/README.md", "mine"), ("crate/Cargo.toml", ""), ("file", "")]);
    for folder in ["docs", "crate", "file"] {
        project
            .deepwork(&["component", "new", folder, "--lang", "js"])
            .refused(&["exists already"]);
    }
    assert_eq!(std::fs::read_to_string(project.root.join("docs/README.md")).unwrap(), "mine");
    assert_eq!(std::fs::read_dir(project.root.join("docs")).unwrap().count(), 1);
}
