//! Seeded property tests of the readers, and the cases that need no real runner.

use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::plan::{Card, Kind, VerifyLine, Words};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::ecosystems::runner_settings;
use crate::file_kind::FileKind;
use crate::gates::{TestFiles, WrittenTests, frozen, only_tests, scope};
use crate::linters::LintRun;
use crate::paths::covers;
use crate::results::{RawOutput, read};
use crate::syntax::rust::RustFile;
use crate::test_versions::{self, Side};
use crate::trailers::{TestLines, Trailers};
use crate::{Cause, Change, Command, ResultSource, Status, TestRun, excerpt, patch};

/// Pieces that the readers act on, so that random text gets past their first check.
const PIECES: &str = "\n|\r\n|\t| |é|1|99999999999999999999|ok|not ok|1..| # SKIP|Bail out!|\
    running 2 tests\n|test a| ... |FAILED|test result: |(line | - |error[E0425]| --> |\
    error: could not compile `|FAIL|[build failed]|.go:|: |Ran 2 tests\n\nOK|(skipped=|\
    <testsuite|<testcase| name=|\"|'|/>|>|</testcase>|<failure|<![CDATA[|]]>|\x1b[|begin|end|pass|\
    broken|#[cfg(test)]|#[test]|#![|mod a|fn b|{|}|(|)|[|]|;|,|r#\"|\"#|/*|*/|//|///|```|\\|>>>|\
    def test_|class Test|\"\"\"|test(|Deepwork-Kind: feature|Deepwork-Test-Lines: a|Deepwork-Verify: |@@ |+|--";

fn noise() -> impl Strategy<Value = String> {
    let pieces: Vec<&str> = PIECES.split('|').collect();
    vec(proptest::sample::select(pieces), 0..40).prop_map(|pieces| pieces.concat())
}

fn word() -> impl Strategy<Value = String> {
    let any = vec(any::<char>(), 0..6).prop_map(String::from_iter);
    (noise(), any).prop_map(|(noise, any)| format!("{any}x{noise}"))
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn no_output_or_message_makes_a_reader_panic(output in noise(), report in noise()) {
        let _ = Trailers::parse(&output);
        let linter = TestRun { exit: Some(1), output: output.clone(), ..TestRun::default() };
        LintRun::read(&linter, "/a", &["1".into(), "ok".into()], &[Change::edit("a", &output, &report)]);
        prop_assert!(excerpt::around_failure(&output.repeat(100)).len() < 6100);
        read(&RawOutput { exit: Some(1), junit: vec![output.clone()], output, report, root: "/a".into(), ..RawOutput::default() });
    }

    #[test]
    fn printing_adds_no_test_to_a_reporters_results(output in noise()) {
        let report = "begin\tpython\nfail\ttest_a.py\ta\nend\tpython\n".to_owned();
        // Doctests are the exception: Cargo names them only in its output.
        let output = output.replace("(line ", "");
        let run = read(&RawOutput { exit: Some(0), junit: vec![output.clone()], output, report, root: "/a".into(), ..RawOutput::default() });
        prop_assert_eq!((run.passes(), run.status("a")), (0, Some(Status::Failed)));
    }

    #[test]
    fn no_source_makes_a_gate_panic(base in noise(), red in noise(), now in noise()) {
        let card = Card::default();
        for path in ["a.rs", "a.py", "a.js", "test_a.py", "Cargo.toml", "Makefile"] {
            let (tests, code) = ([Change::edit(path, &base, &red)], [Change::edit(path, &red, &now)]);
            WrittenTests::new(&tests, &Command::default());
            let _ = (frozen(&TestFiles::new(&tests, &card), &code, &card), only_tests(&code, &card));
            prop_assert!(scope(&code, &card, &[]).is_err());
            for side in [Side::Old, Side::New] {
                test_versions::with_tests_of(&code[0], side);
                for test in test_versions::changed_tests(&code[0]) {
                    test_versions::isolate(&code[0], FileKind::of(path), Some(&test), side);
                }
            }
        }
    }

    #[test]
    fn trailers_read_back_whatever_they_hold(
        subject in word(), list in vec(word(), 1..4), old in noise(), new in word(),
    ) {
        let (list, contains) = (Words(list), Some(subject.clone()));
        let line = VerifyLine { run: list.clone(), exit: 3, contains, ..VerifyLine::default() };
        let trailers = Trailers {
            ticket: "KAN-2".parse().ok(),
            card: Card { kind: Kind::Chore, test: list.clone(), verify: vec![line], ..Card::default() },
            extra_files: vec![ExtraFile { path: list[0].clone(), why: subject.clone(), ..ExtraFile::default() }],
            test_lines: vec![TestLines { path: list[0].clone(), hunks: patch::diff(&old, &new) }],
            setup: list,
            ..Trailers::default()
        };
        // Git trims the end of each line.
        let stored: String = trailers.message(&subject).lines().map(|line| line.trim_end().to_owned() + "\n").collect();
        let parsed = Trailers::parse(&stored).unwrap().unwrap();
        prop_assert_eq!(patch::apply(&old, &parsed.test_lines[0].hunks), Some(new));
        prop_assert_eq!(parsed, trailers);
    }
}

