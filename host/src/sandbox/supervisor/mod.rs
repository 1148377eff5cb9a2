//! Supervisors: helper processes that each start one command at a time, and outlive it.
//!
//! The host cannot clean up after it has been killed, and a supervisor can. It holds one end of a
//! socket; when the other end closes, for whatever reason, it ends all that the command started.
//! Supervisors are used again, so a command does not pay for loading this executable.
//!
//! Per command the `client` in the host sends the three streams and then a `Launch` as a line of
//! JSON. The `server` answers with a `CommandReport` in the same form, once no descendant is left.

mod client;
pub mod descriptors;
mod report;
mod server;

pub use client::{ARGUMENT, PendingReport, Supervisor, SupervisorPool, own_executable};
pub use report::{CommandReport, Status};
pub use server::serve;
