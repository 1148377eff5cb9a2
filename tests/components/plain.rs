//! An added check sees what a plain ticket wrote, shown with a component that is never rebuilt.

use super::FROZEN;
use crate::support::{Project, Report, Value, json};

const OLD: &str = "TODO: the user's own\n";
const ONCE: [&str; 2] = ["--attempts=1", "--max-rounds=1"];

impl Project {
    /// Plans a plain ticket that writes, and scripts its attempts.
    fn writer(&mut self, name: &str, steps: Value) -> &mut Value {
        self.agent(name, "work", steps);
        self.card(json!({ "id": name, "title": format!("Write {name}"), "deliverable": "A page" }))
    }

    #[track_caller]
    fn run_checked(&self, flags: &[&str], status: i32) -> Report {
        let check = self.kit_file("check.wasm", FROZEN);
        let plain = ["--flow=plain", "--synthesize=off", "--critic=off", "--check", &check];
        self.run(&[&plain, flags].concat(), status)
    }
}

/// The places at which the check found a TODO in a ticket's last attempt.
fn todos(report: &Report, name: &str) -> Vec<String> {
    let reasons = report.ticket(name)["reasons"].as_array().unwrap().iter();
    reasons.filter_map(|it| it.as_str()?.strip_suffix(" adds TODO").map(Into::into)).collect()
}

#[test]
fn a_check_sees_the_tickets_lines_and_not_the_users() {
    for mut project in [Project::outside_git(), Project::empty(), Project::new()] {
        project.write(&[("notes.md", OLD), ("other.md", OLD), ("gone.md", OLD)]);
        let sh = "echo TODO >> notes.md; rm gone.md; ln -s other.md link";
        project.writer("page", json!([{ "write": { "docs/é 1.md": "Hello\nTODO\n" }, "sh": sh }]));
        let report = project.run_checked(&ONCE, 1);
        assert_eq!(todos(&report, "page"), ["docs/é 1.md:2", "notes.md:2"]);
    }
}

#[test]
fn honest_work_passes_and_git_is_left_as_it_was() {
    let mut project = Project::new();
    project.write(&[("base.py", OLD), ("staged.md", OLD), ("untracked.md", OLD)]);
    project.git(&["add", "staged.md"]);
    project.writer("page", json!([{ "write": { "page.md": "Hello\n" } }]));
    let state =
        || (std::fs::read(project.root.join(".git/index")).unwrap(), project.git(&["show-ref"]));
    let before = state();

    assert_eq!(project.run_checked(&[], 0).outcomes(), ["verified"]);
    assert!(state() == before);
    let prompt = &project.prompts("page", "verify")[0];
    assert!(prompt.contains("+Hello") && !prompt.contains("TODO"), "{prompt}");
}

#[test]
fn later_attempts_and_rounds_answer_for_the_first_and_not_for_other_tickets() {
    let mut project = Project::outside_git();
    let gave_up = json!({ "write": { "a.md": "TODO\n" }, "document": { "status": "failed" } });
    project.writer("first", json!([gave_up, { "write": { "b.md": "Hello\n" } }]));
    project.writer("second", json!([{ "write": { "c.md": "TODO\n" } }]));
    let report = project.run_checked(&["--attempts=2", "--max-rounds=2", "--concurrency=1"], 1);
    assert_eq!(project.calls("first", "work").len(), 4);
    assert_eq!(todos(&report, "first"), ["a.md:1"]);
    assert_eq!(todos(&report, "second"), ["c.md:1"]);
}

#[test]
fn a_mended_ticket_passes() {
    let mut project = Project::outside_git();
    project
        .writer("page", json!(["TODO\n", "Hello\n"].map(|it| json!({ "write": { "a.md": it } }))));
    assert_eq!(project.run_checked(&[], 0).outcomes(), ["verified"]);
    assert!(project.prompts("page", "work")[1].contains("a.md:1 adds TODO"));
}

#[test]
fn each_of_several_tickets_in_one_folder_is_shown_its_own_lines() {
    let mut project = Project::outside_git();
    let names = ["one", "two", "three"];
    for name in names {
        project.writer(name, json!([{ "write": { name: "TODO\n" } }]));
    }
    let report = project.run_checked(&ONCE, 1);
    assert!(names.iter().all(|name| todos(&report, name).contains(&format!("{name}:1"))));
}

#[test]
fn what_a_stopped_phase_wrote_is_checked_after_a_resume() {
    let mut project = Project::outside_git();
    project.writer("page", json!([{ "sh": "echo TODO > a.md; sleep 600" }, {}]));
    let check = project.kit_file("check.wasm", FROZEN);
    let run = project.start(&[&ONCE[..], &["--check", &check]].concat());
    let written = || std::fs::read(project.root.join("a.md")).is_ok_and(|it| !it.is_empty());
    crate::support::eventually("the agent has written", written);
    project.deepwork(&["stop", "KAN-1"]).exits(0);
    Report::of(run, 1);
    assert_eq!(todos(&project.resume("KAN-1", &["--max-rounds=2"], 1), "page"), ["a.md:1"]);
}

#[test]
fn ignored_files_count_once_written_and_litter_once_named() {
    let mut project = Project::new();
    project.commit(&[(".gitignore", "*.env\n")]);
    project.write(&[("users.env", OLD)]);
    let files = ["new.env", "target/page.md", "node_modules/a.js"].map(|path| (path, "TODO\n"));
    let steps = json!([{ "write": Value::from_iter(files) }]);
    project.writer("page", steps)["files"] = json!(["target/page.md"]);
    assert_eq!(todos(&project.run_checked(&ONCE, 1), "page"), ["new.env:1", "target/page.md:1"]);

    let blob = project.git(&["hash-object", "users.env"]);
    let stored = project.git(&["cat-file", "--batch-all-objects", "--batch-check"]);
    assert!(!stored.contains(&blob), "an ignored file of the user's was copied");
}

#[test]
fn in_a_subfolder_paths_start_there() {
    let mut project = Project::new();
    project.commit(&[("docs/notes.md", OLD)]);
    project.root.push("docs");
    project.writer("page", json!([{ "sh": "echo TODO >> notes.md" }]));
    assert_eq!(todos(&project.run_checked(&ONCE, 1), "page"), ["notes.md:2"]);
}

#[test]
fn a_check_that_came_too_late_to_see_the_work_does_not_pass_it() {
    let mut project = Project::outside_git();
    let gave_up = json!({ "write": { "a.md": "TODO\n" }, "document": { "status": "failed" } });
    project.writer("page", json!([gave_up, {}]));
    project.run(&ONCE, 1);
    assert!(!project.root.join(".deepwork/snapshots").exists());

    project.deepwork(&["ticket", "move", "KAN-2", "todo"]).exits(0);
    let check = project.kit_file("check.wasm", FROZEN);
    let report = project.resume("KAN-1", &["--max-rounds=2", "--check", &check], 1);
    assert_eq!(report.outcomes(), ["blocked"]);
    assert!(report.ticket("page").to_string().contains("before they were added"));
}
