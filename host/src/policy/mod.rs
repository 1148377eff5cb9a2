//! What components and processes may do.

mod grant;

pub use grant::{Grant, Right, Role};
