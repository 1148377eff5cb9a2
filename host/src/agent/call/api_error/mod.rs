//! The errors of a model provider's API, told apart by their status and their `fields`, and by
//! their `words` only as far as those leave it open.

mod fields;
mod kind;
mod words;

use std::time::Duration;

use serde_json::Value;

use crate::text::one_line;
pub use kind::ApiErrorKind;

/// A limit that ends within this is no spent quota, whatever it is called.
const SHORT_WAIT: Duration = Duration::from_secs(120);

/// What went wrong with one try.
pub struct ApiError {
    /// Absent if it is no known error of a provider's.
    pub kind: Option<ApiErrorKind>,
    /// What the agent or the server said.
    pub message: String,
    pub retry_after: Option<Duration>,
    /// Nothing listens there, or it has no such model. Other tickets would fare no better.
    pub misaddressed: bool,
}

impl ApiError {
    pub fn new(kind: Option<ApiErrorKind>, message: &str) -> Self {
        let retry_after = words::wait_in(message);
        Self { kind, message: one_line(message), retry_after, misaddressed: false }
    }
}

impl ApiErrorKind {
    /// The kind of an error that came with this `status`, `data` and `text`. The text may quote
    /// a status and a body in its turn.
    pub fn of(status: Option<u16>, data: &Value, text: &str) -> Option<Self> {
        let quoted = fields::quoted_in(text);
        let sources = [data, &quoted];
        let status = status.or_else(|| sources.into_iter().find_map(fields::status));
        let by_status = status.or_else(|| words::status_in(text)).and_then(Self::of_status);
        // A server that cannot check a login has not refused it.
        let fits = |kind: &Self| (*kind, by_status) != (Self::Login, Some(Self::Transient));
        let told = sources.into_iter().filter_map(fields::kind).filter(fits).chain(by_status).min();
        let ends_soon = words::wait_in(text).is_some_and(|wait| wait <= SHORT_WAIT);
        match (told, words::in_error(text)) {
            (None, None) => words::of_any_quota(text),
            (Some(Self::Busy), _) if ends_soon => told,
            // Providers give a spent quota the code of a rate limit, or of a refused login.
            (Some(Self::Busy | Self::Login), said @ Some(Self::Quota))
            | (Some(Self::Transient), said @ Some(Self::Busy | Self::ContextFull))
            | (None, said) => said,
            (told, _) => told,
        }
    }

    /// The kind of a text that is known to be an error.
    pub fn in_message(text: &str) -> Option<Self> {
        Self::of(None, &Value::Null, text)
    }

    /// The error in an agent's own output, which may just as well be about its work.
    pub fn in_output(text: &str) -> Option<Self> {
        words::in_output(text)
    }

    fn of_status(status: u16) -> Option<Self> {
        match status {
            402 => Some(Self::Quota),
            401 | 403 => Some(Self::Login),
            404 => Some(Self::UnknownModel),
            413 => Some(Self::ContextFull),
            429 | 529 => Some(Self::Busy),
            408 | 409 | 500.. => Some(Self::Transient),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::ApiErrorKind::{self, *};

    #[test]
    fn agents_words_are_told_apart() {
        for (text, kind) in [
            ("Invalid API key · Please run /login", Some(Login)),
            ("unexpected status 401 Unauthorized", Some(Login)),
            ("unexpected status 503: authentication failed upstream", Some(Transient)),
            ("You've hit your limit · resets 3pm", Some(Quota)),
            ("You exceeded your current quota.", Some(Quota)),
            ("You exceeded your current quota. Please retry in 3s.", Some(Busy)),
            ("You've hit your rate limit", Some(Busy)),
            (r#"Internal error {"codexErrorInfo":"usageLimitExceeded"}"#, Some(Quota)),
            (r#"Internal error {"errorKind":"rate_limit"}"#, Some(Busy)),
            ("exceeded retry limit, last status: 429 Too Many Requests", Some(Busy)),
            ("API Error: 502 <html>", Some(Transient)),
            ("The model `m` does not exist", Some(UnknownModel)),
            ("  File \"rate_limit.py\", line 429, in test_unauthorized", None),
            ("AssertionError: 401 != 200", None),
        ] {
            assert_eq!(ApiErrorKind::in_message(text), kind, "{text}");
        }
    }

    #[test]
    fn a_body_can_overrule_its_status() {
        for (status, body, kind) in [
            (429, "", Some(Busy)),
            (429, r#"{"error":{"code":"insufficient_quota"}}"#, Some(Quota)),
            (429, "You exceeded your current quota. RESOURCE_EXHAUSTED", Some(Busy)),
            (429, r#"{"a":[{"quotaId": "GenerateRequestsPerDayPerProject"}]}"#, Some(Quota)),
            (429, "Too fast for this usage limit. Invalid API keys count too", Some(Busy)),
            (429, "You have reached your tier's limit. Try again in 1s.", Some(Busy)),
            (429, "You have reached your requests per minute limit", Some(Busy)),
            (503, r#"{"code":"authentication_service_unavailable"}"#, Some(Transient)),
            (400, "foo/bar is not a valid model ID", Some(UnknownModel)),
            (400, "Invalid model name passed in model=m", Some(UnknownModel)),
            (413, r#"{"error":{"code":"rate_limit_exceeded"}}"#, Some(ContextFull)),
            (400, "API key not valid. Please pass a valid API key.", Some(Login)),
            (400, "Your credit balance is too low to access the API", Some(Quota)),
            (400, r#"{"type":"exceed_context_size_error"}"#, Some(ContextFull)),
            (400, r#"{"error":{"code":"model_not_found"}}"#, Some(UnknownModel)),
            (400, "unknown field", None),
            (500, "The usage limit has been reached for our database", Some(Transient)),
            (503, "The model is overloaded.", Some(Busy)),
            (503, "Loading model", Some(Transient)),
        ] {
            assert_eq!(ApiErrorKind::of(Some(status), &Value::Null, body), kind, "{status} {body}");
        }
    }
}
