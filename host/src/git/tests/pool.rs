//! A reused worktree is as good as a new one.

use super::*;

#[tokio::test]
async fn a_reused_checkout_holds_nothing_of_its_last_use() {
    let repo =
        Fixture::new("echo '*.log' > .gitignore; mkdir a; echo x > a/b; echo x > Cargo.toml");
    let first = repo.git.checkout(&repo.base).await.unwrap();
    let root = first.root().to_owned();
    sh(
        &root,
        "mkdir -p __pycache__ node_modules target/debug target/tmp locked; git init -q nested
        touch __pycache__/a.pyc node_modules/a stale.log a/stray locked/a target/tmp/a target/a
        touch target/debug/.cargo-lock; echo two > file; rm a/b; mkfifo a/b; chmod 500 locked a",
    );
    let other = repo.git.checkout(&repo.base).await.unwrap();
    assert_ne!(other.root(), root);
    drop(first);

    let second = repo.git.checkout(&repo.with_file(&repo.base, "new", "x").await).await.unwrap();
    assert_eq!(second.root(), root);
    assert_eq!(files_in(&second), ".gitignore Cargo.toml a/b file new");
    assert_eq!(sh(&root, "cat file a/b; git status --porcelain"), "one\nx");
}

#[tokio::test]
async fn a_checkout_that_is_about_to_come_back_is_waited_for() {
    let repo = Fixture::new("");
    let first = repo.git.checkout(&repo.base).await.unwrap();
    let root = first.root().to_owned();
    let (second, ()) = tokio::join!(biased; repo.git.checkout(&repo.base), async { drop(first) });
    assert_eq!(second.unwrap().root(), root);
}

#[tokio::test]
async fn what_set_up_installed_is_the_base_unless_the_suite_has_changed_it() {
    let repo = Fixture::new("");
    let tree = repo.git.trusted_checkout(&repo.base).await.unwrap();
    sh(tree.root(), "mkdir node_modules gen; touch node_modules/a gen/made");
    repo.at(&tree).mark_prepared("stamp").await.unwrap();
    sh(tree.root(), "mkdir node_modules/.cache; touch node_modules/.cache/a gen/work");
    assert_eq!(repo.changed(&repo.snapshot(&tree).await).await, ["gen/work"]);
    drop(tree);

    let tree = repo.git.trusted_checkout(&repo.base).await.unwrap();
    // `gen/made` may follow from the sources, so set-up must run again.
    assert_eq!(repo.at(&tree).prepared().await.unwrap(), None);
    assert_eq!(files_in(&tree), "file node_modules/.cache/a node_modules/a");
    repo.at(&tree).mark_prepared("stamp").await.unwrap();
    sh(tree.root(), "echo patched > node_modules/a");
    drop(tree);

    let tree = repo.git.checkout(&repo.base).await.unwrap();
    assert_eq!(repo.at(&tree).prepared().await.unwrap(), None);
    assert_eq!(files_in(&tree), "file");
    drop(tree);
    repo.git.close().await.unwrap();
    assert_eq!(repo.sh("ls ../worktrees"), "");
}

