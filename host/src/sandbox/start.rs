//! The steps from a [`Process`] to a running [`Child`].

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::backend::{Backend, Isolation, Launch, Limits, Sockets};
use super::caches::{Caches, Lease};
use super::child::{Child, ChildContext, Denials, Neighbours};
use super::environment::{Environment, Surroundings, private_folder};
use super::files::{
    Baselines, CacheSets, Home, NestedRepositories, SystemSecrets, Toolchains, offer_program,
};
use super::network::{NetworkAccess, Proxy, Refusals};
use super::process::{Process, Purpose, Trust};
use super::program;
use super::registries::{Registries, Scrubber, UsersCommit};
use super::supervisor::SupervisorPool;
use super::view::{Access, PolicyPaths, View};
use super::workspace::Workspace;
use crate::Result;
use crate::policy::{HostPattern, Policy};
use crate::secrets::Secrets;
use crate::sync::lock;

/// Starts processes under one policy. Clones are cheap and share their helpers.
#[derive(Clone)]
pub struct Sandbox(pub(super) Arc<Inner>);

pub(super) struct Inner {
    policy: Arc<Policy>,
    backend: Backend,
    toolchains: Toolchains,
    system: SystemSecrets,
    allowed: PolicyPaths,
    nested: NestedRepositories,
    limits: Limits,
    pub registries: Registries,
    pub users: Mutex<Arc<UsersCommit>>,
    secrets: Secrets,
    refused: Refusals,
    caches: CacheSets,
    baselines: Baselines,
    supervisors: Arc<SupervisorPool>,
}

impl Sandbox {
    /// Finds a back end that works here. With none, it is [`crate::Error::Unavailable`].
    pub fn new(policy: Arc<Policy>) -> Result<Self> {
        Self::for_project(policy, None, Secrets::default())
    }

    /// Like [`Self::new`], but a token that the project in `folder` has committed is not withheld.
    /// It adds to `secrets`, and hides them in what processes print.
    pub(crate) fn for_project(
        policy: Arc<Policy>,
        folder: Option<&Path>,
        secrets: Secrets,
    ) -> Result<Self> {
        let registries = Registries::find(policy.process.registry_config, folder);
        // So that none shows in what set-up prints.
        registries.tokens.iter().for_each(|token| secrets.add(token));
        for name in &policy.process.env {
            secrets.add_named(name, &std::env::var(name).unwrap_or_default());
        }
        Ok(Self(Arc::new(Inner {
            backend: Backend::choose(&policy)?,
            toolchains: Toolchains::find(policy.sealed),
            system: SystemSecrets::find(registries.machine_files.clone()),
            allowed: PolicyPaths::new(&policy.process),
            nested: NestedRepositories::default(),
            limits: Limits::new(&policy.process),
            caches: CacheSets::new(&registries.cargo_config),
            baselines: Baselines::default(),
            registries,
            users: Mutex::default(),
            secrets,
            refused: Refusals::default(),
            supervisors: Arc::default(),
            policy,
        })))
    }

    pub fn policy(&self) -> &Arc<Policy> {
        &self.0.policy
    }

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

    /// Starts it as it is. [`Self::spawn`] first sees to what set-up needs.
    pub(super) async fn start(&self, workspace: &Workspace, mut process: Process) -> Result<Child> {
        let Inner { policy, backend, caches, limits, registries, supervisors, .. } = &*self.0;
        let cwd = workspace.subfolder(&process.cwd)?;
        let (folder, reach) = (private_folder()?, self.reach(&process));
        let scratch = folder.path();
        let leased = workspace.lease.as_deref().map(Lease::caches);
        let layer = match leased.as_ref().and_then(Caches::layer) {
            Some(layer) if !process.has_tokens() => Some(layer.share().await),
            _ => None,
        };
        let is_offline = self.is_offline(&reach, &process, workspace);
        let fetches = process.purpose.fetches() || !is_offline;
        let caches = caches.select(workspace, fetches, process.has_tokens()).await?;
        let home = Home::of(&process, workspace, scratch, &self.0.baselines).await?;
        let program = program::find(&process, &cwd, &home.program_folders(), policy)?;
        let mut env = Environment::new(&policy.process, &process, &reach, (&home.path, scratch))?;
        if is_offline {
            env.keep_tools_offline();
        }
        let mut around = Surroundings { workspace, backend, scratch, view: View::default(), env };
        self.surround(&mut around, &process, &program)?;
        caches.offer(&mut around);
        around.view.grant(scratch, Access::Write);
        let scrubber = || Scrubber::new(&registries.tokens, caches.written(), &home.path, &around);
        let scrubber = process.has_tokens().then(scrubber).transpose()?;
        let home = home.furnish(process.purpose, &mut around).await?;
        if !backend.is_off() {
            program::require_visible(&program, &around.view)?;
        }

        let Surroundings { mut view, env, .. } = around;
        let mut launch = Launch {
            program: program.into(),
            args: std::mem::take(&mut process.args),
            env: env.finish(&process),
            cwd,
            time_limit: self.time_limit(&process),
            limits: *limits,
            scratch: scratch.to_owned(),
            isolation: Isolation::None,
        };
        let (sockets, proxy) = self.connect(&reach, &process, &mut launch, &mut view)?;
        backend.confine(&mut launch, &view, sockets)?;
        let (purpose, neighbours) =
            (process.purpose, Neighbours::of(workspace, &launch.cwd, scratch));
        let denials = Denials { backend: backend.clone(), view, purpose, reach, proxy, neighbours };
        let context = ChildContext {
            process,
            cap: policy.process.output_bytes,
            secrets: self.secrets().clone(),
            denials,
            pool: Arc::clone(supervisors),
            lease: workspace.lease.clone(),
            _layer: layer,
            scrubber,
            home,
        };
        let child = Child::start(&launch, context).await?;
        // From here on the supervisor removes it, even if this process is killed.
        let _ = folder.keep();
        Ok(child)
    }

