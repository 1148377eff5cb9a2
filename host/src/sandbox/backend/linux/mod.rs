//! What only Linux has: Landlock, seccomp, capabilities and subreapers.
//!
//! `landlock` and `seccomp` build their rules before the fork, and [`PreExec`] applies them after
//! it. `connections` lets a process through to its addresses.

mod connections;
mod landlock;
mod seccomp;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::process::{Child, Command};

use rustix::fs::{MemfdFlags, Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::{Pid, getpid};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::BpfProgram;

pub use self::connections::is_possible as can_check_addresses;
pub use self::landlock::{abi as landlock_abi, rules as landlock_rules};
use super::{Isolation, Sockets};

/// In a container, what it may use of the machine. The second is the older layout's.
const CGROUP_LIMITS: [&str; 2] =
    ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];

/// The bytes of memory that this machine has, or its container may use.
pub fn machine_memory() -> u64 {
    let info = rustix::system::sysinfo();
    let limit = |file| fs::read_to_string(file).ok()?.trim().parse::<u64>().ok();
    let installed = info.totalram * u64::from(info.mem_unit);
    CGROUP_LIMITS.into_iter().filter_map(limit).fold(installed, u64::min)
}

/// Makes this process the parent of every descendant whose own parent ends.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(getpid()))?)
}

/// This process's children, adopted ones included.
pub fn children() -> Vec<Pid> {
    let own = getpid().as_raw_nonzero().to_string();
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // `pid (name) state parent …`, where the process chooses its own name.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        (after_name.split(|&byte| byte == b' ').nth(2)? == own.as_bytes()).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

/// Starts `command`, and does for it what its `isolation` leaves to the supervisor.
pub fn spawn(command: &mut Command, isolation: &Isolation) -> io::Result<Child> {
    match isolation {
        Isolation::Landlock { sockets: Sockets::Addresses(addresses), .. } => {
            connections::spawn_with(addresses.clone(), || command.spawn())
        }
        _ => command.spawn(),
    }
}

/// An [`Isolation`] that is ready to apply. All that allocates is done before the fork.
#[derive(Default)]
pub struct PreExec {
    ruleset: Option<OwnedFd>,
    filter: Option<BpfProgram>,
    drops_capabilities: bool,
    /// A file that the program inherits.
    inherited: Option<File>,
}

impl PreExec {
    pub fn prepare(isolation: &Isolation, command: &mut Command) -> io::Result<Self> {
        match isolation {
            Isolation::None => Ok(Self::default()),
            Isolation::Bubblewrap { abi, options } => {
                let options = option_file(options)?;
                command.arg("--args").arg(options.as_raw_fd().to_string());
                Ok(Self {
                    ruleset: landlock::scopes_only(*abi).map_err(io::Error::other)?,
                    filter: Some(seccomp::for_bubblewrap().map_err(io::Error::other)?),
                    drops_capabilities: false,
                    inherited: Some(options),
                })
            }
            Isolation::Landlock { abi, rules, sockets } => Ok(Self {
                ruleset: Some(landlock::ruleset(*abi, rules, sockets).map_err(io::Error::other)?),
                filter: Some(seccomp::for_landlock(*abi, sockets).map_err(io::Error::other)?),
                drops_capabilities: true,
                inherited: None,
            }),
        }
    }

    /// Restrains the calling process for good. It makes system calls and nothing else.
    pub fn apply(&self) -> io::Result<()> {
        // When several commands together use up the memory, the kernel is to end one of them first.
        let score = rustix::fs::open(c"/proc/self/oom_score_adj", OFlags::WRONLY, Mode::empty());
        if let Ok(score) = score {
            let _ = rustix::io::write(score, b"500");
        }
        if let Some(file) = &self.inherited {
            rustix::io::fcntl_setfd(file, FdFlags::empty())?;
        }
        if self.drops_capabilities {
            let none = CapabilitySet::empty();
            let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
            rustix::thread::set_capabilities(None, sets)?;
        }
        if let Some(ruleset) = &self.ruleset {
            rustix::thread::set_no_new_privs(true)?;
            landlock::enforce(ruleset)?;
        }
        if let Some(filter) = &self.filter {
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
        }
        Ok(())
    }
}

/// An unnamed file in the format of `bwrap --args`.
fn option_file(options: &[OsString]) -> io::Result<File> {
    let mut file = File::from(rustix::fs::memfd_create("options", MemfdFlags::CLOEXEC)?);
    let words: Vec<_> = options.iter().flat_map(|option| [option.as_bytes(), b"\0"]).collect();
    file.write_all(&words.concat())?;
    file.rewind()?;
    Ok(file)
}
