//! What the text of a C or C++ file tells about tests.

use crate::ecosystems::adapter::between;

pub fn is_compiled(path: &str) -> bool {
    matches!(path.rsplit_once('.'), Some((_, "c" | "cc" | "cpp" | "cxx")))
}

/// The GoogleTest cases that are in every build.
pub fn declared(text: &str) -> Vec<&str> {
    // Other frameworks have a `TEST` too, and their cases are not read.
    if !["gtest/", "gmock/", "EXPECT_EQ"].iter().any(|mark| text.contains(mark)) {
        return Vec::new();
    }
    let (mut names, mut conditions, mut in_comment) = (Vec::new(), 0_usize, false);
    for line in text.lines().map(str::trim) {
        let directive = directive(line).unwrap_or_default();
        conditions += usize::from(directive.starts_with("if"));
        conditions = conditions.saturating_sub(directive.starts_with("endif").into());
        let is_case = line.starts_with("TEST(") || line.starts_with("TEST_F(");
        if is_case && conditions == 0 && !in_comment && !line.contains("DISABLED_") {
            names.extend(between(line, ",", ")").map(str::trim));
        }
        in_comment = (in_comment || line.starts_with("/*")) && !line.contains("*/");
    }
    names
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
    let is_main = |&(at, name): &(usize, &str)| {
        text[..at].trim_end().ends_with("int")
            && text[..at].ends_with(char::is_whitespace)
            && text[at + name.len()..].trim_start().starts_with('(')
    };
    let mut mains = text.match_indices("main").filter(is_main);
    let (at, _) = mains.next().filter(|_| mains.next().is_none())?;
    let body = at + text[at..].find(['{', ';'])?;
    text[body..].starts_with('{').then_some(body + 1)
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
