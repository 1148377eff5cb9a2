use std::path::PathBuf;

use super::ONCE;
use crate::git_tools::{fake_gh, sh};
use crate::support::{Finished, Project, Report, assert_says, eventually, json, python};

pub fn attic(p: &Project, name: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/.git/deepwork/attic/*/{name}", p.root.display());
    glob::glob(&pattern).unwrap().flatten().collect()
}

#[test]
fn a_discarded_branch_and_its_files_last_until_gc_expires_them() {
    let mut p = Project::new();
    p.commit(&[(".gitignore", "notes\n")]);
    p.ticket("one");
    let report = p.assert_all_land(&[]);
    let head = report["head"].as_str().unwrap();
    std::fs::write(p.worktree_of(report.branch()).join("notes"), "mine").unwrap();
    assert_says(p.deepwork(&["finish", report.key(), "discard"]).exits(0).stdout, &head[..7]);
    assert_eq!(p.git(&["branch", "--contains", head]), "");

    assert_eq!(p.json(&["gc"])["expired"], json!([]));
    p.git(&["gc", "--quiet", "--prune=now"]);
    assert_eq!((p.git(&["cat-file", "-t", head]), attic(&p, "notes").len()), ("commit".into(), 1));
    assert_eq!(p.json(&["gc", "--expire=0"])["expired"].as_array().unwrap().len(), 2);
    assert_eq!(
        (p.git(&["for-each-ref", "--contains", head]), attic(&p, "notes").len()),
        (String::new(), 0)
    );
}

#[test]
fn gc_names_the_ignored_files_that_it_would_destroy() {
    let mut p = Project::new();
    p.commit(&[(".gitignore", "*.db\nout/\n__pycache__\n")]);
    p.ticket("one");
    let worktree = p.worktree_of(p.assert_all_land(&[]).branch());
    sh(
        &p,
        &format!(
            "cd {}; mkdir -p out target a/__pycache__; touch out/1 out/2 target/notes a/mine.db a/__pycache__/x",
            worktree.display()
        ),
    );
    assert_eq!(
        p.json(&["gc", "--dry-run"])["worktrees"][0]["ignored"],
        json!(["a/mine.db", "out/", "target/"])
    );
    assert_says(p.deepwork(&["gc"]).stdout, "and the ignored a/mine.db");
}

#[test]
fn a_failure_after_the_merge_or_the_push_says_that_it_was_done() {
    let mut p = Project::new();
    p.ticket("one");
    let branch = p.assert_all_land(&[]).branch().to_owned();
    sh(&p, "git init -q --bare ../remote.git; git remote add origin ../remote.git");
    fake_gh(&mut p, "echo no login >&2; exit 1");
    p.deepwork(&["finish", "KAN-1", "pr"]).refused(&["was pushed to origin, but", "no login"]);

    // A branch that is checked out cannot be removed.
    p.git(&["worktree", "add", "--quiet", "--force", "../mine", &branch]);
    p.deepwork(&["finish", "KAN-1", "merge"]).refused(&["was merged into trunk, but"]);
    assert!(p.root.join("one.py").exists());
    p.git(&["worktree", "remove", "../mine"]);
    p.git(&["branch", "--delete", &branch]);
    let report = p.resume("KAN-1", &[], 0);
    assert_eq!(report.outcomes(), ["verified"]);
    assert_says(report.text(), "merged into trunk");
}

#[test]
fn a_name_that_git_passes_over_is_not_left_out_in_silence() {
    let mut p = Project::new();
    p.ticket_that_runs("one", "mkdir -p 'd/git~1'; touch 'd/git~1/f'")["files"] = json!(["**"]);
    assert_says(&p.run(&ONCE, 1).ticket("one")["reasons"], "git refuses `d/git~1/f`");
}

#[test]
fn a_merge_ends_whole_if_deepwork_is_killed_in_it() {
    let mut p = Project::new();
    let [armed, reached] = ["armed", "reached"].map(|name| p.folder.join(name));
    let (armed_at, reached_at) = (armed.display(), reached.display());
    // Only the user's checkout has `one.py` while the filter runs.
    let smudge = format!(
        "set -e; while test -e {armed_at} -a -e one.py; do touch {reached_at}; sleep 0.05; done; \
         echo fetching >&2; cat"
    );
    p.git(&["config", "filter.store.smudge", &smudge]);
    sh(&p, "git config filter.store.clean cat; git config filter.store.required true");
    p.commit(&[(".gitattributes", "*.dat filter=store\n")]);
    p.ticket_that_runs("one", "echo new > zz.dat")["files"] = json!(["**"]);
    let (report, old) = (p.assert_all_land(&[]), p.git(&["rev-parse", "HEAD"]));
    std::fs::write(&armed, "").unwrap();
    let mut finish = p.with_agent(&["finish", report.key(), "merge"]).spawn().unwrap();
    eventually("git is halfway", || reached.exists());
    finish.kill().and_then(|()| finish.wait()).unwrap();
    std::fs::remove_file(armed).unwrap();
    eventually("git has finished", || p.git(&["rev-parse", "HEAD"]) != old);
    assert_eq!(p.git(&["status", "--short"]), "");
    p.deepwork(&["finish", report.key(), "merge"]).exits(0);
}

#[test]
fn long_texts_merge_across_a_rename_and_as_their_attributes_say() {
    for (attribute, status) in [("text", 0), ("-merge", 2)] {
        let mut p = Project::new();
        sh(&p, "seq 1 400000 > data");
        p.commit(&[(".gitattributes", &format!("data* {attribute}\n"))]);
        p.ticket_that_runs("one", "sed 5s/.*/agent/ data > data2; rm data")["files"] = json!(["*"]);
        let report = p.assert_all_land(&[]);
        sh(&p, "sed -i 9s/.*/person/ data; git commit -qam Mine");
        p.deepwork(&["finish", report.key(), "merge"]).exits(status);
        if status == 0 {
            assert_eq!(p.git(&["grep", "[a-z]", "--", "data*"]), "data2:agent\ndata2:person");
        }
    }
}

