//! What the text of a C or C++ file tells about tests.

use crate::syntax::tree::{Node, field_text, parse};

pub fn is_compiled(path: &str) -> bool {
    matches!(path.rsplit_once('.'), Some((_, "c" | "cc" | "cpp" | "cxx")))
}

fn directive(line: &str) -> Option<&str> {
    line.trim().strip_prefix('#').map(str::trim_start)
}

/// The lines that change what an assertion means to the tests that include the file.
pub fn assertion_switches(text: &str) -> Vec<String> {
    let is_switch = |line: &&str| {
        let mut words =
            line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
        match (words.next(), words.next()) {
            (Some("define" | "undef"), Some("NDEBUG" | "assert" | "main")) => true,
            (Some("undef"), Some(name)) => ["ASSERT_", "CHECK", "EXPECT_", "REQUIRE", "TEST"]
                .iter()
                .any(|it| name.starts_with(it)),
            _ => false,
        }
    };
    text.lines().filter_map(directive).filter(is_switch).map(String::from).collect()
}

/// A form of the file whose program crashes. Where it can, it does so only as `main` returns, and
/// so passes if the code under test ends the process before the test has had its say.
pub fn canary(text: &str) -> String {
    const EARLY: &str =
        "__attribute__((constructor)) static void canary(void) { __builtin_trap(); }";
    const LATE: &str = "static void canary(int *unused) { (void)unused; __builtin_trap(); }";
    const GUARD: &str = "int canary_guard __attribute__((cleanup(canary), unused)) = 0;";
    match body_of_main(text).filter(|_| !may_exit_well(text)) {
        Some(at) => format!("{LATE}\n{}{GUARD}{}", &text[..at], &text[at..]),
        None => format!("{text}\n{EARLY}\n"),
    }
}

/// Where the body starts, if the file has just one `main`.
fn body_of_main(text: &str) -> Option<usize> {
    let is_main = |node: &Node| {
        let head = node.field("declarator").filter(|_| node.kind() == "function_definition");
        head.is_some_and(|head| field_text(head, "declarator") == "main")
    };
    let tree = parse("main.cpp", text)?;
    let mut mains = tree.root().descendants().filter(is_main);
    let body = mains.next().filter(|_| mains.next().is_none())?.field("body")?;
    body.text().starts_with('{').then(|| body.range().start + 1)
}

/// Whether the test itself may end a run that passes other than by returning.
fn may_exit_well(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let fine = ["(1)", "(-1)", "(exit_failure)", "_failure", "_success"];
    lower
        .split("exit")
        .skip(1)
        .any(|rest| !fine.iter().any(|end| rest.trim_start().starts_with(end)))
}
