//! Doctests, which stand in the comments of code.

/// Each example of a Rust or Python file, as its trimmed lines.
pub fn doctests<'a>(path: &str, text: &'a str) -> Vec<Vec<&'a str>> {
    if path.ends_with(".rs") { rust(text) } else { python(text) }
}

fn rust(text: &str) -> Vec<Vec<&str>> {
    let comments = text.lines().map(str::trim).filter_map(|line| {
        line.strip_prefix("///").or_else(|| line.strip_prefix("//!")).map(str::trim)
    });
    let mut examples = Vec::new();
    let mut open: Option<Vec<&str>> = None;
    for line in comments {
        match (&mut open, line.starts_with("```")) {
            (Some(_), true) => examples.extend(open.take()),
            (Some(example), false) => example.push(line),
            // The fence is kept, since `no_run` stands on it.
            (None, true) => open = Some(vec![line]),
            (None, false) => {}
        }
    }
    examples
}

fn python(text: &str) -> Vec<Vec<&str>> {
    let mut examples: Vec<Vec<&str>> = Vec::new();
    let mut open = false;
    for line in text.lines().map(str::trim) {
        if line.starts_with(">>>") {
            examples.push(Vec::new());
            open = true;
        }
        open &= !line.is_empty() && !line.starts_with("\"\"\"") && !line.starts_with("'''");
        if let Some(example) = examples.last_mut().filter(|_| open) {
            example.push(line);
        }
    }
    examples
}
