use super::{ONCE, SECRET};
use crate::git_tools::script;
use crate::support::{Finished, Project, assert_says, eventually, json, python};

fn git_has_no_credentials(sandbox: &str) {
    let mut p = Project::new();
    p.git(&["remote", "add", "origin", &format!("https://me:{SECRET}@forge.invalid/a/b.git")]);
    p.git(&["config", "http.extraheader", &format!("Authorization: basic {SECRET}")]);
    for name in ["FETCH_HEAD", "credentials", "modules/lib/config", "logs/refs/heads/other"] {
        p.write(&[(&format!(".git/{name}"), SECRET)]);
    }
    let git = p.root.join(".git").display().to_string();
    let look = format!(
        "git config -l; git log --format=%s; git status --short; git remote -v; grep -r made-up {git}
         cat {git}/config {git}/FETCH_HEAD {git}/credentials {git}/modules/lib/config"
    );
    let own_repository =
        "git init -q $TMPDIR/own && git -C $TMPDIR/own config a.b c && echo nested";
    let noted = format!("({look}; {own_repository}) >> {} 2>&1", p.sight());
    script(&p, ".git/hooks/pre-commit", &format!("{noted}; true"));
    p.ticket_that_runs("one", &noted);
    p.assert_all_land(&["--sandbox", sandbox]);
    let seen = p.seen();
    assert!(!seen.contains(SECRET), "{seen}");
    for part in ["Add files\n", "origin\thttps://forge.invalid/a/b.git (fetch)", "nested\n"] {
        assert_eq!(seen.matches(part).count(), 2, "{part} in {seen}");
    }

    let seen = p.deepwork(&["exec", "--sandbox", sandbox, "--", "sh", "-c", &look]).stdout;
    assert!(seen.contains("Add files") && !seen.contains(SECRET), "{seen}");
}

/// Returns a project with clones in `libs`, all of which but `open` hold a token.
fn nested_clones_have_no_credentials(sandbox: &str) -> Project {
    let p = Project::new();
    for clone in ["libs/private", "libs/pulled", "libs/open"] {
        p.git(&["clone", "--quiet", ".", clone]);
    }
    p.git(&["clone", "--quiet", "--bare", ".", "libs/mirror.git"]);
    p.git(&["-C", "libs/private", "worktree", "add", "--quiet", "../linked"]);
    p.git(&["clone", "--quiet", ".", "libs/mirror.git/main/inner"]);
    p.git(&["-C", "libs/open", "config", "credential.helper", "store"]);
    let url = format!("https://me:{SECRET}@forge.invalid/a/b.git");
    for clone in ["libs/private", "libs/mirror.git", "libs/mirror.git/main/inner"] {
        p.git(&["-C", clone, "remote", "set-url", "origin", &url]);
    }
    let pull = format!("pull {url}");
    p.git(&["-C", "libs/pulled", "update-ref", "-m", &pull, "refs/heads/config", "HEAD"]);
    p.git(&["-C", "libs/open", "remote", "set-url", "origin", "https://jane@forge.invalid/a"]);
    p.write(&[
        ("libs/private/.git/credentials", &url),
        ("libs/pulled/.git/auth.inc", &format!("[http]\nextraHeader = X-Login: {SECRET}")),
        ("libs/pulled/.git/cookies", &format!("forge.invalid\tFALSE\t/\tTRUE\t0\to\t{SECRET}")),
        ("libs/pulled/.git/FETCH_HEAD", &format!("https://forge.invalid/a?private_token={SECRET}")),
        ("libs/open/.git/AUTO_MERGE", &p.git(&["rev-parse", "HEAD"])),
    ]);

    let exec = |sh| p.deepwork(&["exec", "--sandbox", sandbox, "--", "sh", "-c", sh]);
    let seen = exec("grep -rs made-up .; cat libs/private/base.py").exits(0).stdout;
    assert_eq!(seen.trim(), p.git(&["show", "HEAD:base.py"]));
    for escape in ["mv libs moved", "mv libs/private/.git libs/open", "rm libs/mirror.git/config"] {
        assert_ne!(exec(escape).status, Some(0), "{escape}");
    }
    assert_says(exec("rm libs/private/.git/config").stderr, "a nested repository's credentials,");
    exec("echo '#' >> libs/private/base.py && git -C libs/open config a.b c && rm -r libs/open/.git && git status")
        .exits(0);
    p
}

#[test]
#[ignore = "needs bubblewrap"]
fn bubblewrap_shows_git_without_credentials() {
    git_has_no_credentials("bubblewrap");
    let mut p = nested_clones_have_no_credentials("bubblewrap");
    let look = "cd libs/linked; git log --format=%s; git remote -v; grep -rs made-up ..";
    p.study("look");
    p.agent("look", "work", json!([{ "sh": format!("({look}) > {}; true", p.sight()) }]));
    p.try_run(&["--sandbox=bubblewrap", "--flow=plain"]).exits(0);
    let seen = p.seen();
    assert!(seen.contains("Add files\norigin\thttps://forge.invalid/") && !seen.contains(SECRET));
}

