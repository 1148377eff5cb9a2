//! Each ecosystem with its real tools.

mod cargo;
#[cfg(target_os = "linux")]
mod jvm;
mod node;
mod python;
