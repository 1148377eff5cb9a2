//! Landlock's part of the isolation: files, TCP ports, signals and Unix sockets.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use crate::sandbox::backend::isolation::{LandlockAccess, Sockets};
use crate::sandbox::view::{Access, View};

/// Not `/dev/pts` or `/dev/shm`, which the user's other programs share.
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Files that tools look for in every folder above their own. Landlock cannot make a file seem
/// absent, and these tools stop at one that exists but cannot be read.
const SOUGHT_UPWARD: &[&str] = &[
    "Cargo.toml",
    ".cargo/config.toml",
    "package.json",
    "pyproject.toml",
    "pytest.ini",
    "setup.cfg",
    "tox.ini",
    "uv.toml",
    ".python-version",
];

/// The kernel's Landlock ABI, or 0 if it has none.
#[expect(unsafe_code, reason = "the landlock crate keeps this system call to itself")]
pub fn abi() -> u32 {
    const GET_VERSION: libc::c_uint = 1;
    let no_attributes = std::ptr::null::<libc::c_void>();
    // SAFETY: with this flag the call reads no memory.
    let version = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, no_attributes, 0_usize, GET_VERSION)
    };
    version.try_into().unwrap_or(0)
}

/// Restricts the calling thread, without the allocation that is forbidden after a fork.
#[expect(unsafe_code, reason = "the landlock crate's own call consumes the ruleset")]
pub fn enforce(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call takes a descriptor and flags, and reads no memory.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The view as rules that only ever allow, which is all that Landlock has.
pub fn rules(view: &View, cwd: &Path) -> Vec<(PathBuf, LandlockAccess)> {
    let hidden = view.rules().filter(|(_, access)| *access == Access::Hidden);
    let hidden: Vec<&Path> = hidden.map(|(path, _)| path).collect();
    let mut rules =
        vec![("/proc".into(), LandlockAccess::Read), ("/etc".into(), LandlockAccess::List)];
    rules.extend(DEVICES.iter().map(|device| (device.into(), LandlockAccess::Write)));
    for (path, access) in view.rules() {
        match access {
            Access::Hidden => {}
            Access::Read => {
                if view.guarded().contains(path) {
                    rules.push((path.to_owned(), LandlockAccess::List));
                }
                read_around(path, &hidden, &mut rules);
            }
            // What may be done in a folder may be done in its `.git`, so nothing new can be made
            // in those on the way there.
            Access::Write if view.guarded().contains(path) => {
                let open = entries(path).filter(|entry| {
                    view.access(entry) == Access::Write && !view.guarded().contains(entry)
                });
                rules.extend(open.map(|entry| (entry, LandlockAccess::Write)));
                rules.push((path.to_owned(), LandlockAccess::List));
            }
            // In a worktree `.git` is only a pointer, which the host never follows.
            Access::Write => rules.push((path.to_owned(), LandlockAccess::Write)),
        }
    }
    let above = cwd.ancestors().filter(|folder| view.access(folder) == Access::Hidden);
    let sought = above.flat_map(|folder| SOUGHT_UPWARD.iter().map(|name| folder.join(name)));
    let present = sought.filter(|file| file.symlink_metadata().is_ok_and(|found| found.is_file()));
    rules.extend(present.map(|file| (file, LandlockAccess::Read)));
    rules
}

/// Allows reading `path`, entry by entry where something hidden lies below it.
fn read_around(path: &Path, hidden: &[&Path], rules: &mut Vec<(PathBuf, LandlockAccess)>) {
    if !hidden.iter().any(|hidden| hidden.starts_with(path)) {
        rules.push((path.to_owned(), LandlockAccess::Read));
    } else if !hidden.contains(&path) {
        entries(path).for_each(|entry| read_around(&entry, hidden, rules));
    }
}

/// Not the links, since a rule on one would apply to its target.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink())).map(|it| it.path())
}

fn features(abi: u32) -> ABI {
    ABI::from(i32::try_from(abi).unwrap_or(i32::MAX))
}

pub fn ruleset(
    abi: u32,
    rules: &[(PathBuf, LandlockAccess)],
    sockets: &Sockets,
) -> anyhow::Result<OwnedFd> {
    let abi = features(abi);
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if abi >= ABI::V4 && *sockets != Sockets::All {
        ruleset = ruleset.handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?;
    }
    if abi >= ABI::V6 {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let paths = |wanted| rules.iter().filter(move |rule| rule.1 == wanted).map(|rule| &rule.0);
    let mut ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(paths(LandlockAccess::List), AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(paths(LandlockAccess::Read), AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(paths(LandlockAccess::Write), AccessFs::from_all(abi)))?;
    if let Sockets::Ports { ports, own } = sockets {
        for &port in ports.iter().chain(own) {
            ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        }
        if let Some(port) = *own {
            ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::BindTcp))?;
        }
    }
    Option::from(ruleset).ok_or_else(|| anyhow::anyhow!("the kernel refused a Landlock ruleset"))
}

/// For bubblewrap, where sharing the network also shares abstract Unix sockets such as X11's.
pub fn scopes_only(abi: u32) -> Result<Option<OwnedFd>, RulesetError> {
    if features(abi) < ABI::V6 {
        return Ok(None);
    }
    Ok(Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.into())
}
