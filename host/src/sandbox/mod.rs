//! Starts and confines every process of a project: set-up, tests, hooks and agents.
//!
//! A caller gives [`Sandbox::spawn`] a [`Process`] and the [`Workspace`] that it runs in. Each part
//! imports only those below it:
//!
//! - `spawn` decides whether set-up gets the user's tokens, and `start` takes every later step.
//! - `child` is the running process, and explains what it was denied.
//! - `registries` has the user's package registries, with and without their tokens.
//! - `files` and `git_data` add what a process may read and write, and `environment` its variables.
//! - `network` decides what it may reach, and is its proxy.
//! - `supervisor` is the helper process that starts it and leaves no descendant behind.
//! - `backend` has bubblewrap, Landlock or `sandbox-exec` enforce all that.
//! - `program` finds the program, and checks that the policy lists it.
//! - `view` is the list of visible files, and `caches` the package caches and homes on disk.
//! - `java` has the options that take the place of variables.
//! - `shadow` has relative paths lead from a worktree to the allowed folders beside the checkout.

mod backend;
mod caches;
mod child;
mod environment;
mod files;
mod git_config;
mod git_data;
mod java;
mod network;
mod process;
mod program;
mod reftable;
mod registries;
mod shadow;
mod spawn;
mod start;
mod supervisor;
mod view;
mod workspace;

pub use backend::{Backend, Promise};
pub use caches::{Caches, Layer, Lease, root as cache_folder};
pub use child::{Child, Output};
pub use environment::{copy_files, private_folder};
pub(crate) use git_config::{GitConfig, setting as git_setting};
pub(crate) use git_data::{STAND_IN as GIT_STAND_IN, is_git_dir, lead_to, leads_to};
pub use network::over_https;
pub use process::{NetworkNeeds, Process, Purpose, Trust};
pub(crate) use shadow::ShadowTree;
pub use start::Sandbox;
pub use supervisor::{Status, own_executable};
pub use workspace::{GitDirs, Workspace};

/// Does a helper's job and exits, if this process was started as one. Otherwise returns at once.
///
/// The sandbox confines and watches commands by starting the current executable again. So every
/// program that uses it must call this first in `main`, before it reads arguments or starts
/// threads.
pub fn run_if_helper() {
    let mut args = std::env::args_os().skip(1);
    let result = match args.next() {
        Some(role) if role == supervisor::ARGUMENT => supervisor::serve(),
        Some(role) if role == network::BRIDGE_ARGUMENT => network::open_bridge(args),
        _ => return,
    };
    if let Err(error) = &result {
        eprintln!("deepwork: {error}");
    }
    std::process::exit(result.is_err().into());
}

/// The unit tests' executable has no `main` of ours, so it becomes a helper before `main`.
#[cfg(test)]
#[expect(unsafe_code, reason = "only a constructor runs before the test harness")]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[used]
static BEFORE_TESTS: extern "C" fn() = {
    extern "C" fn constructor() {
        run_if_helper();
    }
    constructor
};