#[test]
fn a_ticket_may_replace_a_short_file_with_a_long_one() {
    let mut p = Project::new();
    p.commit(&[("data", "none\n")]);
    p.ticket_that_runs("one", "seq 99999 > data")["files"] = json!(["*"]);
    p.assert_all_land(&ONCE);
}

#[test]
fn a_file_that_git_refuses_fails_only_its_ticket_and_is_not_lost() {
    for (isolation, attribute, write, cause) in [
        ("ticket", "filter=strict", "echo CUT > odd", "filter"),
        ("shared", "filter=strict", "echo CUT > odd", "filter"),
        ("ticket", "text", "printf 'a\\r\\nb\\n' > odd", "CRLF"),
        ("ticket", "working-tree-encoding=UTF-16", "echo a > odd", "UTF-16"),
        ("ticket", "-text", "truncate -s 3G odd", "2 GB"),
    ] {
        let mut p = Project::new();
        p.commit(&[(".gitattributes", &format!("odd {attribute}\n"))]);
        sh(
            &p,
            "git config core.safecrlf true; git config filter.strict.clean 'grep -v CUT'
                git config filter.strict.smudge cat; git config filter.strict.required true",
        );
        p.ticket_that_runs("bad", write)["files"] = json!(["*bad.py", "odd"]);
        p.ticket("good");
        let report = p.run(&[&ONCE[..], &["--isolation", isolation]].concat(), 1);
        assert_eq!(report.outcomes(), ["failed", "verified"], "{}", report.text());
        assert_says(&report.ticket("bad")["reasons"], "git refuses `odd`");
        assert_says(&report.ticket("bad")["reasons"], cause);
        assert_eq!(attic(&p, "odd").len(), 1, "{isolation} {attribute}");
        assert_ne!(p.git(&["log", "--branches", "--format=%h", "--", "bad.py"]), "");
        p.resume("KAN-1", &[], 1);
    }
}

