//! Where slices lie in the text that they came from.

use std::ops::Range;

/// Where `part`, which is a slice of `text`, lies in it.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// `text` from the first of its `tokens` to the last.
pub fn spanned<'a>(text: &'a str, tokens: &[&'a str]) -> &'a str {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => &text[range_in(text, first).start..range_in(text, last).end],
        _ => "",
    }
}
