//! What stands in for `linux/` on other systems, where a wrapper program is the only wall.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Pid;

use super::launch::Wall;
use super::view::{Access, View};

pub fn landlock_abi() -> u32 {
    0
}

pub fn landlock_rules(_: &View, _: &Path) -> Vec<(PathBuf, Access)> {
    Vec::new()
}

/// Orphans go to `init` here, so only the command's process group can be ended.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn children() -> Vec<Pid> {
    Vec::new()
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