#[test]
fn a_merge_that_fails_halfway_leaves_the_checkout_as_it_was() {
    let mut p = Project::new();
    let broken = p.folder.join("broken");
    p.git(&["config", "filter.store.smudge", &format!("test ! -e {} && cat", broken.display())]);
    sh(
        &p,
        "git config filter.store.clean cat; git config filter.store.required true; ln -s base.py link",
    );
    p.commit(&[
        (".gitattributes", "*.dat filter=store\n"),
        ("zz.dat", "old"),
        ("a/b", ""),
        ("c", ""),
    ]);
    let change = "echo '#' >> base.py; echo new > zz.dat; rm -r a c link; touch a; mkdir -p c d/e; touch c/x d/e/f";
    p.ticket_that_runs("one", change)["files"] = json!(["**"]);
    let report = p.assert_all_land(&[]);
    let state = || {
        let list = "git status --short; find . -name .git -prune -o -printf '%p %y %s %l\n' | grep -v ' d ' | sort; ls -d */";
        Finished::from(p.command("sh").args(["-c", list]).output().unwrap()).stdout
    };
    let before = state();
    std::fs::write(&broken, "").unwrap();
    p.deepwork(&["finish", report.key(), "merge"]).refused(&["smudge", "as it was"]);
    assert_eq!(state(), before);
    std::fs::remove_file(broken).unwrap();
    p.deepwork(&["finish", report.key(), "merge"]).exits(0);
}

#[test]
fn two_tickets_change_a_long_text_and_reviewers_see_the_lines() {
    let mut p = Project::new();
    sh(&p, "seq 1 600000 > data");
    p.commit(&[]);
    for (name, line) in [("aa", 5), ("bb", 500_000)] {
        p.ticket_that_runs(name, &format!("sed -i {line}s/.*/{name}/ data"))["files"] =
            json!(["*"]);
    }
    let gates = [p.hold("aa", "code"), p.hold("bb", "code")];
    let run = p.start(&ONCE);
    eventually("both work", || p.calls("*", "code").len() == 2);
    gates.iter().for_each(|gate| gate.open());
    let report = Report::of(run, 0);
    assert_eq!(p.git(&["diff", "--numstat", "trunk", report.branch(), "--", "data"]), "2\t2\tdata");
    assert_says(
        &p.prompts("bb", "review")[0],
        "@@ -499997,7 +499997,7 @@\n 499997\n 499998\n 499999\n-500000\n+bb\n",
    );
}

#[test]
fn dependents_go_on_once_their_dependency_is_queued_again() {
    let mut p = Project::new();
    p.ticket("aa");
    p.ticket("bb")["depends_on"] = json!(["aa"]);
    p.ticket("cc")["depends_on"] = json!(["bb"]);
    let asks = json!({ "document": { "status": "blocked", "question": "Which value?" } });
    p.script["aa.tests"].as_array_mut().unwrap().insert(0, asks);
    assert_eq!(p.run(&ONCE, 1).outcomes(), ["blocked"; 3]);
    assert_eq!(p.resume("KAN-1", &[], 1).outcomes(), ["blocked"; 3]);
    p.json(&["ticket", "move", "KAN-2", "todo"]);
    assert_eq!(p.resume("KAN-1", &[], 0).outcomes(), ["verified"; 3]);
}

#[test]
fn a_plan_that_the_board_cannot_hold_is_refused_before_anything_is_filed() {
    let mut p = Project::new();
    p.ticket("one")["implement"] = json!("x\n".repeat(1_500_000));
    p.try_run(&[]).refused(&["card is over the limit"]);
    p.plan["ticket"][0]["implement"] = json!(python::module(1));
    p.plan["design"] = json!("x ".repeat(2_500_000));
    p.try_run(&[]).refused(&["design", "over the limit"]);
    assert_eq!(p.json(&["ticket", "list"]), json!([]));
}

#[test]
fn a_renamed_repository_is_reported_as_that_and_resumes() {
    let mut p = Project::new();
    p.ticket("one");
    let gate = p.hold("one", "code");
    let run = p.start(&[]);
    p.await_call("one", "code");
    let old = std::mem::replace(&mut p.root, p.folder.join("renamed"));
    std::fs::rename(&old, &p.root).unwrap();
    assert_says(
        Finished::from(run.wait_with_output().unwrap()).stderr,
        "was renamed, moved or deleted",
    );
    assert!(!old.exists());
    gate.open();
    assert_eq!(p.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
}
