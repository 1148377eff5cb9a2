//! The forms of results that belong to no one ecosystem.
//!
//! `reporter` reads what our own scripts write, `junit` and `tap` what many runners can, and
//! `errors` the messages of programs that never got to a test.

pub mod errors;
pub mod junit;
pub mod reporter;
pub mod tap;
