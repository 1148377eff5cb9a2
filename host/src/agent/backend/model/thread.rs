//! A worker's conversation as the host sees it go by, so that a later phase can go on with it.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::wire::ModelRequest;
use crate::Result;
use crate::agent::call::{Call, Journal};
use crate::des::MarkedPrompt;
use crate::sync::lock;

const HAND_IN: &str = "Nobody is there to answer questions while you work. When you have \
    finished, call the tool `finish` with your document.";
/// The worker knows only of what was read in this phase.
const READ_AGAIN: &str = "Read a file again before you change it.";
/// Each call needs a result, and the host never sees those of the last answer.
const HANDED_IN: &str = "Handed in.";
const CUT_OFF: &str = "[The phase ended here. This call may not have been carried out.]";

/// What is kept between phases.
pub struct Conversation {
    /// What its first message begins with.
    preamble: String,
    messages: Vec<Value>,
}

pub struct Thread {
    pub whole: MarkedPrompt,
    /// The earlier conversation, if the worker is offered one. It ends with the follow-up.
    earlier: Option<Conversation>,
    is_wanted: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    has_begun_anew: bool,
    /// The last request that was answered, with that answer.
    last: Option<(String, Value)>,
}

impl Thread {
    pub fn new(call: &Call) -> Result<Self> {
        let (whole, mut earlier) =
            (call.whole_prompt(HAND_IN)?, call.take_session::<Conversation>());
        match &mut earlier {
            Some(Conversation { messages, .. }) => {
                let text = call.follow_up(&format!("{READ_AGAIN} {HAND_IN}"))?;
                messages.push(json!({ "role": "user", "text": text }));
            }
            None => call.record("prompt", &whole.prompt),
        }
        Ok(Self { whole, earlier, is_wanted: call.keeps_session(), state: Mutex::default() })
    }

    pub fn offer(&self) -> Vec<Value> {
        self.earlier.as_ref().map(|earlier| earlier.messages.clone()).unwrap_or_default()
    }

    /// Notes what is new in a request, and whether it goes on from the offer, which a worker
    /// need not take. Returns the preamble that it begins with.
    pub fn note(&self, request: &ModelRequest, journal: &Journal) -> &str {
        let follow_up = self.earlier.as_ref().and_then(|it| it.messages.last()?["text"].as_str());
        for text in request.new_messages().filter(|&text| Some(text) != follow_up) {
            journal.output(format!("{}\n", text.trim_end()));
        }
        let Some((earlier, follow_up)) = self.earlier.as_ref().zip(follow_up) else {
            return self.whole.preamble();
        };
        let mut state = lock(&self.state);
        if request.says(follow_up) && !state.has_begun_anew {
            journal.set_continued(true);
            return &earlier.preamble;
        }
        if !std::mem::replace(&mut state.has_begun_anew, true) {
            journal.set_continued(state.last.is_some());
            journal.action("the worker goes on from the whole prompt");
            journal.transcript().section("prompt", &self.whole.prompt);
        }
        self.whole.preamble()
    }

    pub fn note_answer(&self, request: &str, answer: &Value) {
        if self.is_wanted {
            lock(&self.state).last = Some((request.to_owned(), answer.clone()));
        }
    }

    /// The conversation up to the last answer, with a result for each call in that.
    pub fn end(&self) -> Option<Conversation> {
        let State { has_begun_anew, last } = std::mem::take(&mut *lock(&self.state));
        let (request, answer) = last?;
        let mut request: Value = serde_json::from_str(&request).ok()?;
        let mut messages = std::mem::take(request["messages"].as_array_mut()?);
        messages.push(answer.clone());
        for call in answer["calls"].as_array()? {
            let text = if call["name"] == "finish" { HANDED_IN } else { CUT_OFF };
            messages.push(json!({ "role": "tool", "id": call["id"], "text": text }));
        }
        let earlier = self.earlier.as_ref().filter(|_| !has_begun_anew);
        let preamble = earlier.map_or(self.whole.preamble(), |it| &it.preamble).to_owned();
        Some(Conversation { preamble, messages })
    }
}
