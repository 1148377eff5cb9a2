//! Each ecosystem with its real tools.

mod cargo;
mod node;
mod python;
