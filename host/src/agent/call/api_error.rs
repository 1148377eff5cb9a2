//! The errors of a model provider's API, told apart by their status and their words.

use std::sync::LazyLock;
use std::time::Duration;

use regex::bytes::{RegexSet, RegexSetBuilder};

use crate::text::one_line;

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
        Self { kind, message: one_line(message), retry_after: None, misaddressed: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiErrorKind {
    /// A bad key, or no login.
    Login,
    /// The subscription or the credit is used up for longer than a run can wait.
    Quota,
    /// Too many requests, ours or everyone's.
    Busy,
    /// The conversation is too long for the model.
    ContextFull,
    /// A server's error or a cut connection, which another try may not meet.
    Transient,
}

/// The first that matches decides. Agents pass on their provider's words with no common code.
const WORDS: [(ApiErrorKind, &str); 5] = [
    (
        ApiErrorKind::Login,
        r"(invalid|incorrect)[ _-](x-)?api[ _-]?key|api[ _]key (is )?(not valid|missing|expired)
         |authentication[ _](error|failed|required)|failed to authenticate|not logged in
         |please (run /login|log ?in)|token (has )?(expired|been revoked)|401\W{1,3}unauthorized",
    ),
    (
        ApiErrorKind::Quota,
        r"usage[ _]?limit|(hit|reached) your (\w+ )?limit|(hour|weekly|session) limit reached
         |insufficient[ _](quota|balance|credits)|credit balance is too low|billing_error
         |out of (credits|extra usage)|exhausted your (daily quota|capacity)|quotaId\W+\w+PerDay",
    ),
    (
        ApiErrorKind::Busy,
        r#"rate[ _]?limit(ed|_error|[ _]exceeded| reached|")|too many requests|overloaded
         |resource[ _]exhausted|\b(status|error|http)\W{1,3}(429|529)\b"#,
    ),
    (
        ApiErrorKind::ContextFull,
        r"context[ _]?(length|window|size|limit)|prompt is too long|request_too_large
         |exceeds the maximum number of tokens",
    ),
    (
        ApiErrorKind::Transient,
        r"\b(status|error|http)\W{1,3}5\d\d\b|server[ _]error|api_error|bad gateway|high demand
         |service unavailable|connection (error|reset|closed)|econnreset|stream disconnected",
    ),
];

/// What may come before those words on a line that reports a fault, and does not just speak of one.
const OPENING: &str = r"(?m)^\W*(
    ((\w+ )?error|fatal|unexpected status|exceeded retry limit|type\W+error)\b.*
    |((api|claude|ai|oauth|your|you|ve|re|have|\d+)\W+)*)";

static ANYWHERE: LazyLock<RegexSet> = LazyLock::new(|| patterns(""));
static REPORTED: LazyLock<RegexSet> = LazyLock::new(|| patterns(OPENING));

fn patterns(opening: &str) -> RegexSet {
    let joined = |pattern: &str| pattern.lines().map(str::trim).collect::<String>();
    let patterns = WORDS.map(|(_, words)| joined(&format!("{opening}({words})")));
    let set = RegexSetBuilder::new(patterns).case_insensitive(true).unicode(false).build();
    set.expect("the patterns are fixed, and tested")
}

impl ApiErrorKind {
    /// The kind of a text that is known to be an error.
    pub fn in_message(text: &str) -> Option<Self> {
        Self::first(&ANYWHERE, text)
    }

    /// The error in an agent's own output, which may just as well be about its work.
    pub fn in_output(text: &str) -> Option<Self> {
        Self::first(&REPORTED, text)
    }

    fn first(patterns: &RegexSet, text: &str) -> Option<Self> {
        patterns.matches(text.as_bytes()).iter().next().map(|index| WORDS[index].0)
    }

    /// The error behind an HTTP status and the body that came with it.
    pub fn of_status(status: u16, body: &str) -> Option<Self> {
        match (status, Self::in_message(body)) {
            (402, _) | (400..500, Some(Self::Quota)) => Some(Self::Quota),
            (401 | 403, _) => Some(Self::Login),
            (429 | 529, _) => Some(Self::Busy),
            (413, _) => Some(Self::ContextFull),
            (_, Some(said @ (Self::Busy | Self::ContextFull))) => Some(said),
            (408 | 409 | 500.., _) => Some(Self::Transient),
            (_, said) => said,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ApiErrorKind::{self, *};

    #[test]
    fn agents_words_are_told_apart() {
        for (text, kind) in [
            ("Invalid API key · Please run /login", Some(Login)),
            ("unexpected status 401 Unauthorized", Some(Login)),
            ("You've hit your limit · resets 3pm", Some(Quota)),
            (r#"Internal error {"codexErrorInfo":"usageLimitExceeded"}"#, Some(Quota)),
            (r#"Internal error {"errorKind":"rate_limit"}"#, Some(Busy)),
            ("exceeded retry limit, last status: 429 Too Many Requests", Some(Busy)),
            ("API Error: 502 <html>", Some(Transient)),
            ("  File \"rate_limit.py\", line 429, in test_unauthorized", None),
            ("AssertionError: 401 != 200", None),
        ] {
            assert_eq!(ApiErrorKind::in_message(text), kind, "{text}");
        }
    }

    #[test]
    fn output_that_only_speaks_of_a_fault_is_none() {
        for (text, kind) in [
            ("Invalid API key · Please run /login", Some(Login)),
            ("Claude AI usage limit reached|1767225600", Some(Quota)),
            ("You've hit your limit · resets 3pm", Some(Quota)),
            ("API Error: 429", Some(Busy)),
            ("Error: the model is overloaded", Some(Busy)),
            ("A warning\nexceeded retry limit, last status: 429 Too Many Requests", Some(Busy)),
            ("Done. I added a test for the invalid API key message.", None),
            ("FAILED test_login - expected 401 Unauthorized", None),
            ("Added the usage limit; requests are now rate limited.", None),
        ] {
            assert_eq!(ApiErrorKind::in_output(text), kind, "{text}");
        }
    }

    #[test]
    fn a_body_can_overrule_its_status() {
        for (status, body, kind) in [
            (429, "", Some(Busy)),
            (429, r#"{"error":{"code":"insufficient_quota"}}"#, Some(Quota)),
            (429, "You exceeded your current quota. RESOURCE_EXHAUSTED", Some(Busy)),
            (429, r#""quotaId": "GenerateRequestsPerDayPerProjectPerModel""#, Some(Quota)),
            (400, "API key not valid. Please pass a valid API key.", Some(Login)),
            (400, "Your credit balance is too low to access the API", Some(Quota)),
            (400, r#"{"type":"exceed_context_size_error"}"#, Some(ContextFull)),
            (400, "unknown field", None),
            (503, "The model is overloaded.", Some(Busy)),
            (503, "Loading model", Some(Transient)),
        ] {
            assert_eq!(ApiErrorKind::of_status(status, body), kind, "{status} {body}");
        }
    }
}
