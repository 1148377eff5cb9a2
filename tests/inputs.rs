//! Options, config files and plans: where each value comes from, and how a bad one is refused.

use crate::support::{Finished, Project, json, python};

fn with_a_ticket() -> Project {
    let mut project = Project::new();
    project.ticket("one");
    project
}

#[track_caller]
fn assert_nothing_was_made(project: &Project) {
    for path in [".git/deepwork", ".deepwork", ".git/refs/heads/deepwork"] {
        assert!(!project.root.join(path).exists(), "{path} exists");
    }
    assert_eq!((project.calls("*", "*").len(), project.worktrees().len()), (0, 0));
}

fn users_config(project: &Project, text: &str) {
    project.write(&[(project.home.join(".config/deepwork/deepwork.toml").to_str().unwrap(), text)]);
}

#[test]
fn a_bad_plan_is_refused_with_its_place() {
    for (key, value, fault) in [
        ("colour", json!("red"), "unknown field `colour`"),
        ("depends_on", json!(["one"]), "one -> one is a cycle"),
        ("depends_on", json!(["two"]), "no ticket has the id `two`"),
        ("files", json!(["../x.py"]), "outside the worktree"),
        ("test", json!([]), "test"),
    ] {
        let mut project = Project::new();
        project.ticket("one")[key] = value;
        let refusal = project.try_run(&[]).refused(&[fault]);
        assert!(refusal.json()["error"].as_str().unwrap().contains(fault));
        assert_nothing_was_made(&project);
    }
}

#[test]
fn a_fault_that_cannot_be_seen_is_named() {
    let project = with_a_ticket();
    let run = |flag, name, text: &str| {
        project.deepwork(&["run", "Go", flag, &project.kit_file(name, text)])
    };
    run("--plan", "pasted.toml", "goal =\u{a0}'Go'").refused(&["no-break space"]);
    run("--policy", "policy.toml", "version =\u{a0}1").refused(&["no-break space"]);
    users_config(&project, "flow =\u{a0}'dev'");
    project.try_run(&[]).refused(&["no-break space"]);
}

#[test]
fn a_document_that_was_pasted_badly_is_refused_with_the_cause() {
    let project = with_a_ticket();
    let plan = format!("{:#}", project.plan);
    for (text, cause) in [
        ("\u{feff}\r\n".to_owned(), "it is empty"),
        (format!("// A note\n{plan}"), "JSON allows no comment"),
        (format!("Here it is:\n```json\n{plan}\n```\n"), "Markdown fence"),
        (plan[..plan.len() / 2].to_owned(), "cut off"),
        (plan.repeat(2), "keep one document"),
    ] {
        let file = project.kit_file("pasted.json", &text);
        project.deepwork(&["run", "--plan", &file]).refused(&["pasted.json", cause]);
        project.deepwork(&["prove", "HEAD", "--plan", &file]).refused(&["pasted.json", cause]);
        assert_nothing_was_made(&project);
        Project::new()
            .deepwork_with_input(&["board", "import", "-"], text.as_bytes())
            .refused(&[cause]);
    }
    let fenced = project.kit_file("fenced.toml", "```toml\nversion = 1\n```\n");
    for flag in ["--plan", "--policy"] {
        project.deepwork(&["run", "Go", flag, &fenced]).refused(&["Markdown fence"]);
    }
}

#[test]
fn a_bad_option_is_refused_with_its_fix() {
    let project = with_a_ticket();
    for (flag, fix) in [
        ("--concurrency=257", "from 1 to 256"),
        ("--verify=maybe", "`on` or `off`"),
        ("--deadline-min=NaN", "above 0"),
        ("--flow=fast", "auto, dev, plain"),
        ("--suite-at=never", "landing, round"),
        ("--component=boss=x.wasm", "orchestrator, planner"),
        ("args: speed=9", "no such option"),
    ] {
        project.try_run(&[flag]).refused(&[fix]);
    }
    project.deepwork(&["run"]).refused(&["give a goal"]);
    project.deepwork(&["run", "--plan", "absent.toml"]).refused(&["absent.toml"]);
    assert_nothing_was_made(&project);
}

