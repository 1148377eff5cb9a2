//! The HTTP proxy through which a process reaches the policy's list of hosts.
//!
//! Under bubblewrap the process has a network of its own. A helper in there opens the listening
//! socket and hands it out, so the host accepts on the inside and connects on the outside.

use std::ffi::OsString;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream, UnixListener};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::Backend;
use super::launch::Launch;
use super::view::{Access, View};
use super::warden::descriptors;
use crate::Result;
use crate::policy::HostPattern;
use crate::sync::lock;

/// The first argument of the helper that opens the socket.
pub const ARGUMENT: &str = "--sandbox-proxy-door";

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_CONNECTIONS: usize = 128;
const MOST_REFUSALS_KEPT: usize = 8;
const LOOPBACK: &[&str] = &["localhost", "127.0.0.1", "[::1]"];

/// One process's proxy. Dropping it closes every connection.
pub struct Proxy {
    port: Option<u16>,
    gate: Arc<Gate>,
    _server: AbortOnDropHandle<io::Result<()>>,
}

impl Proxy {
    /// Starts serving, and points `launch` at it.
    pub fn start(
        hosts: &[HostPattern],
        backend: &Backend,
        launch: &mut Launch,
        view: &mut View,
    ) -> Result<Self> {
        // Unless the machine's own loopback is listed, it is a test's own server that is meant.
        if !hosts.iter().any(|host| LOOPBACK.contains(&host.name())) {
            let direct = OsString::from("localhost,127.0.0.1,::1");
            launch.env.extend(["NO_PROXY", "no_proxy"].map(|name| (name.into(), direct.clone())));
        }
        let (port, listener): (_, BoxFuture<'_, _>) = if let Backend::Bubblewrap { .. } = backend {
            let (helper, path) = (std::env::current_exe()?, launch.scratch.join("proxy"));
            let handover = UnixListener::bind(&path)?;
            view.grant(&helper, Access::Read);
            launch.wrap(helper.into(), [ARGUMENT.into(), path.into()]);
            (None, Box::pin(receive_listener(handover)))
        } else {
            let (listener, port) = listen()?;
            launch.env.extend(variables(port));
            (Some(port), Box::pin(async { Ok(listener) }))
        };
        let gate = Arc::new(Gate { hosts: hosts.to_vec(), refused: Mutex::default() });
        let server = tokio::spawn(Arc::clone(&gate).serve(listener));
        Ok(Self { port, gate, _server: AbortOnDropHandle::new(server) })
    }

    /// Its port, if that is on the host's own loopback.
    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// The first few hosts that it has refused.
    pub fn refused(&self) -> Vec<HostPattern> {
        lock(&self.gate.refused).clone()
    }
}

fn listen() -> io::Result<(std::net::TcpListener, u16)> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

fn variables(port: u16) -> impl Iterator<Item = (OsString, OsString)> {
    let names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].into_iter();
    let urls = names.map(move |name| (name.into(), format!("http://127.0.0.1:{port}").into()));
    urls.chain([("NODE_USE_ENV_PROXY".into(), "1".into())])
}

/// The helper: hands a listening socket to the host, then becomes the command.
pub fn open_door(mut args: impl Iterator<Item = OsString>) -> io::Result<()> {
    let (Some(handover), Some(program)) = (args.next(), args.next()) else {
        return Err(io::Error::other("expected a socket and a command"));
    };
    let (listener, port) = listen()?;
    descriptors::send(std::os::unix::net::UnixStream::connect(handover)?, &[listener.as_fd()])?;
    Err(Command::new(program).args(args).envs(variables(port)).exec())
}

async fn receive_listener(handover: UnixListener) -> io::Result<std::net::TcpListener> {
    let (helper, _) = handover.accept().await?;
    let [listener] = descriptors::receive(&helper).await?.ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok(listener.into())
}

struct Gate {
    hosts: Vec<HostPattern>,
    refused: Mutex<Vec<HostPattern>>,
}