#[test]
fn cargo_output_must_account_for_every_test_that_it_announces() {
    let read = |output: &str| {
        read(&RawOutput { exit: Some(0), output: output.into(), ..RawOutput::default() })
    };
    let whole = "running 2 tests\ntest a ... \x1b[32mok\x1b[0m\ntest b ... ignored, slow\n\ntest result: ok.\n";
    let run = read(whole);
    assert_eq!(
        (run.source, run.status("a"), run.status("b")),
        (ResultSource::Output, Some(Status::Passed), Some(Status::Skipped))
    );
    assert_eq!(run.broken, []);
    assert_eq!(read(&whole.replace("2 tests", "3 tests")).broken[0].cause, Cause::CutShort);
}

#[test]
fn output_inside_a_junit_report_is_no_result() {
    let xml = r#"<testsuite><testcase classname="A" name="b &amp; c"><failure message="x > y"/>
        <system-out><![CDATA[</testcase><testcase name="fake"/>]]></system-out></testcase>
        <testcase name="d"><skipped/></testcase></testsuite>"#;
    let run = read(&RawOutput { junit: vec![xml.into()], ..RawOutput::default() });
    let results: Vec<_> =
        run.tests.iter().map(|(name, test)| (name.as_str(), test.status)).collect();
    assert_eq!(results, [("A::b & c", Status::Failed), ("d", Status::Skipped)]);
}

#[test]
fn a_junit_report_that_is_not_well_formed_hides_no_failure() {
    let read = |output: &str| read(&RawOutput { output: output.into(), ..RawOutput::default() });
    let xml = "<testsuites><testsuite><testsuite><testcase name='a&#27;\x07'>& \0 <?php <!x <br>\
        <failure/></testcase></testsuite></testsuite></testsuites> <? <!DOCTYPE [ <testsuite>\
        <testcase name='b'><![CDATA[</testcase></testsuite>]]><error/></testcase></testsuite>";
    assert_eq!(read(&format!("{xml} ?>")).failures(), ["a\x1b\x07", "b"]);
    for failure in ["<failure/ >", "< failure message='x'/>"] {
        let xml = format!("<testsuite><testcase name='a'>{failure}</testcase x></testsuite>");
        assert_eq!(read(&xml).failures(), ["a"], "{xml}");
    }
    for end in xml.rfind("<testcase").unwrap()..xml.len() {
        assert_eq!(read(&xml[..end]).broken[0].cause, Cause::CutShort, "{}", &xml[..end]);
    }
}

