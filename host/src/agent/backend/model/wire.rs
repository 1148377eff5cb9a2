//! The JSON of `wit/model.wit`, to and from the model client's types.

use std::hash::{DefaultHasher, Hash, Hasher};

use genai::chat::{
    self, ChatMessage, ChatRequest, ChatRole, ContentPart, MessageContent, StreamEnd, ToolCall,
    ToolResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::config::Tokens;
use crate::{Error, Result};

/// The longest request. No provider takes more.
const REQUEST_LIMIT: usize = 32 << 20;

#[derive(Deserialize)]
pub struct ModelRequest {
    system: Option<String>,
    messages: Vec<Message>,
    #[serde(default)]
    tools: Vec<Tool>,
}

#[derive(Serialize, Deserialize)]
struct Tool {
    name: String,
    #[serde(default)]
    description: String,
    schema: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User { text: String },
    Assistant(ModelAnswer),
    Tool { id: String, text: String },
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ModelAnswer {
    text: String,
    calls: Vec<ModelCall>,
    input_tokens: u64,
    /// Signed reasoning, which providers want back untouched with the tools' results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    thoughts: Vec<ContentPart>,
    /// A digest of the request that led to those, for a provider that binds them to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound_to: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct ModelCall {
    id: String,
    name: String,
    /// As the model wrote them: a string if they are not JSON.
    arguments: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    signatures: Option<Vec<String>>,
}

impl ModelRequest {
    pub fn parse(json: &str) -> Result<Self> {
        if json.len() > REQUEST_LIMIT {
            return Err(Error::Limit(format!("the request is over {} MB", REQUEST_LIMIT >> 20)));
        }
        serde_json::from_str(json)
            .map_err(|error| Error::Invalid(format!("the model request is malformed: {error}")))
    }

    /// What has been added since the model last spoke, the prompt aside.
    pub fn new_messages(&self) -> impl Iterator<Item = &str> {
        let last =
            self.messages.iter().rposition(|message| matches!(message, Message::Assistant(_)));
        self.messages.iter().skip(last.unwrap_or(0) + 1).filter_map(|message| match message {
            Message::User { text } | Message::Tool { text, .. } => Some(text.as_str()),
            Message::Assistant(_) => None,
        })
    }

    pub fn says(&self, words: &str) -> bool {
        self.messages.iter().any(|it| matches!(it, Message::User { text } if text.contains(words)))
    }

    /// Leaves out each thought that was bound to another conversation than the one now before it,
    /// as after the worker has made room. Returns the digest of the whole request.
    pub fn drop_stale_thoughts(&mut self) -> String {
        let mut digest = DefaultHasher::new();
        json!([self.system, self.tools]).to_string().hash(&mut digest);
        for message in &mut self.messages {
            if let Message::Assistant(answer) = message
                && answer.bound_to.take().is_some_and(|it| it != digest.finish().to_string())
            {
                answer.thoughts.clear();
                answer.calls.iter_mut().for_each(|call| call.signatures = None);
            }
            json!(message).to_string().hash(&mut digest);
        }
        digest.finish().to_string()
    }

    pub fn into_chat(self) -> ChatRequest {
        let mut messages: Vec<ChatMessage> = Vec::new();
        for message in self.messages {
            match (message, messages.last_mut()) {
                (Message::User { text }, _) => messages.push(ChatMessage::user(text)),
                (Message::Assistant(answer), _) => messages.push(answer.into()),
                // Gemini wants the results of one answer's calls in one message.
                (Message::Tool { id, text }, Some(last)) if last.role == ChatRole::Tool => {
                    last.content.push(ToolResponse::new(id, text));
                }
                (Message::Tool { id, text }, _) => {
                    messages.push(ToolResponse::new(id, text).into())
                }
            }
        }
        let to_chat = |Tool { name, description, schema }| {
            chat::Tool::new(name).with_description(description).with_schema(schema)
        };
        let tools: Vec<_> = self.tools.into_iter().map(to_chat).collect();
        let mut request = ChatRequest::new(messages);
        request.system = self.system;
        request.tools = Some(tools).filter(|tools| !tools.is_empty());
        request
    }
}

impl ModelAnswer {
    pub fn new(end: StreamEnd, input_tokens: u64) -> Self {
        let mut answer = Self { input_tokens, ..Self::default() };
        let content = end.captured_content.unwrap_or_default();
        let loose_reasoning =
            end.captured_reasoning_content.filter(|_| !content.contains_reasoning_content());
        for part in content {
            match part {
                ContentPart::Text(text) => answer.text += &text,
                ContentPart::ToolCall(call) => answer.calls.push(ModelCall {
                    id: call.call_id,
                    name: call.fn_name,
                    arguments: call.fn_arguments,
                    signatures: call.thought_signatures,
                }),
                thought => answer.thoughts.push(thought),
            }
        }
        if !answer.calls.is_empty() {
            answer.thoughts.extend(loose_reasoning.map(ContentPart::ReasoningContent));
        }
        answer
    }

    /// Each call in a few words, for people to follow.
    pub fn actions(&self) -> impl Iterator<Item = String> {
        self.calls.iter().map(|ModelCall { name, arguments, .. }| {
            let subjects = ["command", "pattern", "path"].map(|key| arguments[key].as_str());
            subjects.into_iter().flatten().fold(name.clone(), |words, next| words + " " + next)
        })
    }
}

/// Providers refuse to be sent what they may well have written: an empty message, or arguments
/// that are no object.
impl From<ModelAnswer> for ChatMessage {
    fn from(answer: ModelAnswer) -> Self {
        let mut content = MessageContent::from_parts(answer.thoughts);
        if !answer.text.trim().is_empty() {
            content.push(answer.text);
        } else if answer.calls.is_empty() {
            content.push("(no answer)");
        }
        for call in answer.calls {
            content.push(ToolCall {
                call_id: call.id,
                fn_name: call.name,
                fn_arguments: Some(call.arguments).filter(Value::is_object).unwrap_or(json!({})),
                thought_signatures: call.signatures,
            });
        }
        Self::assistant(content)
    }
}

pub fn tokens(usage: &chat::Usage) -> Tokens {
    let count = |tokens: Option<i32>| u64::try_from(tokens.unwrap_or_default()).unwrap_or_default();
    let details = usage.prompt_tokens_details.clone().unwrap_or_default();
    let (cache_read, cache_write) =
        (count(details.cached_tokens), count(details.cache_creation_tokens));
    let input = count(usage.prompt_tokens).saturating_sub(cache_read + cache_write);
    Tokens { input, cache_read, cache_write, output: count(usage.completion_tokens) }
}
