//! Who pays what.
