//! The time for which a rate limit holds up all of a run's new work.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::sync::lock;

#[derive(Default)]
pub struct Cooldown(Mutex<Schedule>);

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

impl Cooldown {
    /// Makes it last at least `wait` from now. Returns whether that began a new pause.
    pub fn extend(&self, wait: Duration) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_pauses_count_once() {
        let (pause, hour) = (Cooldown::default(), Duration::from_secs(3600));
        assert!(pause.extend(hour));
        assert!(!pause.extend(2 * hour) && !pause.extend(hour));
        assert!(pause.remaining() > hour && pause.remaining() <= 2 * hour);
        assert!(pause.elapsed() < hour / 2);
    }
}
