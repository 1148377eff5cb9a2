//! What an agent tells and asks its client during a turn.

use std::sync::{Arc, Mutex};

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, Cost, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome,
    SessionNotification, SessionUpdate, ToolCallStatus, Usage as TurnUsage,
};
use tokio_util::sync::CancellationToken;

use crate::agent::call::Journal;
use crate::agent::config::{Preset, Tokens};
use crate::agent::phase::document;
use crate::agent::recording::keep_end;
use crate::audit::Usage;
use crate::sync::lock;

#[derive(Clone)]
pub struct Listener {
    journal: Journal,
    state: Arc<Mutex<SessionState>>,
    /// Cancelled once the agent's provider has answered it.
    pub answered: CancellationToken,
}

#[derive(Default)]
struct SessionState {
    /// What it has said in this turn since its last tool call.
    answer: String,
    /// The session's cost so far, as it reports it.
    usd: f64,
    /// Whether that is from an earlier process, and this one has yet to report.
    is_inherited: bool,
    /// Whether it has grown in this process. Agents report 0 for a model whose price they do not know.
    is_paid: bool,
    /// While an earlier session is loaded, all that comes has been heard and paid for.
    is_replay: bool,
}

impl Listener {
    /// For a session that goes on, `spent` is what it has cost so far.
    pub fn new(journal: Journal, spent: Option<f64>) -> Self {
        let (usd, goes_on) = (spent.unwrap_or_default(), spent.is_some());
        let state = SessionState {
            usd,
            is_inherited: goes_on,
            is_replay: goes_on,
            ..SessionState::default()
        };
        Self { journal, state: Arc::new(state.into()), answered: CancellationToken::new() }
    }

    pub fn end_replay(&self) {
        lock(&self.state).is_replay = false;
    }

    pub fn usd(&self) -> f64 {
        lock(&self.state).usd
    }

    /// Agents send notifications of their own invention, which are ignored.
    pub fn on_notification(&self, message: UntypedMessage) {
        let Ok(SessionNotification { update, .. }) = serde_json::from_value(message.params) else {
            return;
        };
        if lock(&self.state).is_replay && !matches!(update, SessionUpdate::UsageUpdate(_)) {
            return;
        }
        // Mere words may be a warning of its own.
        if matches!(update, SessionUpdate::ToolCall(_) | SessionUpdate::AgentThoughtChunk(_)) {
            self.answered.cancel();
        }
        match update {
            SessionUpdate::AgentMessageChunk(ContentChunk {
                content: ContentBlock::Text(chunk),
                ..
            }) => {
                self.journal.output(&chunk.text);
                let answer = &mut lock(&self.state).answer;
                *answer += &chunk.text;
                if answer.len() > 2 * document::SIZE_LIMIT {
                    keep_end(answer, document::SIZE_LIMIT);
                }
            }
            SessionUpdate::AgentThoughtChunk(_) => self.journal.trail.activity("thinking"),
            SessionUpdate::ToolCall(call) => {
                self.journal.action(&call.title);
                lock(&self.state).answer.clear();
            }
            SessionUpdate::ToolCallUpdate(call) => match (call.fields.status, call.fields.title) {
                (Some(ToolCallStatus::Failed), title) => {
                    self.journal.action(&format!("{} failed", title.as_deref().unwrap_or("that")));
                }
                (Some(ToolCallStatus::Completed), Some(title)) => {
                    self.journal.action(&format!("{title}: done"));
                }
                _ => {}
            },
            SessionUpdate::UsageUpdate(usage) => {
                usage.cost.iter().for_each(|it| self.book_cost(it))
            }
            _ => {}
        }
    }

