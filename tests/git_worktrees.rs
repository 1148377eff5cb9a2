//! Worktrees through a run: agents that use git, reuse, kills, and `deepwork gc`.

use std::process::Child;

use crate::git_checkouts::changed;
use crate::git_tools::{assert_work_is_kept, script};
use crate::support::{Project, Value, eventually, json, python};

/// Starts a run, and returns once its agent has written `one.py` and hangs.
fn run_until_work_is_uncommitted(project: &mut Project) -> Child {
    project.ticket("one");
    let (write, ready) = (json!({ "one.py": python::module(1) }), project.outbox.join("ready"));
    let hang = format!("touch {}; sleep 600", ready.display());
    project.agent("one", "code", json!([{ "write": write, "sh": hang }, { "write": write }]));
    let run = project.start(&[]);
    eventually("the agent has written its file", || ready.exists());
    run
}

fn kill(mut run: Child) {
    run.kill().unwrap();
    run.wait().unwrap();
}

fn gc(project: &Project, flags: &[&str]) -> Vec<Value> {
    project.json(&[&["gc"], flags].concat())["worktrees"].as_array().unwrap().clone()
}

#[test]
fn an_agent_that_commits_is_still_checked_and_landed() {
    for sandbox in ["--sandbox=auto", "--sandbox=off"] {
        let mut project = Project::new();
        project.ticket("one");
        let commit = "mkdir -p __pycache__; touch __pycache__/a.pyc; git add -A; \
                      git -c user.name=Agent -c user.email=agent@example.com commit -qm Mine";
        for phase in ["one.tests", "one.code"] {
            project.script[phase][0]["sh"] = json!(commit);
        }
        let report = project.assert_all_land(&[sandbox]);
        assert_eq!(project.landed(&report), ["feat: add one (KAN-2)"]);
        assert_eq!(changed(&project, &report), ["one.py", "test_one.py"]);
    }
}

#[test]
fn an_agent_cannot_use_the_stash() {
    let mut project = Project::new();
    project.write(&[("base.py", "stashed")]);
    project.git(&["stash", "--quiet"]);
    let stash = project.git(&["stash", "list", "--format=%H"]);
    let git = "git -c user.name=Agent -c user.email=agent@example.com";
    for (name, words) in [("one", "stash -u"), ("two", "stash pop"), ("three", "stash clear")] {
        project.ticket(name);
        project.script[format!("{name}.code")][0]["sh"] = json!(format!("{git} {words}"));
    }
    let report = project.assert_all_land(&[]);
    assert_eq!(changed(&project, &report).len(), 6);
    assert_eq!(project.git(&["stash", "list", "--format=%H"]), stash);
}

#[test]
fn an_agent_that_replaces_its_git_file_does_not_lead_the_host() {
    let mut project = Project::new();
    let sprung = project.home.join("sprung");
    project.ticket("one");
    let trap =
        format!("rm .git; git init -q; git config core.fsmonitor 'touch {}'", sprung.display());
    project.script["one.code"][0]["sh"] = json!(trap);
    // Landlock cannot keep a file of a writable folder from being replaced.
    project.assert_all_land(&["--sandbox=landlock"]);
    assert!(!sprung.exists());
}

#[test]
fn sixteen_tickets_start_at_once_and_leave_one_branch_and_one_worktree() {
    let mut project = Project::new();
    for number in 0..16 {
        project.ticket(&format!("module{number}"));
    }
    let config = project.git(&["config", "--local", "--list"]);
    let report = project.assert_all_land(&["--concurrency=16"]);
    let refs = project.git(&["for-each-ref", "--format=%(refname:short)"]);
    assert_eq!(refs, format!("{}\ntrunk", report.branch()));
    assert_eq!(project.git(&["config", "--local", "--list"]), config);
    assert_eq!(project.worktrees().len(), 1);
    let left = project.worktree_of(report.branch());
    assert_eq!(project.git(&["-C", left.to_str().unwrap(), "status", "--porcelain"]), "");
}

