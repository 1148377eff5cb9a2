//! What enforces a process's view of files and of the network.
//!
//! `choice` picks the [`Backend`] and has it turn a view into a [`Launch`]: `bubblewrap` and
//! `seatbelt` put their program in front, and `linux` applies Landlock and seccomp between fork and
//! exec. `limits` watches memory and processes, and `promises` says what a back end achieves.

mod bubblewrap;
mod choice;
mod isolation;
mod launch;
mod limits;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
pub mod os;
mod process_tree;
mod promises;
mod seatbelt;

pub use choice::Backend;
pub use isolation::{Isolation, Sockets};
pub use launch::Launch;
pub use limits::{Exceeded, Limits};
pub use promises::Promise;
