//! The value of the key `sandbox`, and of its flag.

use serde::{Deserialize, Serialize};

/// Which back end confines processes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SandboxChoice {
    /// The best that works on this machine
    Auto,
    /// Namespaces, through the `bwrap` program
    Bubblewrap,
    /// Landlock and seccomp, which need nothing installed
    Landlock,
    /// No confinement at all
    Off,
}
