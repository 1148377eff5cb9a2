//! A budget binds only if the spend can be counted, so a run whose spend cannot be stops.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::agent::config::Price;
use crate::agent::phase::{Phase, PhaseContext, Reply};
use crate::audit::Usage;
use crate::policy::Role;
use crate::{Error, Result};

/// How one agent's spend is counted.
pub struct Meter {
    /// The agent's, as its spec prints.
    pub name: String,
    pub price: Option<Price>,
    pub may_report_cost: bool,
    pub reports_all_tokens: bool,
    /// Whether it has reported any spend. Under a budget, it works one phase at a time until then.
    pub has_reported: tokio::sync::Mutex<bool>,
}

/// A run's budgets. The orchestrator starts no ticket past them, and the host no further attempt.
#[derive(Debug, Default)]
pub struct Budget {
    usd: Option<f64>,
    tokens: Option<u64>,
    /// Whether an agent has crashed before it had ever reported its spend.
    has_crashed: AtomicBool,
    /// Why no further call may be made.
    uncounted: OnceLock<String>,
}

impl Budget {
    pub fn new(usd: Option<f64>, tokens: Option<u64>) -> Self {
        Self { usd, tokens, ..Self::default() }
    }

    pub fn is_set(&self) -> bool {
        self.usd.is_some() || self.tokens.is_some()
    }

    /// An attempt that has been paid for goes on and is judged, so that it can land.
    pub fn require_room(&self, phase: &Phase, context: &PhaseContext) -> Result<()> {
        let spent = context.trail.run_usage()?;
        let tokens = spent.input_tokens.saturating_add(spent.output_tokens);
        let is_spent = self.usd.is_some_and(|most| spent.usd >= most)
            || self.tokens.is_some_and(|most| tokens >= most);
        let judges = phase.name.checks_ticket()
            || phase.name.is_custom() && context.grant.role() == Role::Verifier;
        let is_unpaid = phase.attempt > 1 || context.trail.task_usage() == Usage::default();
        if is_spent && is_unpaid && !judges {
            return Err(Error::Unavailable(
                "the budget is spent, so no further attempt starts".into(),
            ));
        }
        Ok(())
    }

    /// Refuses an agent of which it is known beforehand that it cannot be counted.
    pub fn admit(&self, meter: &Meter) -> Result<()> {
        if self.usd.is_some() && meter.price.is_none() && !meter.may_report_cost {
            return Err(Error::Invalid(no_price(&meter.name)));
        }
        if self.tokens.is_some() && !meter.reports_all_tokens {
            return Err(Error::Invalid(format!(
                "`budget_tokens` cannot be kept, since `{}` reports only a part of its tokens; set \
                 `budget_usd` instead",
                meter.name
            )));
        }
        Ok(())
    }

    /// Takes note of a phase that has ended. Returns whether its spend was counted.
    pub fn note(&self, meter: &Meter, reply: &Reply, is_on_trial: bool) -> bool {
        let Usage { input_tokens, output_tokens, usd, complete, .. } = reply.usage;
        let has_tokens = input_tokens > 0 || output_tokens > 0;
        let is_priced = has_tokens && meter.price.is_some();
        let has_cost =
            (complete || usd > 0.0 || is_priced) && (complete || meter.reports_all_tokens);
        let lack = if self.usd.is_some() && !has_cost {
            Some(no_price(&meter.name))
        } else {
            (self.tokens.is_some() && !has_tokens).then(|| no_tokens(&meter.name))
        };
        // One that crashed had no chance to tell, and gets one more.
        let has_answered = reply.failure.is_none() || reply.document.is_some();
        let is_counted = lack.is_none();
        let crashes_again = || is_on_trial && self.has_crashed.swap(true, Ordering::Relaxed);
        if let Some(lack) = lack.filter(|_| has_answered || crashes_again()) {
            self.uncounted.get_or_init(|| lack);
        }
        is_counted
    }

    /// Takes note of a model's answer that came without its tokens.
    pub fn note_silent(&self, server: &str) {
        if self.is_set() {
            self.uncounted.get_or_init(|| no_tokens(server));
        }
    }

    pub fn require_countable(&self) -> Result<()> {
        self.uncounted.get().map_or(Ok(()), |why| Err(Error::Unavailable(why.clone())))
    }
}

fn no_price(agent: &str) -> String {
    format!(
        "`budget_usd` cannot be kept, since `{agent}` reports no cost. If it reports tokens, give \
         it a price under [prices] in your config, or set `budget_tokens` instead \
         (--budget-usd none --budget-tokens N). Otherwise have it report `usage`"
    )
}

fn no_tokens(agent: &str) -> String {
    format!(
        "the budget cannot be kept, since `{agent}` reports no tokens, and so neither a price nor \
         `budget_tokens` applies. Have it report `usage`, or set the budget to `none`"
    )
}
