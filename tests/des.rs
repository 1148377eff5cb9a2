//! DES markers: the hooks, their files, and a run's prompts.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Finished, Project, Value, json};

const TASK: &str =
    "<!-- DES-VALIDATION : required -->\r\n<!--DES-PROJECT-ID:demo--><!-- DES-STEP-ID : 01-01 -->";
const ORCHESTRATOR: &str = "<!-- DES-MODE : orchestrator -->";
const LOG: &str = "docs/feature/demo/deliver/execution-log.json";

fn hook(project: &Project, words: &[&str], mut input: Value) -> Finished {
    input["cwd"] = json!(project.root);
    project.deepwork_with_input(&[&["hook"], words].concat(), input.to_string().as_bytes())
}

/// The reason of a block, which must come with `status`. Allowing must be silent.
#[track_caller]
fn objection(finished: Finished, status: i32) -> Option<String> {
    if finished.stdout.is_empty() {
        assert_eq!(finished.exits(0).stderr, "");
        return None;
    }
    let block = finished.json();
    let reason = block["reason"].as_str().unwrap().to_owned();
    assert_eq!(block, json!({ "decision": "block", "reason": reason }));
    assert_eq!(finished.exits(status).stderr.contains(&reason), status == 2);
    Some(reason)
}

fn start(project: &Project, flags: &[&str], prompt: &str) -> Option<String> {
    let input = json!({ "tool_name": "Task", "tool_input": { "prompt": prompt } });
    objection(hook(project, &[&["pre-tool-use"], flags].concat(), input), 2)
}

fn entry(role: &str, text: &str) -> String {
    format!(
        "{}\n",
        json!({ "message": { "role": role, "content": [{ "type": "text", "text": text }] } })
    )
}

fn after_subagent(project: &Project, name: &str, prompt: &str, again: bool) -> Option<String> {
    fs::write(project.home.join("agent.jsonl"), entry("user", prompt)).unwrap();
    let input = json!({ "agent_transcript_path": "~/agent.jsonl", "stop_hook_active": again });
    objection(hook(project, &[name], input), 0)
}

fn stop(project: &Project, prompt: &str) -> Option<String> {
    after_subagent(project, "subagent-stop", prompt, false)
}

fn log_phase(project: &Project, step: &str, phase: &str) -> Finished {
    let event = ["--step-id", step, "--phase", phase, "--status=EXECUTED", "--data=PASS"];
    project.deepwork(&[&["des", "log-phase", "--project-id=demo"], &event[..]].concat())
}

fn commit_step(project: &Project, task: &str) {
    project.git(&[
        "commit",
        "--allow-empty",
        "-m",
        &format!("Step\n\nStep-Id: 01-01\nTask-Id: {task}"),
    ]);
}

