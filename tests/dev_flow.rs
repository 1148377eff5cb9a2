//! A code goal, from its plan to the run branch.

use crate::support::{Project, Report, eventually, json, python};

#[test]
fn tickets_land_in_dependency_order_and_leave_nothing_behind() {
    let mut project = Project::new();
    project.ticket("second")["depends_on"] = json!(["first"]);
    project.agent(
        "second",
        "code",
        json!([{ "write": { "second.py": "from first import answer\n" } }]),
    );
    project.ticket("first");
    let report = project.assert_all_land(&[]);

    assert_eq!(project.landed(&report), ["feat: add first (KAN-3)", "feat: add second (KAN-2)"]);
    assert_eq!(project.side_branches(&report), [""; 0]);
    let tip = project.git(&["rev-parse", report.branch()]);
    assert_eq!(project.comments("KAN-2").last().unwrap(), &format!("landed: {tip}"));
    assert!(project.comments("KAN-1").contains(&"baseline: green".to_owned()));

    let worktree = project.worktree_of(report.branch()).display().to_string();
    assert_eq!(project.git(&["-C", &worktree, "status", "--porcelain"]), "");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 2);
    let run = project.json(&["ticket", "show", "KAN-1"]);
    assert_eq!(run["status"], "done");
    for field in
        ["Goal: Add modules", "Flow: dev", "Base: trunk", &worktree, "Owner: ", "attempts=2"]
    {
        assert!(run["description"].as_str().unwrap().contains(field), "no {field} in {run:#}");
    }
}

#[test]
fn the_users_checkout_is_untouched_and_the_plan_says_so() {
    let mut project = Project::new();
    project.write(&[("base.py", "stashed\n")]);
    project.git(&["stash"]);
    project.write(&[
        ("base.py", "changed\n"),
        ("staged.txt", "mine\n"),
        ("untracked.txt", "mine\n"),
    ]);
    project.git(&["add", "staged.txt"]);
    project.ticket("one");
    let looks: [&[&str]; 3] =
        [&["status", "--porcelain", "--branch"], &["diff", "HEAD"], &["stash", "list"]];
    let before = looks.map(|args| project.git(args));

    let finished = project.try_run(&[]).exits(0);
    assert_eq!(looks.map(|args| project.git(args)), before);
    assert!(finished.stderr.contains("uncommitted changes stay out"), "{}", finished.stderr);
}

#[test]
fn a_free_slot_is_filled_while_another_ticket_still_works() {
    let mut project = Project::new();
    for name in ["slow", "second", "third"] {
        project.ticket(name);
    }
    let gate = project.hold("slow", "code");
    let run = project.start(&["--concurrency=2"]);
    eventually("the third lands", || project.lane("KAN-4") == "done");
    gate.open();
    assert_eq!(Report::of(run, 0).outcomes(), ["verified"; 3]);
    let cwd = |name| project.calls(name, "code")[0]["cwd"].clone();
    assert_ne!(cwd("slow"), cwd("second"));
}

#[test]
fn a_conflict_is_retried_on_the_new_base_and_the_old_work_kept() {
    let mut project = Project::new();
    project.commit(&[("NEWS", "news\n")]);
    for name in ["aa", "bb"] {
        project.ticket(name)["files"].as_array_mut().unwrap().push(json!("NEWS"));
        project.script[format!("{name}.code")][0]["sh"] = json!(format!("echo {name} >> NEWS"));
    }
    let gate = project.hold("bb", "code");
    let run = project.start(&[]);
    eventually("aa lands", || project.lane("KAN-2") == "done");
    gate.open();
    let report = Report::of(run, 0);

    assert_eq!(report["rounds"], 2);
    assert_eq!(project.git(&["show", &format!("{}:NEWS", report.branch())]), "news\naa\nbb");
    assert!(project.comments("KAN-3").concat().contains("conflicts with the run branch in NEWS"));
    let kept = format!("{}-kan-3-r1", report.branch());
    assert_eq!(project.git(&["show", &format!("{kept}:NEWS")]), "news\nbb");
    assert!(project.prompts("bb", "tests")[1].contains(&kept));
}

