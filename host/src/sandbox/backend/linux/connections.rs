//! Connects a process to certain addresses. Landlock itself tells only ports apart.
//!
//! Landlock forbids the process every TCP connection, and seccomp hands each `connect` to the
//! supervisor. That connects the process's socket itself if the address is listed, and otherwise
//! leaves the call to Landlock. So a process gains nothing by changing an address once it was read.

use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock};
use std::{io, thread};

use libc::{seccomp_notif, seccomp_notif_resp, sock_filter, sock_fprog};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

/// From 2 on, a process may not look into its own descendants.
const PTRACE_SCOPE: &str = "/proc/sys/kernel/yama/ptrace_scope";

/// Whether this machine allows all that it takes. A container's own filter may not.
pub fn is_possible() -> bool {
    static POSSIBLE: LazyLock<bool> = LazyLock::new(|| {
        let trial = || socket_of(getpid(), intercept()?.as_raw_fd());
        fs::read_to_string(PTRACE_SCOPE).map_or(true, |scope| scope.trim() < "2")
            && thread::spawn(trial).join().is_ok_and(|taken| taken.is_ok())
    });
    *POSSIBLE
}

/// Has `spawn` start a process that can connect to `addresses`.
pub fn spawn_with<T: Send>(
    addresses: Vec<SocketAddr>,
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    // A filter stays on its thread for good, and on whatever that starts.
    let started =
        thread::scope(|threads| threads.spawn(|| io::Result::Ok((intercept()?, spawn()?))).join());
    let (calls, child) = started.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    thread::spawn(move || serve(&Arc::new(calls), &addresses));
    Ok(child)
}

/// Stops each `connect` of the calling thread and its children. The file tells of them.
#[expect(unsafe_code, reason = "seccompiler cannot ask for a listener")]
fn intercept() -> io::Result<OwnedFd> {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, libc::SYS_connect as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_USER_NOTIF),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // A signal would otherwise restart a call whose socket is connected already.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the call only reads `program` and `steps`, and returns a new descriptor.
    unsafe {
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) {
            ..0 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as _)),
        }
    }
}

/// Ends with the last process that has the filter.
fn serve(calls: &Arc<OwnedFd>, addresses: &[SocketAddr]) {
    let has_call = || {
        let mut watched = [PollFd::new(&**calls, PollFlags::IN)];
        retry_on_intr(|| poll(&mut watched, None)).is_ok()
            && watched[0].revents().contains(PollFlags::IN)
    };
    while has_call() {
        // Its caller may have ended meanwhile.
        let Ok(call) = receive(calls) else { continue };
        let is_listed =
            |to: &SocketAddr| addresses.contains(&(to.ip().to_canonical(), to.port()).into());
        let Some(address) = address_in(&call).filter(is_listed) else {
            answer(calls, &call, None);
            continue;
        };
        // A server may take long, and other calls must not wait for it.
        let shared = Arc::clone(calls);
        let connecting = move || answer(&shared, &call, Some(connect(&shared, &call, address)));
        if thread::Builder::new().spawn(connecting).is_err() {
            answer(calls, &call, Some(Err(Errno::AGAIN.into())));
        }
    }
}

fn address_in(call: &seccomp_notif) -> Option<SocketAddr> {
    let ([_, place, length, ..], mut bytes) =
        (call.data.args, [0; size_of::<libc::sockaddr_in6>()]);
    let length = bytes.len().min(length as u32 as usize);
    let memory = File::open(format!("/proc/{}/mem", call.pid)).ok()?;
    memory.read_exact_at(&mut bytes[..length], place).ok()?;
    let address = match i32::from(u16::from_ne_bytes([bytes[0], bytes[1]])) {
        libc::AF_INET => IpAddr::from(*bytes[4..].first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes[8..].first_chunk::<16>()?),
        _ => return None,
    };
    Some((address, u16::from_be_bytes([bytes[2], bytes[3]])).into())
}

fn connect(calls: &OwnedFd, call: &seccomp_notif, address: SocketAddr) -> io::Result<()> {
    let status = fs::read(format!("/proc/{}/status", call.pid))?;
    let status = String::from_utf8_lossy(&status);
    let process = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    let socket =
        socket_of(process.and_then(Pid::from_raw).ok_or(Errno::SRCH)?, call.data.args[0] as _)?;
    // If the caller still waits, its number has not gone to another process.
    control(calls, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id })?;
    Ok(rustix::net::connect(socket, &address)?)
}

fn socket_of(process: Pid, number: i32) -> io::Result<OwnedFd> {
    Ok(pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, number, PidfdGetfdFlags::empty())?)
}

fn receive(calls: &OwnedFd) -> io::Result<seccomp_notif> {
    let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
    let mut call = seccomp_notif { id: 0, pid: 0, flags: 0, data };
    control(calls, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).map(|()| call)
}

/// With no `result`, the call goes on to Landlock.
fn answer(calls: &OwnedFd, call: &seccomp_notif, result: Option<io::Result<()>>) {
    let (error, flags) = match result {
        None => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Some(Ok(())) => (0, 0),
        Some(Err(error)) => (-error.raw_os_error().unwrap_or(libc::EIO), 0),
    };
    let mut answer = seccomp_notif_resp { id: call.id, val: 0, error, flags };
    // It fails only if the caller has ended.
    let _ = control(calls, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
}

#[expect(unsafe_code, reason = "no crate here wraps a listener's requests")]
fn control<T>(calls: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
    retry_on_intr(|| {
        // SAFETY: each request in this file is given the structure that it reads or writes.
        match unsafe { libc::ioctl(calls.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
            0 => Ok(()),
            _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
        }
    })
    .map_err(Into::into)
}
