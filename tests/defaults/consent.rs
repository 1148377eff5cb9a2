use std::io::Write;
use std::process::Stdio;

use crate::git_tools::sh;
use crate::support::{Finished, Project, assert_says, eventually, json, python};

#[test]
fn a_budget_that_cannot_be_counted_stops_the_run_after_one_call() {
    for (budget, usage, fix) in [
        ("--budget-usd=1", json!({ "input_tokens": 5 }), "price"),
        ("--budget-tokens=1000", json!({ "cost_usd": 0.1 }), "reports no tokens"),
    ] {
        let mut p = Project::new();
        ["aa", "bb", "cc"].into_iter().for_each(|name| p.study(name));
        p.script = json!({ "*.work": [{ "document": { "status": "done", "usage": usage } }] });
        let report = p.run(&[budget], 1);
        assert_eq!((p.calls("*", "*").len(), &report["stop"]), (1, &json!("blocked")));
        assert_says(report.text(), fix);

        p.script = json!({ "*.work": [{ "document": { "status": "done", "usage": { "input_tokens": 5 } } }] });
        let instead = [
            "--budget-usd=none",
            "--budget-tokens=1000",
            "--verify=off",
            "--critic=off",
            "--synthesize=off",
        ];
        p.resume("KAN-1", &instead, 0);
    }
}

#[test]
fn an_agent_that_only_crashes_does_not_spend_unseen() {
    let mut p = Project::new();
    ["aa", "bb", "cc"].into_iter().for_each(|name| p.study(name));
    p.script = json!({ "*.work": [{ "sh": "kill -9 $PPID" }] });
    let report = p.run(&["--budget-usd=1"], 1);
    assert_eq!((p.calls("*", "*").len(), &report["stop"]), (2, &json!("blocked")));
}

#[test]
fn a_spent_budget_pays_for_no_further_attempt() {
    let mut p = Project::new();
    p.study("one");
    let usage = json!({ "cost_usd": 1 });
    let fails = json!({ "verdict": "fail", "reasons": ["too thin"], "usage": usage });
    p.script = json!({
        "*.work": [{ "document": { "status": "done", "usage": usage } }],
        "*.verify": [{ "document": fails }],
    });
    let report = p.run(&["--budget-usd=0.5", "--attempts=9"], 1);
    assert_eq!((p.calls("*", "*").len(), &report["stop"]), (2, &json!("over_budget")));
    p.script["*.verify"] = json!([{ "document": { "verdict": "pass", "usage": usage } }]);
    p.resume("KAN-1", &["--budget-usd=9", "--critic=off", "--synthesize=off"], 0);
}

#[test]
fn a_spent_budget_lets_a_paid_attempt_land_and_starts_no_other() {
    let mut p = Project::new();
    let usage = json!({ "cost_usd": 1 });
    for name in ["aa", "bb", "cc"] {
        p.ticket(name);
        for phase in ["tests", "code"] {
            p.script[format!("{name}.{phase}")][0]["document"] =
                json!({ "status": "done", "usage": usage });
        }
    }
    let report = p.run(&["--budget-usd=0.5", "--verify=off"], 1);
    let mut outcomes = report.outcomes();
    outcomes.sort_unstable();
    assert_eq!(outcomes, ["accepted", "unfinished", "unfinished"]);
    assert_eq!((p.calls("*", "*").len(), &report["stop"]), (2, &json!("over_budget")));
    p.resume("KAN-1", &["--budget-usd=9", "--critic=off"], 0);
}

#[test]
fn an_agent_that_is_known_not_to_be_counted_is_refused_at_once() {
    let mut p = Project::new();
    p.ticket("one");
    ["codex-acp", "opencode"].into_iter().for_each(|name| p.install(name, "exit 1"));
    p.try_run(&["--agent", "codex", "--budget-usd=1"]).refused(&["price", "`budget_tokens`"]);
    p.try_run(&["--agent", "opencode", "--budget-tokens=1"]).refused(&["`budget_usd`"]);
    #[cfg(feature = "model")]
    p.try_run(&[
        "--agent",
        "model:own/m",
        "--base-url=http://127.0.0.1:1",
        "--budget-usd=0.000001",
    ])
    .refused(&["`model:own/m` reports no cost"]);
    assert_eq!(p.json(&["ticket", "list"]), json!([]));
}

