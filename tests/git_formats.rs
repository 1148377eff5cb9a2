//! Repositories that keep their refs in a reftable, or name their objects by SHA-256.

use crate::git_tools::{script, sh};
use crate::prove::prove;
use crate::support::{Project, assert_says, eventually, json, python};

const REFTABLE: &str = "--ref-format=reftable";
const SHA256: &str = "--object-format=sha256";
const TOKEN_URL: &str = "https://me:made-up-4f9Qx27LmZ81@forge.invalid/a.git";

fn project(format: &[&str]) -> Project {
    let p = Project::outside_git();
    p.git(&[&["init", "--quiet", "--initial-branch=trunk"], format].concat());
    let (list, test) = ("1\n2\n3\n4\n5\n", python::test_of("base", 1));
    p.commit(&[("base.py", &python::module(1)), ("test_base.py", &test), ("list", list)]);
    p
}

fn ticket_that_runs(p: &mut Project, name: &str, command: &str) {
    p.ticket(name)["files"] = json!([format!("*{name}.py"), "list"]);
    p.script[format!("{name}.code")][0]["sh"] = json!(command);
}

/// The folder in which `branch` is checked out.
fn worktree_of(p: &Project, branch: &str) -> String {
    p.git(&["branch", "--list", "--format=%(worktreepath)", branch])
}

fn goes_from_plan_to_merge(format: &[&str]) {
    let mut p = project(format);
    p.git(&["tag", "v1"]);
    let look = "git branch --show-current; git describe --tags --abbrev=0";
    let noted = |command| format!("({look}; {command}) >> {} 2>&1", p.sight());
    let (by_hook, by_agent) = (noted("git diff --cached --name-only"), noted("git status -s list"));
    script(&p, ".git/hooks/pre-commit", &by_hook);
    ticket_that_runs(&mut p, "one", &format!("sed -i s/1/one/ list; {by_agent}"));
    ticket_that_runs(&mut p, "two", "sed -i s/5/two/ list");
    let gate = p.hold("two", "code");
    let mut run = p.start(&[]);
    eventually("one has landed", || run.try_wait().unwrap().is_some() || p.lane("KAN-2") == "done");
    run.kill().and_then(|()| run.wait()).unwrap();
    gate.open();
    let report = p.resume("KAN-1", &[], 0);
    assert_eq!(report.outcomes(), ["verified"; 2]);
    for seen in [" M list\n", "list\none.py\ntest_one.py\n"] {
        assert_says(p.seen(), &format!("{}-kan-2\nv1\n{seen}", report.branch()));
    }
    prove(&p, &[&format!("trunk..{}", report.branch())]).exits(0);

    p.commit(&[("list", "1\n2\nmine\n4\n5\n")]);
    p.deepwork(&["finish", "KAN-1", "merge"]).exits(0);
    assert_eq!(p.git(&["show", "HEAD:list"]), "one\n2\nmine\n4\ntwo");
    assert_eq!(p.git(&["status", "--short", "--branch"]), "## trunk");

    p.plan["ticket"] = json!([]);
    p.ticket("three");
    p.deepwork(&["finish", p.assert_all_land(&[]).key(), "discard"]).exits(0);
    assert_says(&p.json(&["gc", "--expire=0"])["expired"], "refs/deepwork/discarded/");
    assert_eq!(p.git(&["for-each-ref", "--format=%(refname:short)"]), "trunk\nv1");
    p.git(&["fsck", "--strict"]);
}

#[test]
#[ignore = "needs git 2.45"]
fn a_run_with_a_reftable_goes_from_plan_to_merge() {
    goes_from_plan_to_merge(&[REFTABLE]);
}

#[test]
fn a_run_with_sha256_goes_from_plan_to_merge() {
    goes_from_plan_to_merge(&[SHA256]);
}

