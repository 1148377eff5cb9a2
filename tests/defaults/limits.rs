use std::process::Command;

use super::ONCE;
use crate::support::{Finished, Project, assert_says, eventually, json, python};

fn under(limit: &str, sandbox: &str, script: &str) -> Finished {
    let p = Project::new();
    let policy = p.kit_file("policy.toml", format!("[process]\n{limit}"));
    let mut exec = p.command(&p.binary);
    exec.args(["exec", "--policy", &policy, "--sandbox", sandbox]).args(p.allow_flags());
    exec.args(["--", python::program(), "-c", script]).output().unwrap().into()
}

fn limits_end_what_passes_them(sandbox: &str) {
    let memory = |script| under("memory_mb = 200", sandbox, script);
    // Each is under the limit, and one has left its parent.
    let together = "import os, time\nif os.fork() == 0 and os.fork(): os._exit(0)\na = b'x' * (120 << 20); time.sleep(300)";
    assert_says(
        memory(together).exits(137).stderr,
        "over 200 MB of memory; to allow more, raise `memory_mb`",
    );
    // As a JVM reserves, and as a browser's processes share.
    memory("import mmap, time; a = mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE); time.sleep(0.3)")
        .exits(0);
    memory("import os, time; a = b'x' * (90 << 20); os.fork(); os.fork(); time.sleep(0.5)")
        .exits(0);
    memory(
        "import subprocess; a = b'x' * (120 << 20)\nfor _ in range(500): subprocess.run('true')",
    )
    .exits(0);

    let forks = |count: u32, seconds: f32| {
        let script = format!(
            "import os, time\nfor _ in range({count}):\n if os.fork() == 0: break\ntime.sleep({seconds})"
        );
        under("processes = 10", sandbox, &script)
    };
    forks(9, 0.5).exits(0);
    assert_says(
        forks(10, 300.0).exits(137).stderr,
        "over 10 processes; to allow more, raise `processes`",
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn under_bubblewrap_limits_end_what_passes_them() {
    limits_end_what_passes_them("bubblewrap");
    let fills = "import os; os.system('head -c 300M /dev/zero > /tmp/file; sleep 300')";
    assert_says(under("memory_mb = 200", "bubblewrap", fills).stderr, "`memory_mb`");
    let maps = "import mmap, time; f = open('/dev/shm/a', 'w+b'); f.truncate(120 << 20)\n\
                a = mmap.mmap(f.fileno(), 0); a[::4096] = b'x' * (120 << 8); time.sleep(0.5)";
    under("memory_mb = 200", "bubblewrap", maps).exits(0);
}

#[test]
fn under_landlock_limits_end_what_passes_them() {
    limits_end_what_passes_them("landlock");
}

#[test]
fn a_test_and_an_agent_are_reported_with_what_ended_them() {
    let mut p = Project::new();
    p.ticket("test");
    p.script["test.code"][0]["write"]["test.py"] = json!("import os\ndef answer(): os.abort()\n");
    p.ticket_that_runs("agent", "head -c 900M /dev/zero | tail; sleep 300");
    let policy = p.kit_file("policy.toml", "process.memory_mb = 300");
    let report = p.run(&[&ONCE[..], &["--policy", &policy]].concat(), 1);
    assert_says(report.text(), "SIGABRT");
    assert_says(report.text(), "the agent was ended for having over 300 MB");
}

#[test]
fn time_for_which_the_run_was_suspended_is_no_lateness() {
    let mut p = Project::new();
    p.study("look");
    let gate = p.hold("look", "work");
    let run =
        p.start(&[&ONCE[..], &["--deadline-min=0.1", "--verify=off", "--critic=off"]].concat());
    let signal = |name: &str| {
        assert!(
            Command::new("kill").args([name, &run.id().to_string()]).status().unwrap().success()
        )
    };
    p.await_call("look", "work");
    signal("-STOP");
    std::thread::sleep(std::time::Duration::from_secs(7));
    signal("-CONT");
    gate.open();
    assert_eq!(crate::support::Report::of(run, 0).outcomes(), ["accepted"]);
}

#[test]
fn resume_kills_only_the_process_that_holds_the_run() {
    let mut p = Project::new();
    p.ticket("one");
    let gate = p.hold("one", "code");
    let mut owner = p.start(&[]);
    p.await_call("one", "code");
    eventually("it is quiet", || p.lane("KAN-2") == "in_progress");
    Command::new("kill").args(["-STOP", &owner.id().to_string()]).status().unwrap();

    let (lock, mut bystander) =
        (".git/deepwork/runs/KAN-1/owner.lock", Command::new("sleep").arg("300").spawn().unwrap());
    p.write(&[(lock, &bystander.id().to_string())]);
    Finished::from(p.with_agent(&["resume", "KAN-1"]).output().unwrap())
        .refused(&["has not let go"]);
    assert!(bystander.try_wait().unwrap().is_none());
    bystander.kill().and_then(|()| bystander.wait()).unwrap();

    p.write(&[(lock, &owner.id().to_string())]);
    gate.open();
    assert_eq!(p.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
    assert!(!owner.wait().unwrap().success());
}
