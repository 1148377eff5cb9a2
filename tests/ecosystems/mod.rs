//! Each ecosystem with its real tools.

mod cargo;
mod cmake;
#[cfg(target_os = "linux")]
mod jvm;
mod node;
mod python;
mod ruby;
