//! The range's base says what a commit is held to.

use super::prove;
use crate::support::python::{module, test_of, unittest};
use crate::support::{Project, Value, json};

/// Commits `files` as a chore that names `true` as its test, with these further trailers.
fn commit_chore(project: &Project, files: &[(&str, &str)], more: &[&str]) {
    let base = format!("Base: {}", project.git(&["rev-parse", "HEAD"]));
    let claims = ["Ticket: KAN-2", "Run: KAN-1", "Kind: chore", &base, "Files: *", "Test: true"];
    let trailers: String =
        claims.iter().chain(more).map(|claim| format!("\nDeepwork-{claim}")).collect();
    project.write(files);
    project.git(&["add", "--all"]);
    project.git(&["commit", "--quiet", "--message", &format!("Tidy\n{trailers}")]);
}

/// A project whose `trunk` has this config after its suite, on the branch `theirs`.
fn configured(config: &str) -> Project {
    let project = Project::new();
    project.commit(&[("deepwork.toml", &format!("suite = {}\n{config}", json!(unittest(&[]))))]);
    project.git(&["switch", "--quiet", "--create", "theirs"]);
    project
}

fn result_of<'a>(proof: &'a Value, gate: &str) -> &'a Value {
    let line = proof["gates"].as_array().unwrap().iter().find(|line| line["gate"] == gate);
    &line.unwrap_or_else(|| panic!("no gate `{gate}` in {proof:#}"))["result"]
}

#[test]
fn a_chore_cannot_choose_its_own_suite_however_the_range_is_written() {
    let project = configured("");
    let files = [("base.py", &*module(2)), ("deepwork.toml", "suite = 'true'\nno_such_key = 1")];
    commit_chore(&project, &files, &[]);
    let trunk = project.git(&["rev-parse", "trunk"]);
    let refuses = |range| {
        let findings = prove(&project, &[range, "--json"]).exits(1).json();
        let proof = &findings["commits"][0];
        assert_eq!((&findings["base"], &proof["suite"]), (&json!(trunk), &json!(unittest(&[]))));
        assert!(proof["reasons"].to_string().contains("test_base"), "{proof:#}");
    };
    ["trunk..theirs", "trunk..", "theirs"].into_iter().for_each(refuses);
    project.git(&["switch", "--quiet", "trunk"]);
    refuses("..theirs");
}

#[test]
fn the_bases_linter_runs_and_each_gate_is_listed() {
    let project = configured(r#"lint = ["sh", "-c", "! grep -n 'print(' *.py"]"#);
    commit_chore(&project, &[("NOTES", "")], &[]);
    let text = prove(&project, &["trunk.."]).exits(0).stdout;
    for row in ["-m unittest\n", "lint    sh -c", "lint     held", "suite    held"] {
        assert!(text.contains(row), "no `{row}` in {text}");
    }
    commit_chore(&project, &[("base.py", &(module(1) + "print('here')\n"))], &[]);
    let findings = prove(&project, &["trunk..", "--json"]).exits(1).json();
    assert_eq!(findings["commits"][0]["result"], "proved");
    assert_eq!(result_of(&findings["commits"][1], "lint"), "breached");
}

#[test]
fn a_trailers_set_up_is_never_run() {
    let project = configured("");
    let mark = project.outbox.join("set-up");
    commit_chore(&project, &[("NOTES", "")], &[&format!("Setup: touch {}", mark.display())]);
    let findings = prove(&project, &["trunk..", "--json"]).exits(0).json();
    assert_eq!(findings["commits"][0]["setup"], json!([]));
    assert!(!mark.exists());
}

#[test]
fn commands_come_from_the_plan_then_the_base_then_the_user() {
    let project = configured("lint = 'true base'");
    commit_chore(&project, &[("NOTES", "")], &[]);
    let own = project.home.join(".config/deepwork/deepwork.toml");
    project.write(&[(own.to_str().unwrap(), "setup = 'true user'\nlint = 'true user'")]);
    let plan = json!({ "lint": "true plan", "ticket": [{ "title": "Other" }] });
    let plan = project.kit_file("plan.json", plan.to_string());
    for (flags, status, lint) in [(vec![], 0, "base"), (vec!["--plan", &plan], 1, "plan")] {
        let args = [&["trunk..", "--json"], &flags[..]].concat();
        let proof = &prove(&project, &args).exits(status).json()["commits"][0];
        assert_eq!((&proof["setup"][1], &proof["lint"][1]), (&json!("user"), &json!(lint)));
    }
}

#[test]
fn a_bad_config_in_the_base_is_refused_with_its_place() {
    let project = configured("lint = 3");
    commit_chore(&project, &[("deepwork.toml", "")], &[]);
    let place = format!("{}:deepwork.toml, line 2", project.git(&["rev-parse", "trunk"]));
    prove(&project, &["trunk.."]).refused(&[&place]);
}

#[test]
fn a_set_up_that_fails_on_the_base_proves_only_a_commit_that_mends_it() {
    let project = configured("setup = 'sh setup.sh'");
    commit_chore(&project, &[("NOTES", "")], &[]);
    let text = prove(&project, &["trunk.."]).exits(1).stdout;
    assert!(text.contains("prove nothing on the base") && text.contains("could not run"), "{text}");

    project.git(&["reset", "--quiet", "--hard", "trunk"]);
    commit_chore(&project, &[("setup.sh", "true\n")], &[]);
    let findings = prove(&project, &["trunk..", "--json"]).exits(0).json();
    assert!(findings["base_obstacle"].is_string(), "{findings:#}");
}

#[test]
fn a_plain_merge_that_breaks_the_suite_is_not_proved() {
    let project = configured("");
    let files = [("one.py", "from base import answer\n"), ("test_one.py", &*test_of("one", 1))];
    commit_chore(&project, &files, &[]);
    project.git(&["switch", "--quiet", "trunk"]);
    project.commit(&[("base.py", &module(2)), ("test_base.py", &test_of("base", 2))]);
    project.git(&["merge", "--quiet", "--no-edit", "theirs"]);
    let findings = prove(&project, &["HEAD^..HEAD", "--json"]).exits(1).json();
    assert_eq!(findings["commits"][0]["result"], "proved");
    assert_eq!(result_of(&findings["commits"][1], "suite"), "breached");
}

#[test]
fn an_empty_base_has_no_suite_and_a_root_commit_has_no_base() {
    let project = Project::empty();
    project.git(&["commit", "--quiet", "--allow-empty", "--message=Start"]);
    let findings = prove(&project, &["HEAD", "--json"]).exits(1).json();
    assert_eq!(findings["base"], Value::Null);
    assert_eq!(findings["commits"][0]["result"], "no_trailers");

    commit_chore(&project, &[("NOTES", "")], &["Item: notes"]);
    prove(&project, &["HEAD^.."]).exits(1);
    let card =
        json!({ "id": "notes", "title": "Notes", "kind": "chore", "files": ["*"], "test": "true" });
    let plan = project.kit_file("plan.json", json!({ "ticket": [card] }).to_string());
    prove(&project, &["HEAD^..", "--plan", &plan]).exits(0);
}
