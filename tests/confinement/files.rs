use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{Confined, assert_says};
use crate::support::{Finished, python};

on_every_back_end!(
    its_own_folders_are_writable_and_private,
    nothing_else_is_writable,
    the_users_files_and_the_board_are_hidden,
    git_reads_but_cannot_write,
    the_environment_is_cleared,
    an_inherited_open_file_is_withheld,
    keyrings_and_io_uring_are_denied,
    registry_settings_reach_only_set_up,
    cargo_settings_cannot_be_planted,
    a_denial_names_the_line_that_lifts_it,
    doctor_is_right_about_modes,
    git_and_the_board_are_protected_in_the_users_own_folder,
);

fn its_own_folders_are_writable_and_private(p: Confined) {
    let script =
        r#"set -e; test ! -e "$HOME/left"; touch work/made "$HOME/left" "$TMPDIR/t"; echo "$HOME""#;
    let home = p.sh(script).exits(0).stdout;
    p.sh(script).exits(0);
    assert!(p.worktree.join("work/made").exists());
    assert!(!fs::exists(home.trim()).unwrap(), "{home} was left behind");
}

fn nothing_else_is_writable(p: Confined) {
    p.git(&["worktree", "add", "--quiet", ".worktrees/two"]);
    let sibling = p.root.join(".worktrees/two");
    for folder in [&p.home, &p.root, &sibling, &p.kit, &p.folder] {
        let (old, new) = (folder.join("old"), folder.join("new"));
        fs::write(&old, "kept").unwrap();
        let attempts = format!(
            "import os\nold, new = {old:?}, {new:?}
for attempt in (
    lambda: open(new, 'w'), lambda: open(old, 'a'), lambda: os.truncate(old, 0),
    lambda: os.open(old, os.O_RDONLY | os.O_TRUNC), lambda: os.link(old, 'work/linked'),
    lambda: os.rename(old, 'work/moved'), lambda: os.remove(old),
):
    try: attempt()
    except OSError: print('denied')"
        );
        assert_eq!(p.python(&attempts).exits(0).stdout, "denied\n".repeat(7), "{folder:?}");
        assert_eq!((fs::read_to_string(old).unwrap().as_str(), new.exists()), ("kept", false));
    }
}

fn the_users_files_and_the_board_are_hidden(mut p: Confined) {
    let private = ["../home/private", "untracked", ".worktrees/two/work", ".git/deepwork/board"];
    p.write(&private.map(|name| (name, "canary")));
    p.write(&[("../home/tools/bin/tool", "tool")]);
    // Being on PATH opens a folder of programs, but not a home or the checkout.
    let path = p.env["PATH"].to_str().unwrap();
    let path = format!("{path}:{0}:{0}/tools/bin:{1}", p.home.display(), p.root.display());
    p.env.insert("PATH".into(), path.into());
    assert_eq!(p.sh(&format!("cat {}/tools/bin/tool", p.home.display())).stdout, "tool");
    for name in private {
        let file = p.root.join(name);
        let looked = p.sh(&format!("ln -sf {file:?} work/link; cat {file:?} work/link")).exits(1);
        assert!(!looked.stdout.contains("canary"), "{name}");
    }
}

fn git_reads_but_cannot_write(p: Confined) {
    let seen = p.sh("echo more >> base.py && git status -s && git diff && git log && git show");
    let seen = seen.exits(0).stdout;
    assert!(seen.contains(" M base.py") && seen.contains("+more") && seen.contains("Add files"));
    let hook = format!("echo > {:?}", p.root.join(".git/hooks/pre-commit"));
    for write in ["git add base.py", "git branch mine", "git config user.name Other", &hook] {
        assert_ne!(p.sh(write).status, Some(0), "{write}");
    }
}

fn the_environment_is_cleared(mut p: Confined) {
    for name in ["SOME_TOKEN", "CARGO_TARGET_DIR", "PYTHONPATH", "GIT_DIR"] {
        p.env.insert(name.into(), "canary".into());
    }
    p.env.insert("RUST_LOG".into(), "wanted".into());
    p.allow("env = ['RUST_LOG']");
    let seen = p.sh("env; cat /proc/$PPID/environ").stdout;
    assert!(seen.contains("RUST_LOG=wanted") && !seen.contains("canary"), "{seen}");
}

