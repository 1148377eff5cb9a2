//! The short ways through trees, against libgit2's own.

use git2::{Index, Oid, Tree};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::git::repo::{Edit, Repo, merge, trees};
use crate::git::worktree::index::{self, bare_entry};

/// Few names, so that files and folders often meet. `a.b` sorts between `a` and `a/`.
fn edits(blobs: [Oid; 2]) -> impl Strategy<Value = Vec<Edit>> {
    let modes = prop::sample::select(&[0o100_644, 0o100_755, 0o120_000]);
    let leaf = prop::option::weighted(0.7, (prop::sample::select(blobs.to_vec()), modes));
    let edits = prop::collection::btree_map("(a|b|a\\.b)(/(a|b)){0,2}", leaf, 0..5);
    edits.prop_map(|edits| {
        let mut edits: Vec<Edit> =
            edits.into_iter().map(|(path, leaf)| (path.into(), leaf)).collect();
        let written: Vec<_> = edits.iter().filter(|edit| edit.1.is_some()).cloned().collect();
        edits.retain(|(path, _)| {
            written.iter().all(|(file, _)| file == path || !file.starts_with(path))
        });
        edits
    })
}

fn overlaid<'a>(repo: &'a Repo, base: &Tree, edits: &[Edit]) -> Tree<'a> {
    let mut index = Index::new_ext(repo.object_format()).unwrap();
    index.read_tree(base).unwrap();
    for (path, leaf) in edits {
        if let Some((id, mode)) = *leaf {
            path.ancestors()
                .filter(|above| above != &"")
                .for_each(|above| index.remove_path(above).unwrap());
            index.remove_dir(path, 0).unwrap();
            index.add(&bare_entry(path, id, mode)).unwrap();
        } else {
            index.remove_path(path).unwrap();
        }
    }
    let tree = trees::overlay(repo, base, edits).unwrap();
    assert_eq!(tree, index.write_tree_to(repo).unwrap());
    repo.find_tree(tree).unwrap()
}

fn compare(repo: &Repo, base: &Tree, ours: &Tree, theirs: &Tree) {
    let mut options = git2::DiffOptions::new();
    let options = Some(options.include_typechange(true));
    let diff = repo.diff_tree_to_tree(Some(ours), Some(theirs), options).unwrap();
    let expected: Vec<_> = diff.deltas().map(|d| d.new_file().path().unwrap().to_owned()).collect();
    let edits = trees::edits(repo, ours.id(), theirs.id()).unwrap();
    assert_eq!(edits.iter().map(|edit| edit.0.clone()).collect::<Vec<_>>(), expected);
    assert_eq!(trees::overlay(repo, ours, &edits).unwrap(), theirs.id());

    let mut listed = Index::new_ext(repo.object_format()).unwrap();
    listed.read_tree(ours).unwrap();
    let (mut own, file) = (index::Index::from(&listed), repo.path().join("trial-index"));
    own.apply(&edits).and_then(|()| own.write(&file, repo.object_format())).unwrap();
    assert_eq!(
        Index::open_ext(&file, repo.object_format()).unwrap().write_tree_to(repo).unwrap(),
        theirs.id()
    );

    if let Some(tree) = trees::merged_apart(repo, base.id(), ours, theirs.id()).unwrap() {
        let merged = repo.merge_trees(base, ours, theirs, None).unwrap();
        assert_eq!(merge::write_tree(repo, merged).unwrap(), Ok(tree));
    }
}

#[tokio::test]
async fn edits_differences_and_merges_agree_with_libgit2() {
    let fixture = Fixture::new("");
    let base = fixture.base.clone();
    let trials = fixture.git.repo.with(move |repo| {
        let start = repo.lookup(&base)?.tree()?;
        let blobs = [repo.blob(b"one")?, repo.blob(b"two")?];
        let config = Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::with_cases(500)
        };
        let cases = [(); 3].map(|()| edits(blobs));
        let outcome = TestRunner::new(config).run(&cases, |[base, ours, theirs]| {
            let base = overlaid(repo, &start, &base);
            let [ours, theirs] = [ours, theirs].map(|edits| overlaid(repo, &base, &edits));
            compare(repo, &base, &ours, &theirs);
            Ok(())
        });
        Ok(outcome.map_err(|failure| failure.to_string()))
    });
    assert_eq!(trials.await.unwrap(), Ok(()));
}
