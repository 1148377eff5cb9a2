//! System calls that would go around the rest of the sandbox. They fail with `EPERM`.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::SeccompCmpOp::{self, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use crate::sandbox::backend::Sockets;

type Result<T> = std::result::Result<T, BackendError>;

/// Leaves a socket's type without `SOCK_CLOEXEC` and `SOCK_NONBLOCK`.
const SOCKET_TYPE: SeccompCmpOp = MaskedEq(0xf);

pub fn for_bubblewrap() -> Result<BpfProgram> {
    DenyList::everywhere().compile()
}

pub fn for_landlock(abi: u32, sockets: &Sockets) -> Result<BpfProgram> {
    let mut denied = DenyList::everywhere();
    // With no IPC namespace, these reach the user's other programs.
    denied.always(&[libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_msgsnd, libc::SYS_msgrcv]);
    denied.always(&[libc::SYS_msgctl, libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl]);
    denied.when(libc::SYS_prlimit64, &[(0, Ne, 0)])?;
    denied.sockets(abi, sockets)?;
    if abi < 3 {
        denied.truncation()?;
    }
    denied.compile()
}

/// Per call, the cases in which it is denied. No case at all means always.
struct DenyList(BTreeMap<c_long, Vec<SeccompRule>>);

impl DenyList {
    /// The user's keyrings have no namespace, and io_uring makes calls that no filter sees.
    fn everywhere() -> Self {
        let mut denied = Self(BTreeMap::new());
        denied.always(&[libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]);
        denied.always(&[libc::SYS_io_uring_setup]);
        denied
    }

    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    /// Denies `call` when each of these arguments, by its index, compares as given.
    fn when(&mut self, call: c_long, arguments: &[(u8, SeccompCmpOp, c_int)]) -> Result<()> {
        let conditions = arguments.iter().map(|(index, comparison, value)| {
            let value = value.cast_unsigned().into();
            SeccompCondition::new(*index, SeccompCmpArgLen::Dword, comparison.clone(), value)
        });
        let rule = SeccompRule::new(conditions.collect::<Result<_>>()?)?;
        self.0.entry(call).or_default().push(rule);
        Ok(())
    }

    /// Allows a kind of socket only where the policy does, or Landlock can police it.
    fn sockets(&mut self, abi: u32, sockets: &Sockets) -> Result<()> {
        let mut families = Vec::new();
        if abi >= 9 {
            families.push(libc::AF_UNIX);
        } else {
            // One of a datagram pair can still send to any named socket. `SOCK_RAW` means the same.
            self.when(libc::SYS_socketpair, &[(1, SOCKET_TYPE, libc::SOCK_DGRAM)])?;
            self.when(libc::SYS_socketpair, &[(1, SOCKET_TYPE, libc::SOCK_RAW)])?;
        }
        if *sockets == Sockets::All {
            families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
        } else if abi >= 4 {
            families.extend([libc::AF_INET, libc::AF_INET6]);
            self.all_but_tcp_connect()?;
            // Listening on an unbound socket binds it, unseen by Landlock.
            if !matches!(sockets, Sockets::Ports { own: Some(_), .. }) {
                self.always(&[libc::SYS_listen]);
            }
        }
        if families.is_empty() {
            self.always(&[libc::SYS_socket]);
            return Ok(());
        }
        let others: Vec<_> = families.into_iter().map(|family| (0, Ne, family)).collect();
        self.when(libc::SYS_socket, &others)
    }

    /// Landlock checks `bind` and `connect` on plain TCP. This closes the other ways to a peer.
    fn all_but_tcp_connect(&mut self) -> Result<()> {
        let not_unix = (0, Ne, libc::AF_UNIX);
        // `SOCK_STREAM` is 1, so any higher bit of the type makes it something else.
        for bit in [2, 4, 8] {
            self.when(libc::SYS_socket, &[not_unix.clone(), has_flag(1, bit)])?;
        }
        self.when(libc::SYS_socket, &[not_unix, (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)])?;
        // Fast Open connects as it sends.
        let sends = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];
        for (call, flags) in sends {
            self.when(call, &[has_flag(flags, libc::MSG_FASTOPEN)])?;
        }
        Ok(())
    }

    /// Before ABI 3, Landlock lets a process empty a file that it may not write.
    fn truncation(&mut self) -> Result<()> {
        self.always(&[libc::SYS_truncate, libc::SYS_openat2]);
        let mode_and_truncate = MaskedEq((libc::O_ACCMODE | libc::O_TRUNC).cast_unsigned().into());
        // Neither of these modes asks for the right to write.
        for flags in [libc::O_RDONLY | libc::O_TRUNC, libc::O_ACCMODE | libc::O_TRUNC] {
            #[cfg(target_arch = "x86_64")]
            self.when(libc::SYS_open, &[(1, mode_and_truncate.clone(), flags)])?;
            self.when(libc::SYS_openat, &[(2, mode_and_truncate.clone(), flags)])?;
        }
        Ok(())
    }

    fn compile(self) -> Result<BpfProgram> {
        let deny = SeccompAction::Errno(libc::EPERM.cast_unsigned());
        let architecture = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(self.0, SeccompAction::Allow, deny, architecture)?;
        Ok(deny_x32().into_iter().chain(BpfProgram::try_from(filter)?).collect())
    }
}

fn has_flag(index: u8, flag: c_int) -> (u8, SeccompCmpOp, c_int) {
    (index, MaskedEq(flag.cast_unsigned().into()), flag)
}

/// x86-64 has every call again under a second number, which seccompiler does not know.
fn deny_x32() -> [sock_filter; 3] {
    const X32_BIT: u32 = 0x4000_0000;
    let no_such_call = libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned();
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        step(libc::BPF_RET | libc::BPF_K, 0, no_such_call),
    ]
}
