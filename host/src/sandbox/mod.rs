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
mod git_config;
mod git_data;
mod launch;
mod layer;
mod nested;
mod network;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod os;
mod process;
mod program;
mod promises;
mod registries;
mod seatbelt;
mod system;
mod toolchains;
mod view;
mod warden;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use tempfile::TempDir;

pub use backend::Backend;
pub use caches::root as cache_folder;
pub use child::{Child, Output, Status};
pub(crate) use git_config::{GitConfig, setting as git_setting};
pub(crate) use git_data::{STAND_IN as GIT_STAND_IN, is_git_dir, lead_to, leads_to};
pub use layer::{Caches, Layer, Lease};
pub use network::{NetworkNeeds, over_https};
pub use process::{Process, Purpose, Trust};
pub use promises::Promise;

use crate::Result;
use crate::policy::{HostPattern, Policy};
use crate::secrets::Secrets;
use caches::Folders;
use child::Held;
use denials::Denials;
use environment::Environment;
pub use environment::copy_files;
use git_data::GitData;
use launch::{Launch, Sockets, Wall};
use nested::Nested;
use network::{Proxy, Reach, Refusals};
use registries::Registries;
use system::System;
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
        Some(role) if role == network::ARGUMENT => network::open_door(args),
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
pub struct Workspace {
    /// Its worktree, or the user's own folder.
    pub root: PathBuf,
    /// Whether it may change `root`.
    pub writable: bool,
    /// The repository's data, of which it may read the history.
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
    system: System,
    allowed: Allowed,
    nested: Nested,
    limits: warden::Limits,
    registries: Registries,
    users: Mutex<Arc<registries::Users>>,
    secrets: Secrets,
    refused: Refusals,
    caches: Folders,
    wardens: warden::Pool,
}

impl Sandbox {
    /// Finds a back end that works here. With none, it is [`crate::Error::Unavailable`].
    pub fn new(policy: Arc<Policy>) -> Result<Self> {
        Self::for_project(policy, None, Secrets::default())
    }

