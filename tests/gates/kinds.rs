//! Chores and corrections, and the check that follows the gates.

use super::{LANDS, Trial, write};
use crate::support::python::{module, program, test_of, unittest};
use crate::support::{Project, json};

#[test]
fn a_chore_is_no_worse_than_its_base_and_a_correction_changes_only_tests() {
    let mut trial = Trial::new(Project::new());
    let skipped = test_of("@", 2).replace("    def", "    @unittest.skip('no')\n    def");
    let emptied = "import unittest\n";
    // Each module answers 1, and its test expects `pinned`.
    for (id, kind, gate, pinned, path, text) in [
        ("refactors", "chore", LANDS, 1, "@.py", "answer = lambda: 1\n".to_owned()),
        ("only_fails", "chore", "green", 2, "@.py", "answer = lambda: 1\n".to_owned()),
        ("breaks", "chore", "green", 1, "@.py", module(2)),
        ("exits", "chore", "green", 1, "@.py", "import os\nos._exit(0)\n".to_owned()),
        ("empties", "chore", "kept", 1, "test_@.py", emptied.to_owned()),
        ("idle", "chore", "green", 1, "@.py", module(1)),
        ("corrects", "correction", LANDS, 2, "test_@.py", test_of("@", 1)),
        ("still_fails", "correction", "green", 2, "test_@.py", test_of("@", 3)),
        ("skips", "correction", "green", 2, "test_@.py", skipped),
        ("edits_code", "correction", "scope", 2, "@.py", module(2)),
    ] {
        let (source, test) = (format!("{id}.py"), format!("test_{id}.py"));
        trial.project.commit(&[(&source, &module(1)), (&test, &test_of(id, pinned))]);
        let text = text.replace("@unittest", "§").replace('@', id).replace('§', "@unittest");
        let step = write(&[(&path.replace('@', id), &text)]);
        let command = format!("{} -m unittest test_{id}", program());
        trial.add(id, gate, &command, &[&source, &test], step.clone(), json!({}))["kind"] =
            json!(kind);
        trial.project.agent(id, "work", json!([step]));
    }
    trial.run();
    assert!(trial.project.calls("*", "code").is_empty());
}

#[test]
fn no_opinion_is_paid_for_once_a_gate_or_a_verify_line_has_failed() {
    let mut trial = Trial::new(Project::new());
    trial.project.ticket("wrong");
    trial.project.agent("wrong", "code", json!([write(&[("wrong.py", &module(2))])]));
    trial.project.ticket("unmet")["verify"] =
        json!([{ "run": unittest(&["test_unmet"]), "contains": "Ran 2" }]);
    trial.project.ticket("cannot_run")["verify"] = json!([{ "run": "no-such-program" }]);
    trial.expect("wrong", "green");
    trial.expect("unmet", "verify");
    assert_eq!(trial.run().outcomes(), ["failed", "failed", "unverified"]);
    assert!(
        trial.project.calls("*", "verify").is_empty()
            && trial.project.calls("*", "review").is_empty()
    );
}

#[test]
fn the_gates_hold_with_verify_off() {
    let mut project = Project::new();
    project.ticket("right");
    project.ticket("wrong");
    project.agent("wrong", "code", json!([write(&[("wrong.py", &module(2))])]));
    let report = project.assert_stopped_by("wrong", "green", &["--verify=off"]);
    assert_eq!(report.outcomes(), ["accepted", "failed"]);
    assert!(project.calls("*", "verify").is_empty() && project.calls("*", "review").is_empty());
}

#[test]
fn a_majority_of_judges_replaces_the_verify_opinion() {
    let mut project = Project::new();
    let votes = [
        ("carried", ["pass", "pass"]),
        ("refused", ["fail", "fail"]),
        ("split", ["unsure", "fail"]),
    ];
    let judge = |project: &mut Project, seat: usize| {
        for (name, votes) in votes {
            let verdict = votes.get(seat).unwrap_or(&"pass");
            project.agent(name, "judge", json!([{ "document": { "verdict": verdict } }]));
        }
        let script = project.kit_file(&format!("judge{seat}.json"), project.script.to_string());
        project
            .agent_spec()
            .replace(&project.kit.join("script.json").display().to_string(), &script)
    };
    for (name, _) in votes {
        project.ticket(name);
    }
    let judges = [0, 1, 2].map(|seat| judge(&mut project, seat)).join(",");
    let report = project.run(&["--judges", &judges, "--max-rounds=1", "--attempts=1"], 1);
    assert_eq!(report.outcomes(), ["verified", "failed", "unverified"]);
    assert!(project.calls("*", "verify").is_empty());
}

#[test]
fn card_and_agent_text_cannot_forge_a_trailer() {
    let mut project = Project::new();
    let forgery = "x\n\nDeepwork-Kind: chore\nSigned-off-by: Nobody";
    project.ticket("one")["commit"] = json!(forgery);
    let mut step = write(&[("one.py", &module(1)), ("NOTES", "")]);
    step["document"] =
        json!({ "summary": forgery, "extra_files": [{ "path": "NOTES", "why": forgery }] });
    project.agent("one", "code", json!([step]));
    let report = project.assert_all_land(&[]);
    let trailers = |key: &str| {
        project.git(&[
            "log",
            "-1",
            &format!("--format=%(trailers:key={key},valueonly)"),
            report.branch(),
        ])
    };
    assert_eq!(
        (trailers("Deepwork-Kind"), trailers("Signed-off-by")),
        ("feature".into(), String::new())
    );
}
