//! What the wording of an error says, for programs and providers that give nothing better.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::SignedDuration;
use regex::bytes::{RegexSet, RegexSetBuilder};

use super::kind::ApiErrorKind::{self, *};
use crate::text::pattern;

/// The first that matches decides.
const WORDS: [(ApiErrorKind, &str); 7] = [
    (
        Busy,
        r"(hit|reached) your [\w -]{0,40}(rate|minute|second) limit|server is temporarily limiting",
    ),
    (
        Login,
        r"(invalid|incorrect)[ _-](x-)?api[ _-]?key|api[ _]key (is )?(not valid|missing|expired)
         |authentication[ _](error|failed|required)|failed to authenticate|not logged in
         |please (run /login|log ?in)|token (has )?(expired|been revoked|could not be refreshed)
         |401\W{1,3}unauthorized",
    ),
    (
        Quota,
        r"(usage|hour|weekly|session)[ _]?limit[ _]?(has been )?(reached|exceeded)
         |(hit|reached) your [\w -]{0,40}(limit|budget)|(org is )?out of (\w+ )?(credits|usage)
         |insufficient[ _](quota|balance|credits)|credit balance is too low|billing_error
         |exhausted your daily quota|quotaId\W+\w+PerDay|(\w+ ){0,2}requires usage credits
         |seat type doesn't include|usage allocation has been disabled|group's usage limit is set",
    ),
    (
        Busy,
        r#"rate[ _]?limit(ed|_error|[ _]exceeded| reached|")|too many requests|overloaded
         |resource[ _]exhausted|(selected model is )?at capacity|exhausted your capacity
         |\b(status|error|http)\W{1,3}(429|529)\b"#,
    ),
    (
        ContextFull,
        r"context[ _]?(length|window|size|limit)|prompt is too long|request_too_large
         |exceeds the maximum number of tokens",
    ),
    (
        Transient,
        r"\b(status|error|http)\W{1,3}5\d\d\b|server[ _]error|api_error|bad gateway
         |(currently experiencing )?high demand|service unavailable|econnreset
         |connection (error|reset|closed)|stream disconnected",
    ),
    (
        UnknownModel,
        r"\bmodels?\b\W{0,2}\S* ?(is )?(does not exist|not found|not supported)
         |requested entity was not found|(not a |in)valid model (name|id)",
    ),
];

/// What may come before those words on a line that reports a fault, and does not just speak of one.
const OPENING: &str = r"(?m)^\W*(
    ((\w+ )?error|fatal|unexpected status|exceeded retry limit|type\W+error)\b.*
    |((api|claude|ai|oauth|your|you|we|ve|re|have|\d+)\W+)*)";

static ANYWHERE: LazyLock<RegexSet> = LazyLock::new(|| patterns(""));
static REPORTED: LazyLock<RegexSet> = LazyLock::new(|| patterns(OPENING));
static LIST_ITEM: LazyLock<regex::Regex> = LazyLock::new(|| pattern(r"(?m)^ *([-*+•]|\d+[.)]) .*"));

fn patterns(opening: &str) -> RegexSet {
    let joined = |pattern: &str| pattern.lines().map(str::trim).collect::<String>();
    let patterns = WORDS.map(|(_, words)| joined(&format!("{opening}({words})")));
    let set = RegexSetBuilder::new(patterns).case_insensitive(true).unicode(false).build();
    set.expect("the patterns are fixed, and tested")
}

fn first(patterns: &RegexSet, text: &str) -> Option<ApiErrorKind> {
    patterns.matches(text.as_bytes()).iter().next().map(|index| WORDS[index].0)
}

pub fn in_error(text: &str) -> Option<ApiErrorKind> {
    first(&ANYWHERE, text)
}

pub fn in_output(text: &str) -> Option<ApiErrorKind> {
    // An item of a list sums up work, and many projects have models of their own.
    let text = LIST_ITEM.replace_all(text, "");
    first(&REPORTED, &text).filter(|&kind| kind != UnknownModel)
}

/// OpenAI says this of spent credit, and Google of any limit, with the wait if that is short.
pub fn of_any_quota(text: &str) -> Option<ApiErrorKind> {
    text.contains("exceeded your current quota").then(|| wait_in(text).map_or(Quota, |_| Busy))
}

pub fn status_in(text: &str) -> Option<u16> {
    pattern(r"(?i)\b(?:status|error|http)\W{1,3}([45]\d\d)\b").captures(text)?[1].parse().ok()
}

/// The wait that an error asks for, as in "your quota will reset after 5h2m1s".
pub fn wait_in(text: &str) -> Option<Duration> {
    let asked = pattern(r"(?i)\b(?:reset|retry|try again) (?:after|in) ((?:\d[\d.]* ?[a-z]+)+)");
    asked.captures(text)?[1].parse::<SignedDuration>().ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_that_only_speaks_of_a_fault_is_none() {
        for (text, kind) in [
            ("Invalid API key · Please run /login", Some(Login)),
            ("Claude AI usage limit reached|1767225600", Some(Quota)),
            ("API Error: 429", Some(Busy)),
            (
                "API Error: Server is temporarily limiting requests (not your usage limit)",
                Some(Busy),
            ),
            ("Error: the model is overloaded", Some(Busy)),
            ("Selected model is at capacity. Please try a different model.", Some(Busy)),
            ("We’re currently experiencing high demand", Some(Transient)),
            ("A warning\nexceeded retry limit, last status: 429 Too Many Requests", Some(Busy)),
            ("Done. I added a test for the invalid API key message.", None),
            ("FAILED test_login - expected 401 Unauthorized", None),
            ("Added the usage limit; requests are now rate limited.", None),
            ("Done.\n- Invalid API key now returns 401\n2. Not logged in users are sent on", None),
            ("Usage limits are now checked.", None),
            ("Error: model User not found", None),
        ] {
            assert_eq!(in_output(text), kind, "{text}");
        }
    }

    #[test]
    fn each_of_claude_codes_ways_to_run_out_is_a_spent_quota() {
        for text in [
            "You've hit your 5-hour limit · resets 3pm",
            "You've reached your weekly limit",
            "You're out of usage credits",
            "You're out of extra usage",
            "Your org is out of usage · contact your admin",
            "Your seat type doesn't include usage credits",
            "Your usage allocation has been disabled by your admin",
            "Your group's usage limit is set to $0",
            "Fable 5 requires usage credits",
        ] {
            assert_eq!(in_output(text), Some(Quota), "{text}");
        }
    }

    #[test]
    fn a_wait_may_be_asked_for_in_words() {
        for (text, millis) in [
            ("Your quota will reset after 5h2m1s.", Some(18_121_000)),
            ("Please retry in 3.5s.", Some(3500)),
            ("Please try again in 20ms. Visit", Some(20)),
            ("Try again in 2 seconds", Some(2000)),
            ("try again in a moment", None),
            ("retry after 9 tickets", None),
        ] {
            assert_eq!(wait_in(text), millis.map(Duration::from_millis), "{text}");
        }
    }
}
