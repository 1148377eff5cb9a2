//! Where a running phase's words and spend go.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;
use tokio::io::AsyncWrite;
use tokio_util::io::InspectWriter;
use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::cooldown::Cooldown;
use crate::agent::config::{Price, Tokens};
use crate::agent::recording::Transcript;
use crate::audit::{Trail, Usage};
use crate::sandbox::Sandbox;
use crate::secrets::Secrets;
use crate::sync::lock;
use crate::{Error, Result};

/// An agent that prints more than this is stopped.
pub const OUTPUT_LIMIT: usize = 64 << 20;

/// Spend of unknown size, which marks every total that it joins as a lower bound.
pub const UNPRICED: Usage =
    Usage { input_tokens: 0, cached_tokens: 0, output_tokens: 0, usd: 0.0, complete: false };

/// What all the calls of one run have in common.
pub struct RunContext {
    pub sandbox: Sandbox,
    pub cooldown: Cooldown,
    pub budget: Budget,
}

/// Clones write to the same phase.
#[derive(Clone)]
pub(crate) struct Journal {
    pub run: Arc<RunContext>,
    pub trail: Trail,
    /// Cancelled when the output passes its limit.
    pub flooded: CancellationToken,
    price: Option<Price>,
    transcript: Arc<Mutex<Transcript>>,
    usage: Arc<Mutex<Usage>>,
    continued: Arc<AtomicBool>,
}

impl Journal {
    pub fn new(run: Arc<RunContext>, trail: Trail, price: Option<Price>, log: Transcript) -> Self {
        let (transcript, usage) = (Arc::new(Mutex::new(log)), Arc::default());
        Self {
            run,
            trail,
            flooded: CancellationToken::new(),
            price,
            transcript,
            usage,
            continued: Arc::default(),
        }
    }

    pub fn secrets(&self) -> &Secrets {
        self.run.sandbox.secrets()
    }

    pub fn transcript(&self) -> MutexGuard<'_, Transcript> {
        lock(&self.transcript)
    }

    /// Says whether the agent works in the session of an earlier phase.
    pub fn set_continued(&self, continued: bool) {
        self.continued.store(continued, Ordering::Relaxed);
    }

    pub fn is_continued(&self) -> bool {
        self.continued.load(Ordering::Relaxed)
    }

    /// Adds to what the agent printed or said.
    pub fn output(&self, bytes: impl AsRef<[u8]>) {
        let mut transcript = self.transcript();
        transcript.push(bytes.as_ref());
        if transcript.size() > OUTPUT_LIMIT {
            self.flooded.cancel();
        }
    }

    /// What is written to it is the agent's output.
    pub fn writer(&self) -> impl AsyncWrite + Unpin {
        InspectWriter::new(tokio::io::sink(), |bytes: &[u8]| self.output(bytes))
    }

    /// Notes something that the agent does, on a line of its own and on the live display.
    pub fn action(&self, action: &str) {
        self.transcript().flush();
        self.output(format!("> {action}\n"));
        self.trail.activity(self.secrets().hide(action).lines().next().unwrap_or_default());
    }

    /// Books spend at once, so that it shows live and counts even if the phase is dropped.
    pub fn spend(&self, usage: Usage) {
        *lock(&self.usage) += usage;
        if let Err(error) = self.trail.spend(usage) {
            tracing::warn!("the spend of {usage} was not stored: {error}");
        }
    }

    /// What `tokens` cost: as the agent `reported`, or else at the user's price for it.
    pub fn cost(&self, tokens: Tokens, reported: Option<f64>) -> Usage {
        let counted = self.price.filter(|_| tokens != Tokens::default());
        let usd = reported.or(counted.map(|price| price.of(tokens)));
        Usage {
            input_tokens: tokens.all_input(),
            cached_tokens: tokens.cache_read,
            output_tokens: tokens.output,
            usd: usd.unwrap_or_default(),
            complete: usd.is_some(),
        }
    }

    /// What a document says that its phase cost. Figures that make no sense count as missing.
    pub fn cost_in(&self, document: &Value) -> Usage {
        let amount = |key: &str| {
            let amount = &document["usage"][key];
            // Shell scripts tend to quote their numbers.
            let amount = amount.as_f64().or_else(|| amount.as_str()?.parse().ok());
            amount.filter(|amount| amount.is_finite() && *amount >= 0.0)
        };
        let count = |key: &str| amount(key).unwrap_or_default() as u64;
        let (all_input, output) = (count("input_tokens"), count("output_tokens"));
        let cache_read = count("cached_tokens").min(all_input);
        let tokens = Tokens { input: all_input - cache_read, cache_read, cache_write: 0, output };
        self.cost(tokens, amount("cost_usd"))
    }

    pub fn usage(&self) -> Usage {
        *lock(&self.usage)
    }

    /// Holds the policy's ceiling, whatever the orchestrator makes of the run's own budget, and
    /// makes no call that a budget could not count.
    pub fn require_budget(&self) -> Result<()> {
        self.run.budget.require_countable()?;
        match self.run.sandbox.policy().limits.budget_usd {
            Some(budget) if self.trail.run_usage()?.usd >= budget => Err(Error::Limit(format!(
                "the run has spent the policy's budget of ${budget}; to go on, raise \
                 `budget_usd` under [limits]"
            ))),
            _ => Ok(()),
        }
    }
}
