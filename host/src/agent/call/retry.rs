//! How long, and how often, a provider's errors are waited out.

use std::time::Duration;

use tokio::time::sleep;

use super::api_error::ApiError;
use super::api_error::ApiErrorKind::{Busy, ContextFull, Login, Quota, Transient, UnknownModel};
use super::journal::Journal;
use crate::{Error, Result};

/// How often a transient error is tried again.
const RETRIES: u32 = 3;
/// How often, and how long in all, a rate limit is waited out before the run parks.
const WAITS: u32 = 20;
const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);

/// Whether to try again.
#[must_use]
pub enum Retry {
    Again,
    /// The phase has failed, for this reason.
    GiveUp(String),
}

/// Counts the errors of one request.
pub struct Retrier<'a> {
    journal: &'a Journal,
    /// How the user mends this agent's login.
    login_fix: &'a str,
    retries: u32,
    waits: u32,
    waited: Duration,
}

impl<'a> Retrier<'a> {
    pub fn new(journal: &'a Journal, login_fix: &'a str) -> Self {
        Self { journal, login_fix, retries: 0, waits: 0, waited: Duration::ZERO }
    }

    /// Waits as long as `error` calls for. What only a person can mend is an error.
    pub async fn wait_out(&mut self, error: ApiError) -> Result<Retry> {
        let words = self.journal.secrets().hide(&error.message);
        let words = &words[..words.floor_char_boundary(600)];
        self.journal.action(&format!("fault: {words}"));
        match error.kind {
            Some(Login) => Err(Error::Unavailable(format!(
                "the agent's login or key was refused ({words}); {}",
                self.login_fix
            ))),
            Some(Quota) => Err(Error::Unavailable(format!(
                "the agent's subscription or credit is used up ({words}); resume the run when \
                 it is renewed, or with another --agent"
            ))),
            Some(UnknownModel) => Err(Error::Unavailable(format!(
                "the agent's provider does not know the model ({words}); check its name and the \
                 address in the agent's settings, then resume the run"
            ))),
            Some(Busy) => self.pause(error.retry_after, words).await.map(|()| Retry::Again),
            Some(Transient) if self.retries < RETRIES => {
                sleep(backoff(self.retries)).await;
                self.retries += 1;
                Ok(Retry::Again)
            }
            Some(Transient) => {
                Ok(Retry::GiveUp(format!("the provider failed {} times: {words}", RETRIES + 1)))
            }
            Some(ContextFull) | None => Ok(Retry::GiveUp(words.to_owned())),
        }
    }

    async fn pause(&mut self, asked: Option<Duration>, words: &str) -> Result<()> {
        let wait = asked.map_or(backoff(self.waits + 1), |asked| asked.max(backoff(0)));
        self.waits += 1;
        self.waited = self.waited.saturating_add(wait);
        if self.waits > WAITS || self.waited > LONGEST_WAIT {
            return Err(Error::Unavailable(format!(
                "the provider's rate limit lasts too long to wait for ({words}); resume the run \
                 later, or with a lower --concurrency"
            )));
        }
        let cooldown = &self.journal.run.cooldown;
        if cooldown.extend(wait) {
            let seconds = wait.as_secs_f64().ceil();
            self.journal.trail.say(&format!("the provider is busy; pausing for {seconds} s"));
        }
        cooldown.over().await;
        Ok(())
    }
}

/// 1 s, 2 s, 4 s and so on, up to a minute.
fn backoff(step: u32) -> Duration {
    Duration::from_secs(2u64.saturating_pow(step).min(60))
}
