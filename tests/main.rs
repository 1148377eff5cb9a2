//! End-to-end tests of the real binary, linked as one executable so that they link once.

mod agents;
mod board;
mod component_wall;
mod components;
#[cfg(target_os = "linux")]
mod confinement;
#[cfg(target_os = "linux")]
mod defaults;
mod demo;
mod des;
mod dev_flow;
mod drift;
mod ecosystems;
mod first_release;
#[cfg(target_os = "linux")]
mod full_disk;
mod gates;
mod git_checkouts;
#[cfg(target_os = "linux")]
mod git_formats;
mod git_tools;
mod git_worktrees;
#[cfg(target_os = "linux")]
mod hermetic;
mod imports;
mod inputs;
mod limits;
mod manual;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(target_os = "linux")]
mod neighbours;
mod packages;
mod places;
mod policy;
mod prove;
mod recovery;
mod runners;
mod schemas;
#[cfg(target_os = "linux")]
mod seal;
mod steering;
mod support;
mod tutorial;
mod watching;
#[cfg(feature = "web")]
mod web;
mod workflow;
