//! A person works in the run's worktree.

use std::path::{Path, PathBuf};

use super::work::attic;
use crate::git_tools::sh;
use crate::support::{Project, Report, assert_says, json};

#[test]
fn the_runs_worktree_follows_what_lands_around_a_persons_edits() {
    let mut p = Project::new();
    let lines: String = (1..20).map(|number| format!("{number}\n")).collect();
    p.commit(&[("list", &lines), ("old", "")]);
    p.ticket_that_runs("aa", "sed -i 1s/1/agent/ list; rm old")["files"] =
        json!(["*aa.py", "list", "old"]);
    p.ticket("bb")["depends_on"] = json!(["aa"]);
    let (first, _second) = (p.hold("aa", "code"), p.hold("bb", "code"));
    let mut run = p.start(&[]);
    p.await_call("aa", "code");
    let branch = p.json(&["status", "KAN-1"])["branch"].as_str().unwrap().to_owned();
    let there = |command: &str| format!("cd {}; {command}", p.worktree_of(&branch).display());
    sh(&p, &there("sed -i s/19/person/ list"));
    first.open();
    p.await_call("bb", "code");
    run.kill().and_then(|()| run.wait()).unwrap();

    sh(&p, &there("git commit -qam Mine"));
    assert_eq!(p.git(&["show", "--format=", "--numstat", &branch]), "1\t1\tlist");
    let list = p.git(&["show", &format!("{branch}:list")]);
    assert!(list.starts_with("agent") && list.ends_with("person"), "{list}");
}

#[test]
fn a_landing_destroys_nothing_of_a_persons_and_hides_no_clash() {
    let mut p = Project::new();
    p.commit(&[
        (".gitignore", "*.db\nlocal\n"),
        ("list", "1\n2\n3\n"),
        ("old/a", ""),
        ("image", "\0"),
    ]);
    let change = "sed -i s/2/agent/ list; rm -r old; mkdir docs; touch old docs/a local; \
                  echo '*.db' > .gitignore; echo agent >> image";
    p.ticket_that_runs("aa", change)["files"] = json!(["**", ".gitignore"]);
    p.ticket("bb")["depends_on"] = json!(["aa"]);
    let (first, _second) = (p.hold("aa", "code"), p.hold("bb", "code"));
    let mut run = p.start(&[]);
    p.await_call("aa", "code");
    let worktree = p.worktree_of(p.json(&["status", "KAN-1"])["branch"].as_str().unwrap());
    let mine = ["docs", "local", "old/my.db", "image"];
    mine.iter().for_each(|name| std::fs::write(worktree.join(name), "\0mine").unwrap());
    std::fs::write(worktree.join("list"), "1\n2\nperson\n").unwrap();
    first.open();
    p.await_call("bb", "code");
    run.kill().and_then(|()| run.wait()).unwrap();

    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap();
    for name in mine {
        assert_eq!(attic(&p, name).into_iter().map(read).collect::<Vec<_>>(), ["\0mine"], "{name}");
    }
    assert_eq!(attic(&p, "old/a").len(), 0);
    assert_eq!(
        read(worktree.join("list")),
        "1\n<<<<<<< your edit\n2\nperson\n=======\nagent\n3\n>>>>>>> what has landed\n"
    );
    assert_eq!(p.git(&["-C", worktree.to_str().unwrap(), "diff", "HEAD", "--name-only"]), "list");
}

fn staged_then_changed(worktree: &Path, version: &str) -> String {
    let stage = format!("echo {version} > notes; git add notes; echo later > notes");
    format!("cd {}; {stage}; echo same > plain; git add plain", worktree.display())
}

#[test]
fn a_version_that_is_only_staged_outlasts_a_landing_a_resume_and_a_merge() {
    let mut p = Project::new();
    p.ticket("aa");
    p.ticket("bb")["depends_on"] = json!(["aa"]);
    let (first, second) = (p.hold("aa", "code"), p.hold("bb", "code"));
    let mut run = p.start(&[]);
    p.await_call("aa", "code");
    let worktree = p.worktree_of(p.json(&["status", "KAN-1"])["branch"].as_str().unwrap());
    sh(&p, &staged_then_changed(&worktree, "landing"));
    first.open();
    p.await_call("bb", "code");
    run.kill().and_then(|()| run.wait()).unwrap();
    sh(&p, &staged_then_changed(&worktree, "resume"));
    second.open();
    p.resume("KAN-1", &[], 0);
    sh(&p, &staged_then_changed(&worktree, "merge"));
    let said = p.deepwork(&["finish", "KAN-1", "merge"]).exits(0).stderr;
    assert_says(&*said, "the staged version of `notes`");
    assert_says(said, "-unfinished");

    let mut kept: Vec<_> = attic(&p, "notes").iter().flat_map(std::fs::read_to_string).collect();
    kept.sort();
    assert_eq!(kept, ["landing\n", "merge\n", "resume\n"]);
    assert_eq!(attic(&p, "plain").len(), 0);
}

