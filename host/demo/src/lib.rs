//! Splits a bill between friends.

pub mod money;
pub mod share;
