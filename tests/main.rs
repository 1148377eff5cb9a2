//! End-to-end tests of the real binary, linked as one executable so that they link once.

mod board;
mod des;
mod support;
