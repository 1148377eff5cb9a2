//! End-to-end tests of the real binary, linked as one executable so that they link once.

mod board;
#[cfg(target_os = "linux")]
mod confinement;
mod des;
mod policy;
#[cfg(target_os = "linux")]
mod seal;
mod support;
