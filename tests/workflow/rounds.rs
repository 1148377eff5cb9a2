//! Findings, limits, schedules, titles and the critic.

use crate::support::{Project, Report, eventually, json, python};

#[test]
fn findings_are_filed_once_and_up_to_max_items() {
    let mut project = Project::outside_git();
    project.study("filled");
    let cards = json!({ "ticket": [project.unplan()] });
    project.agent("*", "plan", json!([{ "document": cards }]));
    project.study("one");
    let titled =
        |titles: &[&str]| Vec::from_iter(titles.iter().map(|title| json!({ "title": title })));
    let document = &mut project.script["one.work"][0]["document"];
    document["new_items"] = json!(titled(&["STUDY ONE", "Study filled", "Too vague"]));
    document["loose_ends"] = json!(titled(&["Tidy up", "One too many"]));
    let report = project.run(&["--max-items=3", "--synthesize=off"], 1);

    assert_eq!(
        (&report["stop"], report.outcomes()),
        (&json!("dry"), vec!["verified", "verified", "none"])
    );
    let pending = project.json(&["ticket", "list", "--label=pending", "--status=backlog"]);
    let titles: Vec<_> =
        pending.as_array().unwrap().iter().map(|ticket| &ticket["title"]).collect();
    assert_eq!(titles, ["Too vague", "Tidy up"]);
    assert!(report.text().contains("`max_items` is reached: One too many"));
    assert!(
        project
            .comments("KAN-1")
            .concat()
            .contains("round 1: 1 done, 0 retried, 0 parked, 2 new, 1 loose")
    );
}

#[test]
fn a_spent_budget_stops_dispatch_and_carries_over() {
    for (budget, higher, usage) in [
        ("--budget-usd=1", "--budget-usd=5", json!({ "cost_usd": 0.6 })),
        ("--budget-usd=1", "--budget-usd=none", json!({ "cost_usd": 0.6 })),
        (
            "--budget-tokens=1000",
            "--budget-tokens=5000",
            json!({ "input_tokens": 500, "output_tokens": 100 }),
        ),
    ] {
        let mut project = Project::outside_git();
        for name in ["aa", "bb", "cc"] {
            project.study(name);
            project.script[format!("{name}.work")][0]["document"]["usage"] = usage.clone();
        }
        let report =
            project.run(&[budget, "--concurrency=1", "--verify=off", "--synthesize=off"], 1);
        assert_eq!(report["stop"], "over_budget");
        assert_eq!(report.outcomes(), ["accepted", "accepted", "unfinished"]);
        assert_eq!(project.resume("KAN-1", &[], 1)["stop"], "over_budget");
        assert!(project.calls("cc", "*").is_empty() && project.calls("*", "critic").is_empty());
        assert_eq!(project.resume("KAN-1", &[higher], 0).outcomes(), ["accepted"; 3]);
    }
}

#[test]
fn a_run_stalls_and_does_not_retry_what_needs_a_person() {
    let mut project = Project::outside_git();
    for name in ["fails", "asks", "doubted"] {
        project.study(name);
    }
    project.agent("fails", "work", json!([{ "document": { "status": "failed" } }]));
    project.agent(
        "asks",
        "work",
        json!([{ "document": { "status": "blocked", "question": "Which one?" } }]),
    );
    project.agent("doubted", "verify", json!([{ "document": { "verdict": "unsure" } }]));
    project.agent("*", "critic", json!([{ "document": null }]));
    let report = project.run(&["--attempts=1", "--max-rounds=5"], 1);

    assert_eq!((&report["stop"], &report["rounds"]), (&json!("stalled"), &json!(2)));
    assert_eq!(report.outcomes(), ["unfinished", "blocked", "unverified"]);
    assert_eq!(
        ["fails", "asks", "doubted"].map(|name| project.calls(name, "work").len()),
        [2, 1, 1]
    );
    assert!(report.text().contains("KAN-3 asks: Which one?"));
}

#[test]
fn a_phase_is_stopped_at_its_deadline() {
    let mut project = Project::outside_git();
    project.study("endless");
    project.hold("endless", "work");
    let report =
        project.run(&["--deadline-min=0.02", "--attempts=1", "--max-rounds=1", "--critic=off"], 1);
    assert_eq!(report.outcomes(), ["failed"]);
}

