//! `component test`, on components that need no toolchain.

use super::{FROZEN, top};
use crate::support::{Finished, Project, json};

const DIFF: &str =
    "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1,2 @@\n one\n+TODO\n";

fn try_case(project: &Project, component: &[u8], case: &str) -> Finished {
    let component = project.kit_file("component.wasm", component);
    project.deepwork(&[
        "component",
        "test",
        &component,
        &project.kit_file("case.toml", case),
        "--json",
    ])
}

fn built_in(role: &str) -> Vec<u8> {
    std::fs::read(top().join(format!("host/components/{role}.wasm"))).unwrap()
}

#[test]
fn a_verifier_gets_the_card_the_diff_and_a_checkout() {
    let project = Project::outside_git();
    let case = "diff = 'a.diff'\ncard.title = 'Café'\nfiles.'a.txt' = \"\"\"\none\n\"\"\"\n\
                change.'b c.txt' = 'TODO'\nexpect.reasons = ['a.txt:2 adds TODO', 'b c.txt:1 adds TODO']";
    let as_typed = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (case, diff) in [(case.to_owned(), DIFF.to_owned()), (as_typed(case), as_typed(DIFF))] {
        project.kit_file("a.diff", diff);
        let result = try_case(&project, FROZEN, &case).exits(0).json();
        assert_eq!(result["cases"][0]["said"], json!(["`Café` has a.txt b c.txt"]));
    }
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 0, "it left something behind");
}

#[test]
fn a_case_fails_when_the_component_does_something_else() {
    let project = Project::outside_git();
    for (case, fault) in [
        ("expect.verdict = 'fail'", "`verdict` is \"pass\", not \"fail\""),
        ("mentions = ['TODO']", "nothing mentions \"TODO\""),
        ("expect_error = 'x'", "expected an error"),
        ("settings.panic = 'x'\nexpect.verdict = 'pass'", "give_up"),
        ("settings.panic = 'x'\nexpect_error = 'another'", "unreachable"),
    ] {
        let result = try_case(&project, FROZEN, case).exits(1).json();
        assert!(result["cases"][0]["faults"][0].as_str().unwrap().contains(fault), "{result:#}");
    }
}

#[test]
fn a_malformed_case_is_refused_with_its_fault() {
    let project = Project::outside_git();
    project.kit_file("a.diff", DIFF);
    for (case, fault) in [
        ("", "expects nothing"),
        ("\nexpct = 1", "line 2"),
        ("mentions = ['x']\n[[model]]", "no use for `model`"),
        ("mentions = ['x']\ncard.colour = 1", "colour"),
        ("mentions = ['x']\ndiff = 'a.diff'", "apply to `files`"),
        ("mentions = ['x']\ndelete = ['absent']", "`delete`"),
        ("mentions = ['x']\nfiles.'../out' = ''", "`files`"),
        ("mentions = ['x']\nchange.'.git/config' = ''", "`change`"),
        ("mentions = ['x']\nagent = [{ phase = 'a dance' }]", "a dance"),
        ("mentions = ['x']\nagent = [{ phase = 'code', write.'../out' = '' }]", "../out"),
    ] {
        try_case(&project, FROZEN, case).refused(&["case.toml", fault]);
    }
    let notifies = "mentions = ['x']\ngoal = \"Go\\nargs: notify=true\"";
    try_case(&project, &built_in("lead"), notifies).refused(&["cannot set notify"]);
}

#[test]
fn a_script_answers_for_the_agent() {
    let project = Project::outside_git();
    let verifier = "agent = [{ phase = 'verify', document = { verdict = 'fail', reasons = 'slow' } }]\n\
                    expect = { verdict = 'fail', reasons = ['slow'] }";
    try_case(&project, &built_in("verifier"), verifier).exits(0);
    try_case(&project, &built_in("verifier"), "expect.verdict = 'unsure'").exits(0);
    let planner = "agent = [{ phase = 'plan', document.ticket = [{ title = 'Read', tier = 'worker' }] }]\n\
                   expect.ticket = [{ id = 'ticket-1', title = 'Read' }]";
    try_case(&project, &built_in("planner"), planner).exits(0);
}

#[test]
fn a_lead_or_an_orchestrator_gets_a_whole_run() {
    let project = Project::outside_git();
    let case = "goal = 'Write a note'\n\
                plan.ticket = [{ id = 'Note', title = 'Note', kind = 'chore', files = ['docs/a.md'] }]\n\
                agent = [{ ticket = 'Note', phase = 'work', write.'docs/a.md' = 'A' }]\n\
                expect = { stop = 'done', tickets = [{ outcome = 'verified' }] }";
    for role in ["lead", "orchestrator"] {
        try_case(&project, &built_in(role), case).exits(0);
    }
}