#[test]
fn a_ticket_that_fails_only_beside_what_has_landed_does_not_land() {
    let mut project = Project::new();
    project.commit(&[("old.py", &python::module(1))]);
    project.card(json!({
        "id": "remove", "kind": "chore", "title": "Remove old", "deliverable": "No old.py",
        "files": ["old.py"], "commit": "chore: remove old",
    }));
    project.agent("remove", "work", json!([{ "sh": "rm old.py" }]));
    project.ticket("user");
    project.agent("user", "code", json!([{ "write": { "user.py": "from old import answer\n" } }]));
    let gate = project.hold("user", "code");
    let run = project.start(&["--max-rounds=1"]);
    eventually("the removal lands", || project.lane("KAN-2") == "done");
    gate.open();
    let report = Report::of(run, 1);

    assert_eq!(project.landed(&report), ["chore: remove old (KAN-2)"]);
    assert_eq!(report.ticket("user")["gate"], "land");
}

#[test]
fn failed_work_stays_on_a_branch_and_blocks_its_dependents() {
    let mut project = Project::new();
    project.ticket("wrong");
    project.agent("wrong", "code", json!([{ "write": { "wrong.py": python::module(4711) } }]));
    project.ticket("next")["depends_on"] = json!(["wrong"]);
    let report = project.run(&["--max-rounds=2", "--attempts=1"], 1);

    assert_eq!((report.outcomes(), &report["stop"]), (vec!["failed", "blocked"], &json!("dry")));
    assert!(project.prompts("wrong", "code")[1].contains("4711"), "the retry is told why");
    let branch = report.ticket("wrong")["branch"].as_str().unwrap();
    assert!(project.git(&["show", &format!("{branch}:wrong.py")]).contains("4711"));
    assert!(report.text().contains(branch));
    assert_eq!(report.ticket("next")["reasons"], json!(["it depends on KAN-2, which is parked"]));
    assert!(project.calls("next", "*").is_empty());
}

#[test]
fn a_goal_is_planned_by_the_agent_which_hears_of_its_faults() {
    let mut project = Project::new();
    project.ticket("one");
    let mut faulty = project.plan.clone();
    faulty["ticket"][0]["depends_on"] = json!(["nowhere"]);
    project.agent("*", "plan", json!([{ "document": faulty }, { "document": project.plan }]));
    let report = project.run_goal("Add a module named one", &["--approve=off"], 0);

    assert_eq!(project.landed(&report), ["feat: add one (KAN-2)"]);
    let prompts = project.prompts("*", "plan");
    assert!(prompts[0].contains("Add a module named one") && prompts[1].contains("nowhere"));
}

#[test]
fn an_agent_that_gives_no_plan_blocks_the_run() {
    let mut project = Project::new();
    project.agent("*", "plan", json!([{ "document": null }]));
    let report = project.run_goal("Anything", &["--approve=off"], 1);
    assert_eq!((&report["stop"], &report["branch"]), (&json!("blocked"), &json!(null)));
    assert_eq!(project.calls("*", "*").len(), 1);
}

#[test]
fn a_run_that_cannot_work_is_refused_before_anything_is_made() {
    let detached = Project::new();
    detached.git(&["checkout", "--quiet", "--detach"]);
    let judges = format!("--judges={}", ["cmd:true"; 8].join(","));
    for (mut project, flags, untested, message) in [
        (Project::outside_git(), vec![], false, "git init"),
        (Project::empty(), vec![], false, "no commit"),
        (detached, vec![], false, "detached"),
        (Project::new(), vec![&*judges], false, "at most 7"),
        (Project::new(), vec![], true, "ticket `one` has no `test`"),
    ] {
        let card = project.ticket("one");
        if untested {
            card.as_object_mut().unwrap().remove("test");
        }
        project.try_run(&flags).refused(&[message]);
        assert_eq!(project.json(&["ticket", "list"]), json!([]));
        assert!(project.calls("*", "*").is_empty() && project.worktrees().is_empty());
    }
}
