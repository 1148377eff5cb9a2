//! Snapshots, commits and picks.

use super::*;

#[tokio::test]
async fn a_snapshot_is_what_git_add_would_stage() {
    let repo = Fixture::new(
        r"mkdir folder deep; echo x > folder/a; echo x > deep/gone; echo x > tool; echo x > link
        printf '*.log\n' > .gitignore; printf '!keep.log\n' > deep/.gitignore
        printf '*.txt text\n' > .gitattributes; echo x > old.log; git add -f old.log",
    );
    let (_, tree) = repo.ticket("a").await;
    sh(
        tree.root(),
        r#"rm -r file folder deep/gone link; mkdir file; echo x > file/in; echo x > folder
        chmod +x tool; ln -s /nowhere link; printf 'a\r\n' > crlf.txt; echo y > old.log
        for name in new.log deep/keep.log ':(top)x' '-n' "é 'b'" '[a]*'; do echo x > "./$name"; done"#,
    );
    let snapshot = repo.snapshot(&tree).await;
    assert_eq!(repo.at(&tree).head().await.unwrap(), repo.base);
    assert_eq!(repo.at(&tree).status().await.unwrap(), repo.changed(&snapshot).await);
    let expected = sh(tree.root(), "git add -A; git write-tree");
    assert_eq!(repo.git.tree(&snapshot).await.unwrap(), expected);
}

#[tokio::test]
async fn litter_is_left_out_but_source_of_the_same_name_is_not() {
    let repo = Fixture::new("mkdir -p lib/node_modules; echo x > lib/node_modules/vendored.js");
    let (_, tree) = repo.ticket("a").await;
    sh(
        tree.root(),
        "for path in __pycache__/a.pyc target/debug/a node_modules/a/b.js a.egg-info/PKG-INFO \
         .pytest_cache/v env/pyvenv.cfg crate/Cargo.toml crate/target/a src/target/mod.rs \
         lib/node_modules/more.js; do mkdir -p $(dirname $path); echo x > $path; done",
    );
    let expected = ["crate/Cargo.toml", "lib/node_modules/more.js", "src/target/mod.rs"];
    assert_eq!(repo.changed(&repo.snapshot(&tree).await).await, expected);
}

