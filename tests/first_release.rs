//! What people made with the first release still works. `fixtures/first-release/make.sh` tells
//! what each of its runs was left in the middle of.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Project, Report, python};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/first-release");

/// The release's repository with its board and worktrees, moved to a new folder.
fn stored() -> Project {
    let mut p = Project::outside_git();
    let archive = format!("{FIXTURES}/stored.tar.gz");
    let mut tar = p.command("tar");
    tar.args(["--extract", "--no-same-owner", "--file", &archive]).current_dir(&p.folder);
    assert!(tar.status().unwrap().success());
    for worktree in fs::read_dir(p.root.join(".worktrees")).unwrap() {
        p.git(&["worktree", "repair", worktree.unwrap().path().to_str().unwrap()]);
    }
    // Its plans say `python3`, which must not be a version manager's shim.
    let path = format!("{}/bin:{}", python::prefix(), p.env["PATH"].display());
    p.env.insert("PATH".into(), path.into());
    p
}

/// What the release printed.
fn shown(p: &Project, name: &str) -> Value {
    serde_json::from_slice(&fs::read(p.folder.join("shown").join(name)).unwrap()).unwrap()
}

#[test]
fn its_board_opens_whole_and_its_export_imports() {
    let p = stored();
    let export = shown(&p, "export.json");
    assert_eq!(p.json(&["board", "export"]), export);
    assert_eq!(p.json(&["report", "KAN-1"]), shown(&p, "report.json"));

    let other = Project::new();
    other
        .deepwork(&["board", "import", p.folder.join("shown/export.json").to_str().unwrap()])
        .exits(0);
    assert_eq!(other.json(&["board", "export"]), export);
}

#[test]
fn its_commits_are_proved_and_its_run_merges() {
    let p = stored();
    let report = Report(shown(&p, "report.json"));
    let (range, flags) = (format!("trunk..{}", report.branch()), p.allow_flags());
    let plan = format!("--plan={}/kept.toml", p.kit.display());
    assert_eq!(p.json(&["prove", &range, &plan, &flags[0]])["proved"], true);
    p.json(&["finish", "KAN-1", "merge", &flags[0]]);
    assert!(p.root.join("kept.py").exists());
}

#[test]
fn its_recording_replays() {
    let p = stored();
    let (plan, flags) = (format!("--plan={}/kept.toml", p.kit.display()), p.allow_flags());
    let agent = "--agent=replay:.git/deepwork/runs/KAN-1";
    let report = Report(p.json(&["run", &plan, agent, "--approve=off", &flags[0]]));
    assert_eq!(report.outcomes(), ["verified"]);
}

#[test]
fn its_run_that_waits_for_approval_goes_on() {
    let mut p = stored();
    p.ticket("waits");
    let report = p.resume("KAN-3", &["--answer=1", "--approve=off"], 0);
    assert_eq!(report.outcomes(), ["verified"]);
}

#[test]
fn its_question_is_asked_again_once_the_plan_has_changed() {
    let p = stored();
    p.json(&["ticket", "add", "Added since", "--parent=KAN-3"]);
    assert_eq!(p.resume("KAN-3", &["--answer=start"], 3)["stop"], "waiting");
    assert!(p.calls("*", "*").is_empty());
}

#[test]
fn its_blocked_ticket_goes_on_from_the_work_that_it_had() {
    let mut p = stored();
    let finish = "grep -q 'Half done' asks.py && cat base.py >>asks.py";
    p.agent("asks", "code", json!([{ "sh": finish }]));
    p.json(&["ticket", "move", "KAN-7", "todo"]);
    let report = p.resume("KAN-5", &[], 0);
    assert_eq!(report.outcomes(), ["verified", "verified"]);
    assert!(p.calls("asks", "tests").is_empty());
    assert!(report.text().contains("KAN-8 Tidy up"), "{}", report.text());
}