impl Gate {
    async fn serve(
        self: Arc<Self>,
        listener: impl Future<Output = io::Result<std::net::TcpListener>>,
    ) -> io::Result<()> {
        let listener = listener.await?;
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let mut connections = JoinSet::new();
        loop {
            if connections.len() >= MAX_CONNECTIONS {
                connections.join_next().await;
            }
            let (client, _) = listener.accept().await?;
            connections.spawn(Arc::clone(&self).forward(client));
        }
    }

    async fn forward(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let Some(request) = Request::parse(&read_head(&mut client).await?) else {
            return reject(client, "400 Bad Request", "expected CONNECT or an http:// URL").await;
        };
        let target = &request.target;
        if !self.admits(target) {
            let cause = format!("the policy's list of hosts lacks \"{}\"", target.name());
            return reject(client, "403 Forbidden", &cause).await;
        }
        let mut server = match TcpStream::connect(target.to_string()).await {
            Ok(server) => server,
            Err(error) => {
                return reject(client, "502 Bad Gateway", &format!("{target}: {error}")).await;
            }
        };
        match request.head {
            Some(head) => server.write_all(head.as_bytes()).await?,
            None => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?,
        }
        tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
    }

    fn admits(&self, target: &HostPattern) -> bool {
        if self.hosts.iter().any(|host| host.covers(target)) {
            return true;
        }
        let mut refused = lock(&self.refused);
        if refused.len() < MOST_REFUSALS_KEPT && !refused.contains(target) {
            refused.push(target.clone());
        }
        false
    }
}

async fn read_head(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let (mut limited, mut head) = (client.take(MAX_HEAD_BYTES), String::new());
    while !head.ends_with("\r\n\r\n") {
        if limited.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

async fn reject(mut client: BufReader<TcpStream>, status: &str, cause: &str) -> io::Result<()> {
    let answer = format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\ndeepwork: {cause}\n");
    client.write_all(answer.as_bytes()).await
}

#[derive(Debug, PartialEq)]
struct Request {
    /// One host, with its port.
    target: HostPattern,
    /// What to send there first. `None` for a tunnel.
    head: Option<String>,
}

impl Request {
    fn parse(head: &str) -> Option<Self> {
        let mut lines = head.lines();
        let mut words = lines.next()?.split(' ');
        let (method, url, version) = (words.next()?, words.next()?, words.next()?);
        if method == "CONNECT" {
            return Some(Self { target: target(url, 443)?, head: None });
        }
        let url = url.strip_prefix("http://")?;
        let (authority, path) = url.split_once('/').unwrap_or((url, ""));
        // The connection is bound to this one host, so it must not be used for another request.
        let mut head = format!("{method} /{path} {version}\r\n");
        head += &format!("Host: {authority}\r\nConnection: close\r\n");
        for line in lines {
            let name = line.to_ascii_lowercase();
            if !["host:", "connection:", "proxy-"].iter().any(|own| name.starts_with(own)) {
                head.extend([line, "\r\n"]);
            }
        }
        Some(Self { target: target(authority, 80)?, head: Some(head) })
    }
}

fn target(authority: &str, default_port: u16) -> Option<HostPattern> {
    let host: HostPattern = authority.parse().ok().filter(|_| !authority.contains('*'))?;
    format!("{}:{}", host.name(), host.port().unwrap_or(default_port)).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_goes_to_the_host_in_its_url() {
        let head =
            "GET http://a.test/x?y HTTP/1.1\r\nHost: b.test\r\nProxy-Connection: k\r\nA: b\r\n\r\n";
        let sent = "GET /x?y HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\nA: b\r\n\r\n";
        let expected = Request { target: "a.test:80".parse().unwrap(), head: Some(sent.into()) };
        assert_eq!(Request::parse(head), Some(expected));
        for url in ["/x", "http://a.test@b.test/", "http://*.a.test/", "ftp://a.test/"] {
            assert_eq!(Request::parse(&format!("GET {url} HTTP/1.1\r\n\r\n")), None, "{url}");
        }
    }
}
