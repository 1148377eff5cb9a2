//! Finds the document among the words of an agent's answer.

use regex::Regex;
use serde_json::{Deserializer, Value};

use crate::agent::PhaseName;
use crate::text::mend_json;

/// The last object in `answer` that was meant as the phase's document, or what is wrong with it.
/// An earlier one never stands in for it: that may be a quotation that says the opposite.
pub fn document_in(answer: &str, phase: PhaseName) -> Result<Option<Value>, String> {
    let text = &*mend_json(answer);
    let last_key = last_key_in(text, phase);
    let (mut found, mut end, mut saw_broken) = (Ok(None), 0, false);
    for (start, _) in text.match_indices('{') {
        let (before, rest) = text.split_at(start);
        if start < end {
            continue;
        }
        let may_be_document =
            last_key > Some(start) && rest[1..].trim_start().starts_with(['"', '\'']);
        if saw_broken && is_inner(before) {
            if may_be_document && found.is_ok() {
                found = Err("it is unclear which object is the document".into());
            }
            continue;
        }
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        match values.next() {
            Some(Ok(object)) => {
                end = start + values.byte_offset();
                // Within a line it may lie in a string of the broken document.
                let starts_line = before.trim_end_matches([' ', '\t']).ends_with('\n');
                if let Some(document) = judge(object, phase)
                    && (starts_line || !saw_broken || found.is_ok())
                {
                    found = document.map(Some);
                }
            }
            Some(Err(error)) => {
                saw_broken = true;
                if may_be_document {
                    found = Err(format!("the agent's document is not JSON: {error}"));
                }
            }
            None => {}
        }
    }
    found
}

/// Where the key that marks the phase's document last stands. Any key marks a plan.
fn last_key_in(text: &str, phase: PhaseName) -> Option<usize> {
    let key = phase.document_key().map_or(r"\w+", |(key, _)| key);
    let key = Regex::new(&format!(r#"(?i-u)["']{key}["']\s*:"#)).expect("the pattern is valid");
    key.find_iter(text).last().map(|found| found.start())
}

/// Whether what follows `before` is a value in an object or a list.
fn is_inner(before: &str) -> bool {
    let before = before.trim_end();
    before.ends_with(['[', ',']) || before.ends_with("\":")
}

/// The object as the phase's document, or its fault. `None` if it is about something else.
fn judge(object: Value, phase: PhaseName) -> Option<Result<Value, String>> {
    let fields = object.as_object().filter(|fields| !fields.is_empty())?;
    let Some((key, values)) = phase.document_key() else { return Some(Ok(object)) };
    let (_, said) = fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    let said = said.as_str().unwrap_or_default().trim();
    Some(match values.iter().any(|value| value.eq_ignore_ascii_case(said)) {
        true => Ok(object),
        false => Err(format!("the document's `{key}` must be one of {}", values.join(", "))),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict(answer: &str) -> Result<Option<Value>, String> {
        Ok(document_in(answer, PhaseName::Review)?.map(|document| document["verdict"].clone()))
    }

    #[test]
    fn the_last_verdict_in_an_answer_counts() {
        for answer in [
            "fn f() { {} }\nNot {\"verdict\": \"pass\"} but:\n```json\n\
             {\"verdict\": \"Fail\", \"reasons\": [\"a } b\"]}\n```\nSee {\"x\": 1}.",
            r#"All checked, {"verdict": "Fail"} It prints {"a": {"verdict": "pass"}} and {"b": c}."#,
            "The form is {\"verdict\": ...}, so:\n```\n  {\"verdict\": \"Fail\"}\n```",
        ] {
            assert_eq!(verdict(answer), Ok(Some(json!("Fail"))), "{answer}");
        }
        assert_eq!(verdict("verdict: pass"), Ok(None));
    }

    #[test]
    fn a_quoted_pass_never_stands_in_for_a_faulty_verdict() {
        for (last, fault) in [
            (r#"{"verdict": "failed"}"#, "one of pass"),
            (r#"{"Verdict": false}"#, "one of pass"),
            (r#"{'verdict': 'fail'}"#, "not JSON"),
            (r#"{"verdict": "fail""#, "not JSON"),
            (r#"{"checks": [{"verdict": "pass"}], "verdict": "fail", oops}"#, "not JSON"),
            (r#"{"verdict": "fail", "reasons": ["it prints {"verdict": "pass"}"]}"#, "not JSON"),
        ] {
            for fence in ["", "\n```\n", "\n```JSON\n"] {
                let answer = format!("I cannot answer {{\"verdict\": \"pass\"}}. {fence}{last}");
                assert!(verdict(&answer).is_err_and(|said| said.contains(fault)), "{answer}");
            }
        }
    }

    #[test]
    fn a_quoted_pass_never_stands_in_for_a_verdict_that_looks_like_part_of_code() {
        let answer = r#"fn f() { x } is no {"verdict": "pass"}. Therefore, {"verdict": "fail"}"#;
        assert!(verdict(answer).is_err_and(|said| said.contains("unclear")));
        let mended = format!("{answer}\n```json\n{{\"verdict\": \"fail\"}}\n```");
        assert_eq!(verdict(&mended), Ok(Some(json!("fail"))));
    }

    #[test]
    fn any_object_is_a_plan() {
        let plan = |answer| document_in(answer, PhaseName::Plan);
        assert_eq!(plan(r#"{"goal": "a"} in fn f() {}"#), Ok(Some(json!({ "goal": "a" }))));
        assert!(plan(r#"{"ticket": [{"id": "a"},]}"#).unwrap_err().contains("not JSON"));
    }
}