/// Resumes a run whose worktree holds an edit and an ignored file of the user's.
fn assert_moves_out(mut p: Project, store: &Path) {
    p.env.insert("DEEPWORK_WORKTREES".into(), store.into());
    let old = ".worktrees/add-kept-bebd92";
    p.write(&[(&format!("{old}/notes"), "mine"), (&format!("{old}/.venv/a"), "ignored")]);
    p.git(&["-C", old, "add", "notes"]);
    p.resume("KAN-1", &[], 0);
    let new = p.worktree_of("deepwork/add-kept-bebd92");
    assert!(new.starts_with(store) && new.join(".venv/a").exists() && !p.root.join(old).exists());
    assert_eq!(p.git(&["-C", new.to_str().unwrap(), "status", "--short", "-uno"]), "A  notes");
    assert_eq!(fs::read_dir(p.root.join(".worktrees")).unwrap().count(), 2);
}

#[test]
fn its_worktree_leaves_the_checkout_whole() {
    let p = stored();
    let store = p.folder.join("store");
    assert_moves_out(p, &store);
}

#[test]
#[cfg(target_os = "linux")]
fn its_worktree_moves_to_another_file_system() {
    assert_moves_out(stored(), tempfile::tempdir_in("/dev/shm").unwrap().path());
}

#[test]
fn its_worktrees_are_collected() {
    let p = stored();
    p.write(&[(".worktrees/add-kept-bebd92/notes", "mine")]);
    assert_eq!(p.json(&["gc"])["worktrees"].as_array().unwrap().len(), 3);
    assert!(!p.root.join(".worktrees").exists());
    assert_eq!(p.git(&["show", "deepwork/add-kept-bebd92-unfinished:notes"]), "mine");
}

#[test]
fn its_pending_fix_is_still_a_fix() {
    let mut p = stored();
    p.agent("*", "code", json!([{ "write": { "base.py": python::module(1) } }]));
    p.json(&["ticket", "move", "KAN-11", "todo"]);
    let report = p.resume("KAN-9", &[], 0);
    assert_eq!(report.outcomes(), ["verified", "verified"]);
    assert!(p.calls("*", "tests").is_empty());
}

#[test]
fn its_des_log_is_appended_to() {
    let p = stored();
    let folder = "docs/feature/add-kept-bebd92/deliver";
    let events = || {
        let log = fs::read(p.root.join(folder).join("execution-log.json")).unwrap();
        serde_json::from_slice::<Value>(&log).unwrap()["events"].as_array().unwrap().clone()
    };
    let before = events();
    let event = ["--step-id=01-03", "--phase=RED", "--status=EXECUTED", "--data=PASS"];
    p.deepwork(&[&["des", "log-phase", "--project-dir", folder][..], &event].concat()).exits(0);
    assert_eq!(events().split_last().unwrap().1, before);
}

#[test]
#[cfg(target_os = "linux")]
fn its_sealed_file_is_read() {
    let p = stored();
    // The host that came before the payload is left out, but for the mark that points to it.
    let mark = b"deepwork:sealed-at:7c1e:";
    let offset = (mark.len() as u64 + 8).to_le_bytes();
    let payload = fs::read(p.kit.join("sealed.payload")).unwrap();
    let sealed = p.kit_file("sealed", [&mark[..], &offset, &payload].concat());
    let held = p.json(&["seal", "inspect", &sealed]);
    assert_eq!(held["components"][0]["name"], "no-todo-1.0.0.wasm");
    assert_eq!(held["policy"]["process"]["programs"], json!(["sh"]));
}

fn replacing(role: &str, file: &str) -> String {
    format!("--component={role}={FIXTURES}/{file}.wasm")
}

#[test]
fn its_lead_scaffold_lands_honest_work_and_stops_wrong_work() {
    let lead = replacing("lead", "lead-scaffold");
    let mut p = Project::new();
    p.ticket("one");
    p.assert_all_land(&[&lead]);
    p.agent("one", "code", json!([{ "write": { "one.py": python::module(2) } }]));
    p.assert_stopped_by("one", "green", &[&lead]);
}

#[test]
fn its_orchestrator_example_lands_a_plan() {
    let mut p = Project::new();
    p.ticket("one");
    p.ticket("two");
    p.assert_all_land(&[&replacing("orchestrator", "one-by-one")]);
}