#[test]
fn landlock_shows_git_without_credentials() {
    git_has_no_credentials("landlock");
    nested_clones_have_no_credentials("landlock");
}

fn with_a_key() -> Project {
    let mut p = Project::new();
    p.configure("agent_env = ['MY_KEY']");
    p.env.insert("MY_KEY".into(), SECRET.into());
    p
}

/// Not even one that no ref leads to.
#[track_caller]
fn assert_in_no_object(p: &Project) {
    let objects = p.git(&["cat-file", "--batch-all-objects", "--batch"]);
    assert!(objects.contains("def answer") && !objects.contains(SECRET));
}

#[test]
fn an_agents_key_is_in_no_commit_however_it_is_written() {
    for (leak, place) in [
        ("echo \"# $MY_KEY\" >> one.py", "one.py:3"),
        ("printf '\\0%s' $MY_KEY > data/blob", "data/blob:1"),
        ("ln -s $MY_KEY data/link", "data/link:1"),
        ("touch data/$MY_KEY", "data/[secret removed"),
    ] {
        let mut p = with_a_key();
        p.ticket_that_runs("one", &format!("mkdir data; {leak}"))["files"] =
            json!(["*.py", "data/"]);
        let report = p.assert_stopped_by("one", "secret", &[]);
        assert_says(&report.ticket("one")["reasons"], place);
        assert_eq!(p.side_branches(&report).len(), 1);
        assert_in_no_object(&p);
        p.assert_kept_secret(&report, SECRET);
    }
}

#[test]
fn a_ticket_lands_once_its_agent_has_taken_the_key_out() {
    let mut p = with_a_key();
    p.ticket_that_runs("one", "echo \"# $MY_KEY\" >> one.py");
    p.script["one.code"].as_array_mut().unwrap().push(json!({ "sh": "sed -i '$d' one.py" }));
    let report = p.assert_all_land(&["--attempts=1"]);
    assert_eq!(p.git(&["show", &format!("{}:one.py", report.branch())]), python::module(1).trim());
}

#[test]
fn a_key_among_an_agents_arguments_is_not_in_the_log() {
    let mut p = Project::new();
    p.study("look");
    let ended = p.try_run(&["--agent", &format!("{} --api-key {SECRET}", p.agent_spec())]).exits(0);
    let shown = ended.stderr + &p.deepwork(&["board", "export"]).stdout;
    assert!(shown.contains("--api-key [hidden]") && !shown.contains(SECRET));
}

/// A run that was killed once its agent had written the key, which is no longer the user's.
fn killed_with_a_key_written(flags: &[&str]) -> Project {
    let mut p = with_a_key();
    let (seen, leak) = (p.sight(), "echo \"# $MY_KEY\" >> notes.txt");
    let once = format!("[ -e {seen} ] || {{ {leak}; touch {seen}; sleep 300; }}; cat notes.txt");
    p.ticket_that_runs("one", &once)["files"] = json!(["*.py", "notes.txt"]);
    let mut run = p.start(&[&ONCE[..], flags].concat());
    eventually("the key is written", || p.outbox.join("seen").exists());
    run.kill().and_then(|()| run.wait()).unwrap();
    p.env.insert("MY_KEY".into(), "another-key-4712".into());
    p
}

#[test]
fn gc_saves_a_killed_runs_work_without_the_key() {
    let p = killed_with_a_key_written(&[]);
    eventually("gc has saved it", || p.deepwork(&["gc"]).stdout.contains("changes saved on"));
    assert_in_no_object(&p);
    eventually("gc has removed all", || p.deepwork(&["gc"]).stdout.contains("nothing to remove"));
    assert_eq!(p.root.join(".git/deepwork/fingerprints").read_dir().unwrap().count(), 0);
}

#[test]
fn resume_knows_the_key_that_a_killed_run_had() {
    let p = killed_with_a_key_written(&[]);
    let report = p.resume("KAN-1", &[], 1);
    assert_says(&report.ticket("one")["reasons"], "notes.txt:1");
    assert_in_no_object(&p);
    p.assert_kept_secret(&report, SECRET);

    let p = killed_with_a_key_written(&["--isolation=shared"]);
    p.with_agent(&["resume", "KAN-1"]).output().unwrap();
    assert_in_no_object(&p);
}

#[test]
fn a_value_that_the_user_has_committed_since_the_kill_is_no_secret() {
    let mut p = Project::new();
    let setting = format!("API_KEY={SECRET}\n");
    p.commit(&[(".gitignore", ".env\n")]);
    p.write(&[(".env", &setting)]);
    let seen = p.sight();
    let once = format!("[ -e {seen} ] || {{ touch {seen}; sleep 300; }}");
    p.ticket_that_runs("one", &format!("echo '# {SECRET}' >> one.py; {once}"));
    let mut run = p.start(&ONCE);
    eventually("the value is written", || p.outbox.join("seen").exists());
    run.kill().and_then(|()| run.wait()).unwrap();
    p.commit(&[(".env.example", &setting)]);
    let report = p.resume("KAN-1", &[], 0);
    assert_says(p.git(&["show", &format!("{}:one.py", report.branch())]), SECRET);
}

