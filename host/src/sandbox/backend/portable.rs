//! What stands in for `linux/` on other systems, where a wrapper program is all that confines.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::Pid;

use super::isolation::{Isolation, LandlockAccess};
use crate::sandbox::view::View;

pub fn landlock_abi() -> u32 {
    0
}

pub fn landlock_rules(_: &View, _: &Path) -> Vec<(PathBuf, LandlockAccess)> {
    Vec::new()
}

pub fn can_check_addresses() -> bool {
    false
}

pub fn spawn(command: &mut Command, _: &Isolation) -> io::Result<Child> {
    command.spawn()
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

pub struct PreExec;

impl PreExec {
    pub fn prepare(isolation: &Isolation, _: &mut Command) -> io::Result<Self> {
        match isolation {
            Isolation::None => Ok(Self),
            _ => Err(io::Error::other("this back end needs Linux")),
        }
    }

    pub fn apply(&self) -> io::Result<()> {
        Ok(())
    }
}
