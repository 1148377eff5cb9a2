//! How an ACP agent says that its provider has failed.
//!
//! Most answer the prompt with an error. Codex ends its turn as usual with the error for its
//! words, unless the client asks for the adapters' extension `sessionFailure`.

use agent_client_protocol::v1::schema::{ClientCapabilities, Meta};
use agent_client_protocol::{self as acp, ErrorCode};
use serde_json::{Value, json};

use crate::agent::call::ApiError;
use crate::agent::call::ApiErrorKind::{self, Busy, ContextFull, Login, Quota, Transient};

const EXTENSION: &str = "sessionFailure";
/// ACP's code for a spent quota.
const QUOTA_EXCEEDED: i32 = -32003;

/// What a client offers to be sent typed failures.
pub fn capabilities() -> ClientCapabilities {
    let air = json!({ "air": { "version": 1, "capabilities": [EXTENSION] } });
    ClientCapabilities::new().meta(Meta::from_iter([("jetbrains".to_owned(), air)]))
}

/// Whether an agent's answer to `initialize` takes up that offer.
pub fn are_typed(meta: Option<&Meta>) -> bool {
    let offered = extension(meta, "capabilities").and_then(Value::as_array);
    offered.is_some_and(|names| names.contains(&EXTENSION.into()))
}

fn extension<'a>(meta: Option<&'a Meta>, key: &str) -> Option<&'a Value> {
    meta?.get("jetbrains")?.get("air")?.get(key)
}

/// The typed failure in the result of a turn.
pub fn in_result(meta: Option<&Meta>) -> Option<ApiError> {
    let failure = extension(meta, EXTENSION).filter(|failure| failure["severity"] == "error")?;
    let text = |key: &str| failure[key].as_str().unwrap_or_default();
    let words = format!("{} {}", text("title"), text("details"));
    let suggests =
        |it: &str| failure["actions"].as_array().is_some_and(|all| all.contains(&it.into()));
    let kind = match text("category") {
        "access" => Some(Login),
        "limit" if suggests("retry") => Some(Busy),
        "limit" if suggests("new_session") => Some(ContextFull),
        "limit" => Some(Quota),
        // It is also the category of whatever the adapter does not know.
        _ => ApiErrorKind::in_message(&words).or(suggests("retry").then_some(Transient)),
    };
    Some(ApiError::new(kind, &words))
}

pub fn in_error(error: &acp::Error) -> ApiError {
    let data = error.data.clone().unwrap_or_default();
    let shown = error.data.as_ref().map(Value::to_string).unwrap_or_default();
    let words = format!("{} {shown}", error.message);
    let of = |status| ApiErrorKind::of(status, &data, &words);
    let kind = match error.code.value() {
        QUOTA_EXCEEDED => Some(Quota),
        // Gemini uses the HTTP status as the code, and 500 for an error that has none.
        500 => of(None).or(Some(Transient)),
        status @ 400..600 => of(status.try_into().ok()),
        // opencode passes on its provider's words alone.
        _ if data["errorName"] == "APIError" => of(None).or(Some(Transient)),
        // It is also JSON-RPC's usual code for any error of a server's.
        _ => of(None).or((error.code == ErrorCode::AUTH_REQUIRED).then_some(Login)),
    };
    ApiError::new(kind, &words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::call::ApiErrorKind::UnknownModel;

    #[test]
    fn an_errors_code_and_data_come_before_its_words() {
        let claude = |kind: &str| json!({ "errorKind": kind });
        let codex =
            |status: u16| json!({ "codexErrorInfo": { "it": { "httpStatusCode": status } } });
        let passing = "API Error: Server is temporarily limiting requests (not your usage limit)";
        for (code, message, data, kind) in [
            (-32603, passing, claude("rate_limit"), Some(Busy)),
            (-32603, "You're out of usage credits", claude("rate_limit"), Some(Quota)),
            (-32003, "New words", claude("rate_limit"), Some(Quota)),
            (-32603, "New words", claude("billing_error"), Some(Quota)),
            (-32603, "New words", claude("model_not_found"), Some(UnknownModel)),
            (-32603, "API Error: 529 Overloaded", claude("server_error"), Some(Busy)),
            (-32603, "Authentication failed upstream", claude("server_error"), Some(Transient)),
            (-32603, "API Error: 400 bad field", claude("unknown"), None),
            (-32603, "New words", json!({ "errorName": "APIError" }), Some(Transient)),
            (-32603, "Internal error", codex(429), Some(Busy)),
            (-32603, "Internal error", codex(502), Some(Transient)),
            (429, "You have exhausted your capacity on this model.", json!(null), Some(Busy)),
            (429, "You have exhausted your daily quota on this model.", json!(null), Some(Quota)),
            (500, "Requested entity was not found.", json!(null), Some(UnknownModel)),
            (500, "models/m is not found for API version v1beta", json!(null), Some(UnknownModel)),
            (
                500,
                r#"{"error": {"code": 500, "message": "Not logged in"}}"#,
                json!(null),
                Some(Transient),
            ),
        ] {
            let error = json!({ "code": code, "message": message, "data": data });
            assert_eq!(in_error(&serde_json::from_value(error).unwrap()).kind, kind, "{message}");
        }
    }

    #[test]
    fn a_typed_failure_goes_by_its_category_and_what_it_suggests() {
        let read = |severity: &str, category: &str, actions: &[&str], title: &str| {
            let failure = json!({ "severity": severity, "category": category, "actions": actions, "title": title });
            let meta = json!({ "jetbrains": { "air": { EXTENSION: failure } } });
            in_result(meta.as_object()).map(|error| error.kind)
        };
        for (category, actions, title, kind) in [
            ("access", &["login"][..], "", Some(Login)),
            ("limit", &["retry"], "Usage limit reached", Some(Busy)),
            ("limit", &["new_session"], "", Some(ContextFull)),
            ("limit", &[], "", Some(Quota)),
            ("service", &["retry"], "New words", Some(Transient)),
            ("service", &["retry"], "Selected model is at capacity.", Some(Busy)),
            ("service", &["retry"], "The model `m` does not exist", Some(UnknownModel)),
            ("request", &[], "Against the policy", None),
        ] {
            assert_eq!(read("error", category, actions, title), Some(kind), "{category} {title}");
        }
        assert_eq!(read("warning", "limit", &[], "Reconnecting"), None);
    }
}
