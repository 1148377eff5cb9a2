//! The conversation, kept within the model's context.
//!
//! The prompt is never touched. Earlier attempts go first, then old results, then whole exchanges,
//! so that every call keeps its result. Room is made in large steps, since each costs the
//! provider's cache.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::text;

/// Code has about this many bytes to a token, or more.
const BYTES_PER_TOKEN: u64 = 3;
/// The most that the model sees of one result, and the least that is worth shortening.
const LARGEST_RESULT: usize = 32_000;
const SMALLEST_RESULT: usize = 400;

const DROPPED: &str = "[This old result was dropped to make room.]";
const FORGOTTEN: &str =
    "\n\n[Your first steps were dropped to make room. What they changed stands.]";

/// One message of the model's.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    /// The document that ends `text`, as the host read it, or what is wrong with that.
    #[serde(skip_serializing)]
    pub document: Option<Value>,
    #[serde(skip_serializing)]
    pub document_fault: Option<String>,
    input_tokens: u64,
    /// What else the host put in it, which must go back unchanged.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    id: String,
    pub name: String,
    pub arguments: Value,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// An answer with the result of each of its calls.
struct Exchange {
    answer: Answer,
    answer_bytes: usize,
    results: Vec<String>,
    reminder: Option<&'static str>,
}

pub struct History {
    prompt: String,
    /// The messages of earlier attempts. While there are any, they stand in for the prompt.
    earlier: Vec<Value>,
    earlier_bytes: usize,
    exchanges: VecDeque<Exchange>,
    has_forgotten: bool,
    context_tokens: u64,
    /// How far the model's own count was above the estimate: the tools, the system prompt, dense text.
    uncounted_tokens: u64,
}

impl History {
    pub fn new(prompt: String, earlier: Vec<Value>, context_tokens: u64) -> Self {
        Self {
            prompt,
            earlier_bytes: earlier.iter().map(|message| message.to_string().len()).sum(),
            earlier,
            exchanges: VecDeque::new(),
            has_forgotten: false,
            context_tokens,
            uncounted_tokens: 0,
        }
    }

    /// Puts the whole prompt in the place of earlier attempts. Returns whether there were any.
    pub fn forget_earlier(&mut self) -> bool {
        !std::mem::take(&mut self.earlier).is_empty()
    }

    pub fn has_answers(&self) -> bool {
        !self.exchanges.is_empty()
    }

    pub fn push(&mut self, answer: Answer, results: Vec<String>, reminder: Option<&'static str>) {
        self.uncounted_tokens = answer.input_tokens.saturating_sub(self.estimate());
        let answer_bytes = json!(answer).to_string().len();
        self.exchanges.push_back(Exchange { answer, answer_bytes, results, reminder });
    }

    pub fn messages(&self) -> Vec<Value> {
        let prompt = self.prompt.clone() + if self.has_forgotten { FORGOTTEN } else { "" };
        let mut messages = match self.earlier.is_empty() {
            true => vec![json!({ "role": "user", "text": prompt })],
            false => self.earlier.clone(),
        };
        for Exchange { answer, results, reminder, .. } in &self.exchanges {
            messages.push(json!(answer));
            let result =
                |(call, text): (&Call, _)| json!({ "role": "tool", "id": call.id, "text": text });
            messages.extend(answer.calls.iter().zip(results).map(result));
            messages.extend(reminder.map(|text| json!({ "role": "user", "text": text })));
        }
        messages
    }

    /// The most bytes of one result: an eighth of the context at most.
    pub fn result_limit(&self) -> usize {
        let share = self.context_tokens.saturating_mul(BYTES_PER_TOKEN) / 8;
        share.clamp(SMALLEST_RESULT as u64, LARGEST_RESULT as u64) as usize
    }

    /// Once three quarters of the context are used, frees half of it.
    pub fn make_room(&mut self) {
        if self.tokens() > self.context_tokens / 4 * 3 {
            self.shorten_to(self.context_tokens / 2);
        }
    }

