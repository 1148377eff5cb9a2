//! What a process may reach, and the proxy through which it does.
//!
//! `access` reads the policy. A process that is kept to some hosts gets a `proxy`, which reads each
//! `request`, checks its host and finds a `route` there. It reaches listed `services` directly.
//! Under bubblewrap, `bridge` brings the sockets of both into the private network.

mod access;
mod bridge;
mod proxy;
mod request;
mod route;
mod services;

pub use access::{NetworkAccess, over_https};
pub use bridge::{ARGUMENT as BRIDGE_ARGUMENT, open as open_bridge};
pub use proxy::{Proxy, Refusals};
