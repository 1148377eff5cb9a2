//! Listed ports that a process reaches with any protocol, such as a database's.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::{fs, io};

use super::route::is_loopback;
use crate::policy::HostPattern;
use crate::sandbox::view::View;

/// Only root listens below this port.
const FIRST_FREE_PORT: u16 = 1024;
/// In a private loopback, the addresses from here on stand for other machines.
const FIRST_STAND_IN: Ipv4Addr = Ipv4Addr::new(127, 100, 0, 1);
const HOSTS_FILE: &str = "/etc/hosts";

/// A listed host, and an address at which a process finds it.
pub type Service = (HostPattern, SocketAddr);

pub fn is_local(host: &HostPattern) -> bool {
    is_loopback(host) && port(host).is_some()
}

fn port(host: &HostPattern) -> Option<u16> {
    host.port().filter(|&port| port >= FIRST_FREE_PORT)
}

/// Those on this machine, each at its usual address.
pub fn local(hosts: &[HostPattern]) -> Vec<Service> {
    let mut services = Vec::new();
    for host in hosts.iter().filter(|host| is_local(host)) {
        let both = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        let addresses = host.address().map_or(both, |address| vec![address]);
        services.extend(addresses.into_iter().filter_map(|address| at(host, address)));
    }
    services
}

/// Those on other machines that are listed by their address.
pub fn by_address(hosts: &[HostPattern]) -> impl Iterator<Item = Service> {
    hosts.iter().filter(|host| !is_loopback(host)).filter_map(|host| at(host, host.address()?))
}

/// Those that are listed by name. Each name is made to lead into the private loopback.
pub fn by_name(hosts: &[HostPattern], view: &mut View, scratch: &Path) -> io::Result<Vec<Service>> {
    let is_named = |host: &HostPattern| {
        host.address().is_none() && !is_loopback(host) && !host.name().contains('*')
    };
    let stand_in = |host: &HostPattern| {
        let first = hosts.iter().position(|other| other.name() == host.name())?;
        at(host, Ipv4Addr::from(FIRST_STAND_IN.to_bits() + u32::try_from(first).ok()?).into())
    };
    let services: Vec<_> =
        hosts.iter().filter(|host| is_named(host)).filter_map(stand_in).collect();
    if let Some(file) = Path::new(HOSTS_FILE).canonicalize().ok().filter(|_| !services.is_empty()) {
        let lines = services.iter().map(|(host, at)| format!("{} {}\n", at.ip(), host.name()));
        let text = lines.collect::<String>() + &String::from_utf8_lossy(&fs::read(&file)?);
        view.show_instead(file, &text, scratch)?;
    }
    Ok(services)
}

fn at(host: &HostPattern, address: IpAddr) -> Option<Service> {
    Some((host.clone(), (address, port(host)?).into()))
}