    fn book_cost(&self, cost: &Cost) {
        if !cost.currency.eq_ignore_ascii_case("USD") {
            return;
        }
        let mut state = lock(&self.state);
        // Some agents count from nothing in each process.
        if std::mem::take(&mut state.is_inherited) && cost.amount < state.usd {
            state.usd = 0.0;
        }
        if state.is_replay {
            state.usd = state.usd.max(cost.amount);
        } else if cost.amount > state.usd {
            let usd = cost.amount - std::mem::replace(&mut state.usd, cost.amount);
            state.is_paid = true;
            self.journal.spend(Usage { usd, ..Usage::default() });
        }
    }

    /// Books a turn's tokens, which may be missing, or not the whole turn's.
    pub fn book_tokens(&self, usage: Option<&TurnUsage>, preset: Option<&Preset>) {
        let whole = preset.is_none_or(|it| it.counts_whole_turns);
        let thoughts_apart = preset.is_some_and(|it| it.counts_thoughts_apart);
        let is_paid = lock(&self.state).is_paid;
        let tokens = usage.map(|usage| tokens(usage, thoughts_apart)).unwrap_or_default();
        let mut cost = self.journal.cost(tokens, is_paid.then_some(0.0));
        cost.complete &= is_paid || whole;
        self.journal.spend(cost);
    }

    /// Books what a document says that the turn cost, but not what the agent has reported already.
    pub fn book_document(&self, usage: Usage) {
        let is_paid = lock(&self.state).is_paid;
        let tokens_alone = Usage { usd: 0.0, complete: true, ..usage };
        self.journal.spend(if is_paid { tokens_alone } else { usage });
    }

    /// The turn's last words. The next turn starts with none.
    pub fn take_answer(&self) -> String {
        std::mem::take(&mut lock(&self.state).answer)
    }
}

/// Agents differ on whether `input` holds the cached tokens and `output` the thoughts.
/// The total holds both, unless the agent counts its `thoughts_apart`.
fn tokens(usage: &TurnUsage, thoughts_apart: bool) -> Tokens {
    let cache_read = usage.cached_read_tokens.unwrap_or_default();
    let cache_write = usage.cached_write_tokens.unwrap_or_default();
    let total = usage.total_tokens.max(usage.input_tokens.saturating_add(usage.output_tokens));
    let uncached = total.saturating_sub(cache_read).saturating_sub(cache_write);
    let input = usage.input_tokens.min(uncached.saturating_sub(usage.output_tokens));
    let (output, thoughts) = (uncached - input, usage.thought_tokens.unwrap_or_default());
    let is_left_out = thoughts > output || thoughts_apart && output == usage.output_tokens;
    let output = output.saturating_add(if is_left_out { thoughts } else { 0 });
    Tokens { input, cache_read, cache_write, output }
}

/// Allows everything, once: the sandbox is the guard, and some agents never ask.
pub fn permit(request: &RequestPermissionRequest) -> RequestPermissionResponse {
    let of_kind = |kind| request.options.iter().find(|option| option.kind == kind);
    let option =
        of_kind(PermissionOptionKind::AllowOnce).or(of_kind(PermissionOptionKind::AllowAlways));
    RequestPermissionResponse::new(option.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_count_once_whether_or_not_the_input_holds_them() {
        let expected = Tokens { input: 100, cache_read: 900, cache_write: 0, output: 50 };
        for input in [100, 1000] {
            let usage = TurnUsage::new(1050, input, 50).cached_read_tokens(900);
            assert_eq!(tokens(&usage, false), expected);
        }
    }

    #[test]
    fn thoughts_count_once_whether_or_not_the_total_holds_them() {
        for (agent, total, said, thoughts, output) in [
            ("gemini", 150, 50, 30, 80),
            ("gemini", 180, 50, 30, 80),
            ("codex", 180, 80, 30, 80),
            ("opencode", 180, 50, 30, 80),
            ("another", 150, 50, 70, 120),
        ] {
            let apart = Preset::named(agent).is_some_and(|it| it.counts_thoughts_apart);
            let counted = tokens(&TurnUsage::new(total, 100, said).thought_tokens(thoughts), apart);
            assert_eq!((counted.input, counted.output), (100, output), "{agent}");
        }
    }
}
