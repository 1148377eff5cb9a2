//! Choosing a back end, and having it wall in a launch.

use std::fmt;
use std::path::PathBuf;

use super::launch::{Launch, Sockets, Wall};
use super::view::View;
use super::{bubblewrap, os, seatbelt};
use crate::policy::{Network, Policy, SandboxChoice};
use crate::{Error, Result};

/// What confines processes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Linux namespaces.
    Bubblewrap {
        /// The `bwrap` that passed the probe.
        program: PathBuf,
        /// The Landlock ABI that closes what namespaces leave open, or 0.
        abi: u32,
    },
    /// Landlock and seccomp.
    Landlock {
        /// The newest ABI that both the kernel and the policy allow.
        abi: u32,
    },
    /// macOS's `sandbox-exec`.
    Seatbelt,
    /// Nothing. The environment is still cleared, and descendants are still ended.
    Off,
}

impl Backend {
    pub(super) fn choose(policy: &Policy) -> Result<Self> {
        let most = policy.process.landlock_abi.map_or(u32::MAX, u32::from);
        let abi = os::landlock_abi().min(most);
        let bubblewrap = || {
            bubblewrap::probe(abi, policy.sealed).map(|program| Self::Bubblewrap { program, abi })
        };
        let landlock = || match abi {
            0 => Err("this kernel has no Landlock, which needs Linux 5.13 or later".to_owned()),
            _ => Ok(Self::Landlock { abi }),
        };
        let chosen = match policy.process.sandbox {
            SandboxChoice::Off => Ok(Self::Off),
            SandboxChoice::Bubblewrap => bubblewrap(),
            SandboxChoice::Landlock => landlock(),
            SandboxChoice::Auto if seatbelt::is_present() => Ok(Self::Seatbelt),
            SandboxChoice::Auto => {
                bubblewrap().or_else(|first| landlock().map_err(|next| format!("{first}; {next}")))
            }
        };
        chosen.map_err(|cause| {
            Error::Unavailable(format!(
                "processes cannot be confined: {cause}; only `--sandbox off` runs them unconfined"
            ))
        })
    }

    /// `proxy` is the port of the host's proxy, where the process shares the host's loopback.
    pub(super) fn confine(
        &self,
        launch: &mut Launch,
        view: &View,
        network: &Network,
        proxy: Option<u16>,
    ) -> Result<()> {
        let sockets = match network {
            Network::All => Sockets::All,
            Network::None | Network::Hosts(_) => proxy.map_or(Sockets::None, Sockets::Proxy),
        };
        match *self {
            Self::Bubblewrap { ref program, abi } => {
                bubblewrap::wrap(launch, program, abi, view, sockets);
            }
            Self::Landlock { abi: ..4 } if proxy.is_some() => {
                return Err(Error::Unavailable(
                    "a list of hosts needs bubblewrap or Linux 6.7; install bubblewrap, or set \
                     the policy's network to \"none\" or \"all\""
                        .into(),
                ));
            }
            Self::Landlock { abi } => {
                let rules = os::landlock_rules(view, &launch.cwd);
                launch.wall = Wall::Landlock { abi, rules, sockets };
            }
            Self::Seatbelt => seatbelt::wrap(launch, view, sockets),
            Self::Off => {}
        }
        Ok(())
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bubblewrap { program, .. } => {
                write!(formatter, "bubblewrap ({})", program.display())
            }
            Self::Landlock { abi } => write!(formatter, "Landlock ABI {abi} and seccomp"),
            Self::Seatbelt => formatter.write_str("sandbox-exec (untested)"),
            Self::Off => formatter.write_str("off"),
        }
    }
}
