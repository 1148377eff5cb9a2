//! What hooks see, hooks that a config names, and the hooks of a push.

use crate::git_tools::{fake_gh, script, sh};
use crate::support::{Project, assert_says, json};

/// A project whose `git` runs configured hooks, such as the tracked `check.sh`.
fn with_configured_hook(events: &[&str], body: &str) -> Project {
    let mut p = Project::new();
    let newer = std::env::var("DEEPWORK_NEW_GIT").expect("the folder of a git 2.54 or later");
    p.env.insert("PATH".into(), format!("{newer}:{}", p.env["PATH"].display()).into());
    script(&p, "check.sh", body);
    p.commit(&[]);
    p.git(&["config", "hook.a=b.command", "./check.sh"]);
    events.iter().for_each(|event| _ = p.git(&["config", "--add", "hook.a=b.event", event]));
    p
}

#[test]
#[ignore = "needs git 2.54"]
fn the_hosts_own_git_runs_no_configured_hook() {
    let events = ["post-index-change", "post-checkout", "post-merge", "reference-transaction"];
    let mut p = with_configured_hook(&events, "true");
    let escaped = p.home.join("escaped");
    p.ticket_that_runs("one", &format!("echo 'touch {}' >> check.sh", escaped.display()))["files"] =
        json!(["*"]);
    let report = p.assert_all_land(&[]);
    p.deepwork(&["finish", report.key(), "merge"]).exits(0);
    assert!(!escaped.exists());
    p.git(&["checkout", "--quiet", "-b", "other"]);
    assert!(escaped.exists(), "this git does not run such hooks");
}

#[test]
#[ignore = "needs git 2.54"]
fn a_configured_commit_hook_runs_as_the_base_has_it() {
    let mut p = with_configured_hook(&["pre-commit"], "echo not today; exit 1");
    p.ticket_that_runs("one", "echo '#!/bin/true' > check.sh")["files"] = json!(["*"]);
    let report = p.assert_stopped_by("one", "hook", &[]);
    assert_says(&report.ticket("one")["reasons"], "not today");
    for command in ["sh -e -c 'sh check.sh'", "\"$(git rev-parse --show-toplevel)\"/check.sh"] {
        p.git(&["config", "hook.a=b.command", command]);
        assert_says(&p.assert_stopped_by("one", "hook", &[]).ticket("one")["reasons"], "not today");
    }
    p.commit(&[("tools/check", "echo not today; exit 1")]);
    p.git(&["config", "hook.a=b.command", "cd tools && sh check"]);
    p.script["one.code"][0]["sh"] = json!("echo > tools/check");
    p.plan["ticket"][0]["files"] = json!(["**"]);
    assert_says(&p.assert_stopped_by("one", "hook", &[]).ticket("one")["reasons"], "not today");
    p.git(&["config", "hook.a=b.enabled", "false"]);
    p.assert_all_land(&[]);
}

#[test]
fn the_pre_push_hook_runs_confined_on_the_branch_after_set_up() {
    let mut p = Project::new();
    let (escaped, veto) = (p.home.join("escaped"), p.kit.join("veto"));
    script(
        &p,
        "hooks/pre-push",
        &format!(
            "touch {}; (echo $1 $2; cat - made one.py; git log --format=%s trunk..) > {}\n! cat {}",
            escaped.display(),
            p.sight(),
            veto.display(),
        ),
    );
    p.commit(&[(".gitignore", "made\n")]);
    p.git(&["config", "core.hooksPath", "hooks"]);
    p.git(&["init", "--quiet", "--bare", "../remote"]);
    p.git(&["remote", "add", "origin", "../remote"]);
    fake_gh(&mut p, "echo https://example.com/pull/1");
    p.plan["setup"] = json!(["sh", "-c", "echo set up > made"]);
    p.ticket_that_runs("one", "echo '#!/bin/true' > hooks/pre-push")["files"] =
        json!(["*.py", "hooks/"]);
    let report = p.assert_all_land(&[]);
    let pushed = || p.git(&["-C", "../remote", "for-each-ref", "--format=%(objectname)"]);

    std::fs::write(&veto, "not today").unwrap();
    p.deepwork(&["finish", report.key(), "pr"]).refused(&["pre-push hook failed", "not today"]);
    assert_eq!(pushed(), "");
    std::fs::remove_file(veto).unwrap();
    p.deepwork(&["finish", report.key(), "pr"]).exits(0);
    let (tip, name) = (pushed(), format!("refs/heads/{}", report.branch()));
    assert_says(
        p.seen(),
        &format!("origin ../remote\n{name} {tip} {name} {}\nset up\ndef answer", "0".repeat(40)),
    );
    assert_says(p.seen(), "feat: add one");
    assert!(!escaped.exists());
}

#[test]
fn a_hook_sees_the_users_refs_settings_and_other_hooks() {
    let mut p = Project::new();
    p.commit(&[("shared.config", "[team]\nrule = included\n")]);
    sh(
        &p,
        "git tag -a v1 -m v1; git config include.path ../shared.config
         git config --global core.hooksPath '~/hooks'; git config --global alias.name describe
         git config --global --add scan.for first; git config --global --add scan.for second
         git config --global forge.token made-up-4711
         git config --global forge.webhook https://forge.invalid/a1B2c3D4e5f6G7h8I9j0K1
         touch ~/list; git config --global core.excludesFile ~/list; git config --global diff.orderFile ~/list
         git update-ref refs/remotes/origin/trunk trunk
         git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk",
    );
    let look = "git name trunk; git symbolic-ref refs/remotes/origin/HEAD; git config team.rule
        git config --get-all scan.for; git config --get-regexp forge; ls $(git rev-parse --git-path hooks)
        git diff --cached --name-only --diff-filter=A one.py";
    script(&p, "look", &format!("({look}) >> {} 2>&1", p.sight()));
    sh(&p, "mkdir -p .git/hooks/more; ln -s ../../../look .git/hooks/more/look");
    p.ticket("one");
    let once = "v1\nrefs/remotes/origin/trunk\nincluded\nfirst\nsecond\npre-commit\none.py\n";
    for (runs, folder, sandbox) in
        [(1, "$(git rev-parse --git-dir)", "auto"), (2, ".git", "landlock")]
    {
        let chain = format!("for it in {folder}/hooks/more/*; do test ! -x $it || $it; done");
        script(&p, "../home/hooks/pre-commit", &chain);
        p.assert_all_land(&["--sandbox", sandbox]);
        assert_eq!(p.seen(), once.repeat(runs));
    }
}

#[test]
fn a_message_hook_neither_sees_nor_parts_the_trailers() {
    let mut p = Project::new();
    let hook = r#"! grep -E '.{41}' "$1" && printf '\nChange-Id: I1\n' >> "$1""#;
    script(&p, ".git/hooks/commit-msg", hook);
    p.ticket("one");
    let report = p.assert_all_land(&[]);
    let trailers = p.git(&["log", "-1", "--format=%(trailers:only)", report.branch()]);
    assert!(trailers.starts_with("Change-Id: I1\nDeepwork-Ticket: KAN-2\n"), "{trailers}");
    crate::prove::prove(&p, &[&format!("trunk..{}", report.branch())]).exits(0);
}
