//! What the text of a JavaScript test file tells.

/// Whether it is written for Node's own runner.
pub fn is_built_in(test: &str) -> bool {
    test.contains("'node:test'") || test.contains("\"node:test\"")
}

pub fn uncommented(text: &str) -> impl Iterator<Item = &str> {
    let mut in_comment = false;
    text.lines().map(str::trim).filter(move |line| {
        let hidden = in_comment || line.starts_with("/*");
        in_comment = hidden && !line.contains("*/");
        !hidden
    })
}
