//! A run that was killed, or has lost a part, resumes with nothing lost and nothing done twice.

use crate::support::{Finished, Project, Report, eventually, json, python};

/// A project whose run was killed after `landed` had landed, while `held` was in its `code` phase.
fn killed(flags: &[&str]) -> Project {
    let mut project = Project::new();
    project.ticket("landed");
    project.ticket("held");
    let gate = project.hold("held", "code");
    let mut run = project.start(flags);
    project.await_call("held", "code");
    eventually("the first lands", || project.lane("KAN-2") == "done");
    run.kill().unwrap();
    run.wait().unwrap();
    gate.open();
    project
}

fn run_branch(project: &Project) -> String {
    project.json(&["status", "KAN-1"])["branch"].as_str().unwrap().into()
}

#[test]
fn a_killed_run_goes_on_where_it_was() {
    for isolation in ["--isolation=ticket", "--isolation=shared"] {
        let project = killed(&[isolation]);
        let paid = project.calls("landed", "*").len();
        let report = project.resume("kan-1", &[], 0);

        assert_eq!(project.landed(&report), ["feat: add landed (KAN-2)", "feat: add held (KAN-3)"]);
        assert_eq!(
            (project.calls("landed", "*").len(), project.calls("held", "tests").len()),
            (paid, 1)
        );
        assert!(project.comments("KAN-3").concat().contains("re-queued"));
        assert_eq!((&report["rounds"], project.side_branches(&report)), (&json!(2), vec![]));
        project.git(&["fsck", "--strict"]);
    }
}

#[test]
fn a_landed_ticket_that_the_board_shows_as_open_is_recognised() {
    let mut project = Project::new();
    project.ticket("one");
    let first = project.assert_all_land(&["--critic=off"]);
    let paid = project.calls("*", "*").len();
    for lane in ["in_progress", "todo"] {
        project.deepwork(&["ticket", "move", "KAN-2", lane]).exits(0);
        let report = project.resume("KAN-1", &[], 0);
        assert_eq!(report["tickets"], first["tickets"]);
        assert_eq!((project.landed(&report).len(), project.calls("*", "*").len()), (1, paid));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn resume_takes_the_run_from_an_owner_that_lives() {
    let mut project = Project::new();
    project.ticket("one");
    let honest = project.script["one.code"][0].clone();
    let lock = project.outbox.join("old-agent");
    let hang = format!("flock '{}' sleep 600", lock.display());
    project.agent("one", "code", json!([{ "sh": hang }, honest]));
    let old_agent_lives = || std::fs::File::open(&lock).is_ok_and(|file| file.try_lock().is_err());
    let old = project.start(&[]);
    eventually("the agent hangs", old_agent_lives);
    let report = project.resume("KAN-1", &[], 0);
    assert!(!old.wait_with_output().unwrap().status.success());
    assert!(!old_agent_lives());
    assert_eq!((project.landed(&report).len(), project.lane("KAN-2")), (1, "done".into()));
}

#[test]
fn two_resumes_at_once_land_each_ticket_once() {
    let project = killed(&[]);
    let resumes = [(); 2].map(|()| project.with_agent(&["resume", "KAN-1"]));
    let ends = std::thread::scope(|threads| {
        let running = resumes.map(|mut resume| threads.spawn(move || resume.output().unwrap()));
        running.map(|thread| thread.join().unwrap())
    });
    let owner = ends.iter().find(|end| end.status.success());
    let report = Report(Finished::from(owner.unwrap_or(&ends[0]).clone()).exits(0).json());
    assert_eq!(project.landed(&report), ["feat: add landed (KAN-2)", "feat: add held (KAN-3)"]);
    assert_eq!([project.lane("KAN-2"), project.lane("KAN-3")], ["done"; 2]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_few_kills_at_random_moments_lose_nothing() {
    let project = Project::outside_git();
    let mut trials = project.command(python::program());
    trials.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/kill_trials.py"));
    let output = trials.arg(&project.binary).arg("--kills=4").output().unwrap();
    assert!(Finished::from(output).exits(0).stdout.starts_with("4 of 4 resumes held"));
}

#[test]
fn missing_worktrees_are_made_again() {
    let project = killed(&[]);
    std::fs::remove_dir_all(project.home.join("deepwork-worktrees")).unwrap();
    let report = project.resume("KAN-1", &[], 0);
    let file = project.worktree_of(report.branch()).join("held.py");
    assert!(file.exists());

    std::fs::remove_dir_all(project.home.join("deepwork-worktrees")).unwrap();
    project.resume("KAN-1", &[], 0);
    assert!(file.exists(), "also for a run that has finished");
}

#[test]
fn a_missing_branch_blocks_the_run_until_it_is_back() {
    let project = killed(&[]);
    let branch = run_branch(&project);
    let tip = project.git(&["rev-parse", &branch]);
    let worktree = project.worktree_of(&branch);
    project.git(&["worktree", "remove", "--force", "--force", worktree.to_str().unwrap()]);
    project.git(&["branch", "--delete", "--force", &branch]);
    let report = project.resume("KAN-1", &[], 1);
    assert_eq!(report["stop"], "blocked");
    assert!(report.outcomes() == ["unfinished"; 2] && !report.text().contains("landed as"));
    assert!(report["problems"][0].as_str().unwrap().contains(&branch));

    project.git(&["branch", &branch, &tip]);
    assert_eq!(project.resume("KAN-1", &[], 0).outcomes(), ["verified"; 2]);
}

#[test]
fn a_persons_edits_in_the_runs_worktree_are_kept() {
    let project = killed(&[]);
    let branch = run_branch(&project);
    std::fs::write(project.worktree_of(&branch).join("notes.txt"), "mine\n").unwrap();
    let report = project.resume("KAN-1", &[], 0);
    let kept = format!("{branch}-uncommitted-1");
    assert_eq!(project.git(&["show", &format!("{kept}:notes.txt")]), "mine");
    assert!(report.text().contains(&kept));
}
