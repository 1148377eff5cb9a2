//! Saying how to list the service that a failed command was looking for.

use std::sync::LazyLock;

use regex::Regex;

use crate::policy::HostPattern;
use crate::sandbox::network::NetworkAccess;
use crate::text::pattern;

/// As in `127.0.0.1:5432`, `('localhost', 5432)` and `"localhost" (::1), port 5432`.
static LOCAL_PORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:localhost|127\.0\.0\.1|::1)(?:[\]:'",) =]|port)+([0-9]{4,5})\b"#)
});

/// For a test's output, in small letters, that tells of a failed connection.
pub fn how_to_list(output: &str, reach: &NetworkAccess) -> Option<String> {
    let port = LOCAL_PORT.captures(output).and_then(|found| found[1].parse::<u16>().ok());
    let service = format!("\"localhost:{}\"", port.map_or("PORT".into(), |port| port.to_string()));
    let start = "to let it reach a service of yours, such as a database,";
    match reach {
        NetworkAccess::Everything => None,
        NetworkAccess::Nothing => Some(format!(
            "{start} set `network = [{service}]` under [process] in the policy, and with it \
             `setup_network = \"default\"` and `agent_network = \"default\"`"
        )),
        NetworkAccess::Proxied { hosts, .. } => {
            let is_listed = |host: &HostPattern| port.is_some() && host.port() == port;
            (!hosts.iter().any(is_listed)).then(|| {
                format!("{start} add {service} to `network` under [process] in the policy")
            })
        }
    }
}
