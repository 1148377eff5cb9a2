//! The kinds of repository that people have: each works, or is refused before any spend.

use crate::support::{Project, Report, json, python};

/// A ticket whose test passes only where the file at `path` holds `text`.
pub fn ticket_that_reads(project: &mut Project, name: &str, path: &str, text: &str) {
    project.ticket(name);
    let module = format!("def answer():\n    return int(open({path:?}).read() == {text:?})\n");
    project.agent(name, "code", json!([{ "write": { format!("{name}.py"): module } }]));
}

/// The run is refused with `cause`, and has neither asked an agent nor made anything.
#[track_caller]
pub fn assert_refused(project: &mut Project, cause: &[&str]) {
    project.ticket("one");
    project.try_run(&[]).refused(cause);
    assert!(project.calls("*", "*").is_empty());
    assert!(project.worktrees().is_empty());
    assert_eq!(project.git(&["branch", "--list", "deepwork/*"]), "");
}

/// The files that the run branch changes.
pub fn changed(project: &Project, report: &Report) -> Vec<String> {
    let names = project.git(&["diff", "--name-only", "-z", "trunk", report.branch()]);
    names.split_terminator('\0').map(str::to_owned).collect()
}

/// Moves the project to a clone of its repository.
fn clone(project: &mut Project, flags: &[&str]) {
    let (from, to) = (format!("file://{}", project.root.display()), project.folder.join("clone"));
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    project.git(&[&["clone", "--quiet", &from, to.to_str().unwrap()], flags].concat());
    project.root = to;
}

#[test]
fn the_users_changes_stash_config_and_lock_stay_as_they_were() {
    let mut project = Project::new();
    project.write(&[("base.py", "stashed")]);
    project.git(&["stash", "--quiet"]);
    project.write(&[("staged", "staged")]);
    project.git(&["add", "staged"]);
    project.write(&[("base.py", "unstaged"), ("untracked", "mine"), (".git/index.lock", "mine")]);
    let state = |project: &Project| {
        let files = "base.py untracked .git/index .git/index.lock .git/config .git/logs/refs/stash";
        let files = files.split(' ').map(|name| std::fs::read(project.root.join(name)).unwrap());
        (files.collect::<Vec<_>>(), project.git(&["status", "--porcelain", "--branch"]))
    };
    let before = state(&project);
    project.ticket("one");
    let report = project.assert_all_land(&[]);
    assert_eq!(state(&project), before);
    assert_eq!(changed(&project, &report), ["one.py", "test_one.py"]);
}

