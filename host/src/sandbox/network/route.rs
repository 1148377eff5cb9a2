//! Whether an address is public, and the way there: direct, or through the user's own proxy.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::net::{TcpStream, lookup_host};
use tower_service::Service;

use crate::policy::HostPattern;

/// Endings that no public name has.
const PRIVATE_NAMES: &[&str] = &[".localhost", ".local", ".internal", ".lan", ".home.arpa"];

/// How to get to one host and port.
pub struct Route {
    target: HostPattern,
    /// Whether the client asked for a tunnel, and not for plain HTTP.
    tunnels: bool,
    /// The user's proxy, if their settings send this host there.
    upstream: Option<Intercept>,
    /// The addresses that were found to be public. A second look-up might give others.
    vetted: Option<Vec<SocketAddr>>,
}

/// An open connection.
pub enum Connection {
    /// To the host itself.
    Target(TcpStream),
    /// To a proxy that takes plain HTTP, with the header line that logs in to it.
    Proxy(TcpStream, String),
}

impl Route {
    pub fn to(target: &HostPattern, tunnels: bool) -> Self {
        let scheme = if tunnels { "https" } else { "http" };
        let url = format!("{scheme}://{target}").parse().ok().filter(|_| !is_loopback(target));
        let upstream = url.and_then(|url| Matcher::from_env().intercept(&url));
        Self { target: target.clone(), tunnels, upstream, vetted: None }
    }

    /// This route, if all the host's addresses are public.
    pub async fn if_public(self) -> io::Result<Option<Self>> {
        let name = self.target.name();
        let is_private_name = self.target.address().is_none()
            && (!name.contains('.') || PRIVATE_NAMES.iter().any(|end| name.ends_with(end)));
        if is_private_name {
            return Ok(None);
        }
        let found: Vec<_> = match lookup_host(self.target.to_string()).await {
            Ok(found) => found.collect(),
            // Behind a company's proxy, often only that one can look up public names.
            Err(_) if self.upstream.is_some() => return Ok(Some(self)),
            Err(error) => return Err(error),
        };
        let all_public = found.iter().all(|found| is_public(found.ip()) && !is_own(found.ip()));
        Ok(all_public.then_some(Self { vetted: Some(found), ..self }))
    }

    pub async fn connect(&self) -> anyhow::Result<Connection> {
        let Some(upstream) = &self.upstream else {
            return Ok(Connection::Target(match &self.vetted {
                Some(addresses) => TcpStream::connect(&addresses[..]).await?,
                None => TcpStream::connect(self.target.to_string()).await?,
            }));
        };
        let (proxy, target) = (upstream.uri().clone(), format!("https://{}", self.target).parse()?);
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        Ok(match proxy.scheme_str() {
            Some("http") if !self.tunnels => {
                let login = upstream.basic_auth().and_then(|value| value.to_str().ok());
                let login = login.map(|value| format!("Proxy-Authorization: {value}\r\n"));
                let server = connector.call(proxy).await?.into_inner();
                Connection::Proxy(server, login.unwrap_or_default())
            }
            Some("http") => {
                let logins = upstream.basic_auth().cloned().into_iter();
                let mut tunnel = logins.fold(Tunnel::new(proxy, connector), Tunnel::with_auth);
                Connection::Target(Service::<Uri>::call(&mut tunnel, target).await?.into_inner())
            }
            Some("socks5" | "socks5h") => {
                let mut socks = SocksV5::new(proxy, connector);
                if let Some((user, password)) = upstream.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                Connection::Target(socks.call(target).await?.into_inner())
            }
            _ => anyhow::bail!("your own proxy {proxy} is neither http:// nor socks5://"),
        })
    }
}

pub fn is_loopback(host: &HostPattern) -> bool {
    host.name() == "localhost" || host.address().is_some_and(|address| address.is_loopback())
}

/// A server has a public address of its own, and only that can be bound.
fn is_own(address: IpAddr) -> bool {
    UdpSocket::bind((address, 0)).is_ok()
}

/// By IANA's registries of special-purpose addresses.
fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(
        address.octets(),
        [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            // Azure's machines find their host's agent here.
            | [168, 63, 129, 16]
    );
    let is_local = address.is_loopback() || address.is_private() || address.is_link_local();
    !is_reserved && !is_local && !address.is_documentation()
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let inner = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(inner(high, low))
        }
        [0x2001, 0..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_internets_addresses_are_public() {
        let is_public = |text: &str| is_public(text.parse().unwrap());
        for private in "0.0.0.0 127.9.9.9 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.100.1.1 \
            224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 fd00::1 fe80::1 ff02::1 \
            64:ff9b::7f00:1 2002:c0a8:1::"
            .split_whitespace()
        {
            assert!(!is_public(private), "{private}");
        }
        for public in ["1.2.3.4", "172.32.0.1", "100.128.0.1", "2a00::1", "64:ff9b::102:304"] {
            assert!(is_public(public), "{public}");
        }
    }
}