#[tokio::test]
async fn an_edit_that_keeps_size_and_time_is_seen() {
    let repo = Fixture::new("");
    let (_, tree) = repo.ticket("a").await;
    let path = tree.root().join("file");
    for _ in 0..20 {
        let time = path.metadata().unwrap().modified().unwrap();
        std::fs::write(&path, "two\n").unwrap();
        std::fs::File::open(&path).unwrap().set_modified(time).unwrap();
        assert_eq!(repo.at(&tree).status().await.unwrap(), ["file"]);
        repo.at(&tree).reset(&repo.base).await.unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"one\n");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_that_share_a_worktree_commit_only_their_own_paths() {
    let repo = Arc::new(Fixture::new(""));
    let (_, tree) = repo.start(repo.branches.run()).await;
    let tasks = (0..8).map(|number| {
        let (repo, tree, name) = (Arc::clone(&repo), tree.clone(), format!("file{number}"));
        tokio::spawn(async move {
            tree.create(&name, vec![number]).await.unwrap();
            let made =
                commit(&repo.at(&tree), &repo.base, vec![name.clone()], "Add").await.unwrap();
            let Committed::Made(commit) = made else { panic!("{made:?}") };
            assert_eq!(repo.changed(&commit).await, [name]);
        })
    });
    futures::future::try_join_all(tasks).await.unwrap();
}

#[tokio::test]
async fn restore_touches_only_its_paths() {
    let repo = Fixture::new("echo one > other");
    let (_, tree) = repo.ticket("a").await;
    sh(tree.root(), "mkdir __pycache__; echo two | tee file other added __pycache__/file.pyc");
    repo.at(&tree).restore(&repo.base, vec!["file".into(), "added".into()]).await.unwrap();
    assert_eq!(files_in(&tree), "file other");
    assert_eq!(sh(tree.root(), "cat file other"), "one\ntwo");
}

#[tokio::test]
async fn a_pick_applies_a_range_or_names_its_conflicts() {
    let repo = Fixture::new("");
    let (git, base) = (&repo.git, &repo.base);
    let head = repo.with_file(&repo.with_file(base, "a", "a\n").await, "file", "two\n").await;
    let onto = repo.with_file(base, "b", "b\n").await;
    let Picked::Clean(picked) = git.pick(base, &head, &onto).await.unwrap() else { panic!() };
    assert_eq!(git.log(base, &picked).await.unwrap(), [onto.clone(), picked.clone()]);
    assert_eq!(git.files(&picked).await.unwrap(), ["a", "b", "file"]);
    assert_eq!(git.message(&picked).await.unwrap(), "Write file\n");
    assert_eq!(git.merge_base(&head, &picked).await.unwrap(), *base);
    let diff = git.diff(&onto, &picked, vec!["file".into()], 0).await.unwrap();
    assert_eq!(diff.trim_end(), repo.sh(&format!("git diff -U0 {onto} {picked} -- file")));

    let rival = repo.with_file(base, "file", "three\n").await;
    assert_eq!(
        git.pick(base, &head, &rival).await.unwrap(),
        Picked::Conflicts(vec!["file".into()])
    );
}

#[tokio::test]
async fn no_attribute_hides_text_from_a_diff() {
    let repo = Fixture::new("echo '* binary' > .gitattributes");
    let head = repo.with_file(&repo.base, "file", "secret\n").await;
    let head = repo.with_file(&head, "image", "\0pixels").await;
    let diff = repo.git.diff(&repo.base, &head, Vec::new(), 0).await.unwrap();
    assert!(diff.contains("-one\n+secret\n"), "{diff}");
    assert!(diff.ends_with("\nBinary files a/image and b/image differ\n"), "{diff}");
}

#[tokio::test]
async fn a_pick_does_not_trade_a_file_for_a_folder() {
    let repo = Fixture::new("");
    let head = repo.with_file(&repo.base, "name", "a file\n").await;
    let onto = repo.with_file(&repo.base, "name/inner", "in a folder\n").await;
    for (head, onto) in [(&head, &onto), (&onto, &head)] {
        let picked = repo.git.pick(&repo.base, head, onto).await.unwrap();
        assert!(matches!(picked, Picked::Conflicts(_)), "{picked:?}");
    }
}

#[tokio::test]
async fn compose_takes_and_deletes_files_and_refuses_odd_paths() {
    let repo = Fixture::new("echo x > tool; chmod +x tool");
    let other = repo.with_file(&repo.base, "tool", "y").await;
    assert!(repo.sh(&format!("git ls-tree {other} tool")).starts_with("100755"));
    let other = repo.with_file(&other, "new/file", "y").await;
    let from_base = |path: &str| (path.to_owned(), FileSource::TakenFrom(repo.base.clone()));
    let files = ["tool", "new/file", "absent"].map(from_base).into();
    let back = repo.git.compose(&other, files, "Undo").await.unwrap();
    assert!(repo.changed(&back).await.is_empty());

    let deep = repo.git.compose(&other, vec![from_base(&"a/".repeat(2049))], "No").await;
    assert!(matches!(deep, Err(Error::Limit(_))));
    for path in ["", "../x", "/x", ".git/config", "a/.GIT/x", "a\0"] {
        let refused = repo.git.compose(&other, vec![from_base(path)], "No").await;
        assert!(matches!(refused, Err(Error::Invalid(_))), "{path}");
    }
    assert!(matches!(repo.git.tree(&CommitId("--help".into())).await, Err(Error::Invalid(_))));
    assert!(matches!(repo.git.tree(&CommitId("1".repeat(40))).await, Err(Error::NotFound(_))));
    assert_eq!(repo.git.blob(&other, "new").await.unwrap(), None);
}

#[tokio::test]
async fn hooks_may_stage_stash_and_amend_but_not_reach_the_repository() {
    let repo = Fixture::new(
        r#"cd .git/hooks
        echo 'git diff --cached --name-only > file; git add file; git stash store $(git stash create)
              git branch made-by-hook; git config hook.ran yes' > pre-commit
        echo 'echo "Change-Id: I1" >> "$1"' > commit-msg
        chmod +x pre-commit commit-msg; cd ../.."#,
    );
    let (_, tree) = repo.ticket("a").await;
    sh(tree.root(), "echo two > file");
    assert!(repo.git.has_hooks().await.unwrap());
    let made = commit(&repo.at(&tree), &repo.base, vec!["file".into()], "# Edit\n").await.unwrap();
    let Committed::Made(commit) = made else { panic!("{made:?}") };
    assert_eq!(repo.git.blob(&commit, "file").await.unwrap().unwrap(), b"file\n");
    assert_eq!(repo.git.message(&commit).await.unwrap(), "# Edit\nChange-Id: I1\n");
    assert_eq!(repo.sh("git stash list; git branch -l 'made*'; git config hook.ran || :"), "");
    assert_eq!(sh(tree.root(), "git status --porcelain"), " M file");
}