    /// Learns that the context is smaller than the conversation. Returns whether that got shorter.
    pub fn overflowed(&mut self) -> bool {
        let before = self.tokens();
        self.context_tokens = self.context_tokens.min(before / 4 * 3);
        let had_earlier = self.forget_earlier();
        self.shorten_to(self.context_tokens / 2);
        had_earlier || self.tokens() < before
    }

    fn shorten_to(&mut self, tokens: u64) {
        self.forget_earlier();
        let old = self.exchanges.len().saturating_sub(1);
        for index in 0..old {
            if self.tokens() <= tokens {
                return;
            }
            let results = self.exchanges[index].results.iter_mut();
            results
                .filter(|text| text.len() > SMALLEST_RESULT)
                .for_each(|text| *text = DROPPED.into());
        }
        while self.tokens() > tokens && self.exchanges.len() > 1 {
            self.exchanges.pop_front();
            self.has_forgotten = true;
        }
        if self.tokens() > tokens {
            let limit = self.result_limit();
            for result in self.exchanges.iter_mut().flat_map(|exchange| &mut exchange.results) {
                *result = text::clip(result, (result.len() / 2).clamp(SMALLEST_RESULT, limit));
            }
        }
    }

    fn tokens(&self) -> u64 {
        self.estimate().saturating_add(self.uncounted_tokens)
    }

    fn estimate(&self) -> u64 {
        let size = |exchange: &Exchange| {
            exchange.answer_bytes + exchange.results.iter().map(String::len).sum::<usize>()
        };
        let opening = if self.earlier.is_empty() { self.prompt.len() } else { self.earlier_bytes };
        (opening + self.exchanges.iter().map(size).sum::<usize>()) as u64 / BYTES_PER_TOKEN
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn history(context_tokens: u64, result_sizes: &[usize]) -> History {
        let mut history = History::new("the task".into(), Vec::new(), context_tokens);
        for (id, &size) in result_sizes.iter().enumerate() {
            let answer = json!({ "role": "assistant", "calls": [{ "id": id.to_string() }] });
            history.push(serde_json::from_value(answer).unwrap(), vec!["x".repeat(size)], None);
        }
        history
    }

    #[test]
    fn the_oldest_results_go_first_and_only_when_needed() {
        let lengths = |context_tokens| {
            let mut history = history(context_tokens, &[3000, 3000, 3000]);
            history.make_room();
            history.exchanges.iter().map(|exchange| exchange.results[0].len()).collect::<Vec<_>>()
        };
        assert_eq!(lengths(8000), [3000, 3000, 3000]);
        assert_eq!(lengths(4000), [DROPPED.len(), DROPPED.len(), 3000]);
    }

    #[test]
    fn earlier_attempts_give_way_to_the_whole_prompt_when_room_is_short() {
        let opening = |context_tokens| {
            let earlier = vec![json!({ "role": "user", "text": "x".repeat(9000) })];
            let mut history = History::new("the task".into(), earlier, context_tokens);
            history.make_room();
            history.messages()[0]["text"].as_str().unwrap().len()
        };
        assert_eq!([opening(8000), opening(3000)], [9000, "the task".len()]);
    }

    proptest! {
        #[test]
        fn overflowing_ends_and_keeps_the_prompt_and_each_calls_result(
            sizes in prop::collection::vec(0..50_000usize, 0..40),
        ) {
            let mut history = history(128_000, &sizes);
            prop_assert!((0..40).any(|_| !history.overflowed()));
            let messages = history.messages();
            prop_assert!(messages[0]["text"].as_str().unwrap().starts_with("the task"));
            prop_assert_eq!(messages.len() > 1, !sizes.is_empty());
            for pair in messages[1..].chunks(2) {
                prop_assert_eq!(&pair[0]["calls"][0]["id"], &pair[1]["id"]);
            }
        }
    }
}
