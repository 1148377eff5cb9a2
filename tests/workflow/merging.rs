//! The test of a merge.

use crate::support::{Finished, Project, json, python};

/// A run whose one ticket has landed. Its module builds on `base`, and its suite counts its runs.
fn landed() -> Project {
    let mut project = Project::new();
    let counts = format!(
        "with open({}, 'a') as runs:\n    runs.write('x')\n",
        json!(project.outbox.join("runs"))
    );
    project.commit(&[("test_count.py", &counts)]);
    project.ticket("one");
    project.agent("one", "code", json!([{ "write": { "one.py": "from base import answer\n" } }]));
    project.assert_all_land(&["--critic=off"]);
    project
}

fn suite_runs(project: &Project) -> usize {
    std::fs::read(project.outbox.join("runs")).unwrap().len()
}

fn merge(project: &Project) -> Finished {
    project.deepwork(&["finish", "KAN-1", "merge"])
}

#[test]
fn a_tree_that_has_been_tested_is_merged_at_once() {
    let project = landed();
    let runs = suite_runs(&project);
    assert!(merge(&project).exits(0).stdout.contains("landed as"));
    assert_eq!(suite_runs(&project), runs);
    assert!(project.root.join("one.py").exists());
}

#[test]
fn a_new_failure_on_a_moved_base_changes_nothing() {
    let project = landed();
    project.git(&["rm", "--quiet", "base.py", "test_base.py"]);
    project
        .commit(&[("core.py", &python::module(1)), ("test_core.py", &python::test_of("core", 1))]);
    let state = || project.git(&["for-each-ref"]) + &project.git(&["status", "--porcelain"]);
    let before = state();
    merge(&project).refused(&["test_one", "nothing was changed"]);
    assert_eq!(state(), before);

    project.commit(&[("base.py", "from core import answer\n")]);
    assert!(merge(&project).exits(0).stdout.contains("The suite there: green"));
    assert!(project.root.join("one.py").exists());
}

#[test]
fn a_failure_that_the_moved_base_has_itself_does_not_stop_the_merge() {
    let project = landed();
    project.commit(&[("own.py", &python::module(2)), ("test_own.py", &python::test_of("own", 1))]);
    let told = merge(&project).exits(0).stdout;
    assert!(told.contains("The suite there: red") && told.contains("test_own"), "{told}");
}

#[test]
fn a_merge_whose_suite_cannot_run_changes_nothing() {
    let mut project = Project::new();
    project.commit(&[("setup.sh", "true\n")]);
    project.plan["setup"] = json!(["sh", "setup.sh"]);
    project.ticket("one");
    project.assert_all_land(&["--critic=off"]);
    project.commit(&[("setup.sh", "echo the registry is down; exit 1\n")]);
    merge(&project).refused(&["the registry is down"]);
    assert!(!project.root.join("one.py").exists());
}

#[test]
fn the_merge_is_tested_with_the_suite_that_the_base_has_by_now() {
    let mut project = Project::new();
    let names = |module: &str| format!("suite = {}\n", json!(python::unittest(&[module])));
    project.plan.as_object_mut().unwrap().remove("suite");
    project.commit(&[("deepwork.toml", &names("test_base"))]);
    project.ticket("one");
    project.assert_all_land(&["--critic=off"]);
    let forbids = python::test_of("base", 1)
        + "    def test_no_one(self):\n        self.assertRaises(ImportError, __import__, 'one')\n";
    project.commit(&[("deepwork.toml", &names("test_new")), ("test_new.py", &forbids)]);
    merge(&project).refused(&["test_no_one"]);
}
