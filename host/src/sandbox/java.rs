//! Java ignores `HOME`, `TMPDIR` and the proxy's variables, so it gets each as a property.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use hyper_util::client::proxy::matcher::Matcher;

/// Every Java virtual machine reads its options here too. Of two, the later wins.
pub const OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// Maven ignores the proxy's properties from 3.9 on, unless it is told not to.
const MAVEN_USES_PROXY: &str = "-Daether.connector.http.useSystemProperties=true \
                                -Daether.transport.apache.useSystemProperties=true";

pub fn folders(home: &Path, temporary: &Path) -> OsString {
    let property = |name: &str, folder: &Path| {
        // Nothing is escaped in quotes, but quoted parts can follow each other.
        format!("-D{name}='{}'", folder.to_string_lossy().replace('\'', r#"'"'"'"#))
    };
    format!("{} {}", property("user.home", home), property("java.io.tmpdir", temporary)).into()
}

/// Leads to the proxy at `host` and `port`, but for the hosts that a `NO_PROXY` would list.
pub fn proxy(host: &str, port: u16, direct: &str) -> OsString {
    let schemes =
        ["http", "https"].map(|it| format!("-D{it}.proxyHost={host} -D{it}.proxyPort={port}"));
    let names = direct.split([',', ' ']).map(|name| name.trim_start_matches(['*', '.']));
    let names = names.filter(|name| !name.is_empty() && !name.contains(['\'', '"']));
    let direct: Vec<_> = names.map(|name| format!("{name}|*.{name}")).collect();
    let (schemes, direct) = (schemes.join(" "), direct.join("|"));
    format!("{schemes} -Dhttp.nonProxyHosts={direct} {MAVEN_USES_PROXY}").into()
}

/// The same for the user's own HTTP proxy, if they have one.
pub fn users_proxy() -> Option<OsString> {
    let found = Matcher::from_env().intercept(&"https://registry.invalid".parse().ok()?)?;
    let url = Some(found.uri()).filter(|url| url.scheme_str() == Some("http"))?;
    let direct = ["NO_PROXY", "no_proxy"].into_iter().find_map(|name| std::env::var(name).ok());
    let direct = format!("localhost,127.*,{}", direct.unwrap_or_default());
    Some(proxy(url.host()?, url.port_u16().unwrap_or(80), &direct))
}

pub fn join(first: &OsStr, then: &OsStr) -> OsString {
    [first, then].join(OsStr::new(" "))
}
