//! What stands in for `linux/` on other systems, where a wrapper program is the only wall.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Pid;

use super::launch::{Allowance, Wall};
use super::view::View;

pub fn landlock_abi() -> u32 {
    0
}

pub fn landlock_rules(_: &View, _: &Path) -> Vec<(PathBuf, Allowance)> {
    Vec::new()
}

/// Orphans go to `init` here, so only the command's process group can be ended.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn children() -> Vec<Pid> {
    Vec::new()
}

pub fn machine_memory() -> u64 {
    u64::MAX
}

/// It counts nothing, so no limit on memory or processes holds here.
pub struct Census;

impl Census {
    pub fn is_possible() -> bool {
        false
    }

    pub fn take(_: u64) -> Self {
        Self
    }

    pub fn processes(&self) -> u64 {
        0
    }

    pub fn threads(&self) -> u64 {
        0
    }

    pub fn memory(&self, _: u64, _: bool) -> u64 {
        0
    }
}

pub struct Restraints;

impl Restraints {
    pub fn prepare(wall: &Wall, _: &mut Command) -> io::Result<Self> {
        match wall {
            Wall::None => Ok(Self),
            _ => Err(io::Error::other("this back end needs Linux")),
        }
    }

    pub fn apply(&self) -> io::Result<()> {
        Ok(())
    }
}