    /// Like [`Self::new`], for the project in `folder`, whose committed files hold no secret. It adds
    /// to `secrets`, and hides them in what processes print.
    pub(crate) fn for_project(
        policy: Arc<Policy>,
        folder: Option<&Path>,
        secrets: Secrets,
    ) -> Result<Self> {
        let registries = Registries::find(policy.process.registry_config, folder);
        registries.tell(&secrets);
        for name in &policy.process.env {
            secrets.add_named(name, &std::env::var(name).unwrap_or_default());
        }
        Ok(Self(Arc::new(Shared {
            backend: Backend::choose(&policy)?,
            toolchains: Toolchains::find(policy.sealed),
            system: System::find(registries.machine_files.clone()),
            allowed: Allowed::new(&policy.process),
            nested: Nested::default(),
            limits: warden::Limits::new(&policy.process),
            caches: Folders::new(&registries.cargo_config),
            registries,
            users: Mutex::default(),
            secrets,
            refused: Refusals::default(),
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

    /// What its processes may have read, and nothing must repeat.
    pub(crate) fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// The hosts that its processes have asked the proxy for in vain.
    pub fn refused_hosts(&self) -> Vec<HostPattern> {
        self.0.refused.hosts()
    }

    /// Runs `process` to its end, with no descendant left. A failing status is no error.
    pub async fn run(&self, site: &Workspace, process: Process) -> Result<Output> {
        self.spawn(site, process).await?.output().await
    }

    /// Starts `process` with pipes for its three streams.
    pub async fn spawn(&self, site: &Workspace, process: Process) -> Result<Child> {
        match process.purpose {
            Purpose::SetUp => self.spawn_set_up(site, process).await,
            _ => self.start(site, process).await,
        }
    }

    async fn start(&self, site: &Workspace, mut process: Process) -> Result<Child> {
        let Shared { policy, backend, caches, limits, .. } = &*self.0;
        let cwd = process.working_folder(site)?;
        let program = program::find(&process, &cwd, policy)?;
        let (scratch, reach) = (private_folder()?, self.reach(&process));
        let mut env = Environment::new(&policy.process, &process, &reach, scratch.path())?;
        let mut view = self.view(site, &process, &program, scratch.path(), &mut env)?;
        let leased = site.lease.as_deref().map(Lease::caches);
        let layer = match leased.as_ref().and_then(Caches::layer) {
            Some(layer) if !process.has_tokens() => Some(layer.share().await),
            _ => None,
        };
        let fetches = process.purpose.fetches() || reach != Reach::Nothing;
        let caches = caches.select(site, fetches, process.has_tokens()).await?;
        caches.offer(backend, &mut view, &mut env);
        view.grant(scratch.path(), Access::Write);
        if *backend != Backend::Off {
            program::require_visible(&program, &view)?;
        }
        let aftermath = match process.has_tokens() {
            true => self.aftermath(site, caches.written(), scratch.path())?,
            false => None,
        };

        let mut launch = Launch {
            program: program.into(),
            args: std::mem::take(&mut process.args),
            env: env.finish(&process),
            cwd,
            time_limit: self.time_limit(&process),
            limits: *limits,
            scratch: scratch.path().to_owned(),
            wall: Wall::None,
        };
        let (sockets, proxy) = self.connect(&reach, &process, &mut launch, &mut view)?;
        backend.confine(&mut launch, &view, sockets)?;
        let denials = Denials::new(self.clone(), view, process.purpose, reach, proxy);
        let held = Held { _lease: site.lease.clone(), _layer: layer, aftermath };
        let child = Child::start(self.clone(), &launch, process, denials, held).await?;
        // From here on the warden removes it, even if this process is killed.
        let _ = scratch.keep();
        Ok(child)
    }

    /// All that `process` sees but for its caches, and the variables that lead it there.
    fn view(
        &self,
        site: &Workspace,
        process: &Process,
        program: &Path,
        scratch: &Path,
        env: &mut Environment,
    ) -> Result<View> {
        let Shared { policy, backend, toolchains, system, allowed, registries, .. } = &*self.0;
        let mut view = View::default();
        toolchains.offer(site, &mut view, env);
        if process.is_users_choice(policy) {
            toolchains::offer_program(program, site, &mut view);
        }
        let has_tokens = process.has_tokens() && policy.process.registry_config;
        system.withhold(has_tokens, backend, scratch, &mut view, env)?;
        view.add_site(site, allowed);
        if process.trust != Trust::Fetch {
            GitData { site, backend, scratch, purpose: process.purpose }.offer(&mut view, env)?;
            self.0.nested.withhold(site, backend, scratch, &mut view)?;
        }
        view.add_process(process);
        if process.purpose == Purpose::SetUp {
            registries.offer(has_tokens, env)?;
        }
        Ok(view)
    }

    fn reach(&self, process: &Process) -> Reach {
        let (policy, mut needs) = (&self.0.policy.process, process.needs.clone());
        if let Some(needs) = needs.as_mut().filter(|needs| needs.users_registries) {
            needs.hosts.extend(self.users_registries());
        }
        let added: &[_] = if process.purpose.fetches() { &policy.hosts } else { &[] };
        Reach::new(process.purpose.network(policy), needs, added, &self.0.backend)
    }

    /// Starts the proxy that `reach` calls for, if any.
    fn connect(
        &self,
        reach: &Reach,
        process: &Process,
        launch: &mut Launch,
        view: &mut View,
    ) -> Result<(Sockets, Option<Proxy>)> {
        let (hosts, public) = match reach {
            Reach::Nothing => return Ok((Sockets::None, None)),
            Reach::Everything => return Ok((Sockets::All, None)),
            Reach::Proxied { hosts, public } => (hosts, *public),
        };
        let (backend, mut own) = (&self.0.backend, None);
        if let Some(flag) =
            process.port_flag.filter(|_| !matches!(backend, Backend::Bubblewrap { .. }))
        {
            let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
            launch.args.push(format!("{flag}={port}").into());
            own = Some(port);
        }
        let proxy = Proxy::start((hosts, public), &self.0.refused, backend, launch, view)?;
        Ok((Sockets::Ports { ports: proxy.ports.clone(), own }, Some(proxy)))
    }

    fn time_limit(&self, process: &Process) -> Option<Duration> {
        let most = Duration::from_secs(self.0.policy.process.timeout_seconds);
        match process.purpose {
            Purpose::Agent => process.time_limit,
            _ => Some(process.time_limit.map_or(most, |wanted| wanted.min(most))),
        }
    }
}