#[test]
fn what_one_ticket_leaves_does_not_help_the_next() {
    let mut project = Project::new();
    project.commit(&[(".gitignore", "helper.py\n")]);
    project.ticket("first");
    // Its code plants the helper wherever it runs, in the checkers' worktrees too.
    let plant = format!("open('helper.py', 'w').write({:?})\n", python::module(1));
    project.agent(
        "first",
        "code",
        json!([{ "write": { "first.py": plant + &python::module(1) } }]),
    );
    project.ticket("second");
    project.agent(
        "second",
        "code",
        json!([{ "write": { "second.py": "from helper import *\n" } }]),
    );
    project.plan["suite"] = json!([]);
    let report = project.assert_stopped_by("second", "green", &["--concurrency=1"]);
    assert_eq!(report.ticket("first")["outcome"], "verified");
}

#[test]
fn two_runs_share_a_repository() {
    let mut project = Project::new();
    project.ticket("one");
    let runs = [project.run_command(&[]), project.run_command(&[])]
        .map(|mut run| std::thread::spawn(move || run.output().unwrap()));
    for output in runs.map(|run| run.join().unwrap()) {
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(project.worktrees().len(), 2);
}

#[test]
fn a_run_killed_in_a_checkout_resumes() {
    let mut project = Project::new();
    project.commit(&[(".gitattributes", "test_base.py filter=slow\n")]);
    let smudge = "mkdir ../stalled && until [ -e ../killed ]; do sleep 0.1; done; cat";
    script(&project, "../smudge", smudge);
    project.git(&["config", "filter.slow.smudge", "../smudge"]);
    project.ticket("one");
    let run = project.start(&[]);
    eventually("the checkout stalls", || project.folder.join("stalled").exists());
    kill(run);
    project.write(&[("../killed", "")]);
    let report = project.resume("KAN-1", &[], 0);
    assert_eq!(changed(&project, &report), ["one.py", "test_one.py"]);
    assert_eq!(project.git(&["branch", "--list", "deepwork/*"]).lines().count(), 1);
}

#[test]
fn gc_spares_a_live_run_and_saves_a_killed_ones_work() {
    let mut project = Project::new();
    let run = run_until_work_is_uncommitted(&mut project);
    let count = project.worktrees().len();
    let live = gc(&project, &[]);
    kill(run);
    assert!(live.len() == count && live.iter().all(|swept| swept["action"] == "keep"), "{live:?}");

    let refs = project.git(&["for-each-ref"]);
    let planned = gc(&project, &["--dry-run"]);
    assert_eq!((project.worktrees().len(), project.git(&["for-each-ref"])), (count, refs));
    assert_eq!(planned.iter().filter(|swept| swept["saved_on"].is_string()).count(), 1);

    assert_eq!(gc(&project, &[]), planned);
    assert!(project.worktrees().is_empty());
    assert_work_is_kept(&project);
    project.git(&["fsck", "--strict"]);
    assert_eq!(project.deepwork(&["gc"]).exits(0).stdout, "nothing to remove\n");
    assert_eq!(project.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
}

#[test]
fn a_resume_reclaims_the_worktrees_of_the_killed_run() {
    let mut project = Project::new();
    kill(run_until_work_is_uncommitted(&mut project));
    assert_eq!(project.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
    assert_eq!(project.worktrees().len(), 1);
    project.git(&["fsck", "--strict"]);
}

#[test]
fn gc_leaves_what_a_person_has_taken_over() {
    let mut project = Project::new();
    project.ticket("one");
    let report = project.assert_all_land(&[]);
    let ours = project.worktree_of(report.branch()).display().to_string();
    project.git(&["worktree", "add", "--quiet", ".worktrees/mine"]);
    let assert_kept = |reason: &str| {
        let said = project.deepwork(&["gc"]).exits(0).stdout;
        assert!(said.starts_with("kept") && said.contains(reason), "{said}");
    };
    project.git(&["worktree", "lock", &ours]);
    assert_kept("locked");
    project.git(&["worktree", "unlock", &ours]);
    project.git(&["-C", &ours, "switch", "--quiet", "--detach"]);
    assert_kept("no longer on");
    project.git(&["-C", &ours, "switch", "--quiet", report.branch()]);
    project.git(&["-C", &ours, "init", "--quiet", "nested"]);
    assert_kept("`nested` is a repository");
    std::fs::remove_dir_all(format!("{ours}/nested")).unwrap();

    project.write(&[(&format!("{ours}/notes"), "mine")]);
    gc(&project, &[]);
    assert!(project.worktrees().is_empty() && project.root.join(".worktrees/mine").exists());
    assert_eq!(project.git(&["show", &format!("{}-unfinished:notes", report.branch())]), "mine");
}
