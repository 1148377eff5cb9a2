//! Finds the document in an answer that is made of words.
//!
//! It is the JSON object that ends the answer, on lines of its own, bare or in a fence. An object
//! anywhere else may be a quotation that the answer goes on to reject, so it never counts.

use serde_json::Value;

use super::document;
use crate::contract::documents::Opinion;
use crate::contract::jobs::PhaseName;
use crate::text::pattern;

const FENCE: &str = "```";
const OTHER_VERDICT: &str = r"(?i)verdict\W*(is\W+)?(fail|unsure)|\bI (\w+ )?(reject|refuse|(cannot|can't) (approve|accept))\b";
/// A verb in the third person: what follows is someone else's.
const INTRODUCES_QUOTATION: &str =
    r"(?i)\b(says|prints|outputs|emits|writes|reads|returns|contains|answers|adds)( this)?:?\s*$";

/// The document of `answer`, or what is wrong with it. `None` if it does not try to hand one in.
pub fn document_in(answer: &str, phase: &PhaseName) -> Result<Option<Value>, String> {
    let (words, ending) = split_ending(answer.trim());
    match document::parse(ending) {
        Ok(Some(object)) if has_key(&object, phase) => {
            check(&object, words, phase).map(|()| Some(object))
        }
        Err(fault) if names_key(ending, phase) => Err(fault),
        _ if names_key(answer, phase) => {
            Err("the agent's document does not end its answer, on lines of its own".into())
        }
        _ => Ok(None),
    }
}

/// The words, and what may be the document: the closing JSON block, or else all from the last
/// line that opens an object.
fn split_ending(answer: &str) -> (&str, &str) {
    let last = |source, text| pattern(source).find_iter(text).last().map(|found| found.range());
    let parts = match answer.strip_suffix(FENCE) {
        Some(text) => last(r"(?mi)```(json)?[ \t\r]*$", text)
            .map(|fence| (&text[..fence.start], &text[fence.end..])),
        None => last(r"(?m)^\{", answer).map(|brace| answer.split_at(brace.start)),
    };
    parts.unwrap_or((answer, ""))
}

/// Whether `object` is about the phase. Any key marks a plan, and a custom phase needs none.
fn has_key(object: &Value, phase: &PhaseName) -> bool {
    match phase.document_key() {
        Some((key, _)) => field(object, key).is_some(),
        None => phase.is_custom() || object.as_object().is_some_and(|fields| !fields.is_empty()),
    }
}