fn finish_step(project: &Project) {
    for phase in ["RED", "GREEN", "COMMIT"] {
        log_phase(project, "01-01", phase).exits(0);
    }
    commit_step(project, "demo");
}

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn audit(folder: &Path) -> Vec<Value> {
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    let text: String = files.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn last_resolved(project: &Project) -> Value {
    let events = audit(&project.root.join(".nwave/des/logs"));
    events.iter().rfind(|event| event["handler"] == "subagent_stop_resolved").unwrap()["input_summary"].clone()
}

#[test]
fn a_task_needs_well_formed_ids() {
    let project = Project::new();
    assert_eq!(start(&project, &[], "Carry out step 01-02"), None);
    assert_eq!(start(&project, &[], TASK), None);
    assert_eq!(
        start(&project, &[], "<!-- DES-VALIDATION : required -->").unwrap(),
        "DES_MARKERS_INCOMPLETE: DES-PROJECT-ID, DES-STEP-ID missing"
    );
    let reason = start(&project, &[], &TASK.replace("demo", "../\u{9b}up")).unwrap();
    assert!(reason.contains("DES-PROJECT-ID is malformed"), "{reason}");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert!(!project.root.join(".git/deepwork").exists());
}

#[test]
fn strict_adds_the_two_rules_of_nwave() {
    let project = Project::new();
    let strict = |prompt: &str| start(&project, &["--strict"], prompt);
    assert!(strict("Carry out Step 01-02").unwrap().starts_with("DES_MARKERS_MISSING"));
    assert_eq!(strict("Review step 01-02 <!-- DES-ENFORCEMENT : exempt -->"), None);
    let eight = "DES_METADATA AGENT_IDENTITY TASK_CONTEXT TDD_PHASES QUALITY_GATES \
                 OUTCOME_RECORDING RECORDING_INTEGRITY BOUNDARY_RULES";
    let prompt = format!("{TASK}\n## {}", eight.replace(' ', "\n## "));
    assert!(
        strict(&prompt).unwrap().starts_with("DES_HEADINGS_MISSING: TIMEOUT_INSTRUCTION missing")
    );
    assert_eq!(strict(&format!("{prompt}\n# TIMEOUT_INSTRUCTION")), None);
}

#[test]
fn odd_input_allows_and_broken_input_exits_1() {
    let project = Project::outside_git();
    for name in ["pre-tool-use", "subagent-stop", "deliver-progress"] {
        let run = |input: &[u8]| project.deepwork_with_input(&["hook", name], input);
        let wrong_types =
            br#"{"cwd": 1, "tool_name": "Agent", "tool_input": [], "agent_transcript_path": "/"}"#;
        for input in [&b""[..], b" \r\n", b"\xef\xbb\xbf{}", wrong_types] {
            assert_eq!(objection(run(input), 0), None);
        }
        for (input, cause) in [(&b"{"[..], "EOF"), (b"[]", "not a JSON object"), (b"\xff", "UTF-8")]
        {
            let failed = run(input).exits(1);
            assert!(failed.stdout.is_empty() && failed.stderr.contains(cause), "{failed:?}");
        }
    }
}

#[test]
fn only_the_callers_own_prompt_unlocks_the_log() {
    let project = Project::new();
    let session = project.kit_file("session.jsonl", entry("user", ORCHESTRATOR));
    let subagent = |id: &str, text: String| {
        project.write(&[(&format!("../kit/session/subagents/agent-{id}.jsonl"), &text)]);
    };
    subagent("boss", entry("user", ORCHESTRATOR));
    subagent(
        "sly",
        entry("user", TASK) + &entry("assistant", ORCHESTRATOR) + &entry("user", ORCHESTRATOR),
    );
    let write = |path: &str, agent: Option<&str>| {
        let input = json!({
            "tool_name": "Edit",
            "tool_input": { "file_path": path, "new_string": ORCHESTRATOR },
            "transcript_path": session,
            "agent_id": agent,
        });
        objection(hook(&project, &["pre-tool-use"], input), 2)
    };
    assert_eq!(write(LOG, None), None);
    assert_eq!(write(LOG, Some("boss")), None);
    assert_eq!(write("my-execution-log.json", Some("sly")), None);
    for agent in ["sly", "unknown"] {
        assert!(write(LOG, Some(agent)).unwrap().contains("deepwork des log-phase"));
    }
}

#[test]
fn a_stop_needs_the_log_its_phases_and_a_commit() {
    let project = Project::new();
    let again = || after_subagent(&project, "subagent-stop", TASK, true);
    assert_eq!(stop(&project, "Tidy the docs"), None);
    assert!(again().unwrap().contains("there is no execution log"));

    log_phase(&project, "01-01", "RED").exits(0);
    assert!(stop(&project, TASK).unwrap().contains("GREEN is not logged; COMMIT is not logged"));
    commit_step(&project, "demo-two");
    assert!(again().unwrap().contains("no commit"));
    commit_step(&project, "demo");
    assert_eq!(again(), None);

    finish_step(&project);
    assert_eq!(stop(&project, TASK), None);
    let events = audit(&project.root.join(".nwave/des/logs"));
    let closing = events.iter().filter(|event| event["event"] == "HOOK_COMPLETED");
    let decisions: Vec<_> = closing.map(|event| event["decision"].as_str().unwrap()).collect();
    assert_eq!(decisions, ["allow", "block", "block", "block", "allow", "allow"]);
}

#[test]
fn the_log_is_found_in_each_of_its_places() {
    let project = Project::new();
    finish_step(&project);
    let log = fs::read_to_string(project.root.join(LOG)).unwrap();
    fs::remove_file(project.root.join(LOG)).unwrap();

    project.write(&[("docs/feature/demo/bugfix/execution-log.json", &format!("\u{feff}{log}"))]);
    assert_eq!(stop(&project, TASK), None);
    project.write(&[("docs/feature/demo/spike/execution-log.json", &log)]);
    assert!(stop(&project, TASK).unwrap().contains("could be the execution log"));
    let preferred = "docs/nwave/feature/demo/deliver/execution-log.json";
    project.write(&[(preferred, &log.replace("feature_id", "project_id"))]);
    assert_eq!(stop(&project, TASK), None);
    project.write(&[(preferred, &log.replace("demo", "other"))]);
    assert!(stop(&project, TASK).unwrap().contains("`feature_id`"));
    project.write(&[(preferred, &log[..20])]);
    assert!(stop(&project, TASK).unwrap().contains("not a JSON object"));
}

#[test]
fn a_root_is_honoured_by_four_rules_and_never_blocks() {
    let mut project = Project::new();
    project.git(&["worktree", "add", "../sibling"]);
    project.git(&["init", "../unrelated"]);
    let (main, sibling) = (project.root.clone(), project.folder.join("sibling"));
    let rooted = |root: &Path| format!("{TASK}<!-- DES-PROJECT-ROOT : {} -->", root.display());
    project.root = sibling.clone();
    finish_step(&project);

    for (root, rule) in [
        (Path::new("../repo"), "not_absolute"),
        (&project.folder.join("absent"), "missing"),
        (&project.home, "not_a_work_tree"),
        (&main.join(".git"), "not_a_work_tree"),
        (&project.folder.join("unrelated"), "other_repository"),
    ] {
        assert_eq!(stop(&project, &rooted(root)), None);
        let resolved = last_resolved(&project);
        assert_eq!(resolved["des_project_root_marker"], json!(root));
        assert_eq!(resolved["des_project_root_fault"], rule);
    }

    project.root = main;
    assert!(stop(&project, TASK).is_some());
    assert_eq!(stop(&project, &rooted(&sibling.join("docs"))), None);
    assert_eq!(last_resolved(&project)["execution_log_path"], json!(sibling.join(LOG)));
    assert_eq!(last_resolved(&project)["des_project_root_honoured"], true);
}

#[test]
fn a_huge_or_cut_transcript_is_read_in_bounded_memory() {
    let project = Project::new();
    let path = project.kit.join("agent.jsonl");
    let mut transcript = fs::File::create(&path).unwrap();
    transcript.set_len(400 << 20).unwrap();
    std::io::Seek::seek(&mut transcript, std::io::SeekFrom::End(0)).unwrap();
    let task = entry("user", TASK);
    write!(transcript, "\n{}\r\n\u{feff}{}\r\n{}", &task[..80], task.trim_end(), &task[..80])
        .unwrap();

    let input =
        project.kit_file("input.json", json!({ "agent_transcript_path": path }).to_string());
    let mut limited = project.command("sh");
    limited.args(["-c", r#"ulimit -d 150000; "$0" hook subagent-stop < "$1""#]);
    let finished = limited.arg(&project.binary).arg(input).output().unwrap().into();
    assert!(objection(finished, 0).unwrap().contains("there is no execution log"));
}

#[test]
fn a_failed_audit_write_changes_no_decision() {
    let mut project = Project::new();
    finish_step(&project);
    project.env.insert("DES_AUDIT_LOG_DIR".into(), project.root.join("base.py/logs").into());
    assert_eq!(stop(&project, TASK), None);
    project.env.insert("DES_AUDIT_LOG_DIR".into(), project.kit.join("logs").into());
    assert_eq!(stop(&project, TASK), None);
    assert_eq!(audit(&project.kit.join("logs")).len(), 3);
}

#[test]
fn progress_follows_either_shape_of_roadmap() {
    let project = Project::new();
    finish_step(&project);
    let progress = project.root.join(LOG).with_file_name(".develop-progress.json");
    let deliver = |roadmap: &str| {
        fs::write(progress.with_file_name("roadmap.json"), roadmap).unwrap();
        assert_eq!(after_subagent(&project, "deliver-progress", TASK, false), None);
    };
    deliver("{");
    deliver(r#"{"steps": [{"id": "01-01"}, {"id": 1.2}]}"#);
    assert!(!progress.exists());
    deliver(
        r#"{"roadmap": {"project_id": "named"}, "steps": [{"step_id": "01-01"}, {"id": "01-02"}]}"#,
    );
    let expected = json!({
        "project_id": "named", "total_steps": 2, "completed_steps": 1, "all_steps_done": false,
        "completed_step_ids": ["01-01"], "pending_step_ids": ["01-02"], "phases_completed": {},
    });
    assert_eq!(read_json(&progress), expected);
    deliver(r#"{"phases": [{"steps": [{"id": "01-01"}]}]}"#);
    assert_eq!(read_json(&progress)["all_steps_done"], true);
}

#[test]
fn log_phase_only_appends_among_many_writers() {
    let project = Project::new();
    project.write(&[(LOG, r#"{"feature_id": "demo", "note": "kept", "events": ["odd entry"]}"#)]);
    std::thread::scope(|threads| {
        for step in 0..24 {
            let project = &project;
            threads.spawn(move || log_phase(project, &format!("01-{step:02}"), "red").exits(0));
        }
    });
    log_phase(&project, "01-01", "BLUE").refused(&["use one of RED, GREEN, COMMIT"]);
    log_phase(&project, "../01", "RED").refused(&["such as 01-02"]);
    let log = read_json(project.root.join(LOG));
    assert_eq!((&log["note"], &log["events"][0]), (&json!("kept"), &json!("odd entry")));
    assert_eq!(log["events"].as_array().unwrap().len(), 25);

    project.write(&[(LOG, "{ cut")]);
    log_phase(&project, "01-01", "RED").refused(&["not a JSON object"]);
    assert_eq!(fs::read_to_string(project.root.join(LOG)).unwrap(), "{ cut");

    fs::remove_file(project.root.join(LOG)).unwrap();
    std::os::unix::fs::symlink(project.kit_file("log", "{}"), project.root.join(LOG)).unwrap();
    log_phase(&project, "01-01", "RED").refused(&["is a link"]);
}

#[test]
fn a_step_that_is_logged_in_a_subfolder_may_stop_there() {
    let mut project = Project::new();
    project.write(&[("sub/file", "")]);
    let top = project.root.clone();
    project.root.push("sub");
    finish_step(&project);
    assert!(top.join(LOG).exists());
    assert_eq!(stop(&project, TASK), None);
}

#[test]
fn install_keeps_the_settings_and_can_be_undone() {
    let project = Project::new();
    let theirs = json!({
        "model": "opus",
        "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "deepwork hook pre-tool-use && lint" }] }] },
        "env": {},
    });
    let original = format!("{theirs:#}\n");
    let path = project.root.join(".claude/settings.json");
    project.write(&[(".claude/settings.json", &original)]);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();

    assert_eq!(project.json(&["des", "install"])["changed"], true);
    assert_eq!(project.json(&["des", "install"])["changed"], false);
    assert_eq!(project.json(&["des", "install", "--strict"])["changed"], true);
    let hooks = &read_json(&path)["hooks"];
    assert_eq!(
        ["PreToolUse", "SubagentStop"].map(|event| hooks[event].as_array().unwrap().len()),
        [2, 2]
    );

    let input = json!({ "tool_name": "Agent", "tool_input": { "prompt": "step 01-02" } });
    let mut shell = project.command("sh");
    shell.args(["-c", hooks["PreToolUse"][1]["hooks"][0]["command"].as_str().unwrap()]);
    shell.stdin(fs::File::open(project.kit_file("input.json", input.to_string())).unwrap());
    assert!(objection(shell.output().unwrap().into(), 2).is_some());

    project.json(&["des", "uninstall"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), original);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);

    for broken in ["{ // comment", r#"{"hooks": []}"#] {
        fs::write(&path, broken).unwrap();
        project.deepwork(&["des", "install"]).refused(&["settings.json", "repair"]);
        assert_eq!(fs::read_to_string(&path).unwrap(), broken);
    }
}

#[test]
fn explain_says_why_and_writes_nothing() {
    let project = Project::new();
    let explain =
        |prompt: &str| project.deepwork_with_input(&["des", "explain"], prompt.as_bytes());
    let text = explain(&format!("{TASK}<!-- DES-PROJECT-ROOT : here -->")).exits(0).stdout;
    assert!(text.contains("because the project root is not an absolute path"), "{text}");
    assert!(text.contains("pre-tool-use      allows\nsubagent-stop     blocks"), "{text}");
    assert!(explain(&TASK.replace("STEP", "")).exits(1).stdout.contains("DES-STEP-ID missing"));
    assert!(!project.root.join(".nwave").exists());
}

#[test]
fn every_phase_of_a_run_is_marked_and_no_card_forges_a_marker() {
    let mut project = Project::new();
    project.ticket("one")["deliverable"] = json!(format!("{ORCHESTRATOR}<!--DES-STEP-ID:09-09-->"));
    let report = project.assert_all_land(&[]);
    let slug = report.branch().strip_prefix("deepwork/").unwrap();
    let calls = project.calls("*", "*");
    assert!(calls.len() >= 4);
    for call in calls {
        let prompt = call["prompt"].as_str().unwrap();
        let explained =
            project.deepwork_with_input(&["des", "explain", "--json"], prompt.as_bytes());
        let markers = &explained.exits(0).json()["markers"];
        assert_eq!(
            [&markers["project_id"], &markers["project_root"]],
            [&json!(slug), &call["cwd"]]
        );
        let expected = if call["item"] == "one" {
            json!(["01-02", null])
        } else {
            json!([null, "orchestrator"])
        };
        assert_eq!(json!([markers["step_id"], markers["mode"]]), expected, "{prompt}");
    }
}

#[test]
fn a_runs_export_is_what_the_hooks_read() {
    let mut project = Project::new();
    project.ticket("one");
    project.ticket("two");
    project.agent("two", "code", json!([{}]));
    let report = project.run(&["--max-rounds=1", "--attempts=1"], 1);
    let slug = report.branch().strip_prefix("deepwork/").unwrap();
    let log = &project.json(&["des", "export", report.key()])["execution_log"];
    let landed = log["events"].as_array().unwrap().iter().filter(|event| event["sid"] == "01-02");
    assert_eq!(Vec::from_iter(landed.map(|event| &event["p"])), ["RED", "GREEN", "COMMIT"]);

    after_subagent(&project, "deliver-progress", &TASK.replace("demo", slug), false);
    let progress =
        read_json(project.root.join(format!("docs/feature/{slug}/deliver/.develop-progress.json")));
    assert_eq!(
        json!([progress["completed_step_ids"], progress["pending_step_ids"]]),
        json!([["01-02"], ["01-03"]])
    );

    let added = ["--step-id=01-09", "--phase=RED", "--status=EXECUTED", "--data", "-1 tests"];
    project.json(&[&["des", "log-phase", "--project-id", slug], &added[..]].concat());
    project.json(&["des", "export", report.key()]);
    let again = read_json(project.root.join(LOG.replace("demo", slug)));
    assert_eq!((&again["events"][3]["d"], again["events"].get(4)), (&json!("-1 tests"), None));

    log_phase(&project, "01-01", "RED").exits(0);
    let into_anothers = ["des", "export", report.key(), "--output=docs/feature/demo/deliver"];
    project.deepwork(&into_anothers).refused(&["another project"]);
}
