//! The HTTP proxy through which a process reaches its hosts.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use futures::future::{BoxFuture, try_join_all};
use tokio::io::{AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::access::proxy_variables;
use super::bridge;
use super::request::{Request, read_head};
use super::route::{Connection, Route};
use super::services::{self, Service};
use crate::Result;
use crate::policy::HostPattern;
use crate::sandbox::Purpose;
use crate::sandbox::backend::{Backend, Launch};
use crate::sandbox::view::View;
use crate::sync::lock;

const MAX_CONNECTIONS: usize = 128;
const MOST_REFUSALS_KEPT: usize = 50;
const LOOPBACK: &[&str] = &["localhost", "127.0.0.1", "[::1]"];

/// The first hosts that were refused. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Refusals(Arc<Mutex<BTreeSet<HostPattern>>>);

impl Refusals {
    pub fn hosts(&self) -> Vec<HostPattern> {
        lock(&self.0).iter().cloned().collect()
    }

    fn add(&self, host: &HostPattern) {
        let mut hosts = lock(&self.0);
        if hosts.len() < MOST_REFUSALS_KEPT {
            hosts.insert(host.clone());
        }
    }
}

/// One process's proxy. Dropping it closes every connection.
pub struct Proxy {
    /// Outside a private network, the addresses that the process must be able to connect to.
    pub addresses: Vec<SocketAddr>,
    pub refused: Refusals,
    /// The listed services that could not be reached.
    pub silent: Refusals,
    _server: AbortOnDropHandle<io::Result<()>>,
}

impl Proxy {
    /// Starts serving `hosts`, and all `public` ones, and points `launch` at it. What it refuses
    /// also goes to `all_refused`.
    pub fn start(
        (hosts, public): (&[HostPattern], bool),
        all_refused: &Refusals,
        (backend, purpose): (&Backend, Purpose),
        launch: &mut Launch,
        view: &mut View,
    ) -> Result<Self> {
        // Any port of this machine that is no listed service's is the process's own server's.
        let needs_proxy =
            |host: &HostPattern| LOOPBACK.contains(&host.name()) && !services::is_local(host);
        if !hosts.iter().any(needs_proxy) {
            let direct = OsString::from("localhost,127.0.0.1,::1");
            launch.env.extend(["NO_PROXY", "no_proxy"].map(|name| (name.into(), direct.clone())));
        }
        // The other hosts of set-up and agents are registries and providers, which speak HTTP.
        let remote = if purpose.fetches() { &[] } else { hosts };
        let (mut services, mut addresses) = (services::local(hosts), Vec::new());
        let listeners: BoxFuture<'_, _> = if backend.is_bubblewrap() {
            services.extend(services::by_name(remote, view, &launch.scratch)?);
            let forwarded = Vec::from_iter(services.iter().map(|service| service.1));
            Box::pin(bridge::install(launch, view, &forwarded)?)
        } else {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let own = listener.local_addr()?;
            launch.env.extend(proxy_variables(own.port(), &launch.env));
            services.extend(services::by_address(remote));
            addresses.extend(services.iter().map(|service| service.1).chain([own]));
            Box::pin(async { Ok(vec![listener]) })
        };
        let (refused, silent) = (Refusals::default(), Refusals::default());
        let allowlist = Allowlist {
            hosts: hosts.to_vec(),
            public,
            services,
            refused: [refused.clone(), all_refused.clone()],
            silent: silent.clone(),
        };
        let server = tokio::spawn(Arc::new(allowlist).serve(listeners));
        Ok(Self { addresses, refused, silent, _server: AbortOnDropHandle::new(server) })
    }
}

/// The hosts that one proxy lets through.
struct Allowlist {
    hosts: Vec<HostPattern>,
    public: bool,
    services: Vec<Service>,
    refused: [Refusals; 2],
    silent: Refusals,
}

impl Allowlist {
    /// The first of the `listeners` is the proxy's, and the others stand for services.
    async fn serve(
        self: Arc<Self>,
        listeners: impl Future<Output = io::Result<Vec<std::net::TcpListener>>>,
    ) -> io::Result<()> {
        let listeners = listeners.await?.into_iter().enumerate();
        try_join_all(listeners.map(|(at, listener)| self.accept(listener, at == 0))).await.map(drop)
    }

    async fn accept(
        self: &Arc<Self>,
        listener: std::net::TcpListener,
        is_proxy: bool,
    ) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let (address, listener) = (listener.local_addr()?, TcpListener::from_std(listener)?);
        let service = self.services.iter().find(|service| service.1 == address && !is_proxy);
        let mut connections = JoinSet::new();
        loop {
            if connections.len() >= MAX_CONNECTIONS {
                connections.join_next().await;
            }
            let (client, _) = listener.accept().await?;
            match service {
                Some((host, _)) => connections.spawn(Arc::clone(self).relay(client, host.clone())),
                None => connections.spawn(Arc::clone(self).forward(client)),
            };
        }
    }

    async fn relay(self: Arc<Self>, mut client: TcpStream, host: HostPattern) -> io::Result<()> {
        let connected = TcpStream::connect(host.to_string()).await;
        let mut server = connected.inspect_err(|_| self.silent.add(&host))?;
        // A database's short messages would each wait for the last to be acknowledged.
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        copy_bidirectional(&mut client, &mut server).await.map(drop)
    }

    async fn forward(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let Some(request) = Request::parse(&read_head(&mut client).await?) else {
            return reject(client, "400 Bad Request", "expected CONNECT or an http:// URL").await;
        };
        let target = &request.target;
        let (mut server, head) = match self.connect(&request).await {
            Ok(Some(Connection::Target(server))) => (server, request.head_for_target()),
            Ok(Some(Connection::Proxy(server, login))) => (server, request.head_for_proxy(&login)),
            Ok(None) => {
                self.refused.iter().for_each(|refused| refused.add(target));
                let cause = format!("{target} is not allowed; `--allow-host {target}` allows it");
                return reject(client, "403 Forbidden", &cause).await;
            }
            Err(error) => {
                return reject(client, "502 Bad Gateway", &format!("{target}: {error:#}")).await;
            }
        };
        match head {
            None => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?,
            Some(head) => server.write_all(head.as_bytes()).await?,
        }
        copy_bidirectional(&mut client, &mut server).await.map(drop)
    }

    /// `None` if its target is not allowed.
    async fn connect(&self, request: &Request) -> anyhow::Result<Option<Connection>> {
        let route = Route::to(&request.target, request.is_tunnel());
        let route = match self.hosts.iter().any(|host| host.covers(&request.target)) {
            true => Some(route),
            false if self.public => route.if_public().await?,
            false => None,
        };
        let Some(route) = route else { return Ok(None) };
        route.connect().await.map(Some)
    }
}

async fn reject(mut client: BufReader<TcpStream>, status: &str, cause: &str) -> io::Result<()> {
    let answer = format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\ndeepwork: {cause}\n");
    client.write_all(answer.as_bytes()).await
}
