//! Choosing a back end, and having it confine a launch.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Isolation, Launch, Sockets, bubblewrap, os, seatbelt};
use crate::policy::{Policy, SandboxChoice};
use crate::sandbox::view::View;
use crate::{Error, Result};

/// What confines processes.
#[derive(Clone, Debug, PartialEq, Eq, strum::EnumIs)]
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
    pub(in crate::sandbox) fn choose(policy: &Policy) -> Result<Self> {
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

    /// Whether it can enforce [`Sockets::Addresses`]. Bubblewrap needs no such list.
    pub(in crate::sandbox) fn checks_addresses(&self) -> bool {
        matches!(self, Self::Landlock { abi: 4.. }) && os::can_check_addresses()
    }

    pub fn confine(&self, launch: &mut Launch, view: &View, sockets: Sockets) -> Result<()> {
        match *self {
            Self::Bubblewrap { ref program, abi } => {
                bubblewrap::wrap(launch, program, abi, view, &sockets);
            }
            Self::Landlock { abi: ..4 } if matches!(sockets, Sockets::Ports { .. }) => {
                return Err(Error::Unavailable(
                    "keeping a process to its hosts needs bubblewrap or Linux 6.7; install \
                     bubblewrap, or let agents and set-up reach all that this machine does, with \
                     `agent_network = \"all\"` and `setup_network = \"all\"` under [process] in \
                     the policy"
                        .into(),
                ));
            }
            Self::Landlock { abi } => {
                let rules = os::landlock_rules(view, &launch.cwd);
                launch.isolation = Isolation::Landlock { abi, rules, sockets };
            }
            Self::Seatbelt => seatbelt::wrap(launch, view, &sockets),
            Self::Off => {}
        }
        Ok(())
    }

    /// Refuses to have agents write `folder`, the user's own, where that cannot be done safely.
    pub fn require_guard_of(&self, folder: &Path) -> Result<()> {
        if !self.is_landlock() {
            return Ok(());
        }
        Err(Error::Unavailable(format!(
            "Landlock cannot let agents write {} and keep them from git's hooks and the board in \
             it. Install bubblewrap; or use the dev flow, whose agents have worktrees of their \
             own; or pass `--policy review` to have them only read",
            folder.display()
        )))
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