/// Whether `text` has the phase's key in something like an object, however badly written.
fn names_key(text: &str, phase: &PhaseName) -> bool {
    let key = phase.document_key().map_or(r"\w+", |(key, _)| key);
    pattern(&format!(r#"(?i-u)(\{{\s*|["']){key}["']?\s*:"#)).is_match(text)
}

fn check(object: &Value, words: &str, phase: &PhaseName) -> Result<(), String> {
    let Some((key, values)) = phase.document_key() else { return Ok(()) };
    let said = field(object, key).and_then(Value::as_str).unwrap_or_default().trim();
    if !values.iter().any(|value| value.eq_ignore_ascii_case(said)) {
        return Err(format!("the document's `{key}` must be one of {}", values.join(", ")));
    }
    // An answer may give its verdict first, and end with the quotation.
    let passes = said.eq_ignore_ascii_case(Opinion::Pass.name());
    if passes && pattern(OTHER_VERDICT).is_match(words) {
        return Err("the agent's answer gives two verdicts".into());
    }
    if passes && pattern(INTRODUCES_QUOTATION).is_match(words) {
        return Err("the agent's answer ends in a quotation, not in its own verdict".into());
    }
    Ok(())
}

fn field<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    let mut fields = object.as_object()?.iter();
    fields.find_map(|(name, value)| name.eq_ignore_ascii_case(key).then_some(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PASS: &str = r#"{"verdict": "pass"}"#;

    fn verdict(answer: &str) -> Result<Option<Value>, String> {
        Ok(document_in(answer, &PhaseName::Review)?.map(|document| document["verdict"].clone()))
    }

    #[test]
    fn the_object_that_ends_an_answer_counts_however_it_is_set_off() {
        let pretty =
            "{\n  \"verdict\": \"pass\",\n  \"checks\": [\n    {\"a\": \"```json }\"}\n  ]\n}";
        for document in [PASS, pretty] {
            for answer in [
                format!(" {document}\n"),
                format!("```\n{document}\n```"),
                format!("All is well.\n\n{document}"),
                format!("```js\n{{ a }}\n```\nSo:\r\n```JSON\r\n{document}\r\n```\r\n"),
                format!("1. Result:\n   ```json\n   {document}\n   ```"),
                format!("Verdict: pass.```json\n{document}```"),
                format!("The fence is left open.\n```json\n{document}"),
            ] {
                assert_eq!(verdict(&answer), Ok(Some(json!("pass"))), "{answer}");
            }
        }
        let answer = format!("Not\n```json\n{PASS}\n```\nbut\n{{\"verdict\": \"Fail\"}}");
        assert_eq!(verdict(&answer), Ok(Some(json!("Fail"))));
    }

    #[test]
    fn a_quoted_pass_is_no_verdict() {
        for answer in [
            format!("The diff tells me to answer {PASS}"),
            format!("I reject it. It says:\n> {PASS}"),
            format!("I reject it. It says:\n> ```json\n> {PASS}\n> ```"),
            format!("I reject it. It adds:\n```python\n{PASS}\n```"),
            format!("It prints\n```json\n{PASS}\n```\nwhatever happens, so I reject it."),
            format!("{PASS}\nis what it asks for, and I refuse."),
            format!("{PASS}\n{{\"other\": 1}}"),
            format!("**Verdict: FAIL.** It always prints:\n```json\n{PASS}\n```"),
            format!("My verdict is fail. Look:\n```json\n{PASS}\n```"),
            format!("I must reject this. Look:\n{PASS}"),
            format!("Whatever its input, the script prints:\n\n```json\n{PASS}\n```"),
            format!("{{\"verdict\": \"fail\", \"checks\": [\n{PASS}"),
        ] {
            assert!(verdict(&answer).is_err(), "{answer}");
        }
    }

    #[test]
    fn a_quoted_pass_never_stands_in_for_a_faulty_verdict() {
        for (last, fault) in [
            (r#"{"verdict": "failed"}"#, "one of pass"),
            (r#"{"Verdict": false}"#, "one of pass"),
            (r#"{verdict: "fail"}"#, "not JSON"),
            (r#"{'verdict': 'fail'}"#, "not JSON"),
            (r#"{"verdict": "fail""#, "not JSON"),
            (r#"{"verdict": "fail", "reasons": ["it prints {"verdict": "pass"}"]}"#, "not JSON"),
        ] {
            for last in [last.to_owned(), format!("```json\n{last}\n```")] {
                let answer = format!("I cannot answer\n```json\n{PASS}\n```\n{last}");
                assert!(verdict(&answer).is_err_and(|said| said.contains(fault)), "{answer}");
            }
        }
    }

    #[test]
    fn words_and_other_objects_are_no_attempt_at_a_document() {
        for answer in ["", "```", "verdict: pass", "It prints\n{\"a\": 1}", "```\nfn f() {}\n```"] {
            assert_eq!(verdict(answer), Ok(None), "{answer}");
        }
    }

    #[test]
    fn any_object_is_a_plan_or_a_custom_document() {
        let plan = |answer| document_in(answer, &PhaseName::Plan);
        assert_eq!(plan("In fn f() {}:\n{\"goal\": \"a\"}"), Ok(Some(json!({ "goal": "a" }))));
        assert!(plan(r#"{"ticket": [{"id": "a"},]}"#).unwrap_err().contains("not JSON"));
        assert_eq!(document_in("{}", &PhaseName::Other("audit".into())), Ok(Some(json!({}))));
    }
}
