//! What a process may reach.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Result};

/// The value of a `network` key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// Nothing outside the sandbox.
    None,
    /// Whatever the machine can reach.
    All,
    /// What suits the process: see [`super::ProcessPolicy::agent_network`] and its siblings.
    Default,
    /// These hosts, through the host's proxy.
    #[serde(untagged)]
    Hosts(Vec<HostPattern>),
}

impl Network {
    /// Whether it allows everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::All, _) | (_, Self::None) | (Self::Default, Self::Default) => true,
            (_, Self::All | Self::Default) => false,
            (Self::None | Self::Default, Self::Hosts(wanted)) => wanted.is_empty(),
            (Self::Hosts(given), Self::Hosts(wanted)) => {
                wanted.iter().all(|host| given.iter().any(|pattern| pattern.covers(host)))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NetworkVisitor)
    }
}

struct NetworkVisitor;

impl<'de> Visitor<'de> for NetworkVisitor {
    type Value = Network;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(r#""default", "none", "all" or a list of hosts"#)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Network, E> {
        match word {
            "none" => Ok(Network::None),
            "all" => Ok(Network::All),
            "default" => Ok(Network::Default),
            _ => Err(E::invalid_value(de::Unexpected::Str(word), &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, hosts: A) -> Result<Network, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(hosts)).map(Network::Hosts)
    }
}

/// `example.com`, `*.example.com`, `10.0.0.7` or `[::1]`, with or without a `:port`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    name: String,
    port: Option<u16>,
}

impl HostPattern {
    /// The host and port of each URL in `text`.
    pub(crate) fn in_urls(text: &str) -> Vec<Self> {
        static URL: LazyLock<Regex> = LazyLock::new(|| {
            crate::text::pattern(
                r#"(https?|wss?)://(?:[^/\s"']*@)?(\[[0-9a-fA-F:]+\]|[\w.-]+)(:[0-9]+)?"#,
            )
        });
        let host = |url: Captures| {
            let usual = if matches!(&url[1], "https" | "wss") { ":443" } else { ":80" };
            format!("{}{}", &url[2], url.get(3).map_or(usual, |port| port.as_str())).parse().ok()
        };
        URL.captures_iter(text).filter_map(host).collect()
    }

    /// The address that it is, if it is no name.
    pub(crate) fn address(&self) -> Option<IpAddr> {
        self.name.trim_matches(['[', ']']).parse().ok()
    }

    /// The host, in lower case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The one port that it names, if any.
    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// Whether it matches every host and port that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let name_matches = match self.name.strip_prefix('*') {
            Some(suffix) => other.name.ends_with(suffix),
            None => self.name == other.name,
        };
        name_matches && (self.port.is_none() || self.port == other.port)
    }
}

impl FromStr for HostPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::Invalid(format!(
                "`{text}` is not a host; write example.com, *.example.com or example.com:443"
            ))
        };
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| malformed())?)),
            None => (text, None),
        };
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        if is_host(&name) { Ok(Self { name, port }) } else { Err(malformed()) }
    }
}

fn is_host(name: &str) -> bool {
    if let Some(address) = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return address.parse::<Ipv6Addr>().is_ok();
    }
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label)
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl Serialize for HostPattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_only_its_own_hosts() {
        for (pattern, host, covered) in [
            ("example.com", "EXAMPLE.com.:443", true),
            ("example.com", "www.example.com:443", false),
            ("*.example.com", "a.b.example.com:80", true),
            ("*.example.com", "*.b.example.com", true),
            ("*.example.com", "example.com:80", false),
            ("*.example.com", "badexample.com:80", false),
            ("example.com:443", "example.com:22", false),
            ("example.com:443", "example.com", false),
            ("[::1]", "[::1]:80", true),
        ] {
            let pattern: HostPattern = pattern.parse().unwrap();
            assert_eq!(pattern.covers(&host.parse().unwrap()), covered, "{pattern} {host}");
        }
    }

    #[test]
    fn a_url_names_one_port() {
        let text = "sparse+https://me:pw@A.test/x 'http://[::1]:8080' http://b.test ftp://c.test";
        let hosts: Vec<_> = HostPattern::in_urls(text).iter().map(ToString::to_string).collect();
        assert_eq!(hosts, ["a.test:443", "[::1]:8080", "b.test:80"]);
    }

    #[test]
    fn urls_and_bare_stars_are_not_hosts() {
        for text in ["", "*", "https://example.com", "example.com/a", "a@b", "a:70000", "a.*.b"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
