//! Cards as people type them.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use deepwork_sdk::plan::{Card, Kind, Tier, VerifyLine, Words};

const TEXT: &str = "\
Depends on: KAN-3, KAN-4
Deliverable: slug() joins words
Files: text.py, tests/*.py
Test first: slug('A b') is 'a-b'
Run: `python3 -m unittest test_text`
Implement:
> Split.
>
> Files: are joined.
Verify: `python3 -m unittest` exits 0 and prints \"OK\"
Commit: feat(text): add slug
";

fn parse(text: &str) -> Card {
    Card::parse("Add slug", text).unwrap()
}

#[test]
fn a_card_reads_as_it_is_written() {
    let card = parse(TEXT);
    assert_eq!(card.depends_on, ["KAN-3", "KAN-4"]);
    assert_eq!(card.files, ["text.py", "tests/*.py"]);
    assert_eq!(card.test.0, ["python3", "-m", "unittest", "test_text"]);
    assert_eq!(card.implement, "Split.\n\nFiles: are joined.");
    assert_eq!(card.verify[0].contains.as_deref(), Some("OK"));
    assert_eq!(card.tier, Tier::Impl);
    assert_eq!(card.render(), TEXT);
}

#[test]
fn a_retyped_card_reads_the_same() {
    let styles: [fn(&str, &str) -> String; 7] = [
        |name, value| format!("{}:{value}  \r\n", name.to_uppercase()),
        |name, value| format!("- **{name}:**{value}\n"),
        |name, value| format!("\n  * __{}__ :{value}\n", name.to_lowercase()),
        |name, value| format!("**{name}:{value}**\n"),
        |name, value| format!("1. {}:{value}\n", name.replace(' ', "_")),
        |name, value| format!("## {name}\n\n{}\n", value.trim()),
        |name, value| format!("+ [ ] *{name}*:{value}\n"),
    ];
    for style in styles {
        let retype = |line: &str| match line.split_once(':') {
            Some((name, value)) if !line.starts_with('>') => style(name, value),
            _ => format!("{line}\r\n"),
        };
        let text = format!("\u{feff}{}", TEXT.lines().map(retype).collect::<String>());
        assert_eq!(parse(&text), parse(TEXT), "{text}");
    }
}

#[test]
fn no_break_spaces_part_the_words_of_a_command() {
    assert_eq!(parse("Run: `pytest\u{a0}-q`").test.0, ["pytest", "-q"]);
}

#[test]
fn lists_and_commands_read_as_people_type_them() {
    let card = parse(
        "Depends on: kan-3 and KAN-4.\nDrops: none\n\
         Files:\n- `a.py` (new)\n- b.py c.py\n* my notes.md, d.py (new)\n\
         Test first: `slug(a, b)` is missing, so `pytest -k 'a b'` fails",
    );
    assert_eq!(card.depends_on, ["kan-3", "KAN-4"]);
    assert!(card.drops.is_empty());
    assert_eq!(card.files, ["a.py", "b.py", "c.py", "my notes.md", "d.py"]);
    assert_eq!(card.test.0, ["pytest", "-k", "a b"]);
}

#[test]
fn a_test_command_is_found_without_backticks() {
    for (prose, command) in [
        (
            "b.value() is 1; /bin/python3 -m unittest test_b; fails on import",
            "/bin/python3 -m unittest test_b",
        ),
        ("make it fail first, run cargo test slug.", "cargo test slug"),
        ("TestSlug\n- go test ./...", "go test ./..."),
        ("go through the cases; make them fail", ""),
    ] {
        assert_eq!(parse(&format!("Test first: {prose}")).test.join(" "), command);
    }
}

#[test]
fn verify_lines_read_as_people_type_them() {
    for (text, exit, contains) in [
        ("make check", 0, None),
        ("`make check` passes.", 0, None),
        ("make check -> 3 passed", 0, Some("3 passed")),
        ("`make check` prints OK and exits 2", 2, Some("OK")),
        ("`make check` shows OK.", 0, Some("OK")),
        ("`make check` must exit with code 2, and show “no rule”", 2, Some("no rule")),
        ("\n- make check exits 1 and prints Ran 2 tests", 1, Some("Ran 2 tests")),
    ] {
        let run = Words::from_iter(["make", "check"]);
        let line =
            VerifyLine { run, exit, contains: contains.map(Into::into), ..VerifyLine::default() };
        assert_eq!(parse(&format!("Verify: {text}")).verify, [line], "{text}");
    }
}

#[test]
fn bold_and_remarks_are_no_part_of_a_list() {
    let card = parse(
        "Depends on: KAN-4 (the parser, v2), **KAN-5** and KAN-6 (docs)\n\
         Files: **a.txt**, **`b.txt`** (new), **/c/**, (auth)/d.ts\n**e.txt, f.txt**",
    );
    assert_eq!(card.depends_on, ["KAN-4", "KAN-5", "KAN-6"]);
    assert_eq!(card.files, ["a.txt", "b.txt", "**/c/**", "(auth)/d.ts", "e.txt", "f.txt"]);
}

#[test]
fn verify_lines_and_criteria_may_be_mixed() {
    let clean = parse("Acceptance: It is fast.\nVerify: `make check`");
    for text in [
        "Acceptance: Verify: make check\nIt is fast.",
        "Acceptance: It is fast. Verify: `make check`",
        "Acceptance:\nVerify: `make check` exits 0\n\nIt is fast.",
    ] {
        assert_eq!(parse(text), clean, "{text}");
    }
}

#[test]
fn a_remark_below_the_subject_joins_the_deliverable() {
    let card = parse("Deliverable: slug()\nCommit: feat: add slug\n\nKeep it small.");
    assert_eq!((&*card.commit, &*card.deliverable), ("feat: add slug", "Keep it small.\nslug()"));
}

#[test]
fn free_text_is_a_workers_deliverable() {
    let card = parse("Compare both.\nNote: be brief.");
    assert_eq!((&*card.deliverable, card.tier), ("Compare both.\nNote: be brief.", Tier::Worker));
}

#[test]
fn an_error_names_the_line_at_fault() {
    for (text, line, fault) in [
        ("Deliverable: a\nKind: banana", 2, "`chore`"),
        ("Files: a.py\n\nFILES: b.py", 3, "twice"),
        ("Deliverable: a\nFiels: a.py", 2, "write `Files:`"),
        ("Run: pytest -k 'a", 1, "not closed"),
        ("Run: pytest\nand be quick", 2, "one line"),
        ("Verify: `make", 1, "closing `"),
        ("Verify:\n- `make`\n- `make` looks fine", 3, "`looks`"),
        ("Verify: `make` prints nothing", 1, "absent"),
        ("Verify: `make`\n- It is fast", 2, "under `Acceptance:`"),
        ("\njust do it", 2, "no file"),
        ("Files: a.py\nTest first: it works", 2, "no test command"),
    ] {
        let error = Card::parse_dev("", text).unwrap_err();
        assert_eq!((error.line, &*error.text), (line, text.lines().nth(line - 1).unwrap()));
        assert!(error.fault.contains(fault), "{error}");
    }
}

fn hostile() -> impl Strategy<Value = String> {
    let pieces = vec![
        "Files:",
        "Verify: ",
        "verify: `",
        "**",
        "_",
        "- ",
        "* ",
        "1. ",
        "## Run",
        "Fiels:",
        ">",
        "> ",
        "\"",
        "'",
        "`",
        "run `a b`",
        "\\",
        "\n",
        "\r\n",
        "\r",
        "\t",
        " ",
        ",",
        "[",
        "]",
        "[\"a\"]",
        "none",
        "and",
        "#",
        ".",
        " (x)",
        " in ",
        " exits 1",
        "a.py",
        "é",
        "“",
        "\u{feff}",
        "\u{a0}",
        "\0",
        "\x1b[0m",
    ];
    let piece = prop_oneof![
        9 => prop::sample::select(pieces).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ];
    vec(piece, 0..5).prop_map(|pieces| pieces.concat())
}

prop_compose! {
    fn verify_line()(
        run in vec(hostile(), 0..3),
        exit in any::<i32>(),
        contains in prop::option::of(hostile()),
        cwd in prop::option::of(hostile()),
    ) -> VerifyLine {
        VerifyLine { run: Words(run), exit, contains, cwd, ..VerifyLine::default() }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_card_survives_the_board(
        [deliverable, test_first, implement, acceptance, commit, out_of_scope, result_schema]
            in prop::array::uniform7(hostile()),
        [depends_on, files, test, drops] in prop::array::uniform4(vec(hostile(), 0..3)),
        verify in vec(verify_line(), 0..3),
        kind in prop::sample::select(vec![Kind::Feature, Kind::Chore, Kind::Correction]),
    ) {
        let mut card = Card {
            kind, depends_on, deliverable, files, test_first, test: Words(test), implement, acceptance, verify,
            commit, out_of_scope, drops, result_schema, ..Card::default()
        };
        card.tier = card.fitting_tier();
        prop_assert_eq!(Card::parse("", &card.render()), Ok(card));
    }

    #[test]
    fn any_text_is_read_or_names_one_of_its_lines(parts in vec(hostile(), 0..8)) {
        let text = parts.concat();
        if let Err(error) = Card::parse_dev("", &text) {
            prop_assert!((1..=text.lines().count().max(1)).contains(&error.line));
        }
    }
}
