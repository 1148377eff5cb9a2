//! What a process may reach, and the variables that lead it to its proxy.

use std::ffi::OsString;

use super::services;
use crate::policy::{HostPattern, Network};
use crate::sandbox::{NetworkNeeds, java};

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
    "plugins-artifacts.gradle.org",
    "services.gradle.org",
    "downloads.gradle.org",
    "rubygems.org",
    "index.rubygems.org",
    "cdn.playwright.dev",
    "playwright.download.prss.microsoft.com",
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

    /// Whether it reaches only services on this machine, and none of those is one of `registries`.
    pub fn has_only_services(&self, registries: &[HostPattern]) -> bool {
        let is_service = |host: &HostPattern| {
            services::is_local(host) && !registries.iter().any(|it| it.port() == host.port())
        };
        matches!(self, Self::Proxied { hosts, public: false } if hosts.iter().all(is_service))
    }
}

/// These names, each with the port of HTTPS.
pub fn over_https<'a>(names: &'a [&str]) -> impl Iterator<Item = HostPattern> + 'a {
    names.iter().filter_map(|name| format!("{name}:443").parse().ok())
}

/// What leads programs to the proxy. Node and Java need more than the usual variables.
pub fn proxy_variables(port: u16, given: &[(OsString, OsString)]) -> Vec<(OsString, OsString)> {
    let given = |name: &str| given.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
    let [options, direct] = [java::OPTIONS, "NO_PROXY"].map(|it| given(it).unwrap_or_default());
    let java = java::join(&options, &java::proxy("127.0.0.1", port, &direct.to_string_lossy()));
    let names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].into_iter();
    let urls = names.map(|name| (name, format!("http://127.0.0.1:{port}").into()));
    let others = [("NODE_USE_ENV_PROXY", "1".into()), (java::OPTIONS, java)];
    urls.chain(others).map(|(name, value)| (name.into(), value)).collect()
}