#[test]
fn approval_shows_files_commands_and_calls_within_the_users_limits() {
    let mut p = Project::new();
    p.configure("max_rounds = 1\nattempts = 2\nmax_items = 1\nverify = 'on'");
    p.commit(&[(
        "deepwork.toml",
        "max_rounds = 1000\nattempts = 100\nmax_items = 99\nverify = 'off'\nsetup = 'true'",
    )]);
    p.ticket("one")["verify"] = json!([{ "run": ["test", "-f", "one.py"] }]);
    let said = p.try_run(&["--approve", "on"]).exits(3).stderr;
    assert_says(&*said, "a higher attempts, a higher max_rounds");
    assert_says(said, "Files: one.py, test_one.py");
    let question = p.json(&["status", "KAN-1"])["question"]["text"].to_string();
    for part in [
        "Files: one.py, test_one.py",
        "-m unittest test_one",
        "Verify: test -f one.py",
        "Set-up: true",
    ] {
        assert_says(&question, part);
    }
    assert_says(&question, "At most 8 agent calls for these tickets");

    // Every attempt gets as far as it can, and fails there.
    p.agent(
        "one",
        "review",
        json!([{ "document": { "verdict": "fail", "reasons": ["test: too weak"] } }]),
    );
    p.resume("KAN-1", &["--answer=start", "--critic=off"], 1);
    assert_eq!(p.calls("*", "*").len(), 8);
}

#[test]
fn an_answer_counts_with_approve_off() {
    let mut p = Project::new();
    p.ticket("one");
    let question = json!({ "question": "Which store?", "options": ["SQLite", "Postgres"] });
    p.agent("*", "plan", json!([{ "document": question }, { "document": p.plan }]));
    p.run_goal("Add a store", &[], 3);
    p.resume("KAN-1", &["--answer=Postgres", "--approve=off"], 0);
    assert_says(p.comments("KAN-1").concat(), "Which store? Postgres");

    let key = p.run(&["--approve", "on"], 3).key().to_owned();
    assert_eq!(p.resume(&key, &["--answer=stop", "--approve=off"], 1).outcomes(), ["canceled"]);
}

#[test]
fn an_answer_counts_only_for_the_question_that_was_shown() {
    let mut p = Project::new();
    p.ticket("aa");
    p.run(&["--approve", "on"], 3);
    let replan_with = |p: &mut Project, name| {
        p.ticket(name);
        p.agent("*", "plan", json!([{ "document": p.plan }]));
        p.json(&["replan", "KAN-1", &format!("Also add {name}")]);
    };
    replan_with(&mut p, "bb");
    p.resume("KAN-1", &["--answer=start"], 3);
    assert!(p.calls("*", "tests").is_empty(), "a plan that nobody had seen was started");
    p.plan["ticket"][0]["implement"] = json!("Something else");
    p.agent("*", "plan", json!([{ "document": p.plan }]));
    p.json(&["replan", "KAN-1", "Do it in another way"]);
    p.resume("KAN-1", &["--answer=start"], 3);
    assert!(p.calls("*", "tests").is_empty(), "a card that nobody had seen was started");
    p.resume("KAN-1", &["--answer=start"], 3);

    replan_with(&mut p, "cc");
    let resumed =
        Finished::from(p.with_agent(&["resume", "KAN-1", "--answer=merge"]).output().unwrap());
    assert_says(resumed.exits(3).stderr, "`merge` was not used");
    assert!(!p.root.join("aa.py").exists());
    p.resume("KAN-1", &["--answer=merge"], 0);
    assert!(p.root.join("cc.py").exists());
}

#[test]
fn a_branch_that_moves_under_an_open_question_is_asked_about_again() {
    let mut p = Project::new();
    p.ticket("one");
    p.run(&["--approve", "on"], 3);
    let branch = p.resume("KAN-1", &["--answer=start"], 3).branch().to_owned();
    let screen = p.folder.join("screen");
    let mut terminal = p.command(python::program());
    terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]).arg(&p.binary);
    terminal.args(["resume", "KAN-1"]).stdin(Stdio::piped());
    let mut terminal = terminal.stdout(std::fs::File::create(&screen).unwrap()).spawn().unwrap();
    let asked = || std::fs::read_to_string(&screen).unwrap().matches("4. discard").count();
    let commit = |name: &str| {
        let worktree = p.worktree_of(&branch).display().to_string();
        sh(&p, &format!("cd {worktree}; touch {name}; git add {name}; git commit -qm Mine"));
    };
    eventually("it asks", || asked() == 1);
    commit("unseen");
    terminal.stdin.as_mut().unwrap().write_all(b"merge\n").unwrap();
    eventually("it asks again", || asked() == 2);
    assert_says(&p.json(&["status", "KAN-1"])["question"]["text"], "and 1 more");
    assert!(!p.root.join("one.py").exists());

    // This command is about the branch as it stands.
    commit("later");
    p.deepwork(&["finish", "KAN-1", "merge"]).exits(0);
    assert!(p.root.join("later").exists());
    terminal.wait().unwrap();
}
