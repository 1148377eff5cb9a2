//! `exec` and `doctor` themselves.

use super::{Confined, LANDLOCK};
use crate::support::{Finished, Project, json, python};

#[test]
fn exec_passes_on_streams_and_status() {
    let p = Project::outside_git();
    let ended = p.deepwork(&["exec", "--", "sh", "-c", "echo out; echo err >&2; exit 7"]).exits(7);
    assert_eq!((ended.stdout.as_str(), ended.stderr.as_str()), ("out\n", "err\n"));
    p.deepwork(&["exec", "--", "sh", "-c", "kill -TERM $$"]).exits(143);
    assert_eq!(p.deepwork(&["exec", "--", "echo", "--json", "$HOME"]).stdout, "--json $HOME\n");
}

#[test]
fn kept_output_is_capped_around_its_middle() {
    let mut p = Confined::new("");
    p.allow("output_bytes = 12");
    let ended = p.exec(&["--json", "sh", "-c", "echo start; seq 100000; echo final"]).json();
    assert_eq!(ended["stdout"], "start\n\n[… 588895 bytes left out …]\nfinal\n");
    assert_eq!((&ended["truncated"], &ended["exit_code"]), (&json!(true), &json!(0)));
}

#[test]
fn a_program_that_cannot_start_is_refused_with_the_cause() {
    let mut p = Confined::new(LANDLOCK);
    p.exec(&["no-such-program"]).refused(&["`no-such-program` is not on PATH"]);
    p.exec(&["./base.py"]).refused(&["not executable"]);
    p.exec(&["--allow-write", "missing", "true"]).refused(&["--allow-write missing"]);
    p.write(&[(".worktrees/one/script", "")]);
    p.sh("echo '#!/no/such/shell' > script; chmod +x script").exits(0);
    p.exec(&["./script"]).refused(&["`#!` line"]);
    let outside = p.home.join("script");
    std::fs::copy(p.worktree.join("script"), &outside).unwrap();
    p.exec(&[outside.to_str().unwrap()]).refused(&["outside the sandbox", "`read`"]);

    p.allow("programs = ['echo', 'script']");
    p.exec(&["echo"]).exits(0);
    p.exec(&["sh", "-c", ":"]).refused(&["add \"sh\" to `programs` under [process]"]);
    p.exec(&["./script"]).refused(&["`programs`"]);
}

#[test]
fn only_the_flag_turns_the_sandbox_off() {
    let p = Project::outside_git();
    let script = format!("touch {:?}", p.home.join("outside"));
    p.deepwork(&["exec", "sh", "-c", &script]).exits(1);
    p.deepwork(&["exec", "--sandbox", "off", "sh", "-c", &script]).exits(0);
}

/// Starts its arguments as on a kernel with neither Landlock nor user namespaces.
const OLD_KERNEL: &str = "import ctypes, os, platform, struct, sys
clone = {'x86_64': 56}.get(platform.machine(), 220)
LOAD, EQUAL, HAS, RETURN, NEW_USER, CREATE_RULESET = 0x20, 0x15, 0x45, 0x06, 0x10000000, 444
steps = [(LOAD, 0, 0, 0), (EQUAL, 3, 0, CREATE_RULESET), (EQUAL, 0, 3, clone), (LOAD, 0, 0, 16),
         (HAS, 0, 1, NEW_USER), (RETURN, 0, 0, 0x50000 | 38), (RETURN, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
assert prctl(38, word(1), word(0), word(0), word(0)) == 0
assert prctl(22, word(2), struct.pack('HP', len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])";

#[test]
fn with_no_back_end_nothing_runs() {
    let p = Project::outside_git();
    let deepwork = |args: &[&str]| {
        let mut command = p.command(python::program());
        Finished::from(command.args(["-c", OLD_KERNEL]).arg(&p.binary).args(args).output().unwrap())
    };
    deepwork(&["exec", "touch", "ran"]).refused(&["bubblewrap", "no Landlock", "--sandbox off"]);
    assert!(!p.root.join("ran").exists());
    assert_eq!(deepwork(&["doctor", "--json"]).exits(1).json()["ready"], false);
    deepwork(&["exec", "--sandbox=off", "touch", "ran"]).exits(0);
}

#[test]
fn doctor_says_how_to_get_what_is_missing() {
    let text = Project::outside_git().deepwork(&["doctor", "--sandbox=landlock"]).exits(0).stdout;
    assert!(text.contains("yes  writes stay in the worktree"), "{text}");
    assert!(
        text.contains("NO   tests have a private loopback for their servers (needs bubblewrap)")
    );
}

#[test]
fn landlock_names_the_devices_that_python_does_not() {
    for (script, paths) in [
        ("import multiprocessing; multiprocessing.Lock()", "'/dev/shm'"),
        ("import pty; pty.openpty()", "'/dev/ptmx', '/dev/pts'"),
    ] {
        let mut p = Confined::new(LANDLOCK);
        let named = paths.replace('\'', "\"").replace(',', " and");
        super::assert_says(&p.python(script).exits(1), &format!("add {named} to `write`"));
        p.allow(&format!("write = [{paths}]"));
        p.python(script).exits(0);
    }
}
