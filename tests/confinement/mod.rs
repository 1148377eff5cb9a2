//! The process wall, on each back end. Every target is a file or a loopback port of the test's own.

/// Makes a test of each function for each back end. The functions take a [`Confined`].
macro_rules! on_every_back_end {
    ($($check:ident),* $(,)?) => {
        on_every_back_end!(@ bubblewrap, BUBBLEWRAP, $(#[ignore = "needs bubblewrap"] $check)*);
        on_every_back_end!(@ landlock, LANDLOCK, $($check)*);
        on_every_back_end!(@ landlock_abi_4, LANDLOCK_4, $($check)*);
        on_every_back_end!(@ landlock_abi_1, LANDLOCK_1, $($check)*);
    };
    (@ $name:ident, $policy:ident, $($(#[$attribute:meta])* $check:ident)*) => {
        mod $name {$(
            #[test]
            $(#[$attribute])*
            fn $check() {
                super::$check(crate::confinement::Confined::new(crate::confinement::$policy));
            }
        )*}
    };
}

mod commands;
mod files;
mod lifetime;
mod network;
mod projects;
mod runs;
mod services;

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Finished, Project, python};

const BUBBLEWRAP: &str = "sandbox = 'bubblewrap'";
const LANDLOCK: &str = "sandbox = 'landlock'";
/// Ubuntu 24.04's kernel.
const LANDLOCK_4: &str = "sandbox = 'landlock'\nlandlock_abi = 4";
/// Ubuntu 22.04's kernel.
const LANDLOCK_1: &str = "sandbox = 'landlock'\nlandlock_abi = 1";

/// A repository in whose linked worktree commands run through `deepwork exec`.
struct Confined {
    project: Project,
    worktree: PathBuf,
    /// The keys of the policy's `[process]` table.
    keys: String,
}

impl Deref for Confined {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl DerefMut for Confined {
    fn deref_mut(&mut self) -> &mut Project {
        &mut self.project
    }
}

impl Confined {
    fn new(keys: &str) -> Self {
        let project = Project::new();
        project.git(&["worktree", "add", "--quiet", ".worktrees/one"]);
        // Landlock lets nothing new be made at the top.
        std::fs::create_dir(project.root.join(".worktrees/one/work")).unwrap();
        Self { worktree: project.root.join(".worktrees/one"), project, keys: keys.to_owned() }
    }

    /// Adds a line to the policy.
    fn allow(&mut self, line: &str) {
        self.keys += &format!("\n{line}");
    }

    /// `deepwork SUBCOMMAND` in the worktree, under the policy.
    fn under_policy(&self, subcommand: &str) -> Command {
        let policy = self.kit_file("policy.toml", format!("[process]\n{}", self.keys));
        let mut command = self.command(&self.binary);
        command.args([subcommand, "--policy", &policy]).args(self.allow_flags());
        command.current_dir(&self.worktree);
        command
    }

    fn exec(&self, args: &[&str]) -> Finished {
        self.under_policy("exec").args(args).output().unwrap().into()
    }

    fn sh(&self, script: &str) -> Finished {
        self.exec(&["--", "sh", "-c", script])
    }

    fn python(&self, script: &str) -> Finished {
        self.exec(&["--", python::program(), "-c", script])
    }

    /// Whether `doctor` says that the promise holds. Tests compare that with what happens.
    fn promises(&self, id: &str) -> bool {
        let doctor = Finished::from(self.under_policy("doctor").arg("--json").output().unwrap());
        let findings = doctor.exits(0).json();
        let promise = findings["promises"].as_array().unwrap().iter().find(|p| p["id"] == id);
        promise.unwrap()["holds"].as_bool().unwrap()
    }
}

#[track_caller]
fn assert_says(finished: &Finished, part: &str) {
    assert!(finished.stderr.contains(part), "no `{part}` in {finished:#?}");
}
