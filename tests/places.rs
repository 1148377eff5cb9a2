//! Where worktrees are: out of reach of the user's tools, and found again wherever the repository
//! goes.

use std::fs;
use std::path::PathBuf;

use crate::support::{Finished, Project, Report, assert_says, json};

/// A finished run, with an edit of the user's in its worktree.
fn edited() -> (Project, Report, PathBuf) {
    let mut p = Project::new();
    p.ticket("one");
    let report = p.assert_all_land(&[]);
    let notes = p.worktree_of(report.branch()).join("notes");
    fs::write(&notes, "mine").unwrap();
    (p, report, notes)
}

fn printed(p: &Project, words: &[&str]) -> String {
    Finished::from(p.command(words[0]).args(&words[1..]).output().unwrap()).exits(0).stdout
}

#[test]
fn a_run_puts_nothing_in_the_checkout_and_leaves_nothing_in_the_home() {
    let mut p = Project::new();
    p.ticket("one");
    let gate = p.hold("one", "code");
    let files = || printed(&p, &["find", "-L", ".", "-name", ".git", "-prune", "-o", "-print"]);
    let (before, run) = (files(), p.start(&[]));
    p.await_call("one", "code");
    let during = files();
    gate.open();
    Report::of(run, 0);
    assert_eq!([&during, &files()], [&before; 2]);
    p.json(&["finish", "KAN-1", "discard"]);
    assert_eq!(p.worktrees(), [""; 0]);
}

#[test]
#[ignore = "needs jest and node"]
fn the_users_test_runners_find_each_test_once() {
    let mut p = Project::new();
    p.commit(&[("package.json", r#"{"name": "app"}"#), ("ui.test.js", "")]);
    p.ticket("one");
    p.assert_all_land(&[]);
    let cache = format!("--cacheDirectory={}", p.outbox.display());
    assert_eq!(printed(&p, &["jest", "--listTests", &cache]).lines().count(), 1);
    assert_says(printed(&p, &["node", "--test", "--test-reporter=tap"]), "# tests 1\n");
}

#[test]
fn the_worktree_follows_a_repository_that_moves() {
    let (mut p, report, old) = edited();
    let moved = p.folder.join("new name");
    fs::rename(&p.root, &moved).unwrap();
    p.root = moved;
    p.resume("KAN-1", &[], 0);
    let worktree = p.worktree_of(report.branch());
    assert!(worktree.ends_with("new name") && !old.exists() && p.worktrees().len() == 1);
    assert_eq!(p.git(&["-C", worktree.to_str().unwrap(), "status", "--short"]), "?? notes");
    let shown = p.json(&["ticket", "show", "KAN-1"]);
    assert_says(shown["description"].as_str().unwrap(), worktree.to_str().unwrap());
}

#[test]
fn a_copy_of_a_repository_gets_a_worktree_of_its_own() {
    let (mut p, report, notes) = edited();
    printed(&p, &["cp", "-R", ".", "../copy"]);
    p.root = p.folder.join("copy");
    p.resume("KAN-1", &[], 0);
    assert!(p.worktree_of(report.branch()).ends_with("copy"));
    for _ in 0..2 {
        p.json(&["gc", "--expire=0"]);
    }
    assert!(notes.exists() && p.worktrees().len() == 1);
}

#[test]
fn files_from_before_a_run_was_resumed_elsewhere_do_not_pass_for_edits() {
    let (mut p, report, notes) = edited();
    let (store, away) = (p.home.join("deepwork-worktrees"), p.folder.join("away"));
    let elsewhere = p.folder.join("container");
    fs::rename(&store, &away).unwrap();
    p.env.insert("DEEPWORK_WORKTREES".into(), elsewhere.clone().into());
    p.resume("KAN-1", &[], 0);
    fs::remove_dir_all(elsewhere).unwrap();
    fs::rename(away, store).unwrap();
    p.env.remove("DEEPWORK_WORKTREES");

    p.resume("KAN-1", &[], 0);
    assert!(p.worktree_of(report.branch()).join("one.py").exists() && !notes.exists());
    assert_says(printed(&p, &["find", p.home.to_str().unwrap()]), "/notes\n");
}

#[test]
fn the_worktrees_of_a_deleted_repository_expire() {
    let (mut p, _, notes) = edited();
    fs::remove_dir_all(p.root.join(".git")).unwrap();
    p.root = p.outbox.clone();
    p.git(&["init", "--quiet"]);
    for flags in [&["--expire=0"][..], &[], &["--expire=0", "--dry-run"]] {
        let swept = p.json(&[&["gc"], flags].concat());
        assert!(notes.exists(), "{swept}");
    }
    assert_eq!(p.json(&["gc"])["orphaned"].as_array().unwrap().len(), 1);
    assert_eq!(p.json(&["gc", "--expire=0"])["orphaned"], json!([]));
    assert_eq!(p.worktrees(), [""; 0]);
}

#[test]
fn a_command_in_the_runs_worktree_means_the_users_checkout() {
    let (mut p, report, _) = edited();
    let checkout = p.root.clone();
    p.root = p.worktree_of(report.branch());
    p.resume("KAN-1", &[], 0);
    assert_eq!(p.worktree_of(report.branch()), p.root);
    p.json(&["finish", "KAN-1", "merge"]);
    assert!(checkout.join("one.py").exists());
}

#[test]
fn a_place_that_will_not_do_is_refused_with_the_fix() {
    let mut p = Project::new();
    p.ticket("one");
    let file = p.kit_file("file", "");
    for (place, cause) in [
        (p.root.join("inside"), "inside the repository"),
        ("relative".into(), "not an absolute path"),
        (PathBuf::from(file).join("below"), "Not a directory"),
    ] {
        p.env.insert("DEEPWORK_WORKTREES".into(), place.into());
        p.try_run(&[]).refused(&[cause, "set DEEPWORK_WORKTREES"]);
    }
    assert!(p.calls("*", "*").is_empty() && !p.root.join("inside").exists());
}

#[cfg(target_os = "linux")]
fn other_worktrees_are_hidden(sandbox: &str) {
    let mut p = Project::new();
    // Every process may read an installation whose programs are on PATH.
    p.write(&[("../tools/bin/tool", ""), ("../tools/lib/part", "readable\n")]);
    let tools = p.folder.join("tools");
    let path = format!("{}:{}/bin", p.env["PATH"].display(), tools.display());
    p.env.insert("PATH".into(), path.into());
    p.env.insert("DEEPWORK_WORKTREES".into(), tools.join("store").into());
    p.ticket("one");
    let other = p.worktree_of(p.assert_all_land(&[]).branch());
    let seen = p.outbox.join("seen");
    let look = format!("cat {:?} {:?} > {seen:?}", tools.join("lib/part"), other.join("one.py"));
    p.unplan();
    p.ticket("two");
    p.script["two.code"][0]["sh"] = look.into();
    p.assert_all_land(&[sandbox]);
    assert_eq!(fs::read_to_string(seen).unwrap(), "readable\n");
}

#[test]
#[cfg(target_os = "linux")]
fn landlock_hides_other_worktrees() {
    other_worktrees_are_hidden("--sandbox=landlock");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn bubblewrap_hides_other_worktrees() {
    other_worktrees_are_hidden("--sandbox=bubblewrap");
}
