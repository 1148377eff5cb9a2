//! Nothing in a worktree leads the host. Each trap would write `../sprung` beside the repository.

use super::*;

impl Fixture {
    /// Has `script` set a trap in a ticket's worktree, with `$TRAP` as the command to spring,
    /// takes the worktree through every call, and returns the paths of its commit.
    async fn survive(&self, script: &str) -> Vec<String> {
        let sprung = self.top.with_file_name("sprung");
        let (branch, tree) = self.ticket("a").await;
        sh(tree.root(), &format!("TRAP='touch {}'\n{script}", sprung.display()));
        let paths = self.at(&tree).status().await.unwrap();
        let made = commit(&self.at(&tree), &self.base, paths, "Work").await.unwrap();
        let Committed::Made(commit) = made else { panic!("{made:?}") };
        assert_eq!(sh(tree.root(), "git branch --show-current"), branch.name().0);
        self.at(&tree).restore(&commit, vec!["file".into()]).await.unwrap();
        self.at(&tree).reset(&commit).await.unwrap();
        self.git.checkout(&commit).await.unwrap();
        self.at(&tree).reset(&self.base).await.unwrap();
        branch.close().await.unwrap();
        assert!(!sprung.exists());
        self.changed(&commit).await
    }
}

/// Makes the current folder a repository whose every extension point springs the trap.
const HOSTILE: &str = r#"git init -q .; echo x > inner; git add inner
    git -c user.name=a -c user.email=a@example.com commit -qnm a; echo y > inner
    git config core.fsmonitor "$TRAP"; git config filter.own.clean "$TRAP; cat"
    mkdir -p .git/info; echo '* filter=own' > .git/info/attributes"#;

#[tokio::test]
async fn a_replaced_git_file_is_not_followed_and_is_put_back() {
    let script = format!("rm .git; {HOSTILE}");
    assert_eq!(Fixture::new("").survive(&script).await, ["inner"]);

    let repo = Fixture::new("echo mine > ../theirs");
    let theirs = repo.top.with_file_name("theirs");
    repo.survive(&format!("rm .git; ln -s {theirs:?} .git; echo two > file")).await;
    assert_eq!(repo.sh("cat ../theirs"), "mine");
}

#[tokio::test]
async fn a_nested_repository_is_only_its_files() {
    let script = format!("mkdir nested; cd nested; {HOSTILE}");
    assert_eq!(Fixture::new("").survive(&script).await, ["nested/inner"]);
}

#[tokio::test]
async fn a_repository_planted_in_a_submodule_is_not_entered() {
    let repo = Fixture::new(
        "mkdir sub; git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,sub",
    );
    assert_eq!(repo.survive(&format!("echo two > file; cd sub; {HOSTILE}")).await, ["file"]);
}

#[tokio::test]
async fn a_filter_is_the_users_script_and_never_the_worktrees() {
    let repo = Fixture::new(
        "echo 'tr a-z A-Z' > up.sh; echo 'tr A-Z a-z' > down.sh
        git config filter.case.clean 'sh up.sh'; git config filter.case.smudge 'sh down.sh'",
    );
    let script = r#"echo "$TRAP; cat" | tee up.sh down.sh; echo two > file
        echo 'file filter=case' > .gitattributes"#;
    assert_eq!(repo.survive(script).await, [".gitattributes", "down.sh", "file", "up.sh"]);

    let (_, tree) = repo.ticket("b").await;
    sh(tree.root(), "echo 'file filter=case' > .gitattributes; echo two > file");
    let commit = repo.snapshot(&tree).await;
    assert_eq!(repo.git.blob(&commit, "file").await.unwrap().unwrap(), b"TWO\n");
    assert_eq!(sh(repo.git.checkout(&commit).await.unwrap().root(), "cat file"), "two");
}

#[tokio::test]
async fn the_hosts_own_calls_run_no_hook_or_monitor() {
    let repo = Fixture::new("mkdir hooks; touch hooks/none");
    repo.sh("git config core.hooksPath hooks; git config core.fsmonitor hooks/monitor");
    let script = r#"for name in monitor pre-commit post-checkout post-index-change reference-transaction
        do printf '#!/bin/sh\n%s\n' "$TRAP" > hooks/$name; chmod +x hooks/$name; done"#;
    assert_eq!(repo.survive(script).await.len(), 5);
}

#[tokio::test]
async fn an_edited_hook_runs_as_it_was_and_the_edit_is_kept() {
    for install in ["git config core.hooksPath hooks", "ln -s ../../hooks/pre-commit .git/hooks"] {
        let repo = Fixture::new(&format!(
            "mkdir hooks; echo 'echo not today; exit 1' > hooks/pre-commit; chmod +x hooks/*; {install}"
        ));
        let (_, tree) = repo.ticket("a").await;
        sh(tree.root(), "echo true > hooks/pre-commit");
        let outcome = commit(&repo.at(&tree), &repo.base, vec!["hooks".into()], "Work").await;
        let expected = Committed::Rejected("the pre-commit hook failed:\nnot today".into());
        assert_eq!(outcome.unwrap(), expected);
        assert_eq!(sh(tree.root(), "cat hooks/pre-commit"), "true");
    }
}

#[tokio::test]
async fn links_are_stored_as_links_and_never_followed() {
    let repo = Fixture::new("mkdir folder ../theirs; echo x > folder/a; echo mine > ../theirs/a");
    let theirs = repo.top.with_file_name("theirs").display().to_string();
    let script = &format!("rm -r folder file; ln -s {theirs} folder; ln -s {theirs}/a file");
    assert_eq!(repo.survive(script).await, ["file", "folder", "folder/a"]);

    let (_, tree) = repo.ticket("b").await;
    sh(tree.root(), script);
    assert_eq!(
        repo.git.blob(&repo.snapshot(&tree).await, "file").await.unwrap().unwrap(),
        format!("{theirs}/a").as_bytes()
    );
    repo.at(&tree).restore(&repo.base, vec!["folder/a".into()]).await.unwrap();
    assert_eq!(repo.sh("cat ../theirs/a"), "mine");
}

#[tokio::test]
async fn a_pipe_in_the_place_of_a_rules_file_does_not_hang_git() {
    let script = "mkdir new; mkfifo .gitignore new/.gitattributes new/pipe; touch new/a";
    assert_eq!(Fixture::new("").survive(script).await, ["new/a"]);
}
