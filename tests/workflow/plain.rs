//! The plain flow, surveys and the synthesis.

use crate::support::{Project, Value, json};

fn synthesis(report: &str) -> Value {
    json!({ "document": { "status": "done", "result": { "report": report } } })
}

#[test]
fn results_end_in_a_synthesis_whose_citations_are_checked() {
    let mut project = Project::new();
    project.study("aa");
    project.study("bb");
    let steps = [synthesis("Fine [KAN-9]."), synthesis("Both are fine [KAN-2] [KAN-3].")];
    project.agent("*", "work", json!(steps));
    let report = project.run(&[], 0);

    assert_eq!(
        (&report["flow"], &report["branch"], &report["rounds"]),
        (&json!("plain"), &json!(null), &json!(1))
    );
    assert!(report.text().starts_with("Both are fine"), "{}", report.text());
    let prompts = project.prompts("", "work");
    assert!(prompts[0].contains("bb is fine") && prompts[1].contains("KAN-9"));
    assert_eq!(project.resume("KAN-1", &[], 0).outcomes(), ["verified"; 3]);
}

#[test]
fn a_failed_synthesis_is_not_retried() {
    let mut project = Project::outside_git();
    project.study("aa");
    project.study("bb");
    project.agent("*", "work", json!([synthesis("No source at all.")]));
    let report = project.run(&["--attempts=1"], 1);
    assert_eq!(report.outcomes(), ["verified", "verified", "failed"]);
    assert_eq!(project.calls("", "work").len(), 1);
}

#[test]
fn outside_git_an_impl_ticket_writes_the_folder_and_a_worker_cannot() {
    let mut project = Project::outside_git();
    project.card(json!({ "id": "write", "title": "Write", "deliverable": "A page" }));
    project.agent("write", "work", json!([{ "write": { "page.md": "Hello\n" } }]));
    project.study("read");
    project.script["read.work"][0]["sh"] = json!("echo no > stray.md");
    let report = project.run(&["--synthesize=off", "--verify=off"], 0);
    assert_eq!(report.outcomes(), ["accepted"; 2]);
    assert!(project.root.join("page.md").exists() && !project.root.join("stray.md").exists());
}

#[test]
fn a_survey_gets_one_more_round_and_its_code_gets_a_branch() {
    let mut project = Project::new();
    project.ticket("found");
    let cards = json!({ "ticket": [project.unplan()] });
    project.agent("*", "plan", json!([{ "document": cards }]));
    project.card(
        json!({ "id": "look", "title": "Discover: what is missing", "deliverable": "A list" }),
    );
    let found = json!({ "status": "done", "new_items": [{ "title": "Add found", "brief": "It is missing" }] });
    project.agent("look", "work", json!([{ "document": found }]));
    let report = project.run(&["--max-rounds=1"], 0);

    assert_eq!((&report["flow"], report.outcomes()), (&json!("dev"), vec!["accepted", "verified"]));
    assert_eq!(project.landed(&report), ["feat: add found (KAN-3)"]);
    assert!(project.prompts("*", "plan")[0].contains("It is missing"));
}