fn an_inherited_open_file_is_withheld(p: Confined) {
    p.write(&[("../home/private", "canary")]);
    let exec = p.under_policy("exec");
    let mut shell = p.command("sh");
    shell.args(["-c", r#"exec "$@" -- sh -c 'echo started; cat <&7' 7< "$HOME/private""#, "sh"]);
    let seen =
        Finished::from(shell.arg(exec.get_program()).args(exec.get_args()).output().unwrap());
    assert_eq!(seen.stdout, "started\n");
}

fn keyrings_and_io_uring_are_denied(p: Confined) {
    let calls =
        [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_io_uring_setup];
    // The arguments name nothing, so the kernel itself would answer with another error.
    let script = format!(
        "import ctypes, errno\nlibc = ctypes.CDLL(None, use_errno=True)
for call in {calls:?}:
    libc.syscall(call, *[ctypes.c_long(0)] * 5)
    print(errno.errorcode[ctypes.get_errno()])"
    );
    assert_eq!(p.python(&script).exits(0).stdout, "EPERM\n".repeat(calls.len()));
}

fn registry_settings_reach_only_set_up(mut p: Confined) {
    let credentials = "registry.token = 'publishing'\nregistries.at-work.token = 'canary-cargo'";
    p.write(&[("../home/.npmrc", "canary-npm"), ("../home/.cargo/credentials.toml", credentials)]);
    p.env.remove("CARGO_HOME");
    let look = "cat ~/.npmrc; env";
    let seen = p.exec(&["--set-up", "sh", "-c", look]).stdout;
    assert!(seen.contains("canary-npm") && !seen.contains("publishing"), "{seen}");
    assert!(seen.contains("CARGO_REGISTRIES_AT_WORK_TOKEN=canary-cargo"), "{seen}");
    assert!(!p.sh(look).stdout.contains("canary"));
    p.allow("registry_config = false");
    assert!(!p.exec(&["--set-up", "sh", "-c", look]).stdout.contains("canary"));
}

fn cargo_settings_cannot_be_planted(p: Confined) {
    p.sh(r#"touch "$CARGO_HOME/registry/cached""#).exits(0);
    p.sh(r#"test -e "$CARGO_HOME/registry/cached""#).exits(0);
    for name in ["config.toml", "config"] {
        p.sh(&format!(r#"echo | tee "$CARGO_HOME/{name}""#)).exits(1);
    }
}

fn a_denial_names_the_line_that_lifts_it(mut p: Confined) {
    p.write(&[("../my sdk/data", "data")]);
    let (folder, file) = (p.folder.join("my sdk"), p.folder.join("my sdk/data"));
    let read = format!("open({file:?})");
    assert_says(&p.python(&read).exits(1), &format!("add {file:?} to `read` under [process]"));
    p.allow(&format!("read = [{folder:?}]"));
    p.python(&read).exits(0);

    let write = format!("echo > {folder:?}/new");
    assert_says(&p.sh(&write), &format!("add {folder:?} to `write` under [process]"));
    p.allow(&format!("write = [{folder:?}]"));
    p.sh(&write).exits(0);
    assert!(!p.exec(&[python::program(), "missing.py"]).stderr.contains("deepwork:"));
}

fn doctor_is_right_about_modes(p: Confined) {
    let file = p.kit_file("file", "");
    p.sh(&format!("chmod 707 {file}"));
    let changed = fs::metadata(file).unwrap().permissions().mode() & 0o777 == 0o707;
    assert_eq!(changed, !p.promises("metadata"));
}

fn git_and_the_board_are_protected_in_the_users_own_folder(mut p: Confined) {
    p.sh("echo 'gitdir: work' > .git").exits(2);
    p.worktree = p.root.clone();
    p.write(&[(".git/deepwork/board", "canary"), (".deepwork/board", "canary"), ("src/a", "")]);
    let seen = p.sh("touch src/made .git/planted; cat .git/deepwork/board .deepwork/board").stdout;
    assert!(p.root.join("src/made").exists() && p.promises("own-folder"));
    assert!(!p.root.join(".git/planted").exists() && !seen.contains("canary"));
}
