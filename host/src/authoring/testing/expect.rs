//! Holds what a component did against what its case expects.

use serde_json::Value;

use super::case::Case;

/// A component's document, or why it gave none.
pub type DocumentOrCause = Result<Value, String>;

/// How `answer` departs from the case.
pub fn faults(case: &Case, answer: &DocumentOrCause) -> Vec<String> {
    match (answer, &case.expect_error) {
        (Err(cause), Some(expected)) if cause.contains(expected) => Vec::new(),
        (Err(cause), _) => vec![cause.clone()],
        (Ok(_), Some(expected)) => vec![format!("expected an error with {expected:?}")],
        (Ok(document), None) => {
            let keys = case.expect.iter();
            let unequal = keys.flat_map(|(key, value)| differences(key, value, &document[key]));
            let missing = case.mentions.iter().filter(|text| !mentions(document, text));
            unequal.chain(missing.map(|text| format!("nothing mentions {text:?}"))).collect()
        }
    }
}

/// Whether any string in `value` holds `text`.
pub fn mentions(value: &Value, text: &str) -> bool {
    match value {
        Value::String(whole) => whole.contains(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, text)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, text)),
        _ => false,
    }
}

/// A table may have more keys than expected. A list has as many items, in the same order.
fn differences(place: &str, expected: &Value, found: &Value) -> Vec<String> {
    match (expected, found) {
        (Value::Object(fields), Value::Object(_)) => {
            let field = |(key, value)| differences(&format!("{place}.{key}"), value, &found[key]);
            fields.iter().flat_map(field).collect()
        }
        (Value::Array(wanted), Value::Array(items)) if wanted.len() == items.len() => {
            let item =
                |index| differences(&format!("{place}[{index}]"), &wanted[index], &items[index]);
            (0..items.len()).flat_map(item).collect()
        }
        (Value::Array(wanted), Value::Array(items)) => {
            vec![format!("`{place}` has {} items, not {}", items.len(), wanted.len())]
        }
        (Value::Number(one), Value::Number(other)) if one.as_f64() == other.as_f64() => Vec::new(),
        _ if expected == found => Vec::new(),
        _ => vec![format!("`{place}` is {found}, not {expected}")],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_difference_is_named_by_its_place() {
        let expected = json!({ "a": [{ "b": 1 }, { "b": 2 }], "c": [], "d": "x", "e": 0 });
        let found = json!({ "a": [{ "b": 1, "more": 0 }, { "b": 3 }], "c": [1], "e": 0.0 });
        assert_eq!(
            differences("x", &expected, &found),
            ["`x.a[1].b` is 3, not 2", "`x.c` has 1 items, not 0", "`x.d` is null, not \"x\""]
        );
    }
}