#[test]
fn gc_keeps_a_worktree_whose_work_no_commit_would_hold() {
    let mut p = Project::new();
    p.commit(&[(".gitattributes", "odd working-tree-encoding=UTF-16\n")]);
    p.ticket("one");
    let worktree = p.worktree_of(p.assert_all_land(&[]).branch());
    p.git(&["config", "core.splitIndex", "true"]);
    let swept = || p.json(&["gc"])["worktrees"][0].clone();
    sh(&p, &staged_then_changed(&worktree, "staged"));
    assert_says(&swept()["reason"], "staged version of `notes`");
    sh(&p, &format!("cd {}; git add notes; echo a > odd", worktree.display()));
    assert_says(&swept()["reason"], "git refuses `odd`");
    std::fs::remove_file(worktree.join("odd")).unwrap();
    assert_eq!(swept()["action"], "remove");
}

#[test]
fn finishing_keeps_the_work_in_submodules_and_nested_repositories() {
    let mut p = Project::new();
    let make = |name| {
        format!(
            "git init -q {name}; echo 1 > {name}/f; git -C {name} add f; git -C {name} -c user.name=a -c user.email=a@example.test commit -qm Inner"
        )
    };
    sh(&p, &(make("lib") + "; git submodule add -q ./lib lib"));
    p.commit(&[]);
    p.ticket("one");
    let report = p.assert_all_land(&[]);
    let worktree = p.worktree_of(report.branch());
    sh(&p, &format!("cd {}; echo mine > lib/f; {}", worktree.display(), make("own")));
    p.deepwork(&["finish", report.key(), "merge"]).exits(0);
    assert_eq!(std::fs::read_to_string(&attic(&p, "lib/f")[0]).unwrap(), "mine\n");
    assert_eq!(
        p.git(&["-C", attic(&p, "own")[0].to_str().unwrap(), "log", "--format=%s"]),
        "Inner"
    );
}

#[test]
fn finishing_waits_for_a_person_who_has_taken_it_over() {
    let mut p = Project::new();
    p.ticket("one");
    let branch = p.assert_all_land(&[]).branch().to_owned();
    p.commit(&[("hotfix", "")]);
    let worktree = p.worktree_of(&branch);
    let git = |words: &str| {
        p.git(&[&["-C", worktree.to_str().unwrap()], &*Vec::from_iter(words.split(' '))].concat())
    };
    let back = format!("switch -q {branch}");
    for (start, reason, end) in [
        ("switch -q --detach", "no longer on", &*back),
        ("switch -qc mine", "no longer on", &back),
        ("worktree lock .", "locked", "worktree unlock ."),
        ("-c sequence.editor=sed\t-i\ts/pick/edit/ rebase -qi trunk", "a rebase", "rebase --abort"),
        ("merge --no-commit trunk", "a merge", "commit -qam Merge"),
    ] {
        git(start);
        let before = git("status");
        p.deepwork(&["finish", "KAN-1", "keep"]).exits(0);
        p.resume("KAN-1", &[], 0);
        for choice in ["merge", "discard"] {
            p.deepwork(&["finish", "KAN-1", choice]).refused(&[reason]);
        }
        assert_says(&p.json(&["gc"])["worktrees"][0]["reason"], reason);
        assert_eq!(git("status"), before);
        git(end);
    }
    p.deepwork(&["finish", "KAN-1", "merge"]).exits(0);
    assert!(p.root.join("hotfix").exists() && p.root.join("one.py").exists());
}

#[test]
fn work_lands_past_a_persons_own_branch_and_waits_for_their_merge() {
    for (command, status) in
        [("git switch -qc mine", 0), ("git merge --no-ff --no-commit trunk", 1)]
    {
        let mut p = Project::new();
        p.ticket("one");
        let gate = p.hold("one", "code");
        let run = p.start(&[]);
        p.await_call("one", "code");
        p.commit(&[("hotfix", "")]);
        let worktree = p.worktree_of(p.json(&["status", "KAN-1"])["branch"].as_str().unwrap());
        let there = format!("cd {}; ", worktree.display());
        sh(&p, &(there.clone() + command));
        let state = || p.git(&["-C", worktree.to_str().unwrap(), "status"]);
        let before = state();
        gate.open();
        let report = Report::of(run, status);
        assert_eq!(state(), before);
        if status == 1 {
            assert_says(report.text(), "a merge is in progress");
            sh(&p, &(there + "git commit -qam Merge"));
            assert_eq!(p.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
            assert!(worktree.join("hotfix").exists() && worktree.join("one.py").exists());
        }
    }
}

#[test]
fn a_run_that_shares_it_stops_until_the_person_has_switched_back() {
    let mut p = Project::new();
    p.ticket("one");
    let gate = p.hold("one", "code");
    let run = p.start(&["--isolation=shared"]);
    p.await_call("one", "code");
    let worktree = p.worktree_of(p.json(&["status", "KAN-1"])["branch"].as_str().unwrap());
    sh(&p, &format!("git -C {} switch -qc mine", worktree.display()));
    gate.open();
    let report = Report::of(run, 1);
    assert_eq!(report["stop"], "blocked");
    assert_says(report.text(), "no longer on");
    sh(&p, &format!("git -C {} switch -q -", worktree.display()));
    assert_eq!(p.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
}
