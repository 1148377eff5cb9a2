//! What the text of a file tells about its tests.

pub mod declared;
pub mod examples;
pub mod manifest;
pub mod rust;
