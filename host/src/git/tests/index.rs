//! The index that the host writes is one that git could have written.

use super::*;

#[tokio::test]
async fn git_reads_it_as_its_own_and_finds_no_file_changed() {
    let repo = Fixture::new("mkdir a; echo x > a/b; echo x > a.b; echo x > a0; ln -s a link");
    let (_, tree) = repo.ticket("a").await;
    let mut commit = repo.base.clone();
    // Entries are padded to eight bytes, so each of these lengths ends differently.
    for length in 1..=8 {
        commit = repo.with_file(&commit, &format!("a-é/{}", "n".repeat(length)), "x").await;
    }
    repo.at(&tree).reset(&commit).await.unwrap();

    let ours = sh(tree.root(), "git fsck --no-dangling; git diff-files; git ls-files --stage");
    assert_eq!(sh(tree.root(), "git read-tree HEAD; git ls-files --stage"), ours);
    assert_eq!(ours.lines().count(), 13);
}

#[tokio::test]
async fn what_a_person_staged_is_gone_after_a_reset() {
    let repo = Fixture::new("");
    let (_, tree) = repo.ticket("a").await;
    repo.at(&tree).reset(&repo.base).await.unwrap();
    sh(tree.root(), "echo two > file; git add file; echo x > new; git add new; rm new");
    assert_eq!(repo.at(&tree).status().await.unwrap(), ["file"]);
    repo.at(&tree).reset(&repo.base).await.unwrap();
    assert_eq!(sh(tree.root(), "git status --porcelain; cat file"), "one");
}

#[tokio::test]
async fn a_commit_with_a_path_that_leaves_the_worktree_is_refused() {
    let repo = Fixture::new("");
    let (_, tree) = repo.ticket("a").await;
    for name in ["..", ".git"] {
        let commit = repo.commit(&format!(
            "printf '040000 tree %s\\t{name}\\n' $(git rev-parse HEAD:) | git mktree |
                xargs git commit-tree -m Leave"
        ));
        let refusal = repo.at(&tree).reset(&commit).await.unwrap_err().to_string();
        assert!(refusal.contains(&format!("`{name}/file`")), "{refusal}");
    }
    assert!(!tree.root().with_file_name("file").exists());
}

#[tokio::test]
async fn a_name_that_only_git_accepts_is_an_error_and_loses_no_file() {
    let repo = Fixture::new("git config core.protectNTFS false");
    let (branch, tree) = repo.ticket("a").await;
    sh(tree.root(), "echo two > file; touch git~1");
    let refusal = branch.close().await.unwrap_err().to_string();
    assert!(refusal.contains("git~1"), "{refusal}");
    assert_eq!(sh(tree.root(), "cat file"), "two");
}