    /// Adds all that `process` sees but for its caches, and the variables that lead it there.
    fn surround(&self, around: &mut Surroundings, process: &Process, program: &Path) -> Result<()> {
        let Inner { policy, toolchains, system, allowed, nested, registries, .. } = &*self.0;
        toolchains.offer(around)?;
        if process.is_users_choice(policy) {
            offer_program(program, around.workspace, &mut around.view);
        }
        let has_tokens = process.has_tokens() && policy.process.registry_config;
        system.withhold(has_tokens, around)?;
        around.view.add_workspace(around.workspace, allowed);
        if process.trust != Trust::Fetch {
            around.offer_git_data(process.purpose)?;
            nested.withhold(around)?;
        }
        around.view.add_process(process);
        registries.offer(process, !policy.sealed, around);
        Ok(())
    }

    fn reach(&self, process: &Process) -> NetworkAccess {
        let policy = &self.0.policy.process;
        // With no back end, nothing could keep it to its needs.
        let mut needs = process.needs.clone().filter(|_| !self.0.backend.is_off());
        if let Some(needs) = needs.as_mut().filter(|needs| needs.users_registries) {
            needs.hosts.extend(self.registry_hosts());
        }
        let added: &[_] = if process.purpose.fetches() { &policy.hosts } else { &[] };
        NetworkAccess::new(process.purpose.network(policy), needs, added)
    }

    /// Those that the user's settings and the user's commit name.
    fn registry_hosts(&self) -> Vec<HostPattern> {
        [&self.0.registries.hosts[..], &lock(&self.0.users).hosts].concat()
    }

    /// Whether no package is within its reach. Listing a database for a run's tests brings none.
    fn is_offline(&self, reach: &NetworkAccess, process: &Process, workspace: &Workspace) -> bool {
        let is_check = workspace.lease.is_some() && !process.purpose.fetches();
        *reach == NetworkAccess::Nothing
            || is_check && reach.has_only_services(&self.registry_hosts())
    }

    /// Starts the proxy that `reach` calls for, if any.
    fn connect(
        &self,
        reach: &NetworkAccess,
        process: &Process,
        launch: &mut Launch,
        view: &mut View,
    ) -> Result<(Sockets, Option<Proxy>)> {
        let (hosts, public) = match reach {
            NetworkAccess::Nothing => return Ok((Sockets::None, None)),
            NetworkAccess::Everything => return Ok((Sockets::All, None)),
            NetworkAccess::Proxied { hosts, public } => (hosts, *public),
        };
        let (backend, mut own) = (&self.0.backend, None);
        if let Some(flag) = process.port_flag.filter(|_| !backend.is_bubblewrap()) {
            let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
            launch.args.push(format!("{flag}={port}").into());
            own = Some(port);
        }
        let whose = (backend, process.purpose);
        let proxy = Proxy::start((hosts, public), &self.0.refused, whose, launch, view)?;
        // An agent may close its memory to other processes, and its addresses then cannot be read.
        if backend.checks_addresses() && process.purpose != Purpose::Agent {
            return Ok((Sockets::Addresses(proxy.addresses.clone()), Some(proxy)));
        }
        let local = proxy.addresses.iter().filter(|address| address.ip().is_loopback());
        Ok((Sockets::Ports { ports: local.map(SocketAddr::port).collect(), own }, Some(proxy)))
    }

    fn time_limit(&self, process: &Process) -> Option<Duration> {
        let most = Duration::from_secs(self.0.policy.process.timeout_seconds);
        match process.purpose {
            Purpose::Agent => process.time_limit,
            _ => Some(process.time_limit.map_or(most, |wanted| wanted.min(most))),
        }
    }
}
