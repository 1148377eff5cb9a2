//! The tests that a file plainly declares. A failed import or compile names none, so these are
//! the ones to look for once it works. Tests that macros and loops make are not found.

use super::rust::RustFile;
use crate::paths::is_program;

pub fn declared<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    match path.rsplit('.').next() {
        Some("rs") => rust(text),
        Some("py") => python(text),
        Some("go") => text.lines().filter_map(go).collect(),
        _ if is_program(path) => uncommented(text).filter_map(javascript).collect(),
        _ => Vec::new(),
    }
}

fn rust(text: &str) -> Vec<&str> {
    let items = RustFile::of(text).tests;
    let plain = items.iter().filter(|item| item.is_test() && !item.is_conditional());
    plain.filter_map(|item| item.name()).collect()
}

fn python(text: &str) -> Vec<&str> {
    let (mut names, mut in_string, mut is_fixture) = (Vec::new(), false, false);
    // unittest runs only methods, and pytest only those of classes named `Test…`.
    let mut collected = !text.contains("TestCase");
    for line in text.lines() {
        let code = line.trim_start();
        let name = code.trim_start_matches("async ").strip_prefix("def ");
        let name = name.and_then(|rest| rest.split('(').next()).filter(|_| !in_string);
        if !in_string && (line.starts_with("class ") || line.starts_with("def ")) {
            collected = line.contains("Test") || (name.is_some() && !text.contains("TestCase"));
        }
        let shallow = line.len() - code.len() <= 4;
        names.extend(
            name.filter(|name| name.starts_with("test") && collected && shallow && !is_fixture),
        );
        is_fixture = code.starts_with('@') && (is_fixture || code.contains("fixture"));
        in_string ^= (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
    }
    names
}

fn go(line: &str) -> Option<&str> {
    let (name, rest) = line.strip_prefix("func ")?.split_once('(')?;
    (name.starts_with("Test") && rest.contains("*testing.T)")).then_some(name)
}

fn uncommented(text: &str) -> impl Iterator<Item = &str> {
    let mut in_comment = false;
    text.lines().map(str::trim).filter(move |line| {
        let hidden = in_comment || line.starts_with("/*");
        in_comment = hidden && !line.contains("*/");
        !hidden
    })
}

/// The title in `test("title", …)` or `it('title', …)`.
fn javascript(line: &str) -> Option<&str> {
    let call = line.strip_prefix("test(").or_else(|| line.strip_prefix("it("))?;
    let quote = call.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
    let (title, rest) = call[1..].split_once(quote)?;
    let plain = !title.is_empty() && title.split(' ').all(|word| !word.is_empty());
    (plain && rest.starts_with(',') && !title.contains('\\')).then_some(title)
}

/// Whether a line skips a test always, or by the machine that it runs on. A skip that the code
/// under test can bring about is neither.
pub fn is_fair_skip(line: &str) -> bool {
    const ALWAYS: [&str; 9] = [
        "@unittest.skip(",
        "@skip(",
        "mark.skip(",
        "#[ignore",
        "test.skip(",
        "it.skip(",
        ".todo(",
        "skip: true",
        "mark.xfail(",
    ];
    const MACHINE: [&str; 12] = [
        "platform",
        "os.name",
        "version",
        "environ",
        "process.env",
        "getenv",
        "goos",
        "short()",
        "which(",
        "windows",
        "win32",
        "pypy",
    ];
    let line = line.to_ascii_lowercase();
    let holds = |marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
    holds(&ALWAYS) || (holds(&["skip", "ignore", "if "]) && holds(&MACHINE))
}

/// Whether the line is blank, a comment or an import.
pub fn is_preamble(line: &str) -> bool {
    let line = line.trim();
    line.is_empty()
        || ["import ", "from ", "use ", "# ", "//"].iter().any(|start| line.starts_with(start))
        || (line.contains("require(")
            && ["const ", "require("].iter().any(|start| line.starts_with(start)))
}
