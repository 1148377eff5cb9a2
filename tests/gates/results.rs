//! Each gate has one of four results, and "could not run" never lands.

use super::{Trial, gate, write};
use crate::support::python::{module, program};
use crate::support::{Project, json};

#[test]
fn the_report_lists_each_gate_with_its_result() {
    let mut project = Project::new();
    project.ticket("one");
    let report = project.assert_all_land(&[]);
    for name in ["scope", "red", "green", "frozen", "kept", "suite", "verify", "review"] {
        assert_eq!(gate(&report, "one", name)["result"], "held", "{name}");
    }
    assert_eq!(gate(&report, "one", "lint")["result"], "does_not_apply");
}

#[test]
fn a_chore_proves_nothing_with_a_command_that_proves_nothing_on_the_base_either() {
    let mut trial = Trial::new(Project::new());
    let cases = [
        ("missing", "no-such-runner".to_owned()),
        ("fails", "false".into()),
        ("finds_none", format!("{} -m unittest -k nothing", program())),
    ];
    for (id, command) in &cases {
        trial.chore(id, "green", command, &["base.py"], write(&[("base.py", &module(2))]));
    }
    let report = trial.run();
    for (id, _) in &cases {
        assert_eq!(gate(&report, id, "green")["result"], "could_not_run", "{id}");
    }
    assert_eq!(report.ticket("missing")["outcome"], "unverified");
}

#[test]
fn a_chore_that_no_test_covers_says_so() {
    let mut project = Project::empty();
    project.commit(&[("README", "old\n")]);
    project.plan["suite"] = json!([]);
    project.card(json!({ "id": "docs", "title": "Docs", "kind": "chore", "files": ["README"] }));
    project.agent("docs", "work", json!([write(&[("README", "new\n")])]));
    let report = project.assert_all_land(&[]);
    assert_eq!(gate(&report, "docs", "green")["result"], "does_not_apply");
    assert!(report.text().contains("No test ran"), "{}", report.text());
}

#[test]
fn litter_is_committed_if_the_card_names_it_and_is_otherwise_named() {
    let mut project = Project::new();
    let card = json!({ "id": "deploy", "title": "Deploy", "kind": "chore", "files": ["target/prod.yaml"] });
    project.card(card);
    let work = write(&[("target/prod.yaml", "host: prod\n"), ("node_modules/a.js", "")]);
    project.agent("deploy", "work", json!([work]));
    let report = project.assert_all_land(&[]);
    assert_eq!(
        project.git(&["show", &format!("{}:target/prod.yaml", report.branch())]),
        "host: prod"
    );
    assert!(report.ticket("deploy")["notes"].to_string().contains("node_modules/"));
}