#[test]
fn the_user_can_use_git_throughout_a_run() {
    let mut project = Project::new();
    project.ticket("one");
    project.ticket("two");
    let mut run = project.start(&[]);
    while run.try_wait().unwrap().is_none() {
        project.git(&["add", "--all"]);
        project.git(&["pack-refs", "--all"]);
        project.json(&["ticket", "list"]);
    }
    assert!(run.wait().unwrap().success());
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn submodules_are_filled_from_the_local_copy() {
    let (inner, library, mut project) = (Project::new(), Project::new(), Project::new());
    let add = |project: &Project, from: &Project, path| {
        let local = ["-c", "protocol.file.allow=always", "submodule", "--quiet"];
        project.git(&[&local[..], &["add", from.root.to_str().unwrap(), path]].concat());
        project.git(&[&local[..], &["update", "--init", "--recursive"]].concat());
        project.commit(&[]);
    };
    inner.commit(&[("data", "nested")]);
    add(&library, &inner, "inner");
    add(&project, &library, "vendor/library");
    drop((inner, library));
    project.write(&[("vendor/library/inner/data", "the user's edit")]);

    for name in ["one", "two"] {
        ticket_that_reads(&mut project, name, "vendor/library/inner/data", "nested");
    }
    let report = project.assert_all_land(&["--concurrency=1"]);
    assert_eq!(changed(&project, &report), ["one.py", "test_one.py", "test_two.py", "two.py"]);
    project.json(&["gc"]);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(project.git(&["status", "--porcelain"]), " M vendor/library");
}

#[test]
fn sparse_shallow_and_partial_clones_lose_no_file() {
    for flags in [&["--sparse"][..], &["--depth=1"], &["--filter=blob:none", "--sparse"]] {
        let mut project = Project::new();
        project.commit(&[("far/away", "there"), ("far/.gitattributes", "* text")]);
        clone(&mut project, flags);
        ticket_that_reads(&mut project, "one", "far/away", "there");
        let report = project.assert_all_land(&[]);
        assert_eq!(changed(&project, &report), ["one.py", "test_one.py"], "{flags:?}");
        assert_eq!(project.root.join("far").exists(), !flags.contains(&"--sparse"));
    }
}

#[test]
fn settings_for_large_repositories_do_no_harm() {
    for settings in [
        &["feature.manyFiles", "core.autocrlf", "diff.noprefix"][..],
        &["core.splitIndex", "core.ignoreStat"],
        &["index.sparse"],
    ] {
        let mut project = Project::new();
        for setting in settings {
            project.git(&["config", "--global", setting, "true"]);
        }
        project.commit(&[("far/notes", "text\n")]);
        if settings == ["index.sparse"] {
            project.git(&["sparse-checkout", "set", "near"]);
        }
        project.ticket("one");
        let report = project.assert_all_land(&[]);
        assert_eq!(changed(&project, &report), ["one.py", "test_one.py"], "{settings:?}");
    }
}

#[test]
fn a_missing_identity_is_said_and_not_configured() {
    let mut project = Project::new();
    // Otherwise git makes an address up wherever the machine has a domain name.
    let config = "[user]\nuseConfigOnly = true\n";
    std::fs::write(project.home.join(".gitconfig"), config).unwrap();
    assert_refused(&mut project, &["user.email"]);
    assert_eq!(std::fs::read_to_string(project.home.join(".gitconfig")).unwrap(), config);
}

#[test]
fn a_branch_named_deepwork_is_in_the_way() {
    let mut project = Project::new();
    project.git(&["branch", "deepwork"]);
    assert_refused(&mut project, &["git branch -m deepwork"]);
}

#[test]
fn the_work_trees_of_a_bare_repository_share_one_board() {
    let mut project = Project::new();
    clone(&mut project, &["--bare"]);
    project.git(&["worktree", "add", "--quiet", "../first", "trunk"]);
    project.git(&["worktree", "add", "--quiet", "../second"]);
    project.ticket("one");
    project.try_run(&[]).refused(&["bare repository"]);

    project.root = project.folder.join("first");
    let report = project.assert_all_land(&[]);
    project.root = project.folder.join("second");
    assert_eq!(project.json(&["report", report.key()])["branch"], report.branch());
    assert_eq!(project.resume(report.key(), &[], 0).outcomes(), ["verified"]);
}

#[test]
fn odd_paths_and_titles_work() {
    let mut project = Project::new();
    let odd = project.folder.join("Zoë's \"big\" repo $HOME");
    std::fs::rename(&project.root, &odd).unwrap();
    project.root = odd;
    project.plan["goal"] = json!(format!("--{}/../🎉.lock", "修".repeat(300)));
    let (file, titles) = ("-é 'x' \"y\".txt", ["../a/..", "-rf", "🎉", &"复".repeat(300)]);
    for (name, title) in ["aa", "bb", "cc", "dd"].into_iter().zip(titles) {
        project.ticket(name)["title"] = json!(title);
    }
    project.ticket("ee")["files"] = json!(["ee.py", "test_ee.py", file]);
    project.agent("ee", "code", json!([{ "write": { "ee.py": python::module(1), file: "x" } }]));
    let report = project.assert_all_land(&[]);
    assert!(changed(&project, &report).contains(&file.to_owned()));
    project.git(&["check-ref-format", "--branch", report.branch()]);
}

#[test]
fn included_files_reach_every_worktree_and_no_commit() {
    let mut project = Project::new();
    let list = "\u{feff}.env\r\n\r\n# Not even ignored\r\nlocal/*.key\r\n";
    project.commit(&[(".gitignore", ".env\n"), (".worktreeinclude", list)]);
    project.write(&[(".env", "token"), ("local/a.key", "key"), ("local/other", "private")]);
    ticket_that_reads(&mut project, "one", ".env", "token");
    ticket_that_reads(&mut project, "two", "local/a.key", "key");
    let spoil = format!("ls local > {}/seen; echo x > .env", project.outbox.display());
    project.script["two.code"][0]["sh"] = json!(spoil);
    let report = project.assert_all_land(&[]);
    assert_eq!(changed(&project, &report), ["one.py", "test_one.py", "test_two.py", "two.py"]);
    assert_eq!(std::fs::read_to_string(project.outbox.join("seen")).unwrap(), "a.key\n");
    assert_eq!(std::fs::read_to_string(project.root.join(".env")).unwrap(), "token");
}

#[test]
fn an_include_list_in_utf_16_is_refused() {
    let mut project = Project::new();
    std::fs::write(project.root.join(".worktreeinclude"), b"\xff\xfe.\0e\0n\0v\0").unwrap();
    assert_refused(&mut project, &[".worktreeinclude", "save it as UTF-8"]);
}

#[test]
fn variables_that_name_another_repository_are_not_obeyed() {
    let (mut project, other) = (Project::new(), Project::new());
    project.ticket("one");
    let mut run = project.run_command(&[]);
    run.env("GIT_DIR", other.root.join(".git")).env("GIT_WORK_TREE", &other.root);
    run.env("GIT_INDEX_FILE", other.root.join(".git/index"));
    assert!(run.output().unwrap().status.success());
    assert_eq!(other.git(&["status", "--porcelain"]), "");
    assert_eq!(other.git(&["branch", "--list", "deepwork/*"]), "");
}
