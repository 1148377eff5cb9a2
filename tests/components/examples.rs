//! Each example passes its own cases, and does its job in a real run.

use std::path::PathBuf;
use std::process::Command;

use super::{FROZEN, build_and_test, top, two_tickets};
use crate::support::{Finished, Project, Report, json, python};

#[track_caller]
fn example(project: &Project, name: &str) -> String {
    let folder = top().join("examples/components").join(name);
    build_and_test(project, folder.to_str().unwrap())["file"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs a Rust with a wasm target (COMPONENT_RUSTC), and crates.io"]
fn secrets_keeps_a_key_off_the_branch_and_out_of_the_report() {
    let mut project = Project::new();
    project.ticket("one");
    let key = format!("ghp_{}", "0".repeat(36));
    let code = format!("{}TOKEN = '{key}'\n", python::module(1));
    project.agent("one", "code", json!([{ "write": { "one.py": code } }]));
    let report =
        project.assert_stopped_by("one", "verify", &["--check", &example(&project, "secrets")]);
    let report = report.to_string();
    assert!(report.contains("one.py:3 holds a GitHub token") && !report.contains(&key), "{report}");
}

#[test]
#[ignore = "needs componentize-py"]
fn import_rule_rejects_an_import_and_shows_its_own_traceback() {
    let mut project = Project::new();
    project.ticket("one");
    let code = format!("import base\n{}", python::module(1));
    project.agent("one", "code", json!([{ "write": { "one.py": code } }]));
    let file = example(&project, "import-rule");

    let unset = project.assert_stopped_by("one", "verify", &["--check", &file]);
    let reasons = unset.ticket("one")["reasons"].to_string();
    assert!(reasons.contains("Traceback") && reasons.contains("app.py"), "{reasons}");

    let config = format!("[[check]]\nfile = {file:?}\nsettings.forbid.one = ['base']");
    project.commit(&[("deepwork.toml", &config)]);
    let report = project.assert_stopped_by("one", "verify", &[]);
    assert_eq!(report.ticket("one")["reasons"][0], "one.py:1: one must not import base");
}

#[test]
#[ignore = "needs jco"]
fn checklist_plans_a_run_with_no_model() {
    let mut project = Project::new();
    project.agent(
        "item-1",
        "tests",
        json!([{ "write": { "test_one.py": python::test_of("one", 1) } }]),
    );
    project.agent("item-1", "code", json!([{ "write": { "one.py": python::module(1) } }]));
    project.agent("item-2", "work", json!([{ "write": { "NOTES.md": "one\n" } }]));
    let test = shell_words::join(python::unittest(&["test_one"]));
    let list =
        format!("- [ ] Add `one.py`, `test_one.py`\n  Test: {test}\n  - [ ] Write `NOTES.md`\n");
    let suite = format!("suite = {}", json!(python::unittest(&[])));
    project.commit(&[("NEXT.md", &list), ("deepwork.toml", &suite)]);

    let planner = format!("planner={}", example(&project, "checklist"));
    let mut run = project.with_agent(&["run", "NEXT.md", "--approve=off", "--component", &planner]);
    let report = Report(Finished::from(run.output().unwrap()).exits(0).json());
    assert_eq!(report.outcomes(), ["verified"; 2]);
    assert!(project.calls("*", "plan").is_empty());
}

#[test]
#[ignore = "needs a Rust with a wasm target (COMPONENT_RUSTC), and crates.io"]
fn one_by_one_replaces_the_workflow() {
    let mut project = Project::new();
    for name in ["one", "two", "three"] {
        project.ticket(name);
    }
    let code = [2, 1].map(|value| json!({ "write": { "two.py": python::module(value) } }));
    project.agent("two", "code", json!(code));
    let orchestrator = format!("orchestrator={}", example(&project, "one-by-one"));

    // The built-in one would go on to the third ticket, try a second round and ask the critic.
    let stopped = project.run(&["--component", &orchestrator, "--attempts=1"], 1);
    assert_eq!(stopped.outcomes(), ["verified", "failed", "none"]);
    assert!(project.calls("three", "*").is_empty());

    let resumed = project.resume(stopped.key(), &[], 0);
    assert_eq!(project.landed(&resumed).len(), 3);
    assert_eq!(project.calls("one", "code").len(), 1);
    assert!(project.calls("*", "critic").is_empty());
}

/// A plain `cargo test` has built it, but one that names its targets has not.
fn embedding_example(project: &Project) -> PathBuf {
    let program = project.binary.with_file_name("examples/embed");
    if !program.exists() {
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--example", "embed"]).current_dir(top());
        // Build scripts watch what cargo sets for a test, and would all run again.
        for (name, _) in std::env::vars_os() {
            if ["CARGO_PKG", "CARGO_MANIFEST"]
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start))
            {
                build.env_remove(name);
            }
        }
        Finished::from(build.output().unwrap()).exits(0);
    }
    program
}

#[test]
fn a_program_embeds_the_host() {
    let project = two_tickets();
    let program = embedding_example(&project);
    let readable = json!([python::prefix(), project.kit]);
    let config = format!("allow_read = {readable}\nallow_write = {}", json!([project.outbox]));
    project
        .write(&[(project.home.join(".config/deepwork/config.toml").to_str().unwrap(), &config)]);
    let plan = project.kit_file("plan.json", project.plan.to_string());
    let args = [".", &plan, &project.agent_spec(), &project.kit_file("check.wasm", FROZEN)];

    let printed =
        Finished::from(project.command(program).args(args).output().unwrap()).exits(1).stdout;
    for line in
        ["KAN-2 is at code", r#""Add clean": "verified""#, r#""Add unfinished": "unfinished""#]
    {
        assert!(printed.contains(line), "{printed}");
    }
}
