//! The way out of bubblewrap's private network.
//!
//! A helper in there opens the listening sockets and hands them out, so the host accepts on the
//! inside and connects on the outside.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use tokio::net::UnixListener;

use super::access::proxy_variables;
use crate::sandbox::backend::Launch;
use crate::sandbox::supervisor::descriptors;
use crate::sandbox::view::{Access, View};
use crate::{Error, Result};

/// The helper's first argument.
pub const ARGUMENT: &str = "--sandbox-proxy-door";

/// Makes `launch` start with the helper. Returns its sockets to come: the proxy's, and then one
/// for each address of `forwarded` that it could take.
pub fn install(
    launch: &mut Launch,
    view: &mut View,
    forwarded: &[SocketAddr],
) -> Result<impl Future<Output = io::Result<Vec<TcpListener>>> + use<>> {
    let helper = std::env::current_exe()?;
    if !helper.exists() {
        let cause = "deepwork's executable was replaced or removed while it ran; start it again";
        return Err(Error::Unavailable(cause.into()));
    }
    let handover = UnixListener::bind(socket_in(&File::open(&launch.scratch)?))?;
    view.grant(&helper, Access::Read);
    let addresses = serde_json::to_string(forwarded)?;
    let options = [ARGUMENT.into(), launch.scratch.clone().into(), addresses.into()];
    launch.wrap(helper.into(), options);
    Ok(async move {
        let ((helper, _), mut listeners) = (handover.accept().await?, Vec::new());
        while let Some([listener]) = descriptors::receive(&helper).await? {
            listeners.push(listener.into());
        }
        Ok(listeners)
    })
}

/// The helper: hands the sockets to the host, then becomes the command.
pub fn open(mut args: impl Iterator<Item = OsString>) -> io::Result<()> {
    let (Some(folder), Some(forwarded), Some(program)) = (args.next(), args.next(), args.next())
    else {
        return Err(io::Error::other("expected a folder, addresses and a command"));
    };
    let forwarded: Vec<SocketAddr> = serde_json::from_slice(forwarded.as_encoded_bytes())?;
    // These first, or the proxy might be given one of their ports.
    let forwarded: Vec<_> = forwarded.iter().flat_map(TcpListener::bind).collect();
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let host = UnixStream::connect(socket_in(&File::open(folder)?))?;
    for listener in [&proxy].into_iter().chain(&forwarded) {
        descriptors::send(&host, &[listener.as_fd()])?;
    }
    let env = proxy_variables(proxy.local_addr()?.port(), &Vec::from_iter(std::env::vars_os()));
    let error = Command::new(&program).args(args).envs(env).exec();
    Err(io::Error::other(format!("cannot start {}: {error}", program.display())))
}

/// A socket's path holds about 100 bytes, which the temporary folder's own may pass.
fn socket_in(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}/bridge", folder.as_raw_fd()).into()
}
