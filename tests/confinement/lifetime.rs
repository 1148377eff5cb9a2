use std::fs::{self, File};
use std::process::Stdio;

use super::{Confined, assert_says};
use crate::support::{eventually, python};

on_every_back_end!(
    a_daemon_ends_with_its_command,
    everything_ends_at_the_time_limit,
    everything_ends_with_a_killed_host,
    standard_input_is_closed,
    doctor_is_right_about_signals,
);

/// Leaves a grandchild in a session of its own, which holds the output pipes and a lock on a file.
/// The lock tells from outside, in any namespace, whether it still lives.
const DAEMON: &str = "import fcntl, os, time
lock = open('work/lock', 'w')
fcntl.flock(lock, fcntl.LOCK_EX)
detached, detaching = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.write(detaching, b'.')
        time.sleep(600)
    os._exit(0)
os.read(detached, 1)
open('work/started', 'w').write(os.environ['HOME'])
";

fn daemon_lives(p: &Confined) -> bool {
    File::open(p.worktree.join("work/lock")).unwrap().try_lock().is_err()
}

fn a_daemon_ends_with_its_command(p: Confined) {
    p.python(DAEMON).exits(0);
    assert!(!daemon_lives(&p));
}

fn everything_ends_at_the_time_limit(mut p: Confined) {
    p.allow("timeout_seconds = 1");
    // On a loaded machine the limit may pass before the daemon exists.
    eventually("the daemon starts in time", || {
        assert_says(&p.python(&format!("{DAEMON}time.sleep(600)")).exits(124), "`timeout_seconds`");
        p.worktree.join("work/started").exists()
    });
    assert!(!daemon_lives(&p));
}

fn everything_ends_with_a_killed_host(p: Confined) {
    let mut exec = p.under_policy("exec");
    exec.args([python::program(), "-c", &format!("{DAEMON}time.sleep(600)")]);
    let mut host = exec.spawn().unwrap();
    let home = || fs::read_to_string(p.worktree.join("work/started")).unwrap_or_default();
    eventually("the daemon has started", || !home().is_empty());
    assert!(daemon_lives(&p));
    host.kill().and_then(|()| host.wait()).unwrap();
    eventually("it has ended", || !daemon_lives(&p));
    eventually("its home is removed", || !fs::exists(home()).unwrap());
}

fn standard_input_is_closed(p: Confined) {
    let input = File::open(p.kit_file("typed", "typed")).unwrap();
    let ended = p.under_policy("exec").arg("cat").stdin(input).output().unwrap();
    assert_eq!((ended.status.code(), ended.stdout), (Some(0), Vec::new()));
}

fn doctor_is_right_about_signals(p: Confined) {
    let mut bystander = p.command("cat").stdin(Stdio::piped()).spawn().unwrap();
    let reached = p.sh(&format!("kill -0 {}", bystander.id())).status == Some(0);
    bystander.wait().unwrap();
    assert_eq!(reached, !p.promises("signals"));
}
