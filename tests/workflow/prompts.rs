//! What each agent is told.

use std::process::Stdio;

use crate::support::{Project, Report, Value, assert_says, json, python};

fn plans(project: &mut Project, documents: &[Value]) {
    let steps = documents.iter().map(|document| json!({ "document": document }));
    project.agent("*", "plan", steps.collect());
}

#[test]
fn every_prompt_begins_with_the_goal_the_commands_and_the_design() {
    let mut project = Project::new();
    project.ticket("one");
    project.ticket("two");
    project.plan["design"] = json!("Each module has one function");
    project.plan["lint"] = json!(["true", "--strict"]);
    project.assert_all_land(&[]);

    let prompts = project.prompts("*", "*");
    let shared = prompts[0].split("<!-- DES-STEP-ID").next().unwrap();
    assert!(shared.starts_with("<!-- DES-VALIDATION : required -->"));
    for part in ["Each module has one function", "Linter: `true --strict`", "no network"] {
        assert_says(shared, part);
    }
    assert_eq!(prompts.iter().filter(|prompt| prompt.starts_with(shared)).count(), 9);
}

#[test]
fn code_gets_the_tests_their_authors_words_and_each_traceback_once() {
    let mut project = Project::new();
    project.commit(&[(
        "one.py",
        "def answer():\n    return inner()\ndef inner():\n    raise KeyError\n",
    )]);
    project.ticket("one");
    let case = |n| format!("    def test_{n}(self):\n        self.assertEqual(one.answer(), 1)\n");
    let tests = python::test_of("one", 1) + &String::from_iter((0..8).map(case));
    let document = json!({ "summary": "I took the answer to be an int" });
    project.agent(
        "one",
        "tests",
        json!([{ "write": { "test_one.py": tests }, "document": document }]),
    );
    project.assert_all_land(&["--critic=off"]);

    let prompt = &project.prompts("one", "code")[0];
    assert_says(prompt, "+    def test_7(self):");
    assert_says(prompt, "I took the answer to be an int");
    assert_eq!(prompt.matches("raise KeyError").count(), 1, "{prompt}");
}

#[test]
fn verify_uses_the_result_and_review_reads_the_diff() {
    let mut project = Project::new();
    project.ticket("one");
    project.script["one.code"][0]["document"] = json!({ "summary": "I did not try floats" });
    project.assert_all_land(&["--critic=off"]);
    for (phase, claims, diff) in [("verify", true, false), ("review", false, true)] {
        let prompt = &project.prompts("one", phase)[0];
        assert_eq!((prompt.contains("try floats"), prompt.contains("+def answer")), (claims, diff));
    }
}

#[test]
fn the_planner_can_try_commands_and_leaves_nothing_behind() {
    let mut project = Project::new();
    let setup = "setup = ['sh', '-c', 'mkdir -p deps; echo installed > deps/tool']\n";
    project.commit(&[("deepwork.toml", setup), (".gitignore", "deps/\n")]);
    project.ticket("one");
    let seen = project.outbox.join("seen");
    let look = format!("cat deps/tool >> {}", seen.display());
    let tamper = format!("echo junk > junk.py && {look}; echo tampered > deps/tool");
    project.agent("*", "plan", json!([{ "sh": tamper, "document": project.plan }]));
    project.script["one.code"][0]["sh"] = json!(look);
    project.agent("one", "verify", json!([{ "sh": look }]));

    let report = project.run_goal("Add one", &["--approve=off"], 0);
    assert_eq!(std::fs::read_to_string(seen).unwrap(), "installed\n".repeat(3));
    assert_eq!(
        project.git(&["diff", "--name-only", "trunk", report.branch()]),
        "one.py\ntest_one.py"
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_test_command_may_set_a_variable_or_use_a_shell_as_the_planner_is_told() {
    let mut project = Project::new();
    let python = python::program();
    project.ticket("one")["test"] =
        json!(["env", "MODE=fast", python, "-m", "unittest", "test_one"]);
    project.ticket("two")["test"] =
        json!(["sh", "-c", format!("true && {python} -m unittest test_two")]);
    project.assert_all_land(&["--critic=off"]);
}

#[test]
fn the_planner_is_told_of_a_set_up_that_fails() {
    let mut project = Project::new();
    project
        .commit(&[("deepwork.toml", "setup = ['sh', '-c', 'echo no $((40 + 4)) here; exit 1']\n")]);
    project.ticket("one");
    let plan = project.plan.clone();
    plans(&mut project, &[plan]);
    project.run_goal("Add one", &[], 3);
    assert_says(&project.prompts("*", "plan")[0], "no 44 here");
}

#[test]
fn a_replan_names_only_what_changes_and_every_later_agent_hears_of_it() {
    let mut project = Project::new();
    project.ticket("added");
    let added = project.unplan();
    for name in ["kept", "renamed", "dropped"] {
        project.ticket(name);
    }
    let changed = json!([{ "id": "renamed", "commit": "feat: a better subject" }, added]);
    plans(&mut project, &[json!({ "changed": changed, "canceled": ["dropped"] })]);
    project.run(&["--approve", "on"], 3);
    let request = format!("{} and number 4711", "Change it. ".repeat(60));
    project.resume("KAN-1", &["--answer", &request], 3);

    let report = project.resume("KAN-1", &["--approve=off"], 0);
    assert_eq!(report.outcomes(), ["verified", "verified", "canceled", "verified"]);
    assert_says(project.landed(&report).concat(), "feat: a better subject");
    for phase in ["tests", "code", "verify", "review", "critic"] {
        assert_says(&project.prompts("*", phase)[0], "number 4711");
    }
}

#[test]
fn a_replan_leaves_alone_what_it_does_not_name() {
    let mut project = Project::new();
    for name in ["named", "edited", "canceled", "deleted"] {
        project.ticket(name);
    }
    project.ticket("orphan")["depends_on"] = json!(["deleted"]);
    plans(&mut project, &[json!({ "changed": [{ "id": "named", "title": "New" }] })]);
    let gate = project.hold("*", "plan");
    project.run(&["--approve", "on"], 3);
    let add = |title| {
        project.deepwork(&["ticket", "add", title, "--parent=KAN-1", "--status=todo"]).exits(0)
    };
    add("Only prose");
    project.deepwork(&["ticket", "delete", "KAN-5"]).exits(0);
    project.deepwork(&["replan", "KAN-1", "Rename it"]).exits(0);

    let mut resume = project.with_agent(&["resume", "KAN-1"]);
    let owner = resume.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    project.await_call("*", "plan");
    add("Added meanwhile");
    project.deepwork(&["ticket", "edit", "KAN-3", "--title=Edited"]).exits(0);
    project.deepwork(&["ticket", "move", "KAN-4", "canceled"]).exits(0);
    gate.open();
    let report = Report::of(owner, 3);
    assert_eq!(project.calls("*", "plan").len(), 1);
    let lanes = ["New", "Edited", "canceled", "orphan", "Only prose", "Added meanwhile"]
        .map(|name| report.ticket(name)["status"].as_str().unwrap());
    assert_eq!(lanes, ["todo", "todo", "canceled", "todo", "todo", "todo"]);
}
