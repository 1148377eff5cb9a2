//! The macOS back end: a profile for `sandbox-exec`. It has not been run on a Mac.

use std::ffi::OsString;
use std::path::Path;

use super::{Launch, Sockets};
use crate::sandbox::view::{Access, View};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const OPERATIONS: [(&str, Access); 2] =
    [("file-read-data", Access::Read), ("file-write*", Access::Write)];

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

const CERTIFICATES: &str = r#"(allow mach-lookup
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.trustd.agent"))
"#;

const WHOLE_NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

pub fn is_present() -> bool {
    cfg!(target_os = "macos") && Path::new(PROGRAM).exists()
}

/// Makes `launch` start inside `sandbox-exec`. Later rules win, so parents come first.
pub fn wrap(launch: &mut Launch, view: &View, sockets: &Sockets) {
    let mut profile = BASE.to_owned();
    let mut options = Vec::new();
    for (index, (path, access)) in view.rules().enumerate() {
        // As a parameter, a path cannot be read as part of the profile.
        let mut parameter = OsString::from(format!("PATH{index}="));
        parameter.push(path);
        options.extend(["-D".into(), parameter]);
        for (operation, needed) in OPERATIONS {
            let verdict = if access >= needed { "allow" } else { "deny" };
            profile += &format!("({verdict} {operation} (subpath (param \"PATH{index}\")))\n");
        }
    }
    match sockets {
        Sockets::None | Sockets::Addresses(_) => {}
        Sockets::Ports { ports, own } => {
            profile += CERTIFICATES;
            for port in ports.iter().chain(own) {
                profile += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
            }
            if let Some(port) = own {
                let local = format!("(local tcp \"localhost:{port}\")");
                profile += &format!("(allow network-bind network-inbound {local})\n");
            }
        }
        Sockets::All => profile.extend([CERTIFICATES, WHOLE_NETWORK]),
    }
    options.extend(["-p".into(), profile.into()]);
    launch.wrap(PROGRAM.into(), options);
}
