//! What the text of a file tells about its tests.

pub mod declared;
pub mod examples;
pub mod manifest;
pub mod regions;
pub mod rust;

use std::ops::Range;

/// Where `part`, which is a slice of `text`, lies in it.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
