use std::time::Duration;

use super::parser::{LANGUAGES, MAX_TEXT_BYTES};
use super::{Match, Tree, compute};
use crate::{Error, Result};

async fn query(language: &'static str, text: &str, source: &str) -> Result<Vec<Match>> {
    let (text, source) = (text.to_owned(), source.to_owned());
    compute(move |effort| Tree::parse(language, &text, effort)?.query(&source, effort)).await?.0
}

#[tokio::test]
async fn every_grammar_loads() {
    for language in LANGUAGES {
        assert_eq!(query(language.name(), "", "(_) @root").await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn offsets_count_the_bytes_of_the_text_as_it_was_given() {
    let text = "\u{feff}é = '😀'\r\n# eval(a)\r\nprint(é); eval(é)\r\n";
    let source = r#"(call function: (_) @name (#eq? @name "eval")) @call"#;
    let found = query("python", text, source).await.unwrap();
    let [Match { pattern: 0, captures }] = &found[..] else { panic!("{found:?}") };
    let call = captures.iter().find(|it| it.name == "call").unwrap();
    assert_eq!((&*call.kind, &*call.text, call.line), ("call", "eval(é)", 3));
    assert_eq!(&text[call.start as usize..call.end as usize], "eval(é)");
}

#[tokio::test]
async fn a_query_finds_what_the_text_lacks() {
    let text = "class A {\n int a = 1\n}";
    let found = query("java", text, "[(ERROR) (MISSING)] @error").await.unwrap();
    assert_eq!((&*found[0].captures[0].kind, found[0].captures[0].line), (";", 2));
}

#[tokio::test]
async fn a_bad_query_is_refused_with_its_place() {
    for (source, place) in [
        ("(call)\n(cal) @a", "2:2"),
        ("(call)\n((call) @a (#equal? @a \"b\"))", "line 2"),
        (&"(".repeat(16_000), "1:"),
    ] {
        let result = query("python", "a()", source).await;
        assert!(matches!(&result, Err(Error::Invalid(it)) if it.contains(place)), "{result:?}");
    }
}

#[tokio::test]
async fn too_much_is_an_error_and_never_a_part() {
    let nested = "[".repeat(6000) + &"]".repeat(6000);
    for (text, source) in [(" ".repeat(MAX_TEXT_BYTES + 1), "(_)"), (nested, "(array) @a")] {
        let result = query("javascript", &text, source).await.map(|found| found.len());
        assert!(matches!(result, Err(Error::Limit(_))), "{result:?}");
    }
}

#[tokio::test]
async fn work_ends_when_nobody_waits_for_it() {
    let (sender, ended) = tokio::sync::oneshot::channel();
    let work = compute(|effort| {
        let text = "a(1);".repeat(10_000);
        let error = std::iter::repeat_with(|| Tree::parse("javascript", &text, effort))
            .find_map(Result::err);
        sender.send(error).ok();
    });
    assert!(tokio::time::timeout(Duration::from_millis(20), work).await.is_err());
    assert!(matches!(ended.await, Ok(Some(Error::Stopped(_)))));
}
