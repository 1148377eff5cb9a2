//! What a process may reach, and the variables that lead it to its proxy.

use std::ffi::OsString;

use crate::policy::{HostPattern, Network};
use crate::sandbox::NetworkNeeds;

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

/// What one process gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NetworkAccess {
    Nothing,
    Proxied { hosts: Vec<HostPattern>, public: bool },
    Everything,
}

impl NetworkAccess {
    /// What `network` gives a process with these `needs`, and the `added` hosts. One with no
    /// needs is the user's own, and by default reaches what they do.
    pub fn new(network: &Network, needs: Option<NetworkNeeds>, added: &[HostPattern]) -> Self {
        let (listed, public) = match (network, needs) {
            (Network::None, _) if added.is_empty() => return Self::Nothing,
            (Network::None, _) => (Vec::new(), false),
            (Network::Hosts(hosts), _) => (hosts.clone(), false),
            (Network::Default, Some(NetworkNeeds { hosts, public, .. })) => {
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

/// What leads programs to the proxy. Node and Java need more than the usual variables.
pub fn proxy_variables(port: u16) -> impl Iterator<Item = (OsString, OsString)> {
    let names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].into_iter();
    let urls = names.map(move |name| (name, format!("http://127.0.0.1:{port}")));
    let java =
        ["http", "https"].map(|it| format!("-D{it}.proxyHost=127.0.0.1 -D{it}.proxyPort={port}"));
    let others = [("NODE_USE_ENV_PROXY", "1".into()), ("JAVA_TOOL_OPTIONS", java.join(" "))];
    urls.chain(others).map(|(name, value)| (name.into(), value.into()))
}
