//! The one place where processes start, and the wall around them.
//!
//! For each command the host works out what it may see (`view`, `toolchains`, `caches`) and is
//! told (`environment`), has a back end turn that into a `launch`, and hands it to a `warden`:
//! a helper process that starts it and leaves no descendant behind.

mod backend;
mod bubblewrap;
mod caches;
mod capture;
mod child;
mod denials;
mod editable;
mod environment;
mod launch;
mod layer;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod os;
mod process;
mod program;
mod promises;
mod proxy;
mod seatbelt;
mod toolchains;
mod view;
mod warden;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tempfile::TempDir;

pub use backend::Backend;
pub use caches::root as cache_folder;
pub use child::{Child, Output, Status};
pub use layer::{Caches, Layer, Lease};
pub use process::{Process, Purpose};
pub use promises::Promise;

use crate::Result;
use crate::policy::{Network, Policy};
use caches::Folders;
use denials::Denials;
use environment::Environment;
use launch::{Launch, Wall};
use proxy::Proxy;
use toolchains::Toolchains;
use view::{Access, Allowed, View};

/// Does a helper's job and exits, if this process was started as one. Otherwise returns at once.
///
/// The sandbox confines and watches commands by starting the current executable again. So every
/// program that uses it must call this first in `main`, before it reads arguments or starts threads.
pub fn run_if_helper() {
    let mut args = std::env::args_os().skip(1);
    let result = match args.next() {
        Some(role) if role == warden::ARGUMENT => warden::serve(),
        Some(role) if role == proxy::ARGUMENT => proxy::open_door(args),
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

/// The running executable. On Linux this holds even after an upgrade has replaced its file.
pub(crate) fn own_executable() -> std::io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// A new temporary folder that no other user can enter.
pub(crate) fn private_folder() -> Result<TempDir> {
    let owner_only = Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("deepwork-").permissions(owner_only).tempdir();
    Ok(folder.context("cannot make a temporary folder; check TMPDIR")?)
}

/// Where a process works. All paths are absolute, and come from the host's own records.
#[derive(Clone, Debug)]
pub struct Site {
    /// Its worktree, or the user's own folder.
    pub root: PathBuf,
    /// Whether it may change `root`.
    pub writable: bool,
    /// The repository's data, which it may read, but for the board.
    pub git: Option<GitDirs>,
    /// The user's checkout, which is hidden unless it is `root`.
    pub checkout: Option<PathBuf>,
    /// Absent in the user's own folder.
    pub lease: Option<Arc<dyn Lease>>,
}

/// Where git keeps a worktree's data.
#[derive(Clone, Debug)]
pub struct GitDirs {
    /// The worktree's own `HEAD` and index.
    pub git_dir: PathBuf,
    /// The objects and refs that all worktrees share.
    pub common_dir: PathBuf,
}

/// Starts processes under one policy. Clones are cheap and share their helpers.
#[derive(Clone, Debug)]
pub struct Sandbox(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    policy: Arc<Policy>,
    backend: Backend,
    toolchains: Toolchains,
    allowed: Allowed,
    caches: Folders,
    wardens: warden::Pool,
}

impl Sandbox {
    /// Finds a back end that works here. With none, it is [`crate::Error::Unavailable`].
    pub fn new(policy: Arc<Policy>) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            backend: Backend::choose(&policy)?,
            toolchains: Toolchains::find(policy.sealed),
            allowed: Allowed::new(&policy.process),
            caches: Folders::default(),
            wardens: warden::Pool::default(),
            policy,
        })))
    }

    /// The policy that it enforces.
    pub fn policy(&self) -> &Arc<Policy> {
        &self.0.policy
    }

    /// The back end that it chose.
    pub fn backend(&self) -> &Backend {
        &self.0.backend
    }

    /// Runs `process` to its end, with no descendant left. A failing status is no error.
    pub async fn run(&self, site: &Site, process: Process) -> Result<Output> {
        self.spawn(site, process).await?.output().await
    }

    /// Starts `process` with pipes for its three streams.
    pub async fn spawn(&self, site: &Site, mut process: Process) -> Result<Child> {
        let Shared { policy, backend, toolchains, allowed, caches, .. } = &*self.0;
        let cwd = process.working_folder(site)?;
        let program = program::find(&process, &cwd, policy)?;
        let scratch = private_folder()?;
        let mut env = Environment::new(&policy.process, &process, scratch.path())?;
        let mut view = View::default();
        toolchains.offer(site, &mut view, &mut env);
        if process.is_users_choice(policy) {
            toolchains::offer_program(&program, site, &mut view);
        }
        view.add_site(site, allowed, &process);
        let network = process.purpose.network(&policy.process);
        let fetches = process.purpose.fetches(network);
        caches.select(site, fetches).await?.offer(backend, &mut view, &mut env);
        view.grant(scratch.path(), Access::Write);
        if *backend != Backend::Off {
            program::require_visible(&program, &view)?;
        }

        let mut launch = Launch {
            program: program.into(),
            args: std::mem::take(&mut process.args),
            env: env.finish(&process),
            cwd,
            time_limit: self.time_limit(&process),
            scratch: scratch.path().to_owned(),
            wall: Wall::None,
        };
        let proxy = match network {
            Network::Hosts(hosts) => Some(Proxy::start(hosts, backend, &mut launch, &mut view)?),
            Network::None | Network::All => None,
        };
        backend.confine(&mut launch, &view, network, proxy.as_ref().and_then(Proxy::port))?;
        let denials = Denials::new(self.clone(), view, process.purpose, proxy);
        let child =
            Child::start(self.clone(), &launch, process, denials, site.lease.clone()).await?;
        // From here on the warden removes it, even if this process is killed.
        let _ = scratch.keep();
        Ok(child)
    }

    fn time_limit(&self, process: &Process) -> Option<Duration> {
        let most = Duration::from_secs(self.0.policy.process.timeout_seconds);
        match process.purpose {
            Purpose::Agent => process.time_limit,
            _ => Some(process.time_limit.map_or(most, |wanted| wanted.min(most))),
        }
    }
}
