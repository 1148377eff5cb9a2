//! End-to-end tests of the real binary, linked as one executable so that they link once.

mod board;
#[cfg(target_os = "linux")]
mod confinement;
mod des;
#[cfg(feature = "mcp")]
mod mcp;
mod policy;
#[cfg(target_os = "linux")]
mod seal;
mod support;
#[cfg(feature = "web")]
mod web;
