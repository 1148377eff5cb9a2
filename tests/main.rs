//! End-to-end tests of the real binary, linked as one executable so that they link once.

mod board;
mod component_wall;
#[cfg(target_os = "linux")]
mod confinement;
mod demo;
mod des;
mod inputs;
mod layers;
mod manual;
#[cfg(feature = "mcp")]
mod mcp;
mod policy;
#[cfg(target_os = "linux")]
mod seal;
mod support;
mod watching;
#[cfg(feature = "web")]
mod web;
