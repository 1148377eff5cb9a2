//! What a process may reach, and the proxy through which it does.

mod door;
mod proxy;
mod route;

pub use door::{ARGUMENT, open as open_door};
pub use proxy::{Proxy, Refusals};

use super::Backend;
use crate::policy::{HostPattern, Network};

/// Where the usual package managers download from.
const REGISTRIES: &[&str] = &[
    "crates.io",
    "index.crates.io",
    "static.crates.io",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "pypi.org",
    "files.pythonhosted.org",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "services.gradle.org",
    "rubygems.org",
    "index.rubygems.org",
];

/// What a process needs of the network, and gets unless the policy says otherwise.
#[derive(Clone, Debug, Default)]
pub struct NetworkNeeds {
    /// These hosts, wherever they are.
    pub hosts: Vec<HostPattern>,
    /// Any address that is neither this machine's nor a private network's.
    pub public: bool,
    /// The package registries that the user's settings name.
    pub users_registries: bool,
}

/// What one process gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    Nothing,
    Proxied { hosts: Vec<HostPattern>, public: bool },
    Everything,
}

impl Reach {
    /// What `network` gives a process with these `needs`, and the `added` hosts. One with no
    /// needs is the user's own, and by default reaches what they do.
    pub fn new(
        network: &Network,
        needs: Option<NetworkNeeds>,
        added: &[HostPattern],
        backend: &Backend,
    ) -> Self {
        let (listed, public) = match (network, needs) {
            (Network::None, _) if added.is_empty() => return Self::Nothing,
            (Network::None, _) => (Vec::new(), false),
            (Network::Hosts(hosts), _) => (hosts.clone(), false),
            (Network::Default, Some(NetworkNeeds { hosts, public, .. }))
                if *backend != Backend::Off =>
            {
                (hosts.into_iter().chain(over_https(REGISTRIES)).collect(), public)
            }
            (Network::Default | Network::All, _) => return Self::Everything,
        };
        Self::Proxied { hosts: [&listed, added].concat(), public }
    }
}

/// These names, each with the port of HTTPS.
pub fn over_https<'a>(names: &'a [&str]) -> impl Iterator<Item = HostPattern> + 'a {
    names.iter().filter_map(|name| format!("{name}:443").parse().ok())
}
