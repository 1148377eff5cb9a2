//! What the JSON of an error says: a provider's body, or the `data` of an ACP error.

use serde_json::Value;

use super::kind::ApiErrorKind::{self, *};

/// The fields that name an error or hold its HTTP status, at any depth.
const FIELDS: &str =
    "type code status reason quotaId errorKind errorName codexErrorInfo httpStatusCode statusCode";

/// Parts of those names, in lower case and without underscores.
const NAMES: [(ApiErrorKind, &str); 6] = [
    (
        Quota,
        "insufficientquota quotaexhausted perday usagelimit usagenotincluded spendlimit billing \
         accountonhold",
    ),
    (
        Login,
        "authentication unauthenticated unauthorized invalidapikey apikeyinvalid providerauth \
         oauthorgnotallowed verificationrequired cloudcredential",
    ),
    (UnknownModel, "modelnotfound"),
    (ContextFull, "contextlength contextwindow contextsize contextoverflow requesttoolarge"),
    (Busy, "ratelimit overloaded resourceexhausted slowdown"),
    (Transient, "servererror transportlost"),
];

pub fn kind(error: &Value) -> Option<ApiErrorKind> {
    let names = values(error).into_iter().filter_map(Value::as_str);
    let names = Vec::from_iter(names).join(" ").to_lowercase().replace('_', "");
    let found = NAMES.iter().find(|(_, parts)| parts.split(' ').any(|part| names.contains(part)));
    found.map(|&(kind, _)| kind)
}

pub fn status(error: &Value) -> Option<u16> {
    let mut numbers = values(error).into_iter().filter_map(|it| it.as_u64()?.try_into().ok());
    numbers.find(|number| (400..600).contains(number))
}

/// The first object in `text`, or null.
pub fn quoted_in(text: &str) -> Value {
    let rest = text.find('{').map_or("", |start| &text[start..]);
    let first = serde_json::Deserializer::from_str(rest).into_iter().next();
    first.and_then(Result::ok).unwrap_or_default()
}

fn values(error: &Value) -> Vec<&Value> {
    match error {
        Value::Array(items) => items.iter().flat_map(values).collect(),
        Value::Object(fields) => {
            let known = FIELDS.split(' ').filter_map(|name| fields.get(name));
            known.chain(fields.values().flat_map(values)).collect()
        }
        _ => Vec::new(),
    }
}
