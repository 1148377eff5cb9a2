//! What a card names is work, and what a commit leaves out can be told.

use super::*;

const LITTER: &str = "mkdir -p target/debug target/__pycache__ src/__pycache__ node_modules/x old
    touch target/debug/.cargo-lock target/prod.yaml target/notes target/__pycache__/a.pyc
    touch src/a.py src/__pycache__/a.pyc node_modules/x/index.js old/a.pyc";

async fn name(repo: &Fixture, tree: &Worktree, entries: &str) {
    repo.at(tree).name_files(entries.split(' ').map(String::from).collect()).await.unwrap();
}

#[tokio::test]
async fn an_entry_names_only_the_litter_that_it_spells_out() {
    let repo = Fixture::new("touch Cargo.toml");
    let (branch, _) = repo.ticket("a").await;
    for (entries, named) in [
        ("** . src/ old ../target", ""),
        ("./target/prod.yaml", "target/prod.yaml"),
        ("target/*.yaml node_modules/x/index.js", "node_modules/x/index.js target/prod.yaml"),
        ("target/", "target/debug/.cargo-lock target/notes target/prod.yaml"),
        ("old/a.pyc", "old/a.pyc"),
        ("**/*.pyc", "old/a.pyc"),
    ] {
        branch.delete().await.unwrap();
        let (_, tree) = repo.ticket("a").await;
        sh(tree.root(), LITTER);
        name(&repo, &tree, entries).await;
        let mut changed = repo.changed(&repo.snapshot(&tree).await).await;
        assert_eq!(repo.at(&tree).status().await.unwrap(), changed);
        changed.retain(|path| path != "src/a.py");
        assert_eq!(changed.join(" "), named, "{entries}");
    }
}

#[tokio::test]
async fn named_litter_is_reset_and_outlives_a_crash() {
    let repo = Fixture::new("touch Cargo.toml");
    let (branch, tree) = repo.ticket("a").await;
    name(&repo, &tree, "target/debug/one").await;
    name(&repo, &tree, "target/two").await;
    let work = "mkdir -p target/debug; cd target; touch debug/.cargo-lock debug/one two";
    sh(tree.root(), work);
    repo.at(&tree).reset(&repo.base).await.unwrap();
    assert_eq!(files_in(&tree), "Cargo.toml file target/debug/.cargo-lock");

    sh(tree.root(), work);
    drop((branch, tree));
    let repo = repo.restart();
    let branch = repo.branches.side("a").unwrap();
    branch.close().await.unwrap();
    assert_eq!(
        repo.changed(&branch.tip().await.unwrap()).await,
        ["target/debug/one", "target/two"]
    );
}

#[tokio::test]
async fn a_name_leads_through_no_link() {
    let repo = Fixture::new("mkdir ../outside; touch ../outside/a.pyc");
    let (_, tree) = repo.ticket("a").await;
    sh(tree.root(), &format!("ln -s {:?} link", repo.top.with_file_name("outside")));
    name(&repo, &tree, "link/a.pyc link/*.pyc").await;
    assert_eq!(repo.at(&tree).status().await.unwrap(), ["link"]);
}

#[tokio::test]
async fn what_is_left_out_is_told_unless_git_or_set_up_explains_it() {
    let repo = Fixture::new("touch Cargo.toml; printf '*.log\\n.tox/\\n' > .gitignore");
    let (_, tree) = repo.ticket("a").await;
    sh(tree.root(), "mkdir .venv; touch .venv/made");
    repo.at(&tree).mark_prepared("stamp").await.unwrap();
    sh(tree.root(), LITTER);
    sh(tree.root(), "mkdir .tox .ruff_cache; touch .tox/a named.log other.log");
    sh(tree.root(), "echo '*' > .ruff_cache/.gitignore");
    name(&repo, &tree, "named.log *.log absent.log node_modules/x/index.js").await;
    let left = repo.at(&tree).left_out().await.unwrap();
    assert_eq!(left, ["named.log", "old/a.pyc", "src/__pycache__/", "target/"]);
}
