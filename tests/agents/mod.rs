//! The back ends of `--agent`, each against a scripted peer.

mod acp;
mod acp_faults;
mod attachments;
#[cfg(feature = "model")]
mod caching;
mod choice;
mod command;
mod continuing;
mod custom_phase;
#[cfg(feature = "model")]
mod faults;
mod logins;
mod replay;
#[cfg(feature = "model")]
mod server;
#[cfg(feature = "model")]
mod worker;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::{Project, Report, Value, assert_says, json, python};

const KEY: &str = "dummy-key-of-the-tests";

/// One try at the work, and no other call of an agent.
const ONE_CALL: [&str; 4] = ["--attempts=1", "--max-rounds=1", "--verify=off", "--critic=off"];

impl Project {
    /// A project whose plan is one ticket, `study`, with the single phase `work`.
    fn with_a_study() -> Self {
        let mut project = Self::new();
        project.card(json!({ "id": "study", "title": "Study", "deliverable": "A finding", "tier": "worker" }));
        project
    }

    fn run_once(&self, flags: &[&str], status: i32) -> Report {
        self.run(&[&ONE_CALL, flags].concat(), status)
    }

    pub fn configure(&self, toml: &str) {
        self.write(&[("../home/.config/deepwork/config.toml", toml)]);
    }

    /// Makes a shell script that is found on `PATH`, which from now on holds only git and the
    /// scripts, whatever agents this machine has.
    pub fn install(&mut self, name: &str, script: &str) {
        let bin = self.kit.join("bin");
        if std::fs::create_dir(&bin).is_ok() {
            std::os::unix::fs::symlink(which::which("git").unwrap(), bin.join("git")).unwrap();
        }
        std::fs::write(bin.join(name), format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"))
            .unwrap();
        std::fs::set_permissions(bin.join(name), PermissionsExt::from_mode(0o755)).unwrap();
        self.env.insert("PATH".into(), bin.into());
    }

    fn recording(&self, report: &Report) -> PathBuf {
        self.root.join(".git/deepwork/runs").join(report.key())
    }

    /// Nothing that deepwork printed or stored holds `secret`.
    #[track_caller]
    pub fn assert_kept_secret(&self, report: &Report, secret: &str) {
        assert!(!report.to_string().contains(secret));
        let entries = walkdir::WalkDir::new(self.root.join(".git/deepwork")).into_iter();
        for file in entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            let content = std::fs::read(file.path()).unwrap();
            assert!(!String::from_utf8_lossy(&content).contains(secret), "{file:?}");
        }
    }
}

/// The steps of `tests` and `code` that add the module `one`.
fn honest_work() -> Value {
    json!({
        "tests": [{ "write": { "test_one.py": python::test_of("one", 1) } }],
        "code": [{ "write": { "one.py": python::module(1) } }],
    })
}

/// The lines of JSON in a file that may not have been made.
fn json_lines(file: PathBuf) -> Vec<Value> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs opencode"]
#[cfg(target_os = "linux")]
fn the_real_opencode_lands_a_ticket_confined() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/try_agents.py");
    let mut command = std::process::Command::new(python::program());
    command.args([script, env!("CARGO_BIN_EXE_deepwork"), "opencode", "--trial=land"]);
    assert_says(
        crate::support::Finished::from(command.output().unwrap()).exits(0).stdout,
        "stop: done",
    );
}
