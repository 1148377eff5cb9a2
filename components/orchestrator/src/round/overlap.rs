//! Which tickets would get in each other's way in one folder.

use deepwork_proof::paths::covers;
use deepwork_sdk::plan::Card;

/// Whether two tickets share a file or a test target. In doubt, they do.
pub fn clash(one: &Card, other: &Card) -> bool {
    share_a_file(one, other)
        || !one.test.is_empty() && test_target(&one.test) == test_target(&other.test)
}

pub fn share_a_file(one: &Card, other: &Card) -> bool {
    one.files.iter().any(|a| other.files.iter().any(|b| overlap(a, b)))
}

fn overlap(one: &str, other: &str) -> bool {
    let (one, other) = (one.trim_start_matches("./"), other.trim_start_matches("./"));
    let (one_stem, other_stem) = (stem(one), stem(other));
    let holds = |entry: &str, path: &str| covers(&[entry.to_owned()], path);
    let nested = one_stem.starts_with(other_stem) || other_stem.starts_with(one_stem);
    holds(one, other) || holds(other, one) || one_stem != one && other_stem != other && nested
}

/// What comes before a glob's first wildcard.
fn stem(entry: &str) -> &str {
    entry.split(['*', '?', '[']).next().unwrap_or(entry)
}

/// What a test command builds or loads, without the filters that pick tests from that.
fn test_target(command: &[String]) -> Vec<&str> {
    let words = command.iter().map(String::as_str);
    match command.first().and_then(|program| program.rsplit('/').next()) {
        // All the tests of a package are compiled with its library.
        Some("cargo") => {
            let package = words.skip_while(|word| !matches!(*word, "-p" | "--package")).nth(1);
            ["cargo"].into_iter().chain(package).collect()
        }
        Some("go") => words.filter(|word| *word == "go" || word.starts_with('.')).collect(),
        _ => words
            .take_while(|word| !matches!(*word, "-k" | "-t"))
            .filter(|word| !word.starts_with('-'))
            .filter_map(|word| word.split("::").next())
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(files: &str, test: &str) -> Card {
        let words = |text: &str| text.split_whitespace().map(String::from).collect();
        Card { files: words(files), test: test.parse().unwrap(), ..Card::default() }
    }

    #[test]
    fn tickets_clash_over_a_file() {
        for (one, other, expected) in [
            ("a.py b.py", "./b.py", true),
            ("src/*.py", "src/a.py", true),
            ("src/", "src/a.py", true),
            ("src/**", "src/a/*.rs", true),
            ("a.py", "a.pyi", false),
            ("docs/*.md", "src/*.md", false),
        ] {
            assert_eq!(clash(&card(one, ""), &card(other, "")), expected, "{one}, {other}");
        }
    }

    #[test]
    fn tickets_clash_over_a_test_target() {
        for (one, other, expected) in [
            ("pytest -q t.py::a", "pytest t.py -k b", true),
            ("cargo test a", "cargo test --lib b", true),
            ("go test ./x -run A", "go test ./x -run B", true),
            ("cargo test -p a", "cargo test -p b", false),
            ("python3 -m unittest test_a", "python3 -m unittest test_b", false),
        ] {
            assert_eq!(clash(&card("a", one), &card("b", other)), expected, "{one}, {other}");
        }
    }
}
