//! Where a provider is asked to cache a conversation: after the preamble, which other phases share,
//! and at its end, which the next request goes on from.

use std::sync::LazyLock;

use genai::adapter::AdapterKind;
use genai::chat::{CacheControl, ChatMessage, ChatOptions, ChatRole};
use regex::Regex;
use reqwest::Url;
use serde_json::json;

use crate::text::pattern;

static GPT_VERSION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|::)gpt-(\d+)(?:\.(\d+))?(?:-|$)"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    /// The provider caches any start that it has seen, or nothing.
    Unasked,
    /// Only what is marked.
    Anthropic,
    /// From GPT-5.6 on, only up to a breakpoint. Left in its implicit mode, OpenAI sets the last.
    OpenAi,
}

impl Caching {
    pub fn of(kind: AdapterKind, model: &str, base_url: Option<&Url>) -> Self {
        let version = GPT_VERSION.captures(model);
        let part = |at| version.as_ref()?.get(at)?.as_str().parse::<u32>().ok();
        let has_breakpoints = (part(1), part(2)) >= (Some(5), Some(6));
        let is_openai = base_url.is_none_or(|url| url.host_str() == Some("api.openai.com"));
        match kind {
            AdapterKind::Anthropic => Self::Anthropic,
            // These are the cases in which the client would otherwise turn caching off.
            AdapterKind::OpenAI if has_breakpoints => Self::OpenAi,
            AdapterKind::OpenAIResp if has_breakpoints && is_openai => Self::OpenAi,
            _ => Self::Unasked,
        }
    }

    pub fn options(self) -> Option<ChatOptions> {
        // The client would set the explicit mode, and cannot mark a tool's result.
        let implicit = json!({ "prompt_cache_options": { "mode": "implicit" } });
        (self == Self::OpenAi).then(|| ChatOptions::default().with_extra_body(implicit))
    }

    pub fn mark(self, messages: &mut Vec<ChatMessage>, preamble: &str) {
        if self == Self::Unasked {
            return;
        }
        let mark =
            |message: &mut ChatMessage| message.options = Some(CacheControl::Ephemeral.into());
        let prompt = messages.first().filter(|first| first.role == ChatRole::User);
        let task = prompt.and_then(|prompt| prompt.content.first_text()?.strip_prefix(preamble));
        if let Some(task) =
            task.filter(|task| ![*task, preamble].iter().any(|it| it.trim().is_empty()))
        {
            let parts = [preamble, task].map(|text| ChatMessage::user(text.to_owned()));
            messages.splice(..1, parts);
            mark(&mut messages[0]);
        }
        if self == Self::Anthropic {
            // It looks only 20 blocks back from a mark, so the last request's end gets one too.
            let answer = messages.iter().rposition(|message| message.role == ChatRole::Assistant);
            for end in answer.into_iter().chain([messages.len()]) {
                messages[..end].last_mut().into_iter().for_each(mark);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_openais_newer_models_are_sent_breakpoints() {
        let elsewhere = Url::parse("http://localhost/v1").unwrap();
        for (kind, model, url, caching) in [
            (AdapterKind::OpenAIResp, "gpt-5.6-mini", None, Caching::OpenAi),
            (AdapterKind::OpenAIResp, "gpt-5.10", None, Caching::OpenAi),
            (AdapterKind::OpenAI, "gpt-6", Some(&elsewhere), Caching::OpenAi),
            (AdapterKind::OpenAIResp, "gpt-6", Some(&elsewhere), Caching::Unasked),
            (AdapterKind::OpenAIResp, "gpt-5.5", None, Caching::Unasked),
            (AdapterKind::OpenAI, "gpt-oss-120b", None, Caching::Unasked),
        ] {
            assert_eq!(Caching::of(kind, model, url), caching, "{model}");
        }
    }
}
