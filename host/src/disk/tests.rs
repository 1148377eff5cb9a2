use std::path::Path;
use std::process::Command;

use super::*;

/// A folder `old/it`, and its copy `new/it`.
struct Pair {
    folder: tempfile::TempDir,
    mirror: Mirror,
}

impl Pair {
    fn new(script: &str) -> Self {
        let mut pair = Self { folder: tempfile::tempdir().unwrap(), mirror: Mirror::default() };
        pair.sh(".", "mkdir -p old/it new outside; echo mine > outside/file");
        pair.sh("old/it", script);
        pair.restore();
        pair
    }

    fn restore(&mut self) {
        let image = Image::of(&self.folder.path().join("old"), Path::new("it")).unwrap();
        let (root, renaming) = (self.folder.path().join("new"), Renaming::new("/old/", "/new/"));
        self.mirror.restore([&image], &root, renaming.as_ref()).unwrap();
    }

    #[track_caller]
    fn sh(&self, folder: &str, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output = shell.args(["-ec", script]).current_dir(self.folder.path().join(folder));
        let output = output.output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    fn picture(&self, folder: &str) -> String {
        let names = "find . -type d -printf '%p %M\\n' -o -printf '%p %M %n %T@ %l\\n' | sort";
        self.sh(folder, &format!("{names}; find . -type f | sort | xargs cksum"))
    }
}

#[test]
fn whatever_was_done_to_a_copy_is_undone() {
    let mut pair = Pair::new(
        "mkdir a b; echo one > a/file; echo one > b/file; ln b/file twin; ln -s a link
        echo one > tool; chmod 555 tool",
    );
    let original = pair.picture("old/it");
    for change in [
        "echo two > a/file; touch -r ../../old/it/a/file a/file",
        "echo two > twin",
        "chmod 644 tool; ln -sfn b link",
        "mkdir -p new/deep; touch new/deep/file a/new; mkfifo pipe; chmod 0 new/deep a",
        "rm -rf a tool; ln -s ../../outside a; mkdir tool",
        "rm a/file; ln -s ../../../outside/file a/file",
        "cd ..; rm -rf it; ln -s ../outside it",
    ] {
        pair.sh("new/it", change);
        pair.restore();
        assert_eq!(pair.picture("new/it"), original, "{change}");
        assert_eq!(pair.sh("outside", "ls; cat file"), "file\nmine", "{change}");
    }
    assert_eq!(pair.picture("old/it"), original);
}

#[test]
fn only_what_differs_is_copied_again() {
    let mut pair = Pair::new("echo one > same; echo one > newer; echo one > gone");
    let stamp = "find same -printf '%i %C@'";
    let before = pair.sh("new/it", stamp);
    pair.sh("old/it", "echo three > newer; rm gone");
    pair.restore();
    assert_eq!(pair.sh("new/it", stamp), before);
    assert_eq!(pair.sh("new/it", "cat *"), "three\none");
}

#[test]
fn a_copy_mentions_its_own_folder() {
    let padding = renaming::CHUNK_BYTES - 2;
    let pair = Pair::new(&format!(
        "ln -s /old/bin link; echo /old/a:/old/b > text; chmod 444 text
        head -c {padding} /dev/zero > big; echo /old/c >> big"
    ));
    let mentions = "readlink link; cat text; tr -d '\\0' < big";
    assert_eq!(pair.sh("new/it", mentions), "/new/bin\n/new/a:/new/b\n/new/c");
    assert_eq!(pair.sh("old/it", mentions), "/old/bin\n/old/a:/old/b\n/old/c");
}
