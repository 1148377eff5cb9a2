use std::fs;
use std::os::unix::fs::symlink;

use super::*;
use crate::policy::Role;

/// A worktree `in` beside a file `secret`.
fn worktree() -> (tempfile::TempDir, Worktree) {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("in/.git")).unwrap();
    fs::write(folder.path().join("in/.git/config"), "secret").unwrap();
    fs::write(folder.path().join("secret"), "secret").unwrap();
    let worktree = Worktree::folder(&folder.path().join("in"), None, Role::Lead.into());
    (folder, worktree)
}

#[tokio::test]
async fn an_edit_needs_the_current_revision() {
    let (_folder, tree) = worktree();
    let first = tree.create("a/é b.txt", b"one".into()).await.unwrap();
    assert!(matches!(tree.create("a/é b.txt", vec![]).await, Err(Error::Conflict(_))));
    let second = tree.edit("./a/é b.txt", &first, b"two".into()).await.unwrap();
    assert!(matches!(tree.edit("a/é b.txt", &first, vec![]).await, Err(Error::Conflict(_))));
    let file = tree.read("a/é b.txt").await.unwrap();
    assert_eq!((&file.content[..], file.revision), (&b"two"[..], second));

    tree.create("top", vec![]).await.unwrap();
    assert_eq!(tree.entries("").await.unwrap(), ["a/", "top"]);
    tree.remove("top").await.unwrap();
    assert!(matches!(tree.read("top").await, Err(Error::NotFound(_))));
    assert!(matches!(tree.read("a").await, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn no_path_leaves_the_worktree_or_enters_git() {
    let (folder, tree) = worktree();
    for (link, target) in [("out", "../secret"), ("up", ".."), ("git", ".git"), ("new", "../new")] {
        symlink(target, tree.root().join(link)).unwrap();
    }
    let absolute = folder.path().join("secret").display().to_string();
    let paths = [
        "../secret",
        &absolute,
        "out",
        "out/",
        "up/",
        "up/secret",
        "new",
        ".git/config",
        ".GIT/config",
        "git/config",
        "git/hooks/new",
        ".worktrees/other/file",
        ".deepwork/board",
    ];
    for path in paths {
        assert!(matches!(tree.read(path).await, Err(Error::Denied(_))), "read {path}");
        assert!(matches!(tree.entries(path).await, Err(Error::Denied(_))), "list {path}");
        assert!(matches!(tree.create(path, vec![]).await, Err(Error::Denied(_))), "create {path}");
    }
    for path in ["up/secret", "git/config", ".git", "../secret", "/secret"] {
        assert!(matches!(tree.remove(path).await, Err(Error::Denied(_))), "remove {path}");
    }
    assert_eq!(tree.search("secret", "", 10).await.unwrap(), []);
    tree.remove("out").await.unwrap();
    assert!(folder.path().join("secret").exists() && !folder.path().join("new").exists());
}

#[tokio::test]
async fn writing_needs_the_right_and_a_writable_handle() {
    let (_folder, tree) = worktree();
    for handle in [tree.read_only(), tree.narrow(&Role::Verifier.into())] {
        assert!(matches!(handle.create("a", vec![]).await, Err(Error::Denied(_))));
    }
    assert!(!tree.read_only().narrow(tree.grant()).workspace().writable);
}

#[tokio::test]
async fn a_pipe_or_a_huge_file_is_refused_at_once() {
    let (_folder, tree) = worktree();
    let made = std::process::Command::new("mkfifo").arg(tree.root().join("pipe")).status();
    assert!(made.unwrap().success());
    fs::File::create(tree.root().join("huge")).unwrap().set_len(1 << 32).unwrap();
    assert!(matches!(tree.read("pipe").await, Err(Error::Invalid(_))));
    assert!(matches!(tree.read("huge").await, Err(Error::Limit(_))));
}

#[tokio::test]
async fn search_skips_binary_files_and_build_output() {
    let (_folder, tree) = worktree();
    let files = [
        ("a.txt", "\u{feff}word\r\nno\r\nword\r\n"),
        ("b.bin", "word\n\0"),
        ("node_modules/c.js", "word"),
        ("src/target/d.rs", "word"),
        ("target/e.rs", "word"),
    ];
    for (path, text) in files {
        tree.create(path, text.into()).await.unwrap();
    }
    let places = async |path, limit| {
        let hits = tree.search("^word$", path, limit).await.unwrap();
        hits.iter().map(|hit| format!("{}:{}", hit.path, hit.line)).collect::<Vec<_>>()
    };
    assert_eq!(places("", 10).await, ["a.txt:1", "a.txt:3", "src/target/d.rs:1"]);
    assert_eq!(places("a.txt", 1).await, ["a.txt:1"]);
    assert!(matches!(tree.search("(", "", 1).await, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn a_listing_tells_what_changed() {
    let (_folder, tree) = worktree();
    for path in ["edited", "removed", "same"] {
        tree.create(path, vec![]).await.unwrap();
    }
    let before = tree.listing().await.unwrap();
    fs::write(tree.root().join("edited"), "new").unwrap();
    tree.remove("removed").await.unwrap();
    tree.create("a/added", vec![]).await.unwrap();
    tree.create("a/__pycache__/litter", vec![]).await.unwrap();
    assert_eq!(tree.changed_since(before).await.unwrap(), ["a/added", "edited", "removed"]);
}

#[test]
fn an_attachments_name_is_plain_and_used_once() {
    let attach = |names: &[&str]| Attachments::new(names.iter().map(|&name| (name, "".into())));
    for name in ["", "..", "../a", "/a", "a/b", "a\nb"] {
        assert!(matches!(attach(&[name]), Err(Error::Invalid(_))), "{name}");
    }
    assert!(matches!(attach(&["a.md", "a.md"]), Err(Error::Conflict(_))));
}

#[tokio::test]
async fn a_worktree_reads_its_attachments_and_nothing_beside_them() {
    let [own, other] = ["own", "other"].map(|text| Attachments::new([("a", text.into())]).unwrap());
    let root = tempfile::tempdir().unwrap();
    let worktree = Worktree::folder(root.path(), None, Role::Worker.into()).with_attachments(&own);
    let path = own.paths()[0].to_str().unwrap();
    let file = worktree.read(path).await.unwrap();
    assert_eq!(file.content, b"own");
    assert!(matches!(worktree.edit(path, &file.revision, vec![]).await, Err(Error::Denied(_))));

    let around = own.folder().join("..").join(other.folder().file_name().unwrap()).join("a");
    for path in [&other.paths()[0], &around] {
        assert!(matches!(worktree.read(path.to_str().unwrap()).await, Err(Error::Denied(_))));
    }
}