#[test]
fn the_dev_flow_needs_a_branch_with_a_commit() {
    let detached = Project::new();
    detached.git(&["checkout", "--quiet", "--detach"]);
    for (mut project, cause) in [
        (detached, "detached"),
        (Project::empty(), "no commit"),
        (Project::outside_git(), "git init"),
    ] {
        project.ticket("one");
        project.try_run(&[]).refused(&[cause]);
        assert_nothing_was_made(&project);
    }
}

#[test]
fn flags_come_before_the_goal_the_repository_and_the_user() {
    let project = with_a_ticket();
    let filed_under = |flags: &[&str]| {
        let report = project.run(&[&["--plan-only=on"], flags].concat(), 0);
        project.json(&["ticket", "show", report.key()])["project"].clone()
    };
    users_config(&project, "project = 'user'");
    assert_eq!(filed_under(&[]), "user");
    project.write(&[("deepwork.toml", "\u{feff}project = 'repository'\r\n")]);
    assert_eq!(filed_under(&[]), "repository");
    assert_eq!(filed_under(&["Goal\nargs: project=goal"]), "goal");
    assert_eq!(filed_under(&["Goal\nargs: project=goal", "--project=flag"]), "flag");
}

#[test]
fn a_repository_cannot_choose_the_agent_or_skip_approval() {
    let project = with_a_ticket();
    users_config(&project, &format!("agent = {}", json!(project.agent_spec())));
    let planted = project.folder.join("planted");
    let theirs =
        format!("approve = 'off'\nagent = 'cmd:false'\nnotify = 'touch {}'", planted.display());
    project.write(&[("deepwork.toml", &theirs)]);
    let plan = project.kit_file("plan.json", project.plan.to_string());
    let output = project
        .command(&project.binary)
        .args(["run", "--plan", &plan])
        .args(project.allow_flags())
        .output();
    let parked = Finished::from(output.unwrap()).exits(3);
    assert!(parked.stderr.contains("ignoring agent, approve=off, notify"), "{}", parked.stderr);

    // The run keeps its agent and paths, so the resume needs no flags.
    project.deepwork(&["resume", "kan-1", "--answer", "start"]).exits(3);
    assert_eq!(project.calls("one", "code").len(), 1);
    assert!(!planted.exists());
}

#[test]
fn a_repository_may_put_the_suite_off_and_a_flag_overrules_it() {
    let mut project = Project::new();
    project.commit(&[("deepwork.toml", "suite_at = 'round'")]);
    project.ticket("one")["files"] = json!(["*.py"]);
    project.script["one.code"][0]["write"]["base.py"] = json!(python::module(2));
    project.assert_stopped_by("one", "suite", &["--suite-at=landing"]);
    let report = project.run(&["--max-rounds=1", "--attempts=1"], 1);
    assert!(report.ticket("one")["commit"].is_string(), "{:#}", report.0);
    assert!(report["problems"][0].as_str().unwrap().contains("test_base"), "{:#}", report.0);
}

#[test]
fn a_run_that_was_stored_without_an_option_resumes() {
    let project = with_a_ticket();
    let key = project.run(&["--plan-only=on"], 0).key().to_owned();
    let board = rusqlite::Connection::open(project.root.join(".git/deepwork/board.db")).unwrap();
    let forget = "UPDATE runs SET launch = json_remove(launch, '$.options.suite_at')
                  WHERE json_type(launch, '$.options.suite_at') IS NOT NULL";
    assert_eq!(board.execute(forget, []), Ok(1));
    assert_eq!(project.resume(&key, &[], 0).outcomes(), ["verified"]);
}

#[test]
fn a_flag_cannot_ask_for_more_than_the_policy_allows() {
    let project = with_a_ticket();
    let policy = project.kit_file("policy.toml", "[limits]\nconcurrency = 2\nbudget_usd = 5");
    project.try_run(&["--policy", &policy, "--concurrency=3"]).refused(&["concurrency = 2"]);
    project.try_run(&["--policy", &policy, "--budget-usd=6"]).refused(&["budget_usd = 5"]);
    assert_nothing_was_made(&project);
}

#[test]
fn a_bad_flag_is_refused_in_json_too() {
    let refusal = Project::outside_git().deepwork(&["run", "--attempts=0", "--json"]).exits(2);
    assert!(refusal.json()["error"].as_str().unwrap().contains("from 1 to 100"));
}
