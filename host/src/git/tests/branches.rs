//! Branches, recovery, and the ends of a run.

use super::*;

fn trunk() -> BranchName {
    BranchName("trunk".into())
}

#[tokio::test]
async fn the_run_branch_moves_only_forward_and_from_where_it_is() {
    let repo = Fixture::new("");
    let (run, tree) = repo.start(repo.branches.run()).await;
    let (base, next) = (&repo.base, repo.with_file(&repo.base, "a", "").await);
    assert!(matches!(run.move_to(None, &next).await, Err(Error::Conflict(_))));
    assert!(matches!(repo.at(&tree).reset(&next).await, Err(Error::Denied(_))));
    assert!(matches!(repo.at(&tree).keep(&next).await, Err(Error::Denied(_))));
    run.move_to(Some(base), &next).await.unwrap();
    assert!(matches!(run.move_to(Some(base), &next).await, Err(Error::Conflict(_))));
    assert!(matches!(run.move_to(Some(&next), base).await, Err(Error::Denied(_))));
    assert!(matches!(run.delete().await, Err(Error::Denied(_))));
    assert_eq!(files_in(&tree), "a file");

    let absent = repo.branches.side("absent").unwrap();
    assert!(matches!(absent.move_to(Some(base), &next).await, Err(Error::Conflict(_))));
    for suffix in ["", "../../trunk", "A", "a.lock"] {
        assert!(matches!(repo.branches.side(suffix), Err(Error::Invalid(_))), "{suffix}");
    }
}

#[tokio::test]
async fn rights_handles_and_the_fence_all_stop_a_write() {
    let repo = Fixture::new("");
    let (branch, tree) = repo.ticket("a").await;
    let git_dirs = repo.git.location().git_dirs();
    let folder = Worktree::folder(&repo.top, Some(git_dirs), tree.grant().clone());
    let verifier = repo.git.narrow(&Role::Verifier.into());
    for (git, tree) in [(&repo.git, &folder), (&repo.git, &tree.read_only()), (&verifier, &tree)] {
        let copy = WorkingCopy::new(git.clone(), tree.clone());
        assert!(matches!(copy.reset(&repo.base).await, Err(Error::Denied(_))));
        assert!(matches!(copy.snapshot(&repo.base, "No").await, Err(Error::Denied(_))));
    }
    assert!(matches!(RunBranches::new(&verifier, SLUG), Err(Error::Denied(_))));

    let ousted = open(&repo.top, Arc::new(|| Err(Error::Stopped("adopted".into()))));
    let theirs = RunBranches::new(&ousted, SLUG).unwrap().side("a").unwrap();
    let next = repo.with_file(&repo.base, "a", "").await;
    assert!(matches!(theirs.move_to(Some(&repo.base), &next).await, Err(Error::Stopped(_))));
    assert!(matches!(theirs.delete().await, Err(Error::Stopped(_))));
    assert_eq!((branch.tip().await.unwrap(), files_in(&tree)), (repo.base.clone(), "file".into()));
}

#[tokio::test]
async fn a_branch_that_the_user_has_checked_out_stays_put() {
    let repo = Fixture::new("");
    let run = repo.branches.run();
    repo.sh(&format!("git switch -qc {}", run.name()));
    let next = repo.with_file(&repo.base, "a", "").await;
    assert!(matches!(run.move_to(Some(&repo.base), &next).await, Err(Error::Unavailable(_))));
    assert!(matches!(repo.branches.discard().await, Err(Error::Unavailable(_))));
}

#[tokio::test]
async fn closing_saves_work_and_takes_no_stale_file_for_work() {
    let repo = Fixture::new("");
    let (run, run_tree) = repo.start(repo.branches.run()).await;
    run.move_to(Some(&repo.base), &repo.with_file(&repo.base, "file", "two").await).await.unwrap();
    run.close().await.unwrap();
    assert!(repo.branches.sides().await.unwrap().is_empty() && !run_tree.root().exists());

    sh(run.worktree().await.unwrap().root(), "echo shared > wip");
    sh(repo.ticket("a").await.1.root(), "echo own > wip");
    drop((run, run_tree));
    let repo = repo.restart();
    repo.branches.run().close().await.unwrap();
    repo.branches.side("a").unwrap().close().await.unwrap();
    let show =
        format!("git show deepwork/{SLUG}-a:wip deepwork/{SLUG}-unfinished:wip; ls ../worktrees");
    assert_eq!(repo.sh(&show), "own\nshared");
}

