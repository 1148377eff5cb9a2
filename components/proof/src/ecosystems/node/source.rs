//! What the text of a JavaScript test file tells.

pub fn declared(text: &str) -> Vec<&str> {
    uncommented(text).filter_map(title).collect()
}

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

/// The title in `test("title", …)` or `it('title', …)`.
fn title(line: &str) -> Option<&str> {
    let call = line.strip_prefix("test(").or_else(|| line.strip_prefix("it("))?;
    let quote = call.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
    let (title, rest) = call[1..].split_once(quote)?;
    let plain = !title.is_empty() && title.split(' ').all(|word| !word.is_empty());
    (plain && rest.starts_with(',') && !title.contains('\\')).then_some(title)
}