#[test]
fn a_wave_ends_before_the_next_starts() {
    let mut project = Project::outside_git();
    for name in ["slow", "quick", "next"] {
        project.study(name);
    }
    let gate = project.hold("slow", "work");
    let run = project.start(&["--schedule=waves", "--concurrency=2", "--synthesize=off"]);
    eventually("quick is checked", || {
        project.calls("quick", "verify").iter().any(|call| call["end"].is_f64())
    });
    gate.open();
    Report::of(run, 0);
    let (slow, next) = (project.calls("slow", "verify"), project.calls("next", "work"));
    assert!(slow[0]["end"].as_f64() < next[0]["start"].as_f64());
}

#[test]
fn a_shared_worktree_keeps_commits_and_failed_work_apart() {
    let mut project = Project::new();
    for name in ["aa", "bb", "wrong"] {
        project.ticket(name);
    }
    project.agent("wrong", "code", json!([{ "write": { "wrong.py": python::module(4711) } }]));
    let report = project.run(&["--isolation=shared", "--attempts=1", "--max-rounds=2"], 1);

    assert_eq!(report.outcomes(), ["verified", "verified", "failed"]);
    let worktree = project.worktree_of(report.branch());
    assert!(project.calls("*", "code").iter().all(|call| call["cwd"] == json!(worktree)));
    for name in ["aa", "bb"] {
        let commit = report.ticket(name)["commit"].as_str().unwrap();
        let files = project.git(&["show", "--name-only", "--format=", commit]);
        assert_eq!(files, format!("{name}.py\ntest_{name}.py"));
    }
    let kept = format!("{}-kan-4", report.branch());
    assert!(project.git(&["show", &format!("{kept}:wrong.py")]).contains("4711"));
    assert_eq!(project.side_branches(&report), [kept]);
    assert_eq!(project.git(&["-C", worktree.to_str().unwrap(), "status", "--porcelain"]), "");
}

#[test]
fn the_critic_runs_once_and_its_items_get_a_round_if_one_is_left() {
    for (rounds, status, stop, outcome) in [
        ("--max-rounds=2", 0, "done", "verified"),
        ("--max-rounds=1", 1, "out_of_rounds", "unfinished"),
    ] {
        let mut project = Project::new();
        project.ticket("missed");
        let cards = json!({ "ticket": [project.unplan()] });
        project.agent("*", "plan", json!([{ "document": cards }]));
        let verdict = json!({ "verdict": "fail", "new_items": [{ "title": "Add missed" }] });
        project.agent("*", "critic", json!([{ "document": verdict }]));
        project.ticket("one");
        let report = project.run(&[rounds], status);

        assert_eq!((&report["stop"], report.outcomes()), (&json!(stop), vec!["verified", outcome]));
        let prompts = project.prompts("*", "critic");
        assert!(prompts.len() == 1 && prompts[0].contains("+def answer"));
        let is_current = outcome == "unfinished";
        assert_eq!(report.text().contains("Branch review"), is_current, "{}", report.text());
    }
}

#[test]
fn a_title_that_starts_with_fix_gets_no_round_of_its_own() {
    let mut project = Project::outside_git();
    project.study("late");
    let late = project.unplan();
    project.agent("*", "plan", json!([{ "document": { "ticket": [late] } }]));
    project.study("one");
    project.script["one.work"][0]["document"]["new_items"] =
        json!([{ "title": "Fix: the typo", "brief": "" }]);
    let report = project.run(&["--max-rounds=1", "--critic=off"], 1);
    assert_eq!(report.outcomes(), ["verified", "unfinished"]);
}

#[test]
fn no_title_overrules_the_plan() {
    let mut project = Project::new();
    for (name, title) in
        [("aa", "Discover: peers"), ("bb", "Synthesize: speech"), ("cc", "Fix: it")]
    {
        let card = project.ticket(name);
        (card["title"], card["tier"]) = (json!(title), json!("impl"));
    }
    project.assert_all_land(&[]);
    assert_eq!(project.calls("*", "tests").len(), 3);
}