#[tokio::test]
async fn what_a_kill_leaves_does_not_stop_the_next_process() {
    let repo = Fixture::new("");
    let made = async |key| repo.ticket(key).await.1.root().display().to_string();
    let (locks, half) = (made("locks").await, made("half").await);
    let (gone, pruned) = (made("gone").await, made("pruned").await);
    repo.sh(&format!(
        r#"echo work | tee {locks}/wip {pruned}/wip
        rm -r {half}/file {gone}; cd .git/worktrees; rm -r {SLUG}-pruned
        touch {SLUG}-locks/index.lock {SLUG}-half/index.lock ../refs/heads/deepwork/{SLUG}-locks.lock
        sed -i.old 's/"settled":true/"settled":false/' {SLUG}-half/deepwork.json"#
    ));
    let repo = repo.restart();
    for (key, files) in
        [("locks", "file wip"), ("half", "file"), ("gone", "file"), ("pruned", "file wip")]
    {
        let tree = repo.branches.side(key).unwrap().worktree().await.unwrap();
        assert_eq!(files_in(&tree), files, "{key}");
        repo.at(&tree).keep(&repo.snapshot(&tree).await).await.unwrap();
        assert_eq!(sh(tree.root(), "git status --porcelain"), "", "{key}");
    }
    repo.sh("git fsck --strict");
}

#[tokio::test]
async fn a_copy_of_a_repository_leaves_the_originals_worktrees_alone() {
    let repo = Fixture::new("");
    let (_, original) = repo.ticket("a").await;
    repo.sh("cp -R . ../copy");
    let copy = open(&repo.top.with_file_name("copy"), Arc::new(|| Ok(())));
    RunBranches::new(&copy, SLUG).unwrap().side("a").unwrap().delete().await.unwrap();
    assert_eq!(files_in(&original), "file");
}

#[tokio::test]
async fn a_merge_happens_whole_or_not_at_all() {
    let repo = Fixture::new("");
    let (run, _) = repo.start(repo.branches.run()).await;
    let tip = repo.with_file(&repo.with_file(&repo.base, "new", "x").await, "file", "two\n").await;
    run.move_to(Some(&repo.base), &tip).await.unwrap();
    let merge = async || {
        let (_, draft) = repo.branches.draft_merge(&trunk(), "Merge").await?;
        repo.branches.merge_draft(&trunk(), &draft).await?;
        repo.branches.remove().await.map(|()| draft)
    };
    let state = "git status --porcelain --ignored -b; git rev-parse HEAD; cat file new 2>&1 || :";
    for (obstacle, cause) in [
        ("git switch -qc other", "not on trunk"),
        ("echo mine > file", "uncommitted"),
        ("echo mine > file; git commit -qam Mine", "conflicts in file"),
        ("echo mine > new", "new"),
    ] {
        let before = repo.sh(&format!("{obstacle}; {state}"));
        let error = merge().await.unwrap_err();
        assert!(matches!(&error, Error::Conflict(text) if text.contains(cause)), "{error}");
        assert_eq!(repo.sh(state), before);
        repo.sh(&format!("git switch -q trunk; git reset -q --hard {}; rm -f new", repo.base));
    }

    let merged = merge().await.unwrap();
    assert_eq!(repo.git.parents(&merged).await.unwrap(), [repo.base.clone(), tip]);
    let left =
        "git rev-parse HEAD; git status --porcelain; git branch -l 'deepwork/*'; ls ../worktrees";
    assert_eq!(repo.commit(left), merged);
}

#[tokio::test]
async fn a_draft_moves_nothing_and_is_merged_only_while_both_sides_stand() {
    let repo = Fixture::new("");
    let (run, _) = repo.start(repo.branches.run()).await;
    let first = repo.with_file(&repo.base, "new", "x").await;
    run.move_to(Some(&repo.base), &first).await.unwrap();
    let draft = async || repo.branches.draft_merge(&trunk(), "Merge").await.unwrap();
    let refuses = async |draft: &CommitId| {
        let head = repo.sh("git rev-parse HEAD");
        let error = repo.branches.merge_draft(&trunk(), draft).await.unwrap_err();
        assert!(matches!(&error, Error::Conflict(text) if text.contains("has moved")), "{error}");
        assert_eq!(repo.sh("git rev-parse HEAD"), head);
    };

    let (base, early) = draft().await;
    assert_eq!([&base, &repo.commit("git rev-parse HEAD")], [&repo.base; 2]);
    refuses(&first).await;
    run.move_to(Some(&first), &repo.with_file(&first, "new", "y").await).await.unwrap();
    refuses(&early).await;
    let (_, later) = draft().await;
    repo.sh("git commit -q --allow-empty -m Mine");
    refuses(&later).await;

    let (_, current) = draft().await;
    repo.branches.merge_draft(&trunk(), &current).await.unwrap();
    repo.branches.remove().await.unwrap();
    assert_eq!(repo.commit("git rev-parse HEAD; git branch -l 'deepwork/*'"), current);
}

#[tokio::test]
async fn origin_tells_branch_commit_and_dirt() {
    let repo = Fixture::new("");
    let clean = Origin { branch: Some(trunk()), commit: Some(repo.base.clone()), dirty: false };
    let (_, tree) = repo.ticket("a").await;
    assert_eq!(repo.git.origin().await.unwrap(), clean);
    let inside = open(tree.root(), Arc::new(|| Ok(())));
    assert_eq!(inside.origin().await.unwrap(), clean);

    repo.sh("git switch -q --detach; touch 'a b'");
    assert_eq!(repo.git.origin().await.unwrap(), Origin { branch: None, dirty: true, ..clean });
    repo.sh("git switch -q --orphan empty");
    assert_eq!(repo.git.origin().await.unwrap().commit, None);
}
