//! What a run loads and what it refuses, shown with a component that is never rebuilt.

use sha2::{Digest, Sha256};

use super::{FROZEN, assert_only_the_todo_is_rejected, top, two_tickets};
use crate::support::{Project, json};

/// It may never change: the file stands for components that nobody can rebuild.
const FROZEN_DIGEST: &str = "e46473bae4adc1a6a9295d7dbff06af3fc8c283a3b5111cbee0702a71c6afc2d";

#[test]
fn a_component_built_for_the_first_release_still_decides() {
    assert_eq!(hex::encode(Sha256::digest(FROZEN)), FROZEN_DIGEST);
    let project = two_tickets();
    let check = project.kit_file("check.wasm", FROZEN);
    assert_only_the_todo_is_rejected(&project, &["--check", &check]);
    assert!(project.calls("unfinished", "verify").is_empty(), "a failed check costs no opinion");
}

#[test]
fn a_replacement_verifier_asks_no_agent() {
    let project = two_tickets();
    let verifier = format!("verifier={}", project.kit_file("check.wasm", FROZEN));
    assert_only_the_todo_is_rejected(&project, &["--component", &verifier]);
    assert!(project.calls("*", "verify").is_empty());
}

#[test]
fn a_repository_names_a_pinned_check_with_settings() {
    let project = two_tickets();
    std::fs::write(project.root.join("check.wasm"), FROZEN).unwrap();
    let config = |digest| {
        format!("[[check]]\nfile = 'check.wasm'\nsha256 = '{digest}'\nsettings.word = 'more'")
    };
    project.commit(&[("deepwork.toml", &config("0".repeat(64)))]);
    project.try_run(&[]).refused(&["check.wasm", FROZEN_DIGEST, "pins 0000"]);
    project.commit(&[("deepwork.toml", &config(FROZEN_DIGEST.into()))]);
    let report = project.assert_stopped_by("unfinished", "verify", &[]);
    assert_eq!(report.ticket("unfinished")["reasons"][0], "unfinished.py:3 adds more");
}

#[test]
fn a_repositorys_replacement_waits_for_trust_in_its_very_bytes() {
    let project = two_tickets();
    let file = project.root.join("mine.wasm");
    std::fs::write(&file, FROZEN).unwrap();
    project.commit(&[("deepwork.toml", "component.verifier = 'mine.wasm'")]);
    let listed = || project.json(&["component", "list"])[3].clone();

    project.try_run(&[]).refused(&["mine.wasm", "deepwork component trust"]);
    assert!(listed()["refusal"].as_str().unwrap().contains("not trusted"));
    project.deepwork(&["component", "trust", "mine.wasm"]).exits(0);
    assert_eq!(
        listed(),
        json!({ "role": "verifier", "from": "repository", "file": file, "sha256": FROZEN_DIGEST, "refusal": null })
    );
    assert_only_the_todo_is_rejected(&project, &[]);

    std::fs::copy(top().join("host/components/verifier.wasm"), &file).unwrap();
    project.try_run(&[]).refused(&["mine.wasm", "not trusted"]);
}

#[test]
fn the_list_says_where_each_component_comes_from() {
    let project = Project::new();
    let check = project.kit_file("check.wasm", FROZEN);
    let config = project.home.join(".config/deepwork/config.toml");
    project.write(&[(config.to_str().unwrap(), "check = 'lost.wasm'")]);
    let listed = project.json(&["component", "list", "--check", &check]);
    let column =
        |key| listed.as_array().unwrap().iter().map(|row| row[key].clone()).collect::<Vec<_>>();
    assert_eq!(
        column("role"),
        ["orchestrator", "planner", "lead", "verifier", "worker", "check", "check"]
    );
    assert_eq!(column("from")[4..], ["built-in", "user", "flag"]);
    assert!(listed[5]["refusal"].as_str().unwrap().contains("lost.wasm"));
    assert_eq!(listed[6]["refusal"], json!(null));
}

#[test]
fn inspect_shows_the_world_and_only_the_capabilities_in_use() {
    let project = Project::outside_git();
    let file = project.kit_file("check.wasm", FROZEN);
    assert_eq!(
        project.json(&["component", "inspect", &file]),
        json!({
            "file": file, "world": "verifier", "version": "1.0.0", "sha256": FROZEN_DIGEST,
            "bytes": FROZEN.len(), "capabilities": ["fs", "git", "kanban", "log", "tasks"],
            "other_imports": [],
        })
    );
    assert_eq!(project.json(&["component", "check", &file])["role"], "verifier");
}

#[test]
fn what_cannot_be_loaded_is_refused_by_name_before_any_spend() {
    let mut project = Project::new();
    project.ticket("one");
    let policy = project.kit_file("policy.toml", "version = 1\n[verifier]\nrights = ['fs.read']");
    let built_in =
        |role| std::fs::read(top().join(format!("host/components/{role}.wasm"))).unwrap();
    let newer = regex::bytes::Regex::new(r"@1\.0\.0").unwrap().replace_all(FROZEN, b"@1.9.0");
    let files: [(&str, &[u8], &str); 8] = [
        ("text", b"hello", "is not WebAssembly"),
        ("core", b"\0asm\x01\0\0\0", "is a core module"),
        ("empty", b"\0asm\x0d\0\x01\0", "deepwork component"),
        ("cut", &FROZEN[..FROZEN.len() / 2], "is damaged"),
        ("planner", &built_in("planner"), "the world `planner`"),
        ("newer", &newer, "upgrade deepwork"),
        ("greedy", &built_in("verifier"), "imports `agent`"),
        ("huge", b"", "too large"),
    ];
    for (name, content, cause) in files {
        let file = project.kit_file(&format!("{name}.wasm"), content);
        if name == "huge" {
            std::fs::File::create(&file).unwrap().set_len(129 << 20).unwrap();
        }
        project.try_run(&["--check", &file, "--policy", &policy]).refused(&[&file, cause]);
        let check = ["component", "check", &file, "--role", "verifier", "--policy", &policy];
        project.deepwork(&check).refused(&[&file, cause]);
    }
    assert!(project.calls("*", "*").is_empty());
    assert_eq!(project.json(&["ticket", "list"]), json!([]));
}

#[test]
fn a_trap_is_no_pass_and_shows_its_backtrace() {
    let mut project = Project::new();
    project.ticket("one");
    std::fs::write(project.root.join("check.wasm"), FROZEN).unwrap();
    project
        .commit(&[("deepwork.toml", "[[check]]\nfile = 'check.wasm'\nsettings.panic = 'no luck'")]);
    let finished = project.try_run(&["--max-rounds=1"]).exits(1);
    let ticket = &finished.json()["tickets"][0];
    assert_eq!((&ticket["outcome"], &ticket["commit"]), (&json!("unverified"), &json!(null)));
    let reasons = ticket["reasons"].to_string();
    assert!(reasons.contains("check.wasm") && reasons.contains("give_up"), "{reasons}");
    assert!(finished.stderr.contains("no luck"), "{}", finished.stderr);
}
