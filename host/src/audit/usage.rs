//! Tokens and dollars.

use std::fmt;
use std::ops::AddAssign;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::store::Store;
use crate::{Key, Result};

/// What agents have spent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent to models.
    pub input_tokens: u64,
    /// Those of the `input_tokens` that came from a provider's cache.
    #[serde(default)]
    pub cached_tokens: u64,
    /// Tokens that models wrote.
    pub output_tokens: u64,
    /// The price of the calls that have one, in US dollars.
    pub usd: f64,
    /// False if any call had no price, so that `usd` is only a lower bound.
    pub complete: bool,
}

impl Usage {
    /// The total of a run, or of a single ticket.
    pub(crate) fn of(store: &Store, key: Key) -> Result<Self> {
        // `total` adds in floating point, so absurd counts from an agent cannot overflow it.
        let sql = "SELECT total(input_tokens), total(output_tokens), total(usd),
                          coalesce(min(complete), 1), total(cached_tokens)
                   FROM spend WHERE run = ?1 OR ticket = ?1";
        store.read(|db| {
            Ok(db.prepare_cached(sql)?.query_row([key], |row| {
                Ok(Self {
                    input_tokens: row.get::<_, f64>(0)? as u64,
                    output_tokens: row.get::<_, f64>(1)? as u64,
                    usd: row.get(2)?,
                    complete: row.get(3)?,
                    cached_tokens: row.get::<_, f64>(4)? as u64,
                })
            })?)
        })
    }

    pub(super) fn store(self, store: &Store, run: Key, ticket: Option<Key>) -> Result<()> {
        let [input, output, cached] = [self.input_tokens, self.output_tokens, self.cached_tokens]
            .map(|n| i64::try_from(n).unwrap_or(i64::MAX));
        let sql = "INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?)";
        let values = params![run, ticket, input, output, self.usd, self.complete, cached];
        store.write_as_anyone(|db| Ok(db.prepare_cached(sql)?.execute(values).map(drop)?))
    }
}

impl Default for Usage {
    /// Nothing spent, which is a complete account.
    fn default() -> Self {
        Self { input_tokens: 0, cached_tokens: 0, output_tokens: 0, usd: 0.0, complete: true }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.usd += other.usd;
        self.complete &= other.complete;
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = if self.complete { "" } else { "≥ " };
        write!(formatter, "{bound}${:.2}", self.usd)?;
        match (self.input_tokens.saturating_add(self.output_tokens), self.cached_tokens) {
            (0, _) => Ok(()),
            (tokens, 0) => write!(formatter, ", {tokens} tokens"),
            (tokens, cached) => write!(formatter, ", {tokens} tokens ({cached} cached)"),
        }
    }
}