#[tokio::test]
async fn a_set_up_that_builds_the_project_runs_again() {
    let environment =
        "mkdir -p .venv/lib/python/site-packages/app.dist-info; touch .venv/pyvenv.cfg
        cd .venv/lib/python/site-packages/app.dist-info";
    for (set_up, is_reused) in [
        (
            format!(
                r#"{environment}; echo '{{"dir_info": {{"editable": true}}}}' > direct_url.json"#
            ),
            true,
        ),
        (format!(r#"{environment}; echo '{{"dir_info": {{}}}}' > direct_url.json"#), false),
        ("touch Cargo.lock".into(), true),
        ("mkdir -p target/debug; touch target/debug/.cargo-lock target/debug/app".into(), false),
    ] {
        let repo = Fixture::new("touch Cargo.toml");
        let tree = repo.git.trusted_checkout(&repo.base).await.unwrap();
        sh(tree.root(), &set_up);
        repo.at(&tree).mark_prepared("stamp").await.unwrap();
        drop(tree);
        let tree = repo.git.checkout(&repo.base).await.unwrap();
        assert_eq!(repo.at(&tree).prepared().await.unwrap().is_some(), is_reused, "{set_up}");
    }
}

#[tokio::test]
async fn the_base_gives_way_to_a_commits_own_files() {
    let repo = Fixture::new("mkdir web ../outside; touch web/page Cargo.toml");
    let tree = repo.git.trusted_checkout(&repo.base).await.unwrap();
    sh(tree.root(), "mkdir web/node_modules target; touch web/node_modules/a target/CACHEDIR.TAG");
    repo.at(&tree).mark_prepared("stamp").await.unwrap();
    drop(tree);
    for (change, files, is_prepared) in [
        ("touch new", "Cargo.toml file new target/CACHEDIR.TAG web/node_modules/a web/page", true),
        ("rm Cargo.toml", "file web/node_modules/a web/page", true),
        (
            "mkdir target; touch target/own",
            "Cargo.toml file target/own web/node_modules/a web/page",
            true,
        ),
        ("rm -r web; ln -s $PWD/../outside web", "Cargo.toml file target/CACHEDIR.TAG web", false),
    ] {
        let commit = repo.commit(&format!(
            "git reset -q --hard {}; {change}; git add -A; git commit -qm Step; git rev-parse HEAD",
            repo.base
        ));
        let tree = repo.git.checkout(&commit).await.unwrap();
        assert_eq!(files_in(&tree), files);
        assert_eq!(repo.at(&tree).prepared().await.unwrap().is_some(), is_prepared, "{change}");
    }
    assert_eq!(repo.sh("ls ../outside"), "");
}

#[tokio::test]
async fn a_record_of_version_0_1_opens() {
    let repo = Fixture::new("");
    sh(repo.ticket("a").await.1.root(), "touch work");
    let repo = repo.restart();
    let record = serde_json::json!({
        "purpose": "ticket", "commit": repo.base, "settled": true, "moved": false, "prepared": null
    });
    repo.sh(&format!("echo '{record}' > .git/worktrees/{SLUG}-a/deepwork.json"));
    let tree = repo.branches.side("a").unwrap().worktree().await.unwrap();
    assert_eq!(repo.at(&tree).status().await.unwrap(), ["work"]);
}

#[tokio::test]
async fn a_second_set_up_does_not_swallow_the_agents_files() {
    let repo = Fixture::new("");
    let (_, tree) = repo.ticket("a").await;
    sh(tree.root(), "touch work");
    repo.snapshot(&tree).await;
    sh(tree.root(), "touch made");
    repo.at(&tree).mark_prepared("stamp").await.unwrap();
    assert_eq!(repo.at(&tree).status().await.unwrap(), ["work"]);
    repo.at(&tree).clear_prepared().await.unwrap();
    assert_eq!(files_in(&tree), "file work");
    assert_eq!(repo.at(&tree).prepared().await.unwrap(), None);
}

#[tokio::test]
async fn a_ticket_inherits_packages_but_no_virtual_environment() {
    for (made, left) in [("node_modules", "file node_modules/a"), (".venv", "file")] {
        let repo = Fixture::new("");
        let (branch, tree) = repo.ticket("a").await;
        sh(tree.root(), &format!("mkdir {made}; touch {made}/a"));
        repo.at(&tree).mark_prepared("stamp").await.unwrap();
        branch.delete().await.unwrap();
        assert!(matches!(tree.read("file").await, Err(Error::NotFound(_))));
        assert!(matches!(repo.at(&tree).status().await, Err(Error::NotFound(_))));
        drop(tree);
        let checker = repo.git.checkout(&repo.base).await.unwrap();
        assert_eq!(files_in(&checker), "file");

        let (_, tree) = repo.ticket("b").await;
        assert_eq!(files_in(&tree), left);
        assert_eq!(repo.at(&tree).prepared().await.unwrap().is_some(), made == "node_modules");
        assert_eq!(sh(tree.root(), "git branch --show-current"), format!("deepwork/{SLUG}-b"));
        assert_eq!(repo.sh("ls ../worktrees | wc -l; git worktree prune -nv").trim(), "2");
    }
}

#[tokio::test]
async fn cargo_keeps_its_dependencies_warm_and_forgets_the_old_path() {
    let repo = Fixture::new(
        r#"mkdir -p src ../dep/src; touch ../dep/src/lib.rs
        printf '[package]\nname = "dep"\n' > ../dep/Cargo.toml
        printf '[package]\nname = "app"\n[workspace]\n[dependencies]\ndep.path = "%s/../dep"\n' $PWD > Cargo.toml
        echo 'fn main() { println!(env!("CARGO_MANIFEST_DIR")); }' > src/main.rs"#,
    );
    let build = |tree: &Worktree| sh(tree.root(), "cargo run --offline --target-dir target 2>&1");
    let (branch, tree) = repo.ticket("a").await;
    assert!(build(&tree).contains("Compiling dep"));
    drop(tree);
    branch.delete().await.unwrap();

    let (_, tree) = repo.ticket("b").await;
    let output = build(&tree);
    assert!(!output.contains("Compiling dep"), "{output}");
    assert!(output.ends_with(tree.root().to_str().unwrap()), "{output}");
}

#[tokio::test]
async fn closing_waits_for_a_checkout_whose_caller_was_stopped() {
    let repo = Fixture::new(
        "echo 'file filter=slow' > .gitattributes
        git config filter.slow.smudge 'touch ../begun; sleep 1; cat'",
    );
    let begun = async {
        while !repo.top.with_file_name("begun").exists() {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        made = repo.git.checkout(&repo.base) => drop(made.unwrap()),
        () = begun => {}
    }
    repo.git.close().await.unwrap();
    assert_eq!(repo.sh("ls ../worktrees"), "");
}

#[tokio::test]
async fn closing_removes_the_pools_of_the_dead_and_not_of_the_living() {
    let repo = Fixture::new("");
    drop(repo.git.checkout(&repo.base).await.unwrap());
    let repo = repo.restart();
    repo.sh("half=../worktrees/deepwork.pool.halfmoved.0; mkdir $half
        echo $PWD/.git > $half/deepwork.repository");
    let neighbour = open(&repo.top, Arc::new(|| Ok(())));
    let theirs = neighbour.checkout(&repo.base).await.unwrap().root().to_owned();
    drop(repo.git.checkout(&repo.base).await.unwrap());
    // A child that another test is starting shares the dead pool's lease for a moment.
    for _ in 0..1000 {
        repo.git.close().await.unwrap();
        if repo.sh("ls ../worktrees | wc -l").trim() == "1" && theirs.exists() {
            return assert_eq!(repo.sh("git worktree list | wc -l").trim(), "2");
        }
    }
    panic!("left: {}", repo.sh("ls ../worktrees"));
}

#[tokio::test(flavor = "multi_thread")]
async fn sixteen_worktrees_are_made_at_once() {
    let repo = Arc::new(Fixture::new(""));
    let config = repo.sh("cat .git/config");
    let tasks = (0..16).map(|number| {
        let repo = Arc::clone(&repo);
        tokio::spawn(async move { files_in(&repo.ticket(&format!("kan-{number}")).await.1) })
    });
    assert_eq!(futures::future::try_join_all(tasks).await.unwrap(), ["file"; 16]);
    assert_eq!(repo.branches.sides().await.unwrap().len(), 16);
    assert_eq!(repo.sh("git fsck --strict; git status --porcelain; cat .git/config"), config);
}

/// Every file, folder and link with its mode, its target and its content.
fn picture_of(folder: &Path) -> String {
    let all = "find . -path ./.git -prune -o -printf '%p %M %l\\n' | sort";
    sh(folder, &format!("{all}; find . -path ./.git -prune -o -type f -print | sort | xargs cksum"))
}

#[tokio::test]
async fn a_reused_checkout_is_what_git_would_check_out() {
    let repo = Fixture::new("");
    let steps = [
        "mkdir -p a/b/c; echo x > a/b/c/deep; echo x > a/text.txt; echo x > tool; ln -s a link",
        "rm -r a/b file; echo x > a/b; mkdir file; echo x > file/in; chmod +x tool",
        "echo '*.txt eol=crlf' > a/.gitattributes; echo x > 'a/!first.txt'",
        "rm link tool; mkdir link; echo x > link/text.txt; ln -s link tool",
        "git rm -rq a link; ln -s /nowhere a",
    ];
    let mut commits = vec![repo.base.clone()];
    for step in steps {
        commits.push(
            repo.commit(&format!("{step}; git add -A; git commit -qm Step; git rev-parse HEAD")),
        );
    }
    let fresh = |commit: &CommitId| {
        repo.sh(&format!("git clone -qn . ../{commit}; git -C ../{commit} checkout -q {commit}"));
        picture_of(&repo.top.with_file_name(&commit.0))
    };
    let pictures: Vec<_> = commits.iter().map(fresh).collect();
    for from in &commits {
        for (to, expected) in commits.iter().zip(&pictures) {
            drop(repo.git.checkout(from).await.unwrap());
            let tree = repo.git.checkout(to).await.unwrap();
            assert_eq!(picture_of(tree.root()), *expected);
            assert_eq!(sh(tree.root(), "git --no-optional-locks status --porcelain"), "");
        }
    }
    assert_eq!(repo.sh("ls ../worktrees | wc -l").trim(), "1");
}

#[tokio::test]
async fn no_operation_in_progress_passes_to_the_next_ticket() {
    let repo = Fixture::new("");
    let (branch, tree) = repo.ticket("a").await;
    sh(tree.root(), "cd $(git rev-parse --git-dir); mkdir rebase-apply; touch REVERT_HEAD");
    branch.delete().await.unwrap();
    drop(tree);
    let (_, tree) = repo.ticket("b").await;
    let checkout = crate::git::pool::Checkout::of(&tree).unwrap();
    assert_eq!(checkout.with(|dir| Ok(dir.takeover())).unwrap(), None);
}

#[tokio::test]
async fn attributes_that_a_ticket_has_kept_count_in_the_next() {
    let repo = Fixture::new("");
    let (branch, tree) = repo.ticket("a").await;
    sh(tree.root(), "echo 'file eol=crlf' > .gitattributes");
    let work = repo.snapshot(&tree).await;
    repo.at(&tree).keep(&work).await.unwrap();
    branch.close().await.unwrap();
    let next = repo.branches.side("b").unwrap();
    next.move_to(None, &work).await.unwrap();
    let reused = next.worktree().await.unwrap();
    assert_eq!(std::fs::read(reused.root().join("file")).unwrap(), b"one\r\n");
}

#[tokio::test]
async fn new_attributes_count_within_a_submodule() {
    let repo = Fixture::new(
        "git init -q sub; cd sub; git config user.name A; git config user.email a@example.com
        echo one > file; git add -A; git commit -qm First; cd ..",
    );
    let next = repo.commit(
        "cd sub; echo 'file eol=crlf' > .gitattributes; git add -A
        git commit -qm Next; cd ..; git commit -qam Next; git rev-parse HEAD",
    );
    for (commit, text) in [(&repo.base, "one\n"), (&next, "one\r\n"), (&repo.base, "one\n")] {
        let tree = repo.git.checkout(commit).await.unwrap();
        assert_eq!(std::fs::read_to_string(tree.root().join("sub/file")).unwrap(), text);
    }
}

#[tokio::test]
async fn a_link_with_an_old_mode_stays_a_link() {
    let repo = Fixture::new("");
    let old = repo.commit(
        r#"id=$(printf file | git hash-object -w --stdin)
        tree=$(python3 -c "import os; os.write(1, b'120777 link\0' + bytes.fromhex('$id'))" |
            git hash-object -w -t tree --literally --stdin)
        git commit-tree -m Old $tree"#,
    );
    drop(repo.git.checkout(&repo.base).await.unwrap());
    assert!(repo.git.checkout(&old).await.unwrap().root().join("link").is_symlink());
}

#[tokio::test]
async fn a_partial_clone_fetches_a_checkout_at_once_and_a_blob_when_it_is_read() {
    let repo = Fixture::new("git config uploadpack.allowFilter true");
    let step = |name: &str| {
        repo.commit(&format!(
            "for n in 1 2 3; do echo {name}$n > $n; done; git add -A; git commit -qm Step
            git rev-parse HEAD"
        ))
    };
    let (read, checked_out, head) = (step("a"), step("b"), step("c"));
    repo.sh("git clone -q --filter=blob:none file://$PWD ../partial");
    let git = open(&repo.top.with_file_name("partial"), Arc::new(|| Ok(())));
    let packs = || repo.sh("ls ../partial/.git/objects/pack/*.pack").lines().count();
    drop(git.checkout(&head).await.unwrap());
    let before = packs();
    assert_eq!(sh(git.checkout(&checked_out).await.unwrap().root(), "cat 3"), "b3");
    assert_eq!(packs(), before + 1);
    assert_eq!(git.blob(&read, "1").await.unwrap().unwrap(), b"a1\n");
    assert!(git.diff(&read, &head, Vec::new(), 0).await.unwrap().contains("-a2\n+c2"));
}
