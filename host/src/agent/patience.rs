//! How long, and how often, a provider's faults are waited out.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::fault::Fault;
use super::journal::Journal;
use crate::sync::lock;
use crate::{Error, Result};

/// How often a passing fault is tried again.
const RETRIES: u32 = 3;
/// How often, and how long in all, a rate limit is waited out before the run parks.
const WAITS: u32 = 20;
const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);

/// The time for which a rate limit holds up all of a run's new work.
#[derive(Default)]
pub struct Pause(Mutex<Schedule>);

#[derive(Default)]
struct Schedule {
    until: Option<Instant>,
    /// The length of all pauses up to `until`.
    total: Duration,
}

impl Schedule {
    fn remaining(&self) -> Duration {
        self.until.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()))
    }
}

impl Pause {
    /// Makes it last at least `wait` from now. Returns whether that began a new pause.
    fn extend(&self, wait: Duration) -> bool {
        let mut schedule = lock(&self.0);
        let remaining = schedule.remaining();
        if wait > remaining {
            schedule.total += wait - remaining;
            schedule.until = Some(Instant::now() + wait);
        }
        remaining.is_zero()
    }

    pub fn remaining(&self) -> Duration {
        lock(&self.0).remaining()
    }

    pub fn elapsed(&self) -> Duration {
        let schedule = lock(&self.0);
        schedule.total.saturating_sub(schedule.remaining())
    }

    pub async fn over(&self) {
        while !self.remaining().is_zero() {
            sleep(self.remaining()).await;
        }
    }
}

/// What went wrong with one try.
#[derive(Debug)]
pub struct Trouble {
    /// Absent if it is no fault of the provider's that is known.
    pub fault: Option<Fault>,
    /// What the agent or the server said.
    pub words: String,
    pub retry_after: Option<Duration>,
}

impl Trouble {
    pub fn new(fault: Option<Fault>, words: &str) -> Self {
        let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        Self { fault, words, retry_after: None }
    }
}

/// Whether to try again.
#[must_use]
pub enum Next {
    Again,
    /// The phase has failed, for this reason.
    GiveUp(String),
}

/// Counts the faults of one request.
pub struct Patience<'a> {
    journal: &'a Journal,
    /// How the user mends this agent's login.
    login_fix: &'a str,
    retries: u32,
    waits: u32,
    waited: Duration,
}

impl<'a> Patience<'a> {
    pub fn new(journal: &'a Journal, login_fix: &'a str) -> Self {
        Self { journal, login_fix, retries: 0, waits: 0, waited: Duration::ZERO }
    }

    /// Waits as long as `trouble` calls for. What only a person can mend is an error.
    pub async fn endure(&mut self, trouble: Trouble) -> Result<Next> {
        let words = self.journal.shared.secrets.hide(&trouble.words);
        let words = &words[..words.floor_char_boundary(600)];
        self.journal.action(&format!("fault: {words}"));
        match trouble.fault {
            Some(Fault::Login) => Err(Error::Unavailable(format!(
                "the agent's login or key was refused ({words}); {}",
                self.login_fix
            ))),
            Some(Fault::Quota) => Err(Error::Unavailable(format!(
                "the agent's subscription or credit is used up ({words}); resume the run when \
                 it is renewed, or with another --agent"
            ))),
            Some(Fault::Busy) => self.pause(trouble.retry_after, words).await.map(|()| Next::Again),
            Some(Fault::Passing) if self.retries < RETRIES => {
                sleep(backoff(self.retries)).await;
                self.retries += 1;
                Ok(Next::Again)
            }
            Some(Fault::Passing) => {
                Ok(Next::GiveUp(format!("the provider failed {} times: {words}", RETRIES + 1)))
            }
            Some(Fault::ContextFull) | None => Ok(Next::GiveUp(words.to_owned())),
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
        let pause = &self.journal.shared.pause;
        if pause.extend(wait) {
            let seconds = wait.as_secs_f64().ceil();
            self.journal.trail.say(&format!("the provider is busy; pausing for {seconds} s"));
        }
        pause.over().await;
        Ok(())
    }
}

/// 1 s, 2 s, 4 s and so on, up to a minute.
fn backoff(step: u32) -> Duration {
    Duration::from_secs(2u64.saturating_pow(step).min(60))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_pauses_count_once() {
        let (pause, hour) = (Pause::default(), Duration::from_secs(3600));
        assert!(pause.extend(hour));
        assert!(!pause.extend(2 * hour) && !pause.extend(hour));
        assert!(pause.remaining() > hour && pause.remaining() <= 2 * hour);
        assert!(pause.elapsed() < hour / 2);
    }
}