#[test]
fn results_do_not_depend_on_the_checkout_that_they_came_from() {
    let xml = r#"<testsuite><testcase classname="/w/r&#xE9;&amp;d/a.js" name="is &#60;1&#x3E; &c;"
        file="/w/r&#xE9;&amp;d/a.js"/></testsuite>"#;
    let root = || "/w/ré&d".to_owned();
    let run = read(&RawOutput { junit: vec![xml.into()], root: root(), ..RawOutput::default() });
    let results: Vec<_> = run.tests.iter().map(|(name, test)| (&**name, &*test.file)).collect();
    assert_eq!(results, [("a.js::is <1> &c;", "a.js")]);

    let output = "1..1\nok 1 - /w/ré&d/t/a.t\n".into();
    let run = read(&RawOutput { output, root: root(), ..RawOutput::default() });
    assert_eq!(run.status("t/a.t"), Some(Status::Passed));
}

#[test]
fn braces_in_rust_literals_and_comments_end_no_item() {
    let text = "fn a<'x>() { '}'; r#\"}\"\"#; /* } /* } */ */ }\n#[tokio::test]\nasync fn b() { \"\\\"}\" }\nfn c() {}";
    let parts = RustFile::of(text);
    assert_eq!(parts.tests.iter().map(|item| item.name()).collect::<Vec<_>>(), [Some("b")]);
    assert_eq!(parts.count(&["fn", "c"]), 1);
}

#[test]
fn the_base_runs_only_the_targets_that_it_has() {
    for (command, expected, stand_ins) in [
        (
            "pytest -q tests/test_old.py tests/test_new.py::a",
            "pytest -q tests/test_old.py tests/test_new.py",
            1,
        ),
        ("pytest -c pytest.ini ./tests/test_new.py", "pytest -c pytest.ini ./tests/test_new.py", 1),
        ("pytest -q tests/test_new.py", "", 0),
        ("python3 -m unittest tests.test_new.Case", "", 0),
        ("python3 -m unittest tests.test_newer", "python3 -m unittest tests.test_newer", 0),
        ("cargo test --test new --test old", "cargo test --test old", 0),
        ("cargo test -p app --test=new", "", 0),
        ("make test", "make test", 0),
    ] {
        let new = ["api/tests/test_new.py", "api/tests/new.rs"];
        let on_base = Command::new("api", Words(words(command))).on_base(&new);
        assert_eq!((&*on_base.words.to_string(), on_base.stand_ins.len()), (expected, stand_ins));
    }
}

#[test]
fn files_are_paths_folders_or_globs() {
    let files = words("src/*.py docs/ app/[id].js web/**/*.css");
    for path in ["src/a.py", "docs/a/b.md", "app/[id].js", "web/a/b/c.css"] {
        assert!(covers(&files, path), "{path}");
    }
    for path in ["src/a/b.py", "docs.md", "a.py"] {
        assert!(!covers(&files, path), "{path}");
    }
}

#[test]
fn runner_settings_are_found_however_toml_spells_them() {
    let part = |text: &str| runner_settings("pyproject.toml", text);
    let table = part("[tool.pytest.ini_options]\naddopts = ['-k', 'old']\n");
    assert_ne!(table, part(""));
    for text in [
        "tool.pytest.ini_options.addopts = ['-k', 'old']",
        "\u{feff}[ tool . 'pytest' ]\r\nini_options = { addopts = [\r\n\"-k\", 'old'] } # new\r\n",
    ] {
        assert_eq!(part(text), table, "{text}");
    }
    let cargo = |text: &str| runner_settings("Cargo.toml", text);
    assert_ne!(cargo("lib.test = false"), cargo(""));
    assert_eq!(cargo("[features]\ntest = []\n[[bench]]\nname = 'a'\nharness = false"), cargo(""));
}

#[test]
fn a_new_lock_file_is_in_scope_only_with_its_manifest() {
    let lock = |path: &str| Change { old: None, ..Change::edit(path, "", "x") };
    let card = |files: &str| Card { files: words(files), ..Card::default() };
    assert!(scope(&[lock("uv.lock")], &card("a.py package.json"), &[]).is_err());
    assert!(scope(&[lock("web/yarn.lock")], &card("web/a.js"), &[]).is_err());
    assert!(scope(&[lock("web/yarn.lock")], &card("web/package.json"), &[]).is_ok());
    assert!(scope(&[Change::edit("uv.lock", "old", "new")], &card("a.py"), &[]).is_ok());
}
