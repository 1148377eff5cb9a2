//! What tokens cost.

use serde::{Deserialize, Serialize};

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For tokens that the model reads.
    pub input: f64,
    /// For tokens that it writes.
    pub output: f64,
    /// For input that comes from the provider's cache. By default, `input`.
    pub cache_read: Option<f64>,
    /// For input that goes into the cache. By default, `input`.
    pub cache_write: Option<f64>,
}

/// The tokens of one or more model calls. No token is in two of the counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn all_input(self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

impl Price {
    /// The rates for input, cache reads, cache writes and output.
    fn rates(self) -> [f64; 4] {
        let or_input = |rate: Option<f64>| rate.unwrap_or(self.input);
        [self.input, or_input(self.cache_read), or_input(self.cache_write), self.output]
    }

    pub fn is_valid(self) -> bool {
        self.rates().iter().all(|rate| rate.is_finite() && *rate >= 0.0)
    }

    pub fn of(self, tokens: Tokens) -> f64 {
        let counts = [tokens.input, tokens.cache_read, tokens.cache_write, tokens.output];
        counts.iter().zip(self.rates()).map(|(&count, rate)| count as f64 * rate).sum::<f64>() / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_cost_as_input_unless_they_have_a_price() {
        let tokens =
            Tokens { input: 1_000_000, cache_read: 2_000_000, cache_write: 0, output: 500_000 };
        let price = Price { input: 3.0, output: 10.0, cache_read: None, cache_write: None };
        assert_eq!(price.of(tokens), 14.0);
        assert_eq!(Price { cache_read: Some(0.5), ..price }.of(tokens), 9.0);
    }
}