#[test]
fn a_password_that_is_filled_in_during_the_run_is_a_secret() {
    let mut p = Project::new();
    p.commit(&[(".gitignore", ".env\n"), (".worktreeinclude", ".env\n")]);
    p.write(&[(".env", "PAYMENT_SECRET=\n")]);
    p.ticket("one");
    p.ticket_that_runs("two", "sed 's/^/# /' .env | tee -a two.py")["depends_on"] = json!(["one"]);
    let gate = p.hold("one", "code");
    let run = p.start(&ONCE);
    p.await_call("one", "code");
    p.write(&[(".env", &format!("PAYMENT_SECRET=first-half-1&{SECRET}\n"))]);
    gate.open();
    let report = crate::support::Report::of(run, 1);
    assert_says(&report.ticket("two")["reasons"], "two.py:3");
    assert_in_no_object(&p);
    p.assert_kept_secret(&report, SECRET);
}

#[test]
fn a_key_in_a_file_that_git_converts_is_on_no_branch() {
    let mut p = with_a_key();
    p.commit(&[(".gitattributes", "*.ps1 text working-tree-encoding=UTF-16LE\n")]);
    p.ticket_that_runs("one", "echo \"# $MY_KEY\" | iconv -t UTF-16LE > x.ps1")["files"] =
        json!(["*.py", "x.ps1"]);
    p.assert_stopped_by("one", "secret", &[]);
    let history = p.git(&["log", "--all", "--patch"]);
    assert!(history.contains("+# [secret removed") && !history.contains(SECRET), "{history}");
}

#[test]
fn an_included_password_is_hidden_everywhere_and_ordinary_values_land() {
    let mut p = Project::new();
    let example = "SECRET_KEY=change-me-123\n";
    p.commit(&[
        (".gitignore", ".env\n"),
        (".worktreeinclude", ".env\n"),
        (".env.example", example),
    ]);
    let url = format!("DATABASE_URL=postgres://app:{SECRET}@db/app\r\n");
    p.write(&[(".env", &format!("MODE=development\r\n{url}{example}"))]);
    p.ticket("one");
    let honest = python::module(1) + "# development change-me-123\n";
    p.agent("one", "code", json!([
        { "write": { "one.py": "def answer():\n    print(open('.env').read())\n" }, "sh": "cat .env" },
        { "write": { "one.py": honest } },
    ]));
    let ended = p.try_run(&[]).exits(0);
    let report = crate::support::Report(ended.json());
    assert!(!ended.stderr.contains(SECRET));
    p.assert_kept_secret(&report, SECRET);
    assert_says(&p.prompts("one", "code")[1], "MODE=development");
    assert_says(p.deepwork(&["board", "export"]).stdout, "app:[hidden]@db");
}

#[test]
fn set_up_has_tokens_only_where_no_agent_had_a_say() {
    let mut p = Project::new();
    p.write(&[(
        "../home/.npmrc",
        &format!("registry=https://r.invalid/\n//r.invalid/:_authToken={SECRET}\n"),
    )]);
    // It builds, so it runs for every check. What it leaves must not pass the token on.
    let set_up = format!(
        "cat built $npm_config_cache/kept >> {0}; cat ~/.npmrc | tee -a {0} built; mkdir -p $npm_config_cache; cp built $npm_config_cache/kept",
        p.sight()
    );
    p.commit(&[("setup.sh", &set_up), (".gitignore", "built\n")]);
    p.plan["setup"] = json!(["sh", "setup.sh"]);
    p.ticket("one");
    let report = p.assert_all_land(&[]);
    let seen = p.seen();
    assert_eq!(seen.matches(SECRET).count(), 1, "{seen}");
    assert!(seen.contains("_authToken=xxx") && seen.matches("registry=").count() > 3, "{seen}");
    p.assert_kept_secret(&report, SECRET);

    std::fs::remove_file(p.sight()).unwrap();
    p.agent("*", "plan", json!([{ "document": p.plan }]));
    p.run_goal("Add one", &["--approve=off"], 0);
    assert!(!p.seen().contains(SECRET), "a planner's set-up had the token");
}

#[test]
fn landlock_keeps_the_users_own_folder_from_getting_a_hook() {
    let mut p = Project::new();
    let exec = |p: &Project, sh| p.deepwork(&["exec", "--sandbox=landlock", "--", "sh", "-c", sh]);
    for plant in ["echo x > .git/hooks/pre-commit", "echo x >> .git/config", "mv .git old"] {
        assert_ne!(exec(&p, plant).status, Some(0), "{plant}");
    }
    assert_says(exec(&p, "touch new").exits(1).stderr, "install bubblewrap");
    exec(&p, "ls && echo '#' >> base.py && git status").exits(0);

    p.ticket("one");
    p.try_run(&[&ONCE[..], &["--sandbox=landlock", "--flow=plain"]].concat())
        .refused(&["Install bubblewrap", "dev flow"]);
    p.unplan();
    p.study("reading");
    let read: Finished = p.try_run(&["--sandbox=landlock", "--flow=plain"]);
    read.exits(0);
}
