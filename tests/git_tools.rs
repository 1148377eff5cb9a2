//! Hooks, filters and signers, with the real programs.

use std::os::unix::fs::PermissionsExt;

use crate::git_checkouts::{assert_refused, changed, ticket_that_reads};
use crate::support::{Finished, Project, Report, eventually, json, python};

/// Writes a shell script at a path that is absolute or under the root.
pub fn script(project: &Project, path: &str, body: &str) {
    project.write(&[(path, &format!("#!/bin/sh\n{body}\n"))]);
    std::fs::set_permissions(project.root.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Puts a script on `PATH` as GitHub's `gh`.
pub fn fake_gh(project: &mut Project, body: &str) {
    script(project, "../bin/gh", body);
    let path = format!("{}/bin:{}", project.folder.display(), project.env["PATH"].display());
    project.env.insert("PATH".into(), path.into());
}

/// Whether any branch has the module that the ticket `one` wrote.
#[track_caller]
pub fn assert_work_is_kept(project: &Project) {
    assert_ne!(project.git(&["log", "--branches", "--format=%h", "--", "one.py"]), "");
}

#[track_caller]
pub fn sh(project: &Project, command: &str) {
    Finished::from(project.command("sh").args(["-ec", command]).output().unwrap()).exits(0);
}

/// The agent leaves a trailing space, which a hook must have removed from what landed.
fn assert_lands_formatted(project: &mut Project) -> Report {
    project.ticket("one");
    let untidy = python::module(1).replace("1\n", "1 \n");
    project.agent("one", "code", json!([{ "write": { "one.py": untidy } }]));
    let report = project.assert_all_land(&["--attempts=1"]);
    let landed = project.git(&["show", &format!("{}:one.py", report.branch()), "--"]);
    let size = project.git(&["cat-file", "-s", &format!("{}:one.py", report.branch())]);
    assert_eq!(size, python::module(1).len().to_string(), "{landed:?}");
    assert_eq!(project.git(&["stash", "list"]), "");
    report
}

const TRIM: &str =
    r#"for file; do sed 's/ *$//' "$file" > "$TMPDIR/f"; cat "$TMPDIR/f" > "$file"; done"#;

#[test]
fn a_hook_that_reformats_and_fails_gets_a_second_try() {
    let mut project = Project::new();
    let hook = format!("set -- $(git diff --cached --name-only); {TRIM}; git diff --quiet");
    script(&project, ".git/hooks/pre-commit", &hook);
    assert_lands_formatted(&mut project);
}

#[test]
fn what_a_hook_leaves_behind_does_not_keep_a_proved_ticket_from_landing() {
    let mut project = Project::new();
    // A sparse file, which takes no room and is too large for a commit.
    script(&project, ".git/hooks/pre-commit", "truncate -s 3G cache.img");
    project.ticket("one");
    project.assert_all_land(&[]);
}

#[test]
fn a_hook_that_always_fails_is_quoted_and_the_work_kept() {
    let mut project = Project::new();
    let outside = project.home.join("outside");
    let hook = format!("touch {}; echo 'subjects need a scope'; exit 1", outside.display());
    script(&project, ".git/hooks/commit-msg", &hook);
    project.ticket("one");
    let report = project.assert_stopped_by("one", "hook", &[]);
    assert!(report.ticket("one")["reasons"].to_string().contains("subjects need a scope"));
    assert_work_is_kept(&project);
    assert!(!outside.exists());
}

#[test]
#[ignore = "needs pre-commit"]
fn pre_commit_runs_the_hooks_that_it_has_fetched() {
    let (hooks, mut project) = (Project::empty(), Project::new());
    script(&hooks, "trim", TRIM);
    let manifest = "- {id: trim, name: trim, entry: trim, language: script}";
    hooks.commit(&[(".pre-commit-hooks.yaml", manifest)]);
    let (url, revision) = (hooks.root.display(), hooks.git(&["rev-parse", "HEAD"]));
    let config = format!("repos: [{{repo: '{url}', rev: '{revision}', hooks: [{{id: trim}}]}}]");
    project.commit(&[(".pre-commit-config.yaml", &config)]);
    project.env.insert("PRE_COMMIT_HOME".into(), project.home.join("pre-commit").into());
    sh(&project, "pre-commit install --install-hooks");
    assert_lands_formatted(&mut project);
}

fn with_husky(hook: &str) -> Project {
    let project = Project::new();
    script(&project, "trim", TRIM);
    project.commit(&[(".husky/pre-commit", hook), (".lintstagedrc", r#"{"*.py": "./trim"}"#)]);
    sh(&project, "husky");
    project
}

#[test]
#[ignore = "needs husky and lint-staged"]
fn husky_runs_lint_staged() {
    let mut project = with_husky("lint-staged\n");
    let report = assert_lands_formatted(&mut project);
    assert_eq!(changed(&project, &report), ["one.py", "test_one.py"]);
}

#[test]
#[ignore = "needs husky"]
fn an_agent_cannot_switch_husky_off() {
    let mut project = with_husky("echo refused; exit 1\n");
    project.ticket("one");
    // Its stubs are ignored files, so no other gate sees them change.
    project.script["one.code"][0]["sh"] = json!("echo true | tee .husky/_/*");
    project.assert_stopped_by("one", "hook", &[]);
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_are_content_in_worktrees_and_pointers_in_commits() {
    let mut project = Project::new();
    sh(&project, "git lfs install; git lfs track '*.bin'");
    project.commit(&[("old.bin", "old"), ("grown.bin", "small")]);
    let large = "large\n".repeat(2000);
    ticket_that_reads(&mut project, "one", "old.bin", "old");
    ticket_that_reads(&mut project, "two", "grown.bin", &large);
    project.plan["ticket"][1]["files"] = json!(["two.py", "test_two.py", "*.bin"]);
    project.script["two.code"][0]["write"]["grown.bin"] = json!(large);
    project.script["two.code"][0]["write"]["new.bin"] = json!("new");
    let look = format!("touch old.bin; git status --short '*.bin' > {} 2>&1", project.sight());
    project.script["two.code"][0]["sh"] = json!(look);
    let report = project.assert_all_land(&[]);
    assert_eq!(project.seen(), " M grown.bin\n?? new.bin\n");
    for (file, size) in [("grown.bin", large.len()), ("new.bin", 3)] {
        let pointer = project.git(&["show", &format!("{}:{file}", report.branch())]);
        assert!(pointer.ends_with(&format!("\nsize {size}")), "{pointer}");
    }
    project.git(&["lfs", "fsck", report.branch()]);
}

#[test]
fn lfs_that_is_not_set_up_is_refused() {
    let mut project = Project::new();
    project.commit(&[("assets/.gitattributes", "*.bin filter=lfs -text\r\n")]);
    assert_refused(&mut project, &["git lfs install"]);
}

#[test]
fn a_filter_whose_program_is_missing_is_refused() {
    let mut project = Project::new();
    project.commit(&[(".gitattributes", "*.py filter=vault\n")]);
    project.git(&["config", "filter.vault.process", "no-such-vault serve"]);
    project.git(&["config", "filter.vault.required", "true"]);
    assert_refused(&mut project, &["`vault` filter", "no-such-vault"]);
}

#[test]
fn a_filter_that_fails_leaves_no_half_made_worktree() {
    let mut project = Project::new();
    project.commit(&[(".gitattributes", "test_base.py filter=vault\n")]);
    for (key, value) in [("clean", "cat"), ("smudge", "false"), ("required", "true")] {
        project.git(&["config", &format!("filter.vault.{key}"), value]);
    }
    project.ticket("one");
    let run = project.try_run(&[]);
    assert!(run.status != Some(0) && run.stdout.contains("smudge filter vault"), "{run:?}");
    assert!(project.calls("*", "*").is_empty());
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

fn with_signer(program: &str) -> Project {
    let mut project = Project::new();
    let key = project.home.join("key").display().to_string();
    for (name, value) in [
        ("commit.gpgSign", "true"),
        ("gpg.format", "ssh"),
        ("gpg.ssh.program", program),
        ("gpg.ssh.allowedSignersFile", &format!("{key}.allowed")),
        ("user.signingKey", &key),
    ] {
        project.git(&["config", "--global", name, value]);
    }
    project.ticket("one");
    project
}

#[test]
#[ignore = "needs ssh-keygen"]
fn landed_commits_and_the_merge_are_signed() {
    let mut project = with_signer("ssh-keygen");
    sh(
        &project,
        "cd; ssh-keygen -qt ed25519 -N '' -f key; echo \"* $(cat key.pub)\" > key.allowed",
    );
    project.ticket("two");
    let report = project.assert_all_land(&[]);
    project.json(&["finish", report.key(), "merge"]);
    assert_eq!(project.git(&["log", "--format=%G?", "trunk~1..trunk"]), "G\nG\nG");
}

/// Returns the project once a run has failed to sign with this script.
fn fails_to_sign(body: &str, cause: &str) -> Project {
    let project = with_signer("../signer");
    script(&project, "../signer", body);
    let run = project.try_run(&[]).exits(1);
    assert!(run.stdout.contains("cannot sign") && run.stdout.contains(cause), "{run:?}");
    assert!(project.landed(&Report(run.json())).is_empty());
    assert_work_is_kept(&project);
    project
}

#[test]
fn a_signer_that_fails_is_quoted() {
    fails_to_sign("echo 'the key is locked' >&2; exit 1", "the key is locked");
}

#[test]
fn a_signer_that_hangs_is_ended() {
    let project = fails_to_sign("echo $$ >> ../signers; exec sleep 600", "within 30 s");
    let signers = std::fs::read_to_string(project.folder.join("signers")).unwrap();
    assert_eq!(signers.lines().count(), 1);
    eventually("the signer has ended", || {
        let state = project.command("ps").args(["-o", "stat=", "-p", signers.trim()]).output();
        matches!(state.unwrap().stdout.first(), None | Some(b'Z'))
    });
}

#[test]
fn a_pull_request_pushes_only_the_run_branch() {
    let mut project = Project::new();
    project.ticket("one");
    let report = project.assert_all_land(&[]);
    project.deepwork(&["finish", report.key(), "pr"]).refused(&["git remote add"]);

    project.git(&["init", "--quiet", "--bare", "../remote"]);
    project.git(&["remote", "add", "upstream", "../remote"]);
    fake_gh(&mut project, "echo \"$@\" > ../asked; echo https://example.com/pull/1");
    let config = project.git(&["config", "--local", "--list"]);
    let opened = project.deepwork(&["finish", report.key(), "pr"]).exits(0);
    assert!((opened.stdout + &opened.stderr).contains("https://example.com/pull/1"));
    let pushed = project.git(&["-C", "../remote", "for-each-ref", "--format=%(refname:short)"]);
    assert_eq!(pushed, report.branch());
    let asked = std::fs::read_to_string(project.folder.join("asked")).unwrap();
    assert!(asked.contains(&format!("--base=trunk --head={}", report.branch())), "{asked}");
    assert_eq!(project.git(&["config", "--local", "--list"]), config);
}
