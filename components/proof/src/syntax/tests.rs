//! Where a file's tests are.

use std::ops::Range;

/// A test that a file plainly declares.
pub struct Declared<'t> {
    /// A slice of the text: a function's name, or the title of an example.
    pub name: &'t str,
    /// The whole test, with its attributes or decorators.
    pub range: Range<usize>,
}

pub fn declared<'t>(path: &str, text: &'t str) -> Vec<Declared<'t>> {
    let regions = super::regions::tests(path, text, crate::ecosystems::declared(path, text));
    regions.iter().map(|it| Declared { name: it.name, range: range_in(text, it.text) }).collect()
}

/// The parts of a file of code that exist only under test.
pub fn test_only(path: &str, text: &str) -> Vec<Range<usize>> {
    let items = [true, false].map(|top| super::regions::test_items(text, top)).concat();
    items.iter().filter(|_| path.ends_with(".rs")).map(|it| range_in(text, it.text)).collect()
}

fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