#[test]
#[ignore = "needs git 2.45"]
fn a_run_with_both_goes_from_plan_to_merge() {
    goes_from_plan_to_merge(&[REFTABLE, SHA256]);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn commits_that_land_in_a_shallow_sha256_clone_are_signed() {
    let mut p = project(&[SHA256]);
    p.commit(&[("list", "")]);
    p.git(&["clone", "--quiet", "--no-local", "--depth=1", ".", "../clone"]);
    p.root = p.folder.join("clone");
    sh(
        &p,
        "ssh-keygen -qt ed25519 -N '' -f ~/key; git config user.signingKey ~/key
        git config gpg.format ssh; git config commit.gpgSign true; git multi-pack-index write",
    );
    p.ticket("one");
    p.ticket("two");
    let commits = p.git(&["log", "--format=raw", p.assert_all_land(&[]).branch()]);
    assert_eq!(commits.matches("\ngpgsig-sha256 ").count(), 2, "{commits}");
}

#[test]
#[ignore = "needs git 2.45"]
fn a_reftable_shows_that_a_person_has_taken_over() {
    let mut p = project(&[REFTABLE]);
    p.ticket("one");
    let report = p.assert_all_land(&[]);
    let (branch, worktree) = (report.branch(), worktree_of(&p, report.branch()));
    for (start, reason, end) in [
        ("git switch -qc mine", "no longer on", format!("git switch -q {branch}")),
        ("! git cherry-pick HEAD", "a cherry-pick is in", "git cherry-pick --abort".into()),
    ] {
        sh(&p, &format!("cd '{worktree}'; {start}"));
        assert_says(&p.json(&["gc"])["worktrees"][0]["reason"], reason);
        sh(&p, &format!("cd '{worktree}'; {end}"));
    }
    assert_eq!(p.json(&["gc"])["worktrees"][0]["action"], "remove");

    p.git(&["worktree", "add", "--quiet", "../linked", branch]);
    let discard = || p.deepwork(&["finish", report.key(), "discard"]);
    assert_says(discard().stderr, "is checked out in one of your work trees");
    p.git(&["worktree", "remove", "../linked"]);
    p.write(&[(".git/reftable/tables.list.lock", "")]);
    assert_says(discard().stderr, "the repository's refs are locked");
    std::fs::remove_file(p.root.join(".git/reftable/tables.list.lock")).unwrap();
    discard().exits(0);
}

fn log_a_token(p: &Project, folder: &str) {
    let pull = format!("pull {TOKEN_URL}");
    p.git(&["-C", folder, "update-ref", "-m", &pull, "refs/heads/pulled", "HEAD"]);
}

#[test]
#[ignore = "needs git 2.45 and bubblewrap"]
fn bubblewrap_shows_a_reftable_without_its_reflogs() {
    let mut p = project(&[REFTABLE]);
    p.git(&["clone", "--quiet", REFTABLE, ".", "nested"]);
    p.write(&[(".git/info/exclude", "nested\n")]);
    log_a_token(&p, ".");
    log_a_token(&p, "nested");
    let look = "git log --format=%s pulled; git reflog pulled";
    let noted = format!("({look}) > {} 2>&1", p.sight());
    ticket_that_runs(&mut p, "one", &noted);
    p.assert_all_land(&["--sandbox=bubblewrap"]);
    assert_eq!(p.seen(), "Add files\n");
    let both = format!("{look}; cd nested; {look}");
    let seen = p.deepwork(&["exec", "--sandbox=bubblewrap", "--", "sh", "-c", &both]);
    assert_eq!(seen.exits(0).stdout, "Add files\n".repeat(2));
}

#[test]
#[ignore = "needs git 2.45"]
fn landlock_shows_a_reftable_only_while_its_reflogs_have_no_token() {
    let mut p = project(&[REFTABLE]);
    // This config cannot be shown, so git is led to a stand-in.
    p.git(&["remote", "add", "origin", TOKEN_URL]);
    let look = "git branch --show-current; git log -1 --format=%s trunk";
    let noted = format!("({look}) > {} 2>&1", p.sight());
    ticket_that_runs(&mut p, "one", &noted);
    let report = p.assert_all_land(&["--sandbox=landlock"]);
    assert_eq!(p.seen(), format!("{}-kan-2\nAdd files\n", report.branch()));

    let exec = || p.deepwork(&["exec", "--sandbox=landlock", "--", "sh", "-c", look]);
    log_a_token(&p, ".");
    let refused = exec();
    assert_eq!(refused.stdout, "");
    let fix = "git reflog expire --expire=now --all && git pack-refs";
    assert_says(refused.stderr, fix);
    sh(&p, fix);
    assert_eq!(exec().exits(0).stdout, "trunk\nAdd files\n");
}
