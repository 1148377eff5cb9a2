//! Why a model call gave no answer.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::agent::call::ApiError;
use crate::agent::call::ApiErrorKind::{self, Busy, Transient, UnknownModel};

impl ApiError {
    pub fn cut() -> Self {
        Self::new(Some(Transient), "the answer was cut off")
    }

    pub fn endless(limit: usize) -> Self {
        Self::new(None, &format!("the model's answer was stopped at {} MB", limit >> 20))
    }

    fn of_status(status: u16, body: &str, headers: &HeaderMap) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let retry_after = retry_after(headers, &json);
        let kind = match ApiErrorKind::of(Some(status), &json, body) {
            Some(Transient) if status == 503 && retry_after.is_some() => Some(Busy),
            kind => kind,
        };
        let message = json["error"]["message"].as_str().unwrap_or(body);
        // The session has better advice for these than an agent's program can be given.
        let misaddressed = matches!(status, 300..400 | 405) || kind == Some(UnknownModel);
        let error = Self::new(kind.filter(|_| !misaddressed), &format!("HTTP {status}: {message}"));
        Self { retry_after: retry_after.or(error.retry_after), misaddressed, ..error }
    }
}

impl From<genai::Error> for ApiError {
    fn from(error: genai::Error) -> Self {
        let mid_stream =
            |words: &str| Self::new(ApiErrorKind::in_message(words).or(Some(Transient)), words);
        match error {
            genai::Error::HttpError { status, body, headers, .. } => {
                Self::of_status(status.as_u16(), &body, &headers)
            }
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => (*inner).into(),
                Err(error) => Self {
                    misaddressed: error.downcast_ref().is_some_and(reqwest::Error::is_connect),
                    ..Self::new(Some(Transient), &format!("{:#}", anyhow::Error::from_boxed(error)))
                },
            },
            genai::Error::ChatResponse { body, .. } => mid_stream(&body.to_string()),
            genai::Error::StreamParse { serde_error, .. } => mid_stream(&serde_error.to_string()),
            other => Self::new(None, &other.to_string()),
        }
    }
}

/// HTTP's seconds or date, OpenAI's milliseconds, or the `RetryInfo` in Gemini's body.
fn retry_after(headers: &HeaderMap, body: &Value) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until = |date| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    };
    let mut details = body["error"]["details"].as_array().into_iter().flatten();
    (header("retry-after-ms").and_then(seconds).map(|time| time / 1000))
        .or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
        .or_else(|| {
            details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_ask_for_a_wait_is_heard() {
        let asked = |name: &'static str, value: &str, body| {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let error = ApiError::of_status(429, body, &headers);
            error.retry_after.map(|wait| wait.as_secs_f64())
        };
        assert_eq!(asked("retry-after", "7", ""), Some(7.0));
        assert_eq!(asked("retry-after-ms", "1500", ""), Some(1.5));
        assert_eq!(asked("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT", ""), Some(0.0));
        assert!(asked("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT", "") > Some(1e9));
        assert_eq!(
            asked("x", "", r#"{"error": {"details": [{}, {"retryDelay": "34s"}]}}"#),
            Some(34.0)
        );
        for nonsense in ["-1", "soon", "1e400"] {
            assert_eq!(asked("retry-after", nonsense, ""), None);
        }
    }
}
